"""Sample sheets as spreadsheets save them. `genecad train` and the pipeline read the same ones."""

import csv
import io
import random
import re

import pytest

from genecad.errors import GenecadError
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


def saved_sheet(rng):
    """A random sheet in a random dialect, and its rows."""
    rows = [
        [f"{n}{''.join(rng.choices('é ,;"b#', k=5))}x", "a.fa", "train", rng.randrange(1, 99) / 4]
        for n in range(rng.randint(1, 4))
    ]
    table = [["name", "fasta", "role", "weight", "annotation"], *([*row, "a.gff"] for row in rows)]
    order = rng.sample(range(5), 5)
    text = io.StringIO()
    csv.writer(
        text,
        delimiter=rng.choice(",;\t"),
        lineterminator=rng.choice(["\n", "\r\n", "\r", "\n\n"]),
        quoting=rng.choice([csv.QUOTE_ALL, csv.QUOTE_MINIMAL, csv.QUOTE_NONNUMERIC]),
    ).writerows([row[column] for column in order] for row in table)
    return text.getvalue(), rows


def damaged(text, rng):
    for _ in range(rng.randint(1, 2)):
        at = rng.randrange(len(text))
        text = text[:at] + rng.choice(['"', *",;\t\n\r# 0-", ""]) + text[at + rng.randrange(2) :]
    return text


RNG = random.Random(0)
SAVED = {f"saved {n}": saved_sheet(RNG) for n in range(50)}
DAMAGED = {f"damaged {n}": (damaged(saved_sheet(RNG)[0], RNG), None) for n in range(300)}


@pytest.fixture(scope="module")
def sheets(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sheets")
    (folder / "b").mkdir()
    for name in ("a.fa", "a.gff", "b/a.fa"):
        (folder / name).touch()
    paths = {}
    for case, (text, _) in (ACCEPTED | REFUSED | SAVED | DAMAGED).items():
        paths[case] = folder / f"{len(paths)}.csv"
        paths[case].write_bytes(text if isinstance(text, bytes) else text.encode())
    return paths


@pytest.fixture(scope="module")
def python(sheets):
    """For each sheet its rows, or the message that refuses it."""

    def read(path):
        try:
            samples = read_samples(path)
        except GenecadError as error:
            return str(error)
        return [[s.name, str(s.fasta.relative_to(path.parent)), s.role, s.weight] for s in samples]

    return {case: read(path) for case, path in sheets.items()}


@pytest.fixture(scope="module")
def groovy(sheets, tool, tmp_path_factory):
    pipeline = Pipeline(tool("nextflow"), tmp_path_factory.mktemp("groovy"))
    code = """readTrainingSheet(file(given)).collect { row -> [
        row.name, "${file(given).parent.relativize(row.fasta)}", row.role,
        (row.weight ?: 1) as Double,
    ] }"""
    paths = {case: str(path) for case, path in sheets.items()}
    return pipeline.evaluate("inputs", "readTrainingSheet", code, paths)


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


def test_both_readers_refuse_the_same_damaged_sheets(python, groovy, sheets):
    def verdict(outcome, case):
        if isinstance(outcome, str):
            return "refused" if str(sheets[case]) in outcome else outcome
        return [row[1:] for row in outcome]

    for case, (text, _) in DAMAGED.items():
        assert verdict(groovy[case], case) == verdict(python[case], case), text
    assert 30 < sum(isinstance(python[case], str) for case in DAMAGED) < 270


def test_a_column_of_remarks_is_named(sheets, caplog):
    read_samples(sheets["remarks"])
    assert "not used: region" in caplog.text
