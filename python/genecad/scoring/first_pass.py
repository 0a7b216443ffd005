"""Scores windows with a network that has a first pass."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from torch import Tensor

from genecad.islands import MARK_LENGTH, anchor, islands_of, join_islands
from genecad.models.network import Network, padded_size
from genecad.schemes import Island, Scores, reversed_rows
from genecad.scoring.replicas import Replicas
from genecad.tokens import BASE_BITS, N, Tokens, reverse_complement

SIZES_PER_DOUBLING = 16


def exon_odds(network: Network, tokens: Tensor) -> Tensor:
    assert network.first_pass
    return network.first_pass(tokens)


def _strand_scores(network: Network, tokens: Tensor, runs: Tensor) -> Tensor:
    return network.quantize(network.strand_logits(tokens, runs), tokens)[0, 0]


class IslandScorer:
    def __init__(self, network: Network, replicas: Replicas, skipping: bool) -> None:
        assert network.first_pass
        chance = network.first_pass.least_chance
        self.least_odds = math.log(chance / (1 - chance))
        self.call, self.skipping, self.cell = replicas.call, skipping, network.windowing.grid

    def score(self, windows: Tokens, hinted: Sequence[NDArray]) -> list[list[Island]]:
        """The islands of each window's plus strand, and then of its minus strand.

        `hinted` has, for each strand in that order, spans (start, end) that must be scored.
        """
        length = windows.shape[1]
        plus = windows & BASE_BITS
        strands = [strand for each in plus for strand in (each, reverse_complement(each))]
        oriented = [
            length - each[:, ::-1] if side % 2 else each for side, each in enumerate(hinted)
        ]
        islands = self._find(strands, oriented)
        sizes = [int(np.diff(each).sum()) for each in islands]
        if not any(sizes):
            return [[] for _ in strands]
        # A cell of N keeps the first layer from seeing from one strand into the next.
        ends = np.cumsum([size + self.cell for size in sizes])
        starts = ends - sizes
        cells = padded_size(int(ends[-1]) // self.cell + 1, SIZES_PER_DOUBLING, least=16)
        joined = np.full(cells * self.cell, N, dtype=np.uint8)
        for strand, found, start in zip(strands, islands, starts, strict=True):
            join_islands(strand, found, joined[start:])
        runs = np.array([0, *np.column_stack([starts, ends]).ravel() // self.cell, cells])
        scores = self.call(_strand_scores, joined[None, None], runs)
        return [
            _in_genome_order(scores[start:], found, length, minus=side % 2 == 1)
            for side, (found, start) in enumerate(zip(islands, starts.tolist(), strict=True))
        ]

    def _find(self, strands: Sequence[Tokens], hinted: Sequence[NDArray]) -> list[NDArray]:
        cell, length = self.cell, len(strands[0])
        origins = [anchor(strand) % cell - cell for strand in strands]
        likely = np.ones((len(strands), length // cell + 1), dtype=np.bool_)
        if self.skipping:
            shifted = np.full((len(strands), 1, length + cell), N, dtype=np.uint8)
            for row, strand, origin in zip(shifted, strands, origins, strict=True):
                row[0, -origin : length - origin] = strand
            likely = self.call(exon_odds, shifted)[:, 0] >= self.least_odds
            likely &= shifted.reshape(len(strands), -1, cell).min(axis=2) < N
        for cells, spans, origin in zip(likely, hinted, origins, strict=True):
            for first, last in ((spans - (0, 1) - origin) // cell).clip(0).tolist():
                cells[first : last + 1] = True
        return [islands_of(*each, cell) for each in zip(strands, likely, origins, strict=True)]


def _in_genome_order(scores: Scores, islands: NDArray, length: int, minus: bool) -> list[Island]:
    placed, offset = [], 0
    for start, end in islands.tolist():
        first, last = start + MARK_LENGTH if start > 0 else 0, min(end, length)
        rows = scores[offset + first - start : offset + last - start]
        placed.append(Island(length - last, reversed_rows(rows)) if minus else Island(first, rows))
        offset += end - start
    return placed[::-1] if minus else placed
