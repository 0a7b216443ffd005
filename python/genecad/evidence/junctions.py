"""Weighs each junction's reads against those of its rivals and its neighbours."""

import numpy as np
from numba import njit
from numpy.typing import NDArray

from genecad.evidence.hints import Hint, Hints, of_kind
from genecad.evidence.weights import Features, Weights, linear

NEIGHBOURHOOD = 600
"""Junctions with at most this many bases between them probably belong to one gene."""
ENOUGH_READS = 100
"""More say no more about whether an intron is real."""
LONG = (1000, 8000)
"""Over these lengths a junction comes to need more reads, as a stray one may jump between two
copies of a gene. Length alone must not count: some plants have many long introns."""
RIVAL_REACH = 20_000
"""A longer junction is a rival only of those near its ends, as whole genes may lie within it."""


class Junctions:
    """Those of one strand of a sequence, in genome order."""

    def __init__(self, hints: Hints, weights: Weights) -> None:
        junctions = of_kind(hints, Hint.JUNCTION)
        self.starts, self.ends = junctions["start"].copy(), junctions["end"].copy()
        self.reads = junctions["weight"].astype(np.float64)
        self.rivals, self.neighbours = _strongest(self.starts, self.ends, self.reads)
        self.log_odds = linear(weights["junction"], self.features())
        """That the junction is an intron of its gene's main isoform."""
        places = zip(self.starts.tolist(), self.ends.tolist(), strict=True)
        self.numbers = {place: number for number, place in enumerate(places)}

    def __len__(self) -> int:
        return len(self.starts)

    def reads_of(self, intron: tuple[int, int]) -> float:
        return float(self.reads[self.numbers[intron]]) if intron in self.numbers else 0.0

    def starting_in(self, start: int, end: int) -> range:
        return range(*self.starts.searchsorted((start, end)))

    def features(self) -> Features:
        length = np.log((self.ends - self.starts).clip(*LONG) / LONG[0])
        return {
            "reads": np.log(np.minimum(self.reads, ENOUGH_READS)),
            "against_rivals": np.log(self.reads / (self.reads + self.rivals)),
            "against_neighbours": np.log(self.reads / (self.reads + self.neighbours)),
            "alone": self.neighbours == 0,
            "length": length / np.sqrt(np.maximum(self.reads, 1)),
        }


@njit(cache=True, nogil=True)
def _strongest(starts: NDArray, ends: NDArray, reads: NDArray) -> tuple[NDArray, NDArray]:
    """For each junction, the most reads of any that overlaps it, and of any that lies beside it."""
    rivals, neighbours = np.zeros(len(starts)), np.zeros(len(starts))
    for left in range(len(starts)):
        near_start = min(ends[left], starts[left] + RIVAL_REACH)
        near_end = max(near_start, ends[left] - RIVAL_REACH)
        for first, last in ((starts[left], near_start), (near_end, ends[left] + NEIGHBOURHOOD)):
            for right in range(max(left + 1, np.searchsorted(starts, first)), len(starts)):
                if starts[right] >= last:
                    break
                most = rivals if starts[right] < ends[left] else neighbours
                most[left] = max(most[left], reads[right])
                most[right] = max(most[right], reads[left])
    return rivals, neighbours
