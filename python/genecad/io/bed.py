"""Read regions, such as repeats, from BED, GFF or RepeatMasker's .out."""

import re
from collections import defaultdict
from pathlib import Path
from urllib.parse import unquote

from genecad.errors import GenecadError
from genecad.genes import Interval
from genecad.intervals import merge
from genecad.io.annotation_rows import MAX_POSITION
from genecad.io.lines import limited_lines
from genecad.io.text import excerpt, open_text

WHOLE_SEQUENCE_ROWS = {"region", "chromosome", "contig", "scaffold", "supercontig"}
NO_TRANSPOSONS = {"simple_repeat", "low_complexity"}
"""RepeatMasker's classes that are common in real genes."""

_SIMPLE_MOTIF = re.compile(r"Motif:(\([ACGT]+\)n|[ACGT]+[-_]rich)").search
_TITLES = re.compile(
    r"\s*(?:(?:SW|bit)\s+perc\s|score\s+div\.|There were no repetitive sequences)|track |browser "
).match
_REPEATMASKER_ROW = re.compile(
    r"\s*\d+(?:\s+-?[\d.]+){3}\s+(\S+)\s+(\d+)\s+(\d+)\s+\(-?\d+\)\s+[+C]\s+\S+\s+(\S+)"
).match


def read_intervals(path: str | Path) -> dict[str, list[Interval]]:
    """The regions on each sequence, merged and sorted. Simple repeats are left out."""
    found = defaultdict(list)
    with open_text(path) as text:
        for number, line in enumerate(limited_lines(text, path), 1):
            if line.startswith("##FASTA"):
                break
            if not line.strip() or line[0] == "#" or _TITLES(line):
                continue
            try:
                region = _region(line)
            except (ValueError, IndexError):
                raise GenecadError(
                    f"{path}, line {number}: expected a row of BED, GFF or RepeatMasker's .out, "
                    f"with its start before its end, not {excerpt(line)}"
                ) from None
            if region:
                found[region[0]].append(region[1])
    return {sequence: list(merge(intervals)) for sequence, intervals in found.items()}


def _region(line: str) -> tuple[str, Interval] | None:
    columns = line.strip().split("\t" if "\t" in line else None)
    if match := _REPEATMASKER_ROW(line):
        if match[4].lower() in NO_TRANSPOSONS:
            return None
        sequence, start, end = match[1], int(match[2]) - 1, int(match[3])
    elif len(columns) < 8 or columns[2].strip().isdigit():
        sequence, start, end = columns[0], int(columns[1]), int(columns[2])
    elif columns[2].lower() in WHOLE_SEQUENCE_ROWS | NO_TRANSPOSONS or _SIMPLE_MOTIF(line):
        return None
    else:
        sequence, start, end = unquote(columns[0]), int(columns[3]) - 1, int(columns[4])
    if not 0 <= start <= end <= MAX_POSITION:
        raise ValueError(line)
    return (sequence, Interval(start, end)) if start < end else None
