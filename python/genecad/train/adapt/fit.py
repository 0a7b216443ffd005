"""Whether a model fits a genome, judged without a reference."""

from collections.abc import Iterable
from concurrent.futures import Executor
from typing import NamedTuple

import numpy as np

from genecad.decode.options import DecodeOptions
from genecad.io.store import Store
from genecad.models.compact import CompactNetwork
from genecad.report.verdict import CHECKS
from genecad.tokens import C, G, N
from genecad.train.adapt.finding import Finder
from genecad.train.adapt.orfs import surplus_orf_bases
from genecad.train.adapt.predicted import Predicted, expected_bases
from genecad.train.adapt.repeats import find_repeats
from genecad.train.adapt.sample import draw_pieces

GLANCE, GLANCED_PIECE = 300_000, 15_000
"""Bases that are looked at without the model."""
MOST_ORF_SHARE = 0.4
"""Of the bases. Maize has 0.25, by its transposons, and Ostreococcus 0.8."""
CHECKED_SHARE, LEAST_CHECKED, MOST_CHECKED = 0.01, 500_000, 4_000_000
LEAST_CODING = 20_000
"""Fewer coding bases, found or missed, say too little about a model."""
MOST_MISSED, LEAST_ORF_SHARE = 0.25, 0.03
"""Every genome has a few pseudogenes and unknown transposons, whose ORFs are rightly left out."""
LEAST_CONFIDENCE = 0.45


class Fit(NamedTuple):
    """Counts of bases in a sample, without its repeats."""

    bases: int
    coding: int
    """In whole genes."""
    expected: float
    """The same, with each gene weighed by its confidence."""
    missed: int
    """In long ORFs that no gene explains."""

    @property
    def missed_share(self) -> float:
        return max(self.missed, 0) / max(self.coding + self.missed, self.missed, 1)

    @property
    def problem(self) -> str:
        """In the user's words. Empty if the model fits."""
        many = self.missed > max(LEAST_ORF_SHARE * self.bases, LEAST_CODING)
        if many and self.missed_share > MOST_MISSED:
            return f"it misses about {self.missed_share:.0%} of the coding sequence"
        if self.coding > LEAST_CODING and self.expected < LEAST_CONFIDENCE * self.coding:
            return f"its confidence in the genes is only {self.expected / self.coding:.2f}"
        return ""


def measure_fit(predictions: Iterable[Predicted]) -> Fit:
    bases = coding = missed = 0
    expected = 0.0
    for predicted in predictions:
        tokens = predicted.piece.tokens
        bases += len(tokens)
        missed += surplus_orf_bases(tokens, predicted.coding() | predicted.repeats)
        for main in (gene.main for gene in predicted.plausible() if not gene.main.partial):
            coding += main.cds_length
            expected += expected_bases(main)
    return Fit(bases, coding, expected, missed)


def find_problem(
    genome: Store, network: CompactNetwork, options: DecodeOptions, pool: Executor
) -> str:
    """Why the model does not fit, if it does not. It reads a hundredth of a usual genome."""
    bases = int(CHECKED_SHARE * genome.header["genome"]["bases"])
    if bases < LEAST_CHECKED and glance_at(genome).is_usual:
        return ""
    pieces = list(draw_pieces(genome, min(max(bases, LEAST_CHECKED), MOST_CHECKED)))
    predictions = list(pool.map(Finder(network, options).predict, pieces))
    if not measure_fit(predictions).problem:  # Repeats, which are slow to find, can only excuse.
        return ""
    masked = zip(predictions, find_repeats(pieces, genome), strict=True)
    return measure_fit(each._replace(repeats=repeats) for each, repeats in masked).problem


class Glance(NamedTuple):
    """What can be seen of a genome without a model."""

    bases: int
    gc_share: float
    orf_share: float

    @property
    def is_usual(self) -> bool:
        """For a flowering plant."""
        has_usual_gc = CHECKS["gc_share"].low <= self.gc_share <= CHECKS["gc_share"].high
        return self.bases < LEAST_CODING or (has_usual_gc and self.orf_share <= MOST_ORF_SHARE)


def glance_at(genome: Store) -> Glance:
    pieces = draw_pieces(genome, GLANCE, GLANCED_PIECE)
    tokens = np.concatenate([np.empty(0, np.uint8), *(piece.tokens for piece in pieces)])
    known = max(1, int(np.count_nonzero(tokens < N)))
    gc = int(np.count_nonzero((tokens == C) | (tokens == G)))
    return Glance(known, gc / known, surplus_orf_bases(tokens, np.zeros(len(tokens), bool)) / known)
