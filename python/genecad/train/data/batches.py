"""An endless stream of training windows."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor
from torch.utils.data import IterableDataset, get_worker_info

from genecad.io.numeric import Values
from genecad.labels import INTERGENIC, Labels
from genecad.tokens import N, Tokens
from genecad.train.data.augment import Material, augment, draw_drift
from genecad.train.data.prepare import Prepared, open_prepared
from genecad.train.data.samples import Sample
from genecad.train.recipe import Recipe

SIZE_POWER = 0.7
"""Genomes are drawn by their gene count to this power, so that small ones are not drowned."""
UNCHANGED_SHARE = 0.1


class Batch(NamedTuple):
    tokens: Tensor
    labels: Tensor
    """(windows, 2, bases, 2), each strand from its own 5' end."""
    missing: Tensor
    tracks: Tensor | None = None
    """(windows, bases, columns)"""


class Batches(IterableDataset):
    """Windows around genes, around repeats and ORFs that only look like genes, and anywhere."""

    def __init__(
        self,
        folders: dict[Sample, Path],
        material: Material,
        recipe: Recipe,
        seed: Sequence[int],
    ) -> None:
        # Paths and not arrays, which a worker process would be sent whole.
        self.folders, self.material, self.recipe = folders, material, recipe
        self.windows, self.seed = recipe.batch_size, seed

    def __iter__(self) -> Iterator[Batch]:
        worker = get_worker_info()
        random = np.random.default_rng([*self.seed, worker.id if worker else 0])
        genomes = [open_prepared(sample, folder) for sample, folder in self.folders.items()]
        shares = np.array([each.sample.weight * len(each.genes) ** SIZE_POWER for each in genomes])
        while True:
            drawn = random.choice(len(genomes), self.windows, p=shares / shares.sum())
            tokens = np.full((self.windows, self.recipe.window), N, dtype=np.uint8)
            labels = np.empty((self.windows, 2, self.recipe.window, 2), dtype=np.uint8)
            tracks: Values | None = None
            if genomes[0].tracks is not None:
                tracks = np.zeros((*tokens.shape, genomes[0].tracks.shape[1]), dtype=np.float16)
            for index, choice in enumerate(drawn):
                span = self._fill(tokens[index], labels[index], genomes[choice], random)
                if tracks is not None and (values := genomes[choice].tracks) is not None:
                    tracks[index, : span.stop - span.start] = values[span]
            missing = np.array([genomes[choice].sample.missing for choice in drawn], np.float32)
            arrays = (tokens, labels, missing, tracks)
            yield Batch(*(torch.from_numpy(array) for array in arrays if array is not None))

    def _fill(self, tokens: Tokens, labels: Labels, genome: Prepared, random: Generator) -> slice:
        """Draws a window, and gives the part of the genome that it was made from."""
        changing = self.recipe.augmentation > 0 and random.random() >= UNCHANGED_SHARE
        # Deletions shorten a window, so it is cut from a longer one.
        length = len(tokens) + len(tokens) // 8 * changing
        centre = self._centre(genome, random)
        sequence = np.searchsorted(genome.borders, centre, side="right")
        low, high = genome.borders[sequence - 1 : sequence + 1]
        start = max(low, min(centre - int(length * random.uniform(0.1, 0.8)), high - length))
        span = slice(start, min(high, start + length))
        # Each base's two label bytes move as one number, which is many times faster.
        bases, pairs = genome.tokens[span].copy(), genome.labels[span].view(np.uint16)[..., 0].T
        pairs = np.array(pairs, order="C")
        if changing:
            drift = draw_drift(random, self.recipe.augmentation)
            bases, changed = augment(
                bases, pairs[..., None].view(np.uint8), self.material, drift, random
            )
            pairs = changed.view(np.uint16)[..., 0]
        size = min(len(bases), len(tokens))
        skip = (len(bases) - size) // 2
        tokens[:size] = bases[skip : skip + size]
        out = labels.view(np.uint16)[..., 0]
        out[:] = np.array([INTERGENIC, 1 << INTERGENIC], np.uint8).view(np.uint16)
        out[0, :size], out[1, ::-1][:size] = pairs[:, skip : skip + size]
        return span

    def _centre(self, genome: Prepared, random: Generator) -> int:
        draw = random.random()
        # Where genes are missing from the annotation, they are among the decoys.
        if draw < self.recipe.decoy_share and len(genome.decoys) and not genome.sample.missing:
            return int(random.integers(*genome.decoys[random.integers(len(genome.decoys))]))
        if draw < self.recipe.decoy_share + self.recipe.gene_share:
            return int(random.integers(*genome.genes[random.integers(len(genome.genes))]))
        return int(random.integers(len(genome.tokens)))
