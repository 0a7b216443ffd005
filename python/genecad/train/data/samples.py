"""The sample sheet that names what to train on.

The pipeline reads the same sheets in workflows/sheet.nf, where there may be no Python.
"""

import csv
import logging
import math
import re
from dataclasses import dataclass
from os.path import exists, expanduser, isfile
from pathlib import Path

from genecad.errors import GenecadError
from genecad.io.text import open_text

log = logging.getLogger(__name__)

GENOME_ROLES, LIBRARY_ROLES = ("train", "validate"), ("cds", "transposons")
FILE_COLUMNS = ("fasta", "annotation", "repeats", "ignore", "tracks")
COLUMNS = ("name", "role", "weight", "missing", *FILE_COLUMNS)
MAX_BYTES = 10_000_000
NO_ROW = ("#", "sep=")
"""A comment, and the line that tells Excel the separator."""
DECIMAL_COMMA = re.compile(r"0,\d+|\d+,\d\d?")
"""Not 1,500, which may be a thousand and a half."""


@dataclass(frozen=True)
class Sample:
    name: str
    fasta: Path
    annotation: Path | None = None
    role: str = "train"
    weight: float = 1.0
    missing: float = 0.0
    """The share of true genes that the annotation is thought to lack."""
    repeats: Path | None = None
    ignore: Path | None = None
    """Regions whose labels are unknown."""
    tracks: Path | None = None
    """A file or folder of numeric tracks."""


def read_samples(sheet: Path) -> list[Sample]:
    """Reads a CSV or TSV sheet. Paths in it are relative to the sheet."""
    rows = _rows(sheet)
    if len(rows) < 2:
        raise GenecadError(f"{sheet}: a sample sheet needs a header and at least one row")
    words = (re.sub("[ -]", "_", cell.lower()) for cell in rows[0][1])
    columns = ["name" if word == "sample" else word for word in words]
    _check_header([column for column in columns if column], rows[0][0])
    samples: dict[str, Sample] = {}
    for place, row in rows[1:]:
        if any(row[len(columns) :]):
            raise GenecadError(f"{place}: more cells than the header has columns")
        cells = {
            column: cell for column, cell in zip(columns, row, strict=False) if column and cell
        }
        sample = _sample(cells, sheet.parent, place)
        if samples.setdefault(sample.name, sample) is not sample:
            raise GenecadError(f"{place}: the name {sample.name!r} is used twice")
    if not any(sample.role == "train" and sample.weight > 0 for sample in samples.values()):
        raise GenecadError(f"{sheet}: no row has the role train and a weight above 0")
    return list(samples.values())


def _rows(sheet: Path) -> list[tuple[str, list[str]]]:
    """The place and the cells of each row that is neither blank nor a comment."""
    with open_text(sheet) as file:
        text = file.read(MAX_BYTES + 1)
    if len(text) > MAX_BYTES:
        raise GenecadError(f"{sheet}: a sample sheet has at most {MAX_BYTES // 10**6} MB")
    if "\ufffd" in text or "\0" in text:
        raise GenecadError(f"{sheet}: not UTF-8 text. Save it as 'CSV UTF-8'.")
    lines = text.replace("\ufeff", "").split("\n")
    lines = ["\n" if line.startswith(NO_ROW) else f"{line}\n" for line in lines]
    header = next((line for line in lines if "fasta" in line.lower()), "")
    # An open quote swallows the empty line at the end, with all the rows before it.
    reader = csv.reader(
        [*lines, "\n"], delimiter=max(",;\t", key=header.count), skipinitialspace=True
    )
    try:
        rows = [(reader.line_num, [c.strip().replace("\n", " ") for c in row]) for row in reader]
    except csv.Error as error:
        raise GenecadError(f"{sheet}, line {reader.line_num}: not a table: {error}") from error
    if rows[-1][1]:
        line = rows[-2][0] + 1 if len(rows) > 1 else 1
        raise GenecadError(f"{sheet}, line {line}: a quote is never closed")
    return [
        (f"{sheet}, line {line}", cells)
        for line, cells in rows
        if any(cells) and not cells[0].startswith("#")
    ]


def _resembles(word: str, column: str) -> bool:
    """Whether a word starts with a column's name, or is one slip of the finger from it."""

    def shortened(text: str) -> set[str]:
        return {text[:index] + text[index + 1 :] for index in range(len(text) + 1)}

    is_near = len(word) <= len(column) + 1 and not shortened(word).isdisjoint(shortened(column))
    return is_near or word.startswith(column)


def _check_header(columns: list[str], place: str) -> None:
    others = [column for column in columns if column not in COLUMNS]
    absent = set(COLUMNS).difference(columns)
    misspelt = any(_resembles(other, column) for other in others for column in absent)
    if "fasta" not in columns or misspelt or len(set(columns)) < len(columns):
        raise GenecadError(
            f"{place}: the header has {', '.join(columns)}. It needs fasta and annotation, and "
            f"may have each of {', '.join(COLUMNS)} once."
        )
    if others:
        log.warning(f"{place}: these columns are not used: {', '.join(others)}")


def _sample(cells: dict[str, str], folder: Path, place: str) -> Sample:
    role = cells.get("role", "train").lower()
    if role not in GENOME_ROLES + LIBRARY_ROLES:
        roles = ", ".join(GENOME_ROLES + LIBRARY_ROLES)
        raise GenecadError(f"{place}: the role {role!r} is none of {roles}")
    for column in ("fasta", "annotation") if role in GENOME_ROLES else ("fasta",):
        if column not in cells:
            raise GenecadError(f"{place}: a row with the role {role} needs a file under {column}")
    # Unlike pathlib, os.path raises nothing for an unknown ~user or an overlong name.
    files = {key: folder / expanduser(cells[key]) for key in FILE_COLUMNS if key in cells}  # noqa: PTH111
    for column, path in files.items():
        if not (exists if column == "tracks" else isfile)(path):
            raise GenecadError(f"{place}: the {column} file {path} does not exist")
    return Sample(
        name=cells.get("name", cells["fasta"]),
        role=role,
        weight=_number(cells.get("weight", "1"), math.inf, f"{place}: weight"),
        missing=_number(cells.get("missing", "0"), 1, f"{place}: missing"),
        **files,
    )


def _number(text: str, limit: float, place: str) -> float:
    try:
        number = float(text.replace(",", ".") if DECIMAL_COMMA.fullmatch(text) else text)
        if 0 <= number < limit and "_" not in text:
            return number
    except ValueError:
        pass
    bound = "" if math.isinf(limit) else f" and below {limit}"
    raise GenecadError(f"{place} is {text!r}. Give a number like 0.5, at least 0{bound}.")
