"""Where the windows of a sequence lie.

The layout depends only on the sequence's length, so shards, batches and neighbours cannot change
a score. It is symmetric about the sequence's centre, so a reverse complement is seen through the
same windows. Lengths are counted in cells of `Windowing.grid` bases.
"""

from collections.abc import Iterator
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from genecad.genes import Bases
from genecad.models.network import Windowing, padded_size
from genecad.tokens import N, Tokens

# Window lengths per doubling. Fewer make fuller batches, and more waste less on padding.
SHORT_RUNGS, LONG_RUNGS = 8, 32


class Rows(Protocol):
    """An array along one sequence, in memory or on disk."""

    def __len__(self) -> int: ...

    def __getitem__(self, span: slice, /) -> NDArray: ...


class Window(NamedTuple):
    """The network sees `start` to `end`, which may overhang the sequence. The core is kept."""

    start: int
    end: int
    core_start: int
    core_end: int

    @property
    def length(self) -> int:
        return self.end - self.start

    def tokens(self, bases: Bases) -> Tokens:
        """The window's tokens, with N where it overhangs."""
        return self.rows(bases, N)

    def rows(self, sequence: Rows, blank: int = 0) -> NDArray:
        """The window's part of anything with a row for each base, and `blank` beyond its ends."""
        first, last = max(self.start, 0), min(self.end, len(sequence))
        inside = sequence[first:last]
        rows = np.full((self.length, *inside.shape[1:]), blank, dtype=inside.dtype)
        rows[first - self.start : last - self.start] = inside
        return rows

    def spans(self, spans: NDArray[np.int64]) -> NDArray[np.int64]:
        """A sequence's spans (start, end) that the window meets, counted from its start."""
        met = spans[(spans[:, 0] < self.end) & (spans[:, 1] > self.start)]
        return (met - self.start).clip(0, self.length)


def lay_out(
    length: int, windowing: Windowing, start: int = 0, end: int | None = None
) -> Iterator[Window]:
    """The windows whose cores tile `start` to `end` of a sequence, from left to right."""
    end = length if end is None else end
    if start >= end:
        return
    grid = windowing.grid
    cells = -(-length // grid)
    cells += (cells * grid - length) % 2 * (grid % 2)  # The same padding on both sides.
    # Only a window with the parity of `cells` can be centred.
    longest = windowing.window // grid
    longest -= (longest - cells) % 2

    def rung(needed: int, rungs: int) -> int:
        rounded = padded_size(needed, rungs)
        return min(rounded + (rounded - cells) % 2, longest)

    if cells <= longest:
        size = rung(cells, SHORT_RUNGS) * grid
        overhang = (size - length) // 2
        yield Window(-overhang, size - overhang, start, end)
        return

    margins = 2 * windowing.margin // grid
    count = -(-(cells - margins) // (longest - margins)) | 1  # Odd: no cut falls on the centre.
    width = rung(-(-(cells - margins) // count) + margins, LONG_RUNGS)
    size, padded = width * grid, cells * grid
    left = np.arange(count // 2 + 1) * (cells - width) // (count - 1) * grid
    left_cuts = (left[:-1] + size + left[1:]) // 2
    overhang = (padded - length) // 2
    starts = np.concatenate([left, padded - size - left[-2::-1]]) - overhang
    cuts = np.concatenate([[0], left_cuts, padded - left_cuts[::-1], [padded]]) - overhang
    cuts = cuts.clip(start, end)
    for index in np.flatnonzero(np.diff(cuts)):
        first = int(starts[index])
        yield Window(first, first + size, int(cuts[index]), int(cuts[index + 1]))
