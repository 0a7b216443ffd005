"""The stream of training windows for a network with a first pass."""

from functools import partial

import numpy as np
from numpy.typing import NDArray

from genecad.islands import CUT_MARKS
from genecad.labels import INTERGENIC
from genecad.tokens import BASE_BITS, Tokens
from genecad.train.data import damage
from genecad.train.data.batches import BLANK, Batches, Pairs, as_labels, as_pairs, limits_of
from genecad.train.data.cutting import MARK_SHIFT, ODDS_STEP, read_spans, spans_around, write_marks
from genecad.train.data.prepare import Prepared

LEAST_ODDS = (-4.5, -2.0)
"""The range of a first pass's threshold, so that a model suits any that is set later."""


def uncut_rows(windows: int) -> int:
    """How many windows, from the first, are not cut to islands. They teach the first pass."""
    return -(-windows // 4)


class IslandBatches(Batches):
    """Single strands for a network with a first pass. The genomes must have their `odds`."""

    strands = 1

    def _fill(self, tokens: Tokens, pairs: Pairs, genome: Prepared, row: int) -> int:
        random, cut = self.random, row >= uncut_rows(self.recipe.batch_size)
        changing, length = self._draw_length()
        centre = self._centre(genome, 1.0 if cut else 0.5)
        genic = genome.labels[centre, :, 0] != INTERGENIC
        minus = bool(genic[1] if genic.sum() == 1 else random.random() < 0.5)
        if not cut or not len(spans := self._islands(genome, centre, minus, length)):
            spans = np.array([self._span(genome, centre, length)])
        bases, both = read_spans(genome.tokens, as_pairs(genome.labels), spans, minus)
        if changing:
            bases, both = self._augment(bases, both)
        labels = as_labels(both[0])
        if changing:
            if cut:
                bases, labels = damage.lengthen_introns(bases, labels, self._filler, random)
            bases, labels = damage.add_gap(bases, labels, cut, random)
            bases, labels = damage.add_errors(bases, labels, random)
        size = min(len(bases), len(tokens))
        skip = int(random.integers(len(bases) - size + 1))
        tokens[:size] = write_marks(bases)[skip : skip + size]
        pairs[0, :size] = as_pairs(labels)[skip : skip + size]
        return int(spans[0, 0])

    def _islands(self, genome: Prepared, centre: int, minus: bool, length: int) -> NDArray:
        assert genome.odds is not None
        least, cell = int(self.random.uniform(*LEAST_ODDS) / ODDS_STEP), genome.cell
        low, high = limits_of(genome, centre)
        odds = genome.odds[int(minus), low // cell : -(-high // cell)]
        first, cells = low // cell, length // cell + 1
        spans = spans_around(odds, least, centre // cell - first, cells, cell, self.random)
        return (spans + first * cell).clip(low, high)

    def _filler(self) -> Tokens:
        """What a first pass would leave of a long intron: its ends, and a few false islands."""
        random, material = self.random, self.material
        from_library = partial(
            self._piece, material.transposons if len(material.transposons) else material.introns
        )
        ends = [
            self._piece(material.introns, 120, 300)
            if random.random() < 0.5
            else from_library(120, 300)
            for _ in range(2)
        ]
        inner = [
            self._false_island() if random.random() < 0.75 else from_library(400, 2500)
            for _ in range(random.geometric(0.35) - 1)
        ]
        islands = [each for each in (*inner, ends[1]) if len(each)]
        for island in islands:
            shares = (0.5, 0.4, 0.1) if inner else (0.1, 0.55, 0.35)
            island[0] |= np.uint8(random.choice(CUT_MARKS, p=shares) << MARK_SHIFT)
        return np.concatenate([ends[0], *islands])

    def _piece(self, pool: Tokens, shortest: int, longest: int) -> Tokens:
        start = int(self.random.random() * len(pool))
        return pool[start : start + self.random.integers(shortest, longest)] & BASE_BITS

    def _false_island(self) -> Tokens:
        """An island between genes, of a genome whose annotation is complete. It may be empty."""
        genome = self.genomes[int(self.random.integers(len(self.genomes)))]
        minus, centre = self.random.random() < 0.5, self._centre(genome, gene_factor=0.0)
        pairs = as_pairs(genome.labels)
        spans = () if genome.sample.missing else self._islands(genome, centre, minus, 6000)
        for start, end in self.random.permutation(spans):
            if (pairs[start:end, int(minus)] == BLANK).all():
                return read_spans(genome.tokens, pairs, np.array([[start, end]]), minus)[0]
        return np.empty(0, np.uint8)
