"""A damaged sample sheet must give rows, or an error that names it.

For a long run, with Nextflow on PATH: python tests/fuzz_sheets.py SECONDS
"""

import csv
import io
import logging
import random
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from genecad.errors import GenecadError
from genecad.train.data.samples import read_samples
from pipeline_runs import Pipeline

RNA = {
    "": [],
    "leaf.bam": ["leaf.bam"],
    "root.bam, leaf.bam": ["root.bam", "leaf.bam"],
    "b/*.bam;root.bam": ["b/1,2.bam", "b/[3].bam", "root.bam"],
    "b/1,2.bam": ["b/1,2.bam"],
    "????.bam,leaf.bam,": ["leaf.bam", "root.bam"],
}
"""A cell, and the files that it names."""
FILES = ("a.fa", "a.gff", "b/a.fa", "leaf.bam", "root.bam", "b/1,2.bam", "b/[3].bam", "b/._4.bam")
FRAGMENTS = [*"\",;\t\n\r# 0-'\\/*?~$[(.\xa0\ufeff\0é", "", '""', "\\E", "sep=", "x" * 300]
GROOVY = """
    def sheet = file(given.path)
    def relative = { path -> "${sheet.parent.relativize(path)}" }
    given.training
        ? readTrainingSheet(sheet).collect { row ->
            [row.name, relative(row.fasta), row.role, (row.weight ?: 1) as Double]
        }
        : genomesToAnnotate([input: sheet], []).collect { row ->
            [row.name, relative(row.fasta), row.rna.collect(relative), row.exclude]
        }
"""


def saved(table, rng):
    """A table as one of the usual programs would save it, with its columns in any order."""
    order = rng.sample(range(len(table[0])), len(table[0]))
    text = io.StringIO()
    csv.writer(
        text,
        delimiter=rng.choice(",;\t"),
        lineterminator=rng.choice(["\n", "\r\n", "\r", "\n\n"]),
        quoting=rng.choice([csv.QUOTE_ALL, csv.QUOTE_MINIMAL, csv.QUOTE_NONNUMERIC]),
    ).writerows([row[column] for column in order] for row in table)
    return text.getvalue()


def names(rng):
    return [f"{n}{''.join(rng.choices('é ,;"b#', k=5))}x" for n in range(rng.randint(1, 4))]


def training_sheet(rng):
    """A random sheet for training, and its rows."""
    rows = [[name, "a.fa", "train", rng.randrange(1, 99) / 4] for name in names(rng)]
    header = ["name", "fasta", "role", "weight", "annotation"]
    return saved([header, *([*row, "a.gff"] for row in rows)], rng), rows


def genome_sheet(rng):
    """A random sheet of genomes to annotate, and its rows."""
    excluded = ("", "chrC", "chrC,scaffold_*")
    cells = [[name, "b/a.fa", rng.choice(list(RNA)), rng.choice(excluded)] for name in names(rng)]
    rows = [[name, fasta, RNA[rna], exclude] for name, fasta, rna, exclude in cells]
    return saved([["name", "fasta", "rna", "exclude"], *cells], rng), rows


def damaged(text, rng):
    for _ in range(rng.randint(1, 2)):
        at = rng.randrange(len(text))
        text = text[:at] + rng.choice(FRAGMENTS) + text[at + rng.randrange(2) :]
    return text


def write_sheets(texts, folder):
    """The path of each case's sheet, beside the files that the sheets name."""
    (folder / "b").mkdir()
    for name in FILES:
        (folder / name).touch()
    paths = {case: folder / f"{number}.csv" for number, case in enumerate(texts)}
    for case, text in texts.items():
        paths[case].write_bytes(text if isinstance(text, bytes) else text.encode())
    return paths


def read_in_python(path):
    """A training sheet's rows, or the message that refuses it."""
    try:
        samples = read_samples(path)
    except GenecadError as error:
        return str(error)
    return [[s.name, str(s.fasta.relative_to(path.parent)), s.role, s.weight] for s in samples]


def read_in_groovy(paths, pipeline):
    """The same for many sheets. Those of cases that start with `genomes` are to annotate."""
    cases = {
        case: {"path": str(path), "training": not case.startswith("genomes")}
        for case, path in paths.items()
    }
    return pipeline.evaluate("inputs", "readTrainingSheet ; genomesToAnnotate", GROOVY, cases)


def check(case, path, outcome):
    """Whether the sheet was read. Refusals must name it, and the two readers must agree."""

    def verdict(outcome):
        if isinstance(outcome, str):
            assert str(path) in outcome, (outcome, path.read_bytes())
            return None
        return [row[1:] for row in outcome]

    rows = verdict(outcome)
    if not case.startswith("genomes"):
        assert verdict(other := read_in_python(path)) == rows, (outcome, other, path.read_bytes())
    return rows is not None


def damaged_sheets(rng, count):
    kinds = {"training": training_sheet, "genomes": genome_sheet}
    return {
        f"{kind} damaged {n}": damaged(make(rng)[0], rng)
        for kind, make in kinds.items()
        for n in range(count)
    }


if __name__ == "__main__":
    logging.disable()
    deadline, seed, read, total = time.monotonic() + float(sys.argv[1]), 0, 0, 0
    try:
        while time.monotonic() < deadline:
            seed += 1
            with TemporaryDirectory() as folder:
                paths = write_sheets(damaged_sheets(random.Random(seed), 10_000), Path(folder))
                outcomes = read_in_groovy(paths, Pipeline("nextflow", Path(folder)))
                read += sum(check(case, path, outcomes[case]) for case, path in paths.items())
                total += len(paths)
    finally:
        print(f"stopped at seed {seed}: {read} of {total} sheets were read, and the others refused")
