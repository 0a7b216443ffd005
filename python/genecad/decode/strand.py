"""One strand of a sequence, read from its own 5' end."""

from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from genecad.decode.graph import CONTEXT_AFTER, CONTEXT_BEFORE
from genecad.decode.site_rules import BONUS, SCANNED_BASES, SiteRules, add_bonuses, apply_site_rules
from genecad.genes import Bases, Interval, Strand
from genecad.schemes import reversed_rows
from genecad.tokens import BASE_BITS, N, Tokens, reverse_complement


class ScoreTrack(Protocol):
    """One strand's scores (bases, channels) in genome order, in memory or on disk."""

    def __getitem__(self, span: slice, /) -> NDArray: ...


INTRON_HINT = np.dtype([("start", np.int64), ("end", np.int64), ("nats", np.float64)])
"""A path that takes exactly this intron earns `nats`, whatever its length and end letters."""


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
    rules: SiteRules | None = None
    bonuses: NDArray = field(default_factory=lambda: np.empty(0, BONUS))
    """Sorted by position, with at most one for a site."""
    introns: NDArray = field(default_factory=lambda: np.empty(0, INTRON_HINT))
    """Sorted by start. Positions count from the 5' end, like those of the bonuses."""

    def __len__(self) -> int:
        return len(self.bases)

    def on_genome(self, start: int, end: int) -> Interval:
        if self.strand == "+":
            return Interval(start, end)
        length = len(self.bases)
        return Interval(length - end, length - start)

    def read(self, start: int, end: int) -> Stretch:
        wide_start, wide_end = max(0, start - SCANNED_BASES), min(len(self), end + CONTEXT_AFTER)
        bases = self.bases[slice(*self.on_genome(wide_start, wide_end))] & BASE_BITS
        scores = self.scores[slice(*self.on_genome(start, end))]
        if self.strand == "-":
            bases, scores = reverse_complement(bases), reversed_rows(scores)
        else:
            scores = np.require(scores, requirements=["C", "O", "W"])  # A copy, unless it is one.
        wide = np.full(SCANNED_BASES + end - start + CONTEXT_AFTER, N, dtype=np.uint8)
        # A token that is no letter, such as the mark of a cut, is read as N.
        wide[wide_start - start + SCANNED_BASES :][: len(bases)] = np.minimum(bases, N)
        if self.rules:
            apply_site_rules(self.rules, wide, scores)
        bonuses = self.bonuses[slice(*self.bonuses["position"].searchsorted((start, end)))]
        if len(bonuses):
            add_bonuses(scores, bonuses["position"] - start, bonuses)
        flanked = wide[SCANNED_BASES - CONTEXT_BEFORE :]
        return Stretch(flanked[CONTEXT_BEFORE:-CONTEXT_AFTER], flanked, scores)
