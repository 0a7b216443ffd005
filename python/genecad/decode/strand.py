"""One strand of a sequence, read from its own 5' end."""

from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from genecad.decode.damage import WINDOW, open_damage_sites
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
        bases = self._bases(start - SCANNED_BASES, end + WINDOW)
        if self.rules and self.rules.damage:
            first, last = max(0, start - WINDOW), min(len(self), end + WINDOW)
            scores = self._scores(first, last)
            open_damage_sites(bases[SCANNED_BASES + first - start :], scores)
            scores = scores[start - first : end - first]
        else:
            scores = self._scores(start, end)
        if self.rules:
            apply_site_rules(self.rules, bases, scores)
        bonuses = self.bonuses[slice(*self.bonuses["position"].searchsorted((start, end)))]
        if len(bonuses):
            add_bonuses(scores, bonuses["position"] - start, bonuses)
        flanked = bases[SCANNED_BASES - CONTEXT_BEFORE : CONTEXT_AFTER - WINDOW]
        return Stretch(flanked[CONTEXT_BEFORE:-CONTEXT_AFTER], flanked, scores)

    def _bases(self, start: int, end: int) -> Tokens:
        """With N beyond the strand's ends, and for a token that is no letter, as a cut's mark."""
        first, last = max(0, start), min(len(self), end)
        inside = np.minimum(self.bases[slice(*self.on_genome(first, last))] & BASE_BITS, N)
        bases = np.full(end - start, N, dtype=np.uint8)
        bases[first - start : last - start] = (
            inside if self.strand == "+" else reverse_complement(inside)
        )
        return bases

    def _scores(self, start: int, end: int) -> NDArray:
        """In an array that may be changed."""
        scores = self.scores[slice(*self.on_genome(start, end))]
        if self.strand == "-":
            return reversed_rows(scores)
        return np.require(scores, requirements=["C", "O", "W"])  # A copy, unless it is one.
