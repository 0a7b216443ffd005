"""The parts of a strand that a first pass keeps, laid end to end.

An island is a stretch around likely exons. Where sequence is left out before one, its first bases
give way to a mark, which tells a network roughly how much is missing.
"""

import numpy as np
from numba import njit
from numpy.typing import NDArray

from genecad.tokens import N, Tokens

CUT_MARKS = (N + 1, N + 2, N + 3)
"""Tokens for a short, a middling and a long cut."""
SHORT_CUT, LONG_CUT = 2_000, 12_000
MARK_LENGTH = 18
FLANK = 2
"""Cells of context on each side of a likely exon."""
SHORTEST_CUT = 3
"""In cells. It leaves room for both neighbours to grow to their own grids."""
WORD = 16
"""Bases in the words by which a grid is tied to the sequence."""


@njit(inline="always")
def mark_for(cut: int) -> int:
    return CUT_MARKS[0] + (cut > SHORT_CUT) + (cut > LONG_CUT)


@njit(cache=True, nogil=True)
def anchor(bases: Tokens) -> int:
    """A place that stays the same when the ends of `bases` move: that of its minimizer."""
    word, place, least = np.uint32(0), 0, np.uint32(0xFFFFFFFF)
    for index in range(len(bases)):
        word = np.uint32(word << 2 | bases[index] & 3)
        # The constants keep simple repeats, which occur many times over, from being the least.
        rank = np.uint32((word ^ np.uint32(0x6B43A9B5)) * np.uint32(0x9E3779B1))
        if rank < least and index >= WORD:
            place, least = index, rank
    return place


@njit(cache=True, nogil=True)
def islands_of(bases: Tokens, likely: NDArray[np.bool_], origin: int, cell: int) -> NDArray:
    """The start and end of each island, given which cells are likely to hold part of an exon.

    Cell 0 starts at `origin`. Each island is whole cells on a grid that its own bases decide, so
    its scores do not depend on how much sequence lies before it. It may overhang the strand.
    """
    islands, count, index = np.empty((len(likely), 2), dtype=np.int64), 0, 0
    while index < len(likely):
        if not likely[index]:
            index += 1
            continue
        first = last = index
        while index < len(likely) and index - last <= 2 * FLANK + SHORTEST_CUT:
            last = index if likely[index] else last
            index += 1
        start = max(0, origin + (first - FLANK) * cell)
        end = min(len(bases), origin + (last + 1 + FLANK) * cell)
        if start < end:
            place = start + anchor(bases[start:end])
            islands[count, 0] = start - (start - place) % cell
            islands[count, 1] = end + (place - end) % cell
            count += 1
    return islands[:count]


@njit(cache=True, nogil=True)
def join_islands(bases: Tokens, islands: NDArray, joined: Tokens) -> None:
    """Writes the islands' tokens end to end into `joined`, which holds N."""
    size = 0
    for index in range(len(islands)):
        start, end = islands[index, 0], islands[index, 1]
        for position in range(max(0, start), min(end, len(bases))):
            joined[size + position - start] = bases[position]
        if start > 0:
            # The distance to a window's edge says nothing about the genome.
            mark = mark_for(start - islands[index - 1, 1] if index else LONG_CUT)
            for position in range(MARK_LENGTH):
                joined[size + position] = mark
        size += end - start
