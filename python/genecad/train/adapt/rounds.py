"""Rounds of predicting, selecting and training, each checked on pieces that it did not see."""

import copy
from collections.abc import Iterator, Sequence
from concurrent.futures import Executor
from dataclasses import replace
from functools import cached_property
from itertools import repeat
from typing import Any, NamedTuple

from genecad.decode.options import DecodeOptions
from genecad.evidence.store import Evidence
from genecad.io.fasta import read_fasta
from genecad.io.store import Store
from genecad.models.compact import CompactNetwork
from genecad.progress import Progress
from genecad.scoring.int8 import CALIBRATION_FASTA
from genecad.tokens import BASE_BITS
from genecad.train.adapt.finding import Finder
from genecad.train.adapt.fit import Fit, glance_at, measure_fit
from genecad.train.adapt.markov import MarkovChains
from genecad.train.adapt.orfs import Mask
from genecad.train.adapt.predicted import Predicted
from genecad.train.adapt.pseudo_labels import labelled
from genecad.train.adapt.repeats import find_repeats
from genecad.train.adapt.sample import Piece, draw_pieces
from genecad.train.adapt.tuning import fine_tune
from genecad.train.data.batches import SIZE_POWER
from genecad.train.data.prepare import Prepared

SAMPLE, SAMPLED_ORFS = 12_000_000, 3_000_000
"""In bases. Where genes lie close together, a smaller sample has enough of them."""
HELD_OUT = 6
"""One piece in so many."""
ROUNDS, MOST_STEPS, GENES_PER_STEP = 4, 150, 8
LEAST_GENES = 50
MOST_CHANCE_GENES = 0.25
"""For each trusted gene, as found in the reversed DNA."""
LEAST_GAIN, PROMISING_GAIN = 1.005, 1.03
"""In merit: to keep a round, and to try another."""
LEAST_LIFT, MOST_LIFT = 2.0, 7.0
"""For a model that misses no genes, and one that misses all."""
MARKOV_SAMPLE = 4
"""One piece in so many."""
REHEARSAL_SHARE = 0.1
FOREIGN_DECODER: dict[str, Any] = {"inner_start_cost": 1.0}
"""In GC-rich DNA, where stop codons are rare, many a true start has an ATG in frame before it."""

Masked = tuple[Piece, Mask]


class Round(NamedTuple):
    network: CompactNetwork
    decoder: dict[str, Any]
    """The settings that it changes."""
    genes: int
    """Those that it learned from."""
    problem: str
    """As `Fit.problem`, afterwards."""
    is_last: bool


class Check(NamedTuple):
    fit: Fit
    merit: float
    """The coding bases expected to be right, less twice as many as in the reversed DNA."""


class TooFewGenes(Exception):
    """The genome has nothing to learn from."""


class SelfTraining:
    def __init__(
        self,
        genome: Store,
        start: CompactNetwork,
        options: DecodeOptions,
        evidence: Evidence | None,
        pool: Executor,
        progress: Progress,
    ) -> None:
        self.start, self.options, self.evidence = start, options, evidence
        self.pool, self.progress = pool, progress
        orf_share = max(glance_at(genome).orf_share, SAMPLED_ORFS / SAMPLE)
        pieces = list(draw_pieces(genome, int(SAMPLED_ORFS / orf_share)))
        if len(pieces) < 2:
            raise TooFewGenes
        with progress.task("Adapting: finding repeats"):
            self.training = list(zip(pieces, find_repeats(pieces, genome), strict=True))
        self.held_out = self.training[1::HELD_OUT]
        del self.training[1::HELD_OUT]
        self.backwards = [(piece.backwards(), mask[::-1]) for piece, mask in self.held_out]

    def rounds(self, network: CompactNetwork, done: int) -> Iterator[Round]:
        """The rounds that bring a gain, after those `done`, of which `network` is the result."""
        foreign = replace(self.options, **FOREIGN_DECODER)
        before = self._check(
            network, foreign if done else self.options, f"Adapting, round {done + 1}"
        )
        fitted = not (done or before.fit.problem)
        # Where a model fits from the start, a second round mostly learns its own mistakes.
        last, options = (1, self.options) if fitted else (ROUNDS, foreign)
        for number in range(done + 1, last + 1):
            title = f"Adapting, round {number}"
            lift = LEAST_LIFT + (MOST_LIFT - LEAST_LIFT) * before.fit.missed_share**2
            own = self._labels(network, options, 0 if fitted else lift, title)
            network, steps = copy.deepcopy(network), len(own.genes) // GENES_PER_STEP
            steps = min(steps, MOST_STEPS)
            with self.progress.task(f"{title}: training", steps) as advance:
                fine_tune(network, options, self._mixed(own), steps, number, self.pool, advance)
            after = self._check(network, options, title)
            if after.merit <= LEAST_GAIN * max(before.merit, 0):
                return
            is_last = number == last or after.merit < PROMISING_GAIN * before.merit
            changed = {} if fitted else FOREIGN_DECODER
            yield Round(network, changed, len(own.genes), after.fit.problem, is_last)
            if is_last:
                return
            before = after

    def _check(self, network: CompactNetwork, options: DecodeOptions, title: str) -> Check:
        finder, pieces = Finder(network, options), self.held_out + self.backwards
        found = self._predict(finder, pieces, f"{title}: checking")
        fit, chance = map(measure_fit, (found[: len(self.held_out)], found[len(self.held_out) :]))
        return Check(fit, fit.expected - 2 * chance.expected)

    def _labels(
        self, network: CompactNetwork, options: DecodeOptions, lift: float, title: str
    ) -> Prepared:
        finder = Finder(network, options, lift)
        if lift:
            draft = self._predict(finder, self.training[::MARKOV_SAMPLE], f"{title}: drafting")
            finder = Finder(network, options, lift, MarkovChains(draft))
        found = self._predict(finder, self.training, f"{title}: predicting", self.evidence)
        by_chance = self._predict(finder, self.backwards, f"{title}: checking the genes")
        own = labelled(found, keep_utrs=False)
        chance = sum(len(each.trusted()) for each in by_chance) / _bases(self.backwards)
        if len(own.genes) < max(LEAST_GENES, chance * len(own.tokens) / MOST_CHANCE_GENES):
            raise TooFewGenes
        return own

    def _predict(
        self, finder: Finder, masked: Sequence[Masked], title: str, evidence: Evidence | None = None
    ) -> list[Predicted]:
        found = []
        with self.progress.task(title, _bases(masked)) as advance:
            for each in self.pool.map(finder.predict, *zip(*masked, strict=True), repeat(evidence)):
                found.append(each)
                advance(len(each.piece.tokens))
        return found

    def _mixed(self, own: Prepared) -> list[Prepared]:
        if not len((old := self._rehearsal).genes):
            return [own]
        odds = REHEARSAL_SHARE / (1 - REHEARSAL_SHARE)
        weight = odds * (len(own.genes) / len(old.genes)) ** SIZE_POWER
        return [own, replace(old, sample=replace(old.sample, weight=weight))]

    @cached_property
    def _rehearsal(self) -> Prepared:
        """The bundled example as the starting model sees it, so that it forgets less."""
        ((name, tokens),) = read_fasta(CALIBRATION_FASTA)
        example = Finder(self.start, self.options).predict(Piece(name, 0, tokens & BASE_BITS))
        return labelled([example], keep_utrs=True)


def _bases(masked: Sequence[Masked]) -> int:
    return sum(len(piece.tokens) for piece, _ in masked)
