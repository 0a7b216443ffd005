"""Sample sheets as spreadsheets save them."""

import pytest

from genecad.errors import GenecadError
from genecad.train.data.samples import Sample, read_samples


@pytest.fixture
def read(tmp_path):
    def read(text):
        for name in ("a.fa", "a.gff"):
            (tmp_path / name).touch()
        (tmp_path / "sheet.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
        return read_samples(tmp_path / "sheet.csv")

    return read


@pytest.mark.parametrize(
    "text",
    [
        "name,fasta,annotation,weight\nsea moss,a.fa,a.gff,1.5\n",
        "sep=;\r\nname;fasta;annotation;weight\r\nsea moss;a.fa;a.gff;1,5\r\n",
        '# fasta; genes; "and so on\nname,fasta,annotation,weight\nsea moss,a.fa,a.gff,"1,50"',
        'name\tfasta\tannotation\tweight\r"sea\rmoss"\ta.fa\ta.gff\t1.5\r',
    ],
)
def test_the_way_a_sheet_was_saved_changes_nothing(read, tmp_path, text):
    assert read(text) == [Sample("sea moss", tmp_path / "a.fa", tmp_path / "a.gff", weight=1.5)]


def test_a_column_of_remarks_is_named_and_left_out(read, caplog):
    assert read("fasta,annotation,Remarks\na.fa,a.gff,good") == read("fasta,annotation\na.fa,a.gff")
    assert "not used: remarks" in caplog.text


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("fasta,annotation,repeat\na.fa,a.gff,a.gff", "line 1: the header"),
        ("sep=;\nfasta;annotation;weight\na.fa;a.gff;1,500", "line 3: weight is '1,500'"),
        ("fasta,annotation\n~nobody-here/a.fa,a.gff", "line 2: .* does not exist"),
        (f"fasta,annotation\n{'a' * 5000},a.gff", "line 2: .* does not exist"),
        (f"fasta\n{'ACGT' * 50_000}", "line 2: not a table"),
        ("fasta".encode("utf-16"), "CSV UTF-8"),
    ],
    ids=range(6),
)
def test_a_doubtful_sheet_is_refused(read, text, message):
    with pytest.raises(GenecadError, match=message):
        read(text)
