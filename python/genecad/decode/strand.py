"""One strand of a sequence, read from its own 5' end."""

from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from genecad.decode.graph import CONTEXT_AFTER, CONTEXT_BEFORE
from genecad.genes import Bases, Interval, Strand
from genecad.schemes import reversed_rows
from genecad.tokens import BASE_BITS, N, Tokens, reverse_complement


class ScoreTrack(Protocol):
    """One strand's scores (bases, channels) in genome order, in memory or on disk."""

    def __getitem__(self, span: slice, /) -> NDArray: ...


class Stretch(NamedTuple):
    bases: Tokens
    flanked: Tokens
    """With the flanks that edges may test."""
    scores: NDArray


@dataclass(frozen=True)
class StrandView:
    strand: Strand
    bases: Bases
    scores: ScoreTrack

    def __len__(self) -> int:
        return len(self.bases)

    def on_genome(self, start: int, end: int) -> Interval:
        if self.strand == "+":
            return Interval(start, end)
        length = len(self.bases)
        return Interval(length - end, length - start)

    def read(self, start: int, end: int) -> Stretch:
        wide_start, wide_end = max(0, start - CONTEXT_BEFORE), min(len(self), end + CONTEXT_AFTER)
        bases = self.bases[slice(*self.on_genome(wide_start, wide_end))] & BASE_BITS
        scores = self.scores[slice(*self.on_genome(start, end))]
        if self.strand == "-":
            bases, scores = reverse_complement(bases), reversed_rows(scores)
        flanked = np.full(CONTEXT_BEFORE + end - start + CONTEXT_AFTER, N, dtype=np.uint8)
        flanked[wide_start - start + CONTEXT_BEFORE :][: len(bases)] = bases
        inner = flanked[CONTEXT_BEFORE:-CONTEXT_AFTER]
        return Stretch(inner, flanked, np.require(scores, requirements=["C", "W"]))
