"""Training windows of islands, as a first pass would leave them.

The first pass runs over the training genomes now and then, and not on each window. Its odds are
kept for each cell of each strand, and annotated exons are never left out.
"""

from collections.abc import Callable

import numpy as np
from numba import njit
from numpy.random import Generator
from numpy.typing import NDArray

from genecad.islands import FLANK, LONG_CUT, MARK_LENGTH, SHORTEST_CUT, mark_for
from genecad.labels import ANY_CODING, ANY_EXON, CONTENT_BITS, Labels
from genecad.tokens import BASE_BITS, COMPLEMENT, N, Tokens

Odds = NDArray[np.int8]
"""(strands, cells) in genome order, in units of `ODDS_STEP`."""

ODDS_STEP, NEVER, ALWAYS = 0.125, -128, 127
MARK_SHIFT = 4
"""Until a window is finished, a mark waits in these upper bits of an island's first token."""
LONGEST_WALK = 25_000
"""Cells that are searched for islands on each side of a window's centre."""
PIECE_CELLS = 4096


def fill_odds(
    odds: Odds,
    tokens: Tokens,
    labels: Labels,
    cell: int,
    first_pass: Callable[[Tokens], NDArray] | None,
) -> None:
    """Without a trained `first_pass`, which takes strands as rows, only exons are likely."""
    for first in range(0, odds.shape[1], PIECE_CELLS):
        span = slice(first * cell, (first + PIECE_CELLS) * cell)
        piece = np.full((2, PIECE_CELLS), NEVER, dtype=np.int8)
        if first_pass:
            plus = np.full(PIECE_CELLS * cell, N, dtype=np.uint8)
            plus[: len(tokens[span])] = tokens[span] & BASE_BITS
            found = first_pass(np.stack([plus, COMPLEMENT.take(plus[::-1])])) / ODDS_STEP
            piece[0], piece[1, ::-1] = found.round().clip(NEVER, ALWAYS - 1)
        _keep_labelled(piece, labels[span], cell, ANY_CODING if first_pass else ANY_EXON)
        odds[:, first : first + PIECE_CELLS] = piece[:, : odds.shape[1] - first]


@njit(cache=True, nogil=True)
def _keep_labelled(odds: Odds, labels: Labels, cell: int, classes: int) -> None:
    for position in range(len(labels)):
        for strand in range(2):
            if classes >> (labels[position, strand, 0] & CONTENT_BITS) & 1:
                odds[strand, position // cell] = ALWAYS


@njit(cache=True, nogil=True)
def spans_around(
    odds: NDArray[np.int8], least: int, centre: int, cells: int, cell: int, random: Generator
) -> NDArray[np.int64]:
    """The start and end, in bases, of islands with about so many cells around the cell `centre`."""
    first, wanted = centre, int(cells * random.uniform(0.1, 0.8))
    while first > max(0, centre - LONGEST_WALK) and wanted > 0:
        if odds[max(0, first - FLANK) : first + FLANK + 1].max() >= least:
            wanted -= 1
        first -= 1
    spans, count, size, index = np.empty((cells, 2), dtype=np.int64), 0, 0, first
    while index < min(len(odds), centre + LONGEST_WALK) and size < cells * cell:
        if odds[index] >= least:
            # Each island is on a grid of its own, which adds up to a cell at each end.
            start = int((index - FLANK - random.random()) * cell)
            end = int((index + 1 + FLANK + random.random()) * cell)
            if count and start - spans[count - 1, 1] < (SHORTEST_CUT - 1) * cell:
                start, count = spans[count - 1, 0], count - 1
                size -= spans[count, 1] - start
            spans[count, 0], spans[count, 1] = start, end
            count, size = count + 1, size + end - start
        index += 1
    return spans[:count]


@njit(cache=True, nogil=True)
def read_spans(
    tokens: Tokens, pairs: NDArray[np.uint16], spans: NDArray[np.int64], minus: bool
) -> tuple[Tokens, NDArray[np.uint16]]:
    """The spans end to end along one strand, and the labels of that strand and of the other.

    `pairs` (bases, strands) has each base's two label bytes as one number.
    """
    size, side, step = (spans[:, 1] - spans[:, 0]).sum(), int(minus), -1 if minus else 1
    bases, labels = np.empty(size, np.uint8), np.empty((2, size), np.uint16)
    index = 0
    for number, (start, end) in enumerate(spans[::step]):
        first = index
        for position in range(end - 1, start - 1, -1) if minus else range(start, end, 1):
            bases[index] = (COMPLEMENT[tokens[position]] if minus else tokens[position]) & BASE_BITS
            labels[0, index], labels[1, index] = pairs[position, side], pairs[position, 1 - side]
            index += 1
        if number:
            before = spans[::step][number - 1]
            bases[first] |= mark_for(max(start - before[1], before[0] - end)) << MARK_SHIFT
        elif len(spans) > 1:
            bases[first] |= mark_for(LONG_CUT) << MARK_SHIFT
    return bases, labels


@njit(cache=True, nogil=True)
def write_marks(tokens: Tokens) -> Tokens:
    marked = (tokens & BASE_BITS).astype(np.uint8)
    for position in np.flatnonzero(tokens >> MARK_SHIFT):
        marked[position : position + MARK_LENGTH] = tokens[position] >> MARK_SHIFT
    return marked
