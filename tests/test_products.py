import random

import pytest

from fuzz_products import IDS, survives, table
from genecad.errors import GenecadError
from genecad.export.product_names import name_from_homolog
from genecad.export.product_table import read_products
from genecad.io.lines import MAX_LINE


@pytest.fixture
def read(tmp_path):
    def read(data):
        (tmp_path / "table").write_bytes(data)
        return read_products(tmp_path / "table", IDS)

    return read


def test_a_table_reads_the_same_however_it_was_saved(read):
    for seed in range(500):
        products, data = table(random.Random(seed))
        assert read(data) == products, data


def test_damaged_tables_are_read_or_cleanly_refused(tmp_path):
    assert 100 < sum(survives(seed, tmp_path / "table") for seed in range(1000)) < 900


def test_missing_names_are_skipped_and_foreign_ids_counted(read, caplog):
    data = "My genes\ng1\tNA\ng2\t\ng3\t Δ12  désaturase \nh1\tactin\n".encode()
    assert read(data) == {"g3": "delta12 desaturase"}
    assert "1 rows have no ID of the annotation, such as 'h1'" in caplog.text


def test_a_row_with_a_gene_and_its_transcript_names_the_transcript(read):
    data = b"GeneID\tTranscriptID\tName\tProduct\ng1\tg2\tACT\tactin\ng1\tg3\tACT\tactin 2\n"
    assert read(data) == {"g2": "actin", "g3": "actin 2"}


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"g1,actin\ng2,2,3-mutase\n", "line 2: 3 columns"),
        (b"g1\tactin\ng1\ttubulin\n", "line 2: g1 already has"),
        (b'g1\t"actin\ng2\ttubulin\n', "line 1: a quote is not closed"),
        ("g1\tdésaturase".encode("cp1252"), "line 1: not UTF-8"),
        ("g1\tactin".encode("utf-16"), "UTF-16"),
        ("g1\t肌动蛋白".encode(), "only ASCII"),
        (b"g1\t" + b"x" * 501, "over 500 characters"),
        (b"x" * (MAX_LINE + 1), "a line of over"),
        (b"h1\tactin\n", "It has 'h1'"),
        (b"", "no row has"),
    ],
)
def test_what_cannot_be_understood_is_refused(data, message, read):
    with pytest.raises(GenecadError, match=message):
        read(data)


@pytest.mark.parametrize(
    ("header", "name"),
    [
        ("Probable protein kinase At1g05700 OS=Zea mays GN=K PE=1", "putative protein kinase"),
        ("Thioredoxin M1, chloroplastic/mitochondrial (Fragment) OS=Zea mays", "thioredoxin M1"),
        ("LOW QUALITY PROTEIN: expansin-A4-like isoform X2 [Zea mays]", "expansin-A4-like protein"),
        ("Superoxide dismutase [Cu-Zn] OS=Zea mays", "superoxide dismutase [Cu-Zn]"),
        ("Protein SEC13 homolog B OS=Zea mays", "SEC13-like protein B"),
        (
            "DUF4283 domain-containing protein, partial [Zea mays]",
            "DUF4283 domain-containing protein",
        ),
        (
            "| Symbols: A | NAC domain containing protein 1 | chr1:1-9",
            "NAC domain-containing protein 1",
        ),
        (
            "pep chromosome:X:1:1:9:1 gene:G description:Actin [Source:UniProtKB;Acc:Q0WV96]",
            "actin",
        ),
        ("PREDICTED: uncharacterized protein LOC107420700 [Zea mays]", ""),
        ("unnamed protein product [Zea mays]", ""),
        ("pep chromosome:X:1:1:9:1 gene:G transcript:T gene_biotype:protein_coding", ""),
        ("pacid=1 transcript=T locus=G", ""),
        ("cja12s5g00098 Cja05G00098.1", ""),
        ("protein AED:0.12 eAED:0.12 QI:0|0|0|1", ""),
    ],
)
def test_a_homologs_header_gives_an_acceptable_name_or_none(header, name):
    assert name_from_homolog(header) == name
