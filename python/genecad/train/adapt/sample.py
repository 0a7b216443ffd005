"""Pieces from all over a genome. The same genome always gives the same ones."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from genecad.io.store import TOKENS, Store, Track
from genecad.tokens import BASE_BITS, Tokens

PIECE, SHORTEST_PIECE = 100_000, 2000


class Piece(NamedTuple):
    sequence: str
    start: int
    tokens: Tokens
    """Without soft-masking, which no compact model reads."""

    def backwards(self) -> "Piece":
        """Read backwards but not complemented, DNA keeps its composition and holds no gene."""
        return self._replace(tokens=self.tokens[::-1].copy())


def draw_pieces(genome: Store, bases: int, length: int = PIECE) -> Iterator[Piece]:
    """Evenly spaced pieces of at most `length`, with about so many `bases` if there are as many."""
    names, borders = genome.sequences()
    sizes = np.diff(borders)
    counts = -(-sizes // length) * (sizes >= SHORTEST_PIECE)
    ends, total = counts.cumsum(), int(counts.sum())
    if not total:
        return
    wanted = min(total, -(-bases * total // int(sizes[counts > 0].sum())))
    tokens = Track([genome], TOKENS)
    for number in ((2 * np.arange(wanted) + 1) * total // (2 * wanted)).tolist():
        index = int(ends.searchsorted(number, side="right"))
        count, size, origin = int(counts[index]), int(sizes[index]), int(borders[index])
        part = number - int(ends[index]) + count
        start, end = size * part // count, size * (part + 1) // count
        yield Piece(names[index], start, tokens.read(origin + start, origin + end) & BASE_BITS)
