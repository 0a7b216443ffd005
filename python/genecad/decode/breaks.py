"""The stretches of a sequence that can hold no exon: gaps, and cuts made by a first pass.

The decoder gives each of them a single row, so that its work follows the bases that were scored.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

SHORTEST_CUT = 300
"""A shorter one would save less time than it costs."""


class Breaks:
    """Break i covers the bases `spans[i]`, and is row `at[i]`. No two abut."""

    def __init__(self, spans: NDArray[np.int64], is_gap: NDArray[np.bool_], length: int) -> None:
        self.spans, self.is_gap, self.length = spans, is_gap, length
        self.skipped = spans[:, 1] - spans[:, 0] - 1
        self._shifts = np.concatenate([[0], self.skipped.cumsum()])
        self.at = spans[:, 0] - self._shifts[:-1]
        self.row_count = length - int(self._shifts[-1])

    @classmethod
    def between(cls, kept: NDArray[np.int64], gaps: NDArray[np.int64], length: int) -> "Breaks":
        """The gaps, and the cuts between the kept spans, which may overlap and have any order."""
        beside_gaps = gaps + np.array([-1, 1])
        starts, ends = np.concatenate([kept, beside_gaps, [(0, 1), (length - 1, length)]]).T
        order = starts.argsort()
        cuts = np.column_stack([np.maximum.accumulate(ends[order])[:-1], starts[order][1:]])
        spans = np.concatenate([gaps, cuts[cuts[:, 1] - cuts[:, 0] >= SHORTEST_CUT]])
        order = spans[:, 0].argsort()
        return cls(spans[order], order < len(gaps), length)

    def mirrored(self) -> "Breaks":
        return Breaks(self.length - self.spans[::-1, ::-1], self.is_gap[::-1], self.length)

    def positions(self, rows: ArrayLike) -> NDArray[np.int64]:
        """Of the first base of each row."""
        return rows + self._shifts[self.at.searchsorted(rows)]

    def rows(self, positions: ArrayLike) -> NDArray[np.int64]:
        passed = self.spans[:, 0].searchsorted(positions, side="right")
        return np.maximum(positions - self._shifts[passed], np.concatenate([[0], self.at])[passed])

    def cover(self, positions: NDArray[np.int64]) -> NDArray[np.bool_]:
        return self.spans.ravel().searchsorted(positions, side="right") % 2 == 1

    def within(self, start: int, end: int) -> slice:
        """Which breaks lie in these rows."""
        return slice(*self.at.searchsorted((start, end)).tolist())


@dataclass(frozen=True)
class JoinedTrack:
    """Tokens or scores, with `filler` as the one row of each break."""

    track: Any
    """An array, or a store's span."""
    breaks: Breaks
    filler: ArrayLike

    def __len__(self) -> int:
        return self.breaks.row_count

    def __getitem__(self, rows: slice, /) -> NDArray:
        breaks = self.breaks
        start, end = breaks.positions((rows.start, rows.stop)).tolist()
        inside = breaks.within(rows.start, rows.stop)
        if inside.start == inside.stop:
            return self.track[start:end]
        borders = (breaks.spans[inside] + np.array([1, 0])).ravel()
        kept = np.concatenate([[start], borders, [end]]).reshape(-1, 2)
        if isinstance(self.track, np.ndarray):
            joined = np.concatenate([self.track[first:last] for first, last in kept.tolist()])
        else:
            joined = self.track.rows(kept)
        joined[breaks.at[inside] - rows.start] = self.filler
        return joined
