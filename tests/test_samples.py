"""Sample sheets as spreadsheets save them. `genecad train` and the pipeline read the same ones."""

import random
import re

import pytest

from fuzz_sheets import (
    check,
    damaged_sheets,
    genome_sheet,
    read_in_groovy,
    read_in_python,
    training_sheet,
    write_sheets,
)
from genecad.train.data.samples import MAX_BYTES, read_samples
from pipeline_runs import Pipeline

MOSS = [["sea moss", "a.fa", "train", 1.5]]
HEADER = "fasta,annotation"
ACCEPTED = {
    "plain": ("name,fasta,annotation,weight\nsea moss,a.fa,a.gff,1.5\n", MOSS),
    "excel": ("\ufeffsep=;\r\nname;fasta;annotation;weight\r\nsea moss;a.fa;a.gff;1,5\r\n", MOSS),
    "comment": (f'# fasta; "so\nname,{HEADER},weight\nsea moss,a.fa,a.gff,"1,50"', MOSS),
    "mac": ('name\tfasta\tannotation\tweight\r"sea\rmoss"\ta.fa\ta.gff\t1.5\r', MOSS),
    "typed": (f' Sample, {HEADER}, Weight,\n,,,\n "sea moss" , a.fa\xa0,a.gff, 15e-1,,\n', MOSS),
    "remarks": (f'name,{HEADER},weight,Region\nsea moss,a.fa,a.gff,1.5,"a,\n""b"""', MOSS),
    "role": (f"name,{HEADER},role\ntrue,a.fa,a.gff,Train", [["true", "a.fa", "train", 1]]),
    "one stem": (
        f"{HEADER},role\na.fa,a.gff,\nb/a.fa,,cds",
        [[None, "a.fa", "train", 1], [None, "b/a.fa", "cds", 1]],
    ),
    "no file name": (f"name,{HEADER}\nB73/Mo17?,a.fa,a.gff", [[None, "a.fa", "train", 1]]),
}
"""Each sheet, and the name (if both readers keep it), FASTA, role and weight of its rows."""
REFUSED = {
    "empty": ("", "needs a header and at least one row"),
    "misspelt": (f"{HEADER},wieght\na.fa,a.gff,2", "line 1: the header"),
    "lengthened": (f"{HEADER},repeats_bed\na.fa,a.gff,a.gff", "line 1: the header"),
    "doubled": (f"name,sample,{HEADER}\na,b,a.fa,a.gff", "line 1: the header"),
    "thousands": ("sep=;\nfasta;annotation;weight\na.fa;a.gff;1,500", "line 3: weight is '1,500'"),
    "all missing": (f"{HEADER},missing\na.fa,a.gff,1", "line 2: missing is '1'.* below 1"),
    "no weight": (f"{HEADER},weight\na.fa,a.gff,0", "no row has the role train and a weight"),
    "no genes": ("fasta,gff\na.fa,a.gff", "line 2: .* needs a file under annotation"),
    "twice": (f"{HEADER}\na.fa,a.gff\n\na.fa,a.gff", "line 4: the name 'a.fa' is used twice"),
    "wide": (f"{HEADER}\na.fa,a.gff,2", "line 2: more cells than the header"),
    "open quote": (f'{HEADER},note\na.fa,a.gff,"6\nb/a.fa,a.gff,', "line 2: a quote is never"),
    "no home": (f"{HEADER}\n~nobody-here/a.fa,a.gff", "line 2: .* does not exist"),
    "long path": (f"{HEADER}\n{'a' * 5000},a.gff", "line 2: .* does not exist"),
    "a genome": (f"fasta\n{'ACGT' * 50_000}", "line 2: "),
    "too large": ("\n" * (MAX_BYTES + 1), "at most 10 MB"),
    "utf-16": (f"{HEADER}\na.fa,a.gff".encode("utf-16"), "CSV UTF-8"),
    "latin-1": (f"name,{HEADER}\né,a.fa,a.gff".encode("latin-1"), "CSV UTF-8"),
}


RNG = random.Random(0)
SAVED = {f"saved {n}": training_sheet(RNG) for n in range(50)}
GENOMES = {f"genomes {n}": genome_sheet(RNG) for n in range(50)}
DAMAGED = damaged_sheets(RNG, 300) | {"genomes blank folder": "fasta,rna\na.fa,b /*.bam"}


@pytest.fixture(scope="module")
def sheets(tmp_path_factory):
    texts = {case: text for case, (text, _) in (ACCEPTED | REFUSED | SAVED | GENOMES).items()}
    return write_sheets(texts | DAMAGED, tmp_path_factory.mktemp("sheets"))


@pytest.fixture(scope="module")
def python(sheets):
    return {case: read_in_python(sheets[case]) for case in ACCEPTED | REFUSED | SAVED}


@pytest.fixture(scope="module")
def groovy(sheets, tool, tmp_path_factory):
    return read_in_groovy(sheets, Pipeline(tool("nextflow"), tmp_path_factory.mktemp("groovy")))


@pytest.fixture(params=["python", "groovy"])
def outcomes(request):
    return request.getfixturevalue(request.param)


@pytest.mark.parametrize("case", ACCEPTED)
def test_the_way_a_sheet_was_saved_changes_nothing(outcomes, case):
    rows, expected = outcomes[case], ACCEPTED[case][1]
    assert [row[1:] for row in rows] == [row[1:] for row in expected], rows
    assert all(row[0] == (name or row[0]) for row, (name, *_) in zip(rows, expected, strict=True))
    assert len({row[0] for row in rows}) == len(rows)


@pytest.mark.parametrize("case", REFUSED)
def test_a_doubtful_sheet_is_refused(outcomes, case):
    assert re.search(REFUSED[case][1], outcomes[case])


def test_any_saved_sheet_gives_its_rows(outcomes):
    assert {case: outcomes[case] for case in SAVED} == {c: rows for c, (_, rows) in SAVED.items()}


def test_any_saved_sheet_of_genomes_gives_their_files(groovy):
    assert {case: groovy[case] for case in GENOMES} == {c: rows for c, (_, rows) in GENOMES.items()}


def test_damaged_sheets_are_read_alike_or_refused_by_name(groovy, sheets):
    read = sum(check(case, sheets[case], groovy[case]) for case in DAMAGED)
    assert 0.1 < read / len(DAMAGED) < 0.9


def test_a_column_of_remarks_is_named(sheets, caplog):
    read_samples(sheets["remarks"])
    assert "not used: region" in caplog.text
