"""Trains a masked-base model of PlantCAD2's architecture on plain FASTA."""

import hashlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional
from torch.utils.data import IterableDataset, get_worker_info

from genecad.errors import GenecadError
from genecad.io.atomic import atomic_path
from genecad.io.fasta import read_pieces
from genecad.models.foundation.caduceus import PLANTCAD_IDS, Caduceus, Sizes
from genecad.models.foundation.masked import MASK, MaskedModel, save_masked
from genecad.tokens import BASE_BITS, SOFT_MASKED, N
from genecad.train.folder import BEST, MODEL, claim, unfinished
from genecad.train.hardware import Hardware, fit
from genecad.train.loop import Budget, Task
from genecad.train.recipe import Recipe

RECIPE = Recipe(window=2048, batch_size=16, learning_rate=3e-3, weight_decay=0.01)
SMALL: dict[str, Any] = {"width": 192, "layers": 8}
MASKED_SHARE = 0.15
LONGEST_SPAN = 3
"""Curation hides a whole codon or splice motif at once, so training hides such spans too."""
REPEAT_WEIGHT = 0.1
"""For lower-case bases, or repeats would take most of the model."""


class MaskedWindows(IterableDataset):
    """Endless batches of tokens with gaps, the true bases, and each base's weight in the loss."""

    def __init__(
        self, corpus: Path, borders: NDArray[np.int64], recipe: Recipe, seed: Sequence[int]
    ) -> None:
        self.corpus, self.borders, self.recipe, self.seed = corpus, borders, recipe, seed

    def __iter__(self) -> Iterator[tuple[Tensor, ...]]:
        worker = get_worker_info()
        random = np.random.default_rng([*self.seed, worker.id if worker else 0])
        corpus, window = np.memmap(self.corpus, mode="r"), self.recipe.window
        while True:
            tokens = np.full((self.recipe.batch_size, window), N, dtype=np.uint8)
            for row, centre in zip(
                tokens, random.integers(len(corpus), size=len(tokens)), strict=True
            ):
                sequence = np.searchsorted(self.borders, centre, side="right")
                low, high = self.borders[sequence - 1 : sequence + 1]
                start = max(low, min(centre - window // 2, high - window))
                row[: min(window, high - start)] = corpus[start : min(start + window, high)]
            begins = random.random(tokens.shape) < MASKED_SHARE / ((1 + LONGEST_SPAN) / 2)
            spans = begins * random.integers(1, LONGEST_SPAN + 1, tokens.shape)
            bases = tokens & BASE_BITS
            hidden = np.any([np.roll(spans > at, at, 1) for at in range(LONGEST_SPAN)], axis=0)
            hidden &= bases < N
            weights = hidden * np.where(tokens & SOFT_MASKED, REPEAT_WEIGHT, 1).astype(np.float32)
            yield tuple(map(torch.from_numpy, (np.where(hidden, MASK, bases), bases, weights)))


class Recovery(nn.Module):
    """Cross-entropy of the hidden bases, in nats."""

    def __init__(self, model: MaskedModel) -> None:
        super().__init__()
        self.model = model

    def forward(self, tokens: Tensor, bases: Tensor, weights: Tensor) -> Tensor:
        losses = functional.cross_entropy(
            self.model(tokens).mT, bases.long(), ignore_index=N, reduction="none"
        )
        return (losses * weights).sum() / weights.sum().clamp(min=1)


@dataclass
class Pretraining(Task):
    network: Caduceus
    borders: NDArray[np.int64]
    seed: int

    def batches(self, seed: Sequence[int]) -> MaskedWindows:
        return MaskedWindows(self.folder / "tokens", self.borders, self.recipe, (self.seed, *seed))

    def validate(self, device: torch.device, record: dict[str, Any]) -> str:
        save_masked(self.folder / BEST, self.network, self.recipe.window)
        return ""


def pretrain(
    fastas: Sequence[Path],
    output: Path,
    architecture: dict[str, Any],
    overrides: dict[str, Any],
    seed: int,
    budget: Budget,
    hardware: Hardware,
    say: Callable[[str], None] = print,
) -> Path:
    """Trains, or goes on with the run in `output`. Gives the model's folder."""
    recipe = replace(RECIPE, **overrides)
    torch.manual_seed(seed)
    try:
        network = Caduceus(Sizes(**SMALL | architecture))
    except TypeError as error:
        raise GenecadError(f"--set does not suit this model: {error}") from error

    say("Reading the genomes")
    corpus, borders, digest = output / "tokens", [0], hashlib.sha256()
    with atomic_path(corpus) as temporary, temporary.open("wb") as file:
        for fasta in fastas:
            last, known = None, False
            for name, tokens in read_pieces(fasta):
                if name != last:
                    borders.append(borders[-1])
                last, known = name, known or bool((tokens & BASE_BITS < N).any())
                borders[-1] += file.write(tokens.data)
                digest.update(tokens.data)
            if not known:
                raise GenecadError(f"{fasta}: holds nothing but N")
        plan = {"architecture": architecture, "recipe": overrides, "seed": seed}
        claim(output, plan | {"genomes": digest.hexdigest()})
    say(f"Training on {borders[-1]:,} bases")

    objective = Recovery(MaskedModel(network, PLANTCAD_IDS, recipe.window))
    task = Pretraining(network, objective, recipe, output, say, np.array(borders), seed)
    with unfinished(output):
        fit(task, budget, hardware)
    return output / MODEL
