"""The sample sheet that names what to train on."""

import csv
import logging
import math
import re
from dataclasses import dataclass
from difflib import get_close_matches
from os.path import exists, expanduser, isfile
from pathlib import Path

from genecad.errors import GenecadError

log = logging.getLogger(__name__)

GENOME_ROLES, LIBRARY_ROLES = ("train", "validate"), ("cds", "transposons")
FILE_COLUMNS = ("fasta", "annotation", "repeats", "ignore", "tracks")
COLUMNS = ("name", "role", "weight", "missing", *FILE_COLUMNS)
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
    if not rows:
        raise GenecadError(f"{sheet}: the sample sheet is empty")
    columns = [cell.lower() for cell in rows[0][1]]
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
    try:
        lines = sheet.read_text(encoding="utf-8-sig").split("\n")
    except UnicodeDecodeError as error:
        raise GenecadError(f"{sheet}: not UTF-8 text. Save it as 'CSV UTF-8'.") from error
    lines = ["" if line.startswith(NO_ROW) else f"{line}\n" for line in lines]
    header = next((line for line in lines if "fasta" in line.lower()), "")
    reader = csv.reader(lines, delimiter=max(",;\t", key=header.count), skipinitialspace=True)
    try:
        return [
            (f"{sheet}, line {reader.line_num}", [" ".join(c.strip().split("\n")) for c in row])
            for row in reader
            if "".join(row).strip() and not row[0].startswith("#")
        ]
    except csv.Error as error:
        raise GenecadError(f"{sheet}, line {reader.line_num}: not a table: {error}") from error


def _check_header(columns: list[str], place: str) -> None:
    others = [column for column in columns if column not in COLUMNS]
    misspelt = any(get_close_matches(column, COLUMNS, cutoff=0.75) for column in others)
    misspelt = misspelt or bool(others and "annotation" not in columns)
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
        if 0 <= number < limit:
            return number
    except ValueError:
        pass
    bound = "" if math.isinf(limit) else f" and below {limit}"
    raise GenecadError(f"{place} is {text!r}. Give a number like 0.5, at least 0{bound}.")
