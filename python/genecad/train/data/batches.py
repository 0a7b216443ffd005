"""An endless stream of training windows."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.utils.data import IterableDataset, get_worker_info

from genecad.io.numeric import Values
from genecad.labels import INTERGENIC, Labels
from genecad.tokens import N, Tokens
from genecad.train.data.augment import Material, augment, draw_drift
from genecad.train.data.prepare import Prepared
from genecad.train.recipe import Recipe

SIZE_POWER = 0.7
"""Genomes are drawn by their gene count to this power, so that small ones are not drowned."""
UNCHANGED_SHARE = 0.1
BLANK = np.array([INTERGENIC, 1 << INTERGENIC], np.uint8).view(np.uint16)[0]

Pairs = NDArray[np.uint16]
"""Labels with each base's two bytes as one number, which moves many times faster."""


class Batch(NamedTuple):
    tokens: Tensor
    labels: Tensor
    """(windows, strands, bases, 2), each strand from its own 5' end; see `genecad.labels`."""
    missing: Tensor
    """The share of true genes that each window's annotation lacks."""
    tracks: Tensor | None = None
    """(windows, bases, columns)"""


class Batches(IterableDataset):
    """Windows around genes, around repeats and ORFs that only look like genes, and anywhere."""

    strands = 2

    def __init__(
        self,
        open_genomes: Callable[[], Sequence[Prepared]],
        material: Material,
        recipe: Recipe,
        seed: Sequence[int],
    ) -> None:
        # A call and not the arrays, which a worker process would be sent whole.
        self.open_genomes, self.material = open_genomes, material
        self.recipe, self.seed = recipe, seed

    def __iter__(self) -> Iterator[tuple[Tensor, ...]]:
        """Each `Batch`, without the tracks if there are none."""
        worker = get_worker_info()
        self.random = random = np.random.default_rng([*self.seed, worker.id if worker else 0])
        self.genomes = genomes = self.open_genomes()
        shares = np.array([each.sample.weight * len(each.genes) ** SIZE_POWER for each in genomes])
        windows, length = self.recipe.batch_size, self.recipe.window
        while True:
            drawn = [
                genomes[i] for i in random.choice(len(genomes), windows, p=shares / shares.sum())
            ]
            tokens = np.full((windows, length), N, dtype=np.uint8)
            pairs = np.full((windows, self.strands, length), BLANK)
            tracks: list[Values] = []
            for row, genome in enumerate(drawn):
                start = self._fill(tokens[row], pairs[row], genome, row)
                if genome.tracks is not None:
                    values = genome.tracks[start : min(start + length, limits_of(genome, start)[1])]
                    tracks.append(np.pad(values, ((0, length - len(values)), (0, 0))))
            missing = np.array([genome.sample.missing for genome in drawn], np.float32)
            arrays = [tokens, as_labels(pairs), missing, *([np.stack(tracks)] if tracks else [])]
            yield tuple(map(torch.from_numpy, arrays))

    def _fill(self, tokens: Tokens, pairs: Pairs, genome: Prepared, row: int) -> int:
        """Draws a window, and gives where in the genome it starts."""
        changing, length = self._draw_length()
        start, end = self._span(genome, self._centre(genome), length)
        bases = genome.tokens[start:end].copy()
        both = np.array(as_pairs(genome.labels[start:end]).T, order="C")
        if changing:
            bases, both = self._augment(bases, both)
        size = min(len(bases), len(tokens))
        skip = (len(bases) - size) // 2
        tokens[:size] = bases[skip : skip + size]
        pairs[0, :size], pairs[1, ::-1][:size] = both[:, skip : skip + size]
        return start

    def _draw_length(self) -> tuple[bool, int]:
        """Whether to augment a window. Deletions shorten it, so it then starts out longer."""
        changing = self.recipe.augmentation > 0 and self.random.random() >= UNCHANGED_SHARE
        return changing, self.recipe.window + self.recipe.window // 8 * changing

    def _span(self, genome: Prepared, centre: int, length: int) -> tuple[int, int]:
        low, high = limits_of(genome, centre)
        start = max(low, min(centre - int(length * self.random.uniform(0.1, 0.8)), high - length))
        return start, min(high, start + length)

    def _augment(self, bases: Tokens, both: Pairs) -> tuple[Tokens, Pairs]:
        drift = draw_drift(self.random, self.recipe.augmentation)
        bases, labels = augment(bases, as_labels(both), self.material, drift, self.random)
        return bases, as_pairs(labels)

    def _centre(self, genome: Prepared, gene_factor: float = 1.0) -> int:
        random, draw = self.random, self.random.random()
        # Where genes are missing from the annotation, they are among the decoys.
        if draw < self.recipe.decoy_share and len(genome.decoys) and not genome.sample.missing:
            return int(random.integers(*genome.decoys[random.integers(len(genome.decoys))]))
        if draw < self.recipe.decoy_share + gene_factor * self.recipe.gene_share:
            return int(random.integers(*genome.genes[random.integers(len(genome.genes))]))
        return int(random.integers(genome.borders[0], genome.borders[-1]))


def limits_of(genome: Prepared, position: int) -> tuple[int, int]:
    """The start and end of the sequence that holds the position."""
    sequence = np.searchsorted(genome.borders, position, side="right")
    return int(genome.borders[sequence - 1]), int(genome.borders[sequence])


def as_pairs(labels: Labels) -> Pairs:
    return labels.view(np.uint16)[..., 0]


def as_labels(pairs: Pairs) -> Labels:
    return pairs[..., None].view(np.uint8)
