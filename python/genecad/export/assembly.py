"""The genome as an archive sees it: its own letters, its gaps, and names that are allowed."""

import re
from bisect import bisect_left, bisect_right
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby
from operator import attrgetter, itemgetter
from pathlib import Path

import numpy as np

from genecad.genes import Interval
from genecad.io.fasta import read_pieces
from genecad.tokens import Tokens

MAX_NAME_LENGTH = 50
MODIFIER = re.compile(rb"\[[ -<>-Z\\^-~]+=[ -Z\\^-~]*\]")
"""NCBI's tags in a FASTA header, such as [location=chloroplast]."""
_PLAIN_LETTERS = bytes.maketrans(b"UXux", b"TNtn")


@dataclass
class Record:
    name: str
    modifiers: list[str]
    letters: bytes
    """In upper case. Unlike the tokens, they keep their ambiguity codes."""
    bases: Tokens
    gaps: list[Interval]

    def gaps_within(self, start: int, end: int) -> list[Interval]:
        """The gaps that overlap a stretch."""
        first = bisect_right(self.gaps, start, key=attrgetter("end"))
        return self.gaps[first : bisect_left(self.gaps, end, first, key=attrgetter("start"))]


class Assembly:
    """Gives each record as `read_fasta` does, and meanwhile holds all of it in `current`."""

    current: Record

    def __init__(self, path: Path, min_gap_length: int) -> None:
        self.path = path
        self._gap = re.compile(b"N" * min_gap_length + b"N*")

    def __iter__(self) -> Iterator[tuple[str, Tokens]]:
        headers: deque[bytes] = deque()
        blocks: list[bytes] = []
        pieces = read_pieces(
            self.path,
            on_header=headers.append,
            on_letters=lambda block: blocks.append(block.translate(_PLAIN_LETTERS).upper()),
        )
        for name, own in groupby(pieces, key=itemgetter(0)):
            bases = np.concatenate([tokens for _, tokens in own])
            letters = b"".join(blocks)
            blocks.clear()
            modifiers = [each.decode() for each in MODIFIER.findall(headers.popleft())]
            gaps = [Interval(*match.span()) for match in self._gap.finditer(letters)]
            self.current = Record(name, modifiers, letters, bases, gaps)
            yield name, bases


def archive_name(name: str) -> str:
    """The name, with _ for each character that NCBI or ENA does not allow there."""
    return re.sub(r"^#|[^A-Za-z0-9_.:*#-]", "_", name)[:MAX_NAME_LENGTH]
