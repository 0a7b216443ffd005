"""One round of training. It gives the same weights with any number of threads."""

from collections.abc import Callable, Sequence
from concurrent.futures import Executor
from dataclasses import replace
from itertools import islice

import numpy as np
import torch
from torch import Tensor

from genecad.decode.options import DecodeOptions
from genecad.models.compact import CompactNetwork
from genecad.scoring.devices import has_bfloat16
from genecad.scoring.int8 import measure_ranges
from genecad.train.data.cutting import fill_odds
from genecad.train.data.island_batches import IslandBatches
from genecad.train.data.material import gather_material
from genecad.train.data.prepare import Prepared
from genecad.train.losses.genes import GeneLoss
from genecad.train.losses.objective import Objective
from genecad.train.optimizers import Optimizers
from genecad.train.recipe import Recipe
from genecad.train.validate import first_pass_of

CPU = torch.device("cpu")
RECIPE = Recipe(
    window=6480,
    batch_size=2,
    windows_per_step=4,
    learning_rate=6e-4,
    weight_decay=0.0,
    muon=False,
    warm_up=0.1,
    decoy_share=0.0,
    gene_share=0.9,
    augmentation=0.3,
    gene_loss=15.0,
)
FIRST_PASS = replace(RECIPE, learning_rate=2e-3)


def fine_tune(
    network: CompactNetwork,
    options: DecodeOptions,
    genomes: Sequence[Prepared],
    steps: int,
    seed: int,
    pool: Executor,
    advance: Callable[[int], None],
) -> None:
    """Changes the network in place. Each of the pool's threads must keep PyTorch to itself."""
    with_odds = _with_odds(genomes, network)
    material = gather_material(genomes, (), ())
    batches = iter(IslandBatches(lambda: with_odds, material, RECIPE, (seed,)))
    gene_loss = GeneLoss(options, network.scheme, RECIPE.gene_loss)
    # Without dropout, whose random numbers the threads would draw in any order.
    objective = Objective(network, gene_loss=gene_loss).eval()
    assert network.first_pass
    optimizers = Optimizers(network.body, RECIPE), Optimizers(network.first_pass, FIRST_PASS)
    weights = list(network.parameters())
    passes = RECIPE.windows_per_step // RECIPE.batch_size

    def gradients(batch: tuple[Tensor, ...]) -> tuple[Tensor, ...]:
        with torch.autocast("cpu", enabled=has_bfloat16(CPU)):
            loss = objective(*batch) / passes
        return torch.autograd.grad(loss, weights)

    for step in range(steps):
        found = pool.map(gradients, islice(batches, passes))
        for weight, first, *others in zip(weights, *found, strict=True):
            weight.grad = sum(others, first).contiguous()
        for each in optimizers:
            each.step((step + 0.5) / steps)
        advance(1)
    measure_ranges(network)


def _with_odds(genomes: Sequence[Prepared], network: CompactNetwork) -> list[Prepared]:
    first_pass, cell, done = first_pass_of(network, CPU), network.windowing.grid, []
    for genome in genomes:
        odds = np.empty((2, -(-len(genome.tokens) // cell)), dtype=np.int8)
        fill_odds(odds, genome.tokens, genome.labels, cell, first_pass)
        done.append(replace(genome, odds=odds, cell=cell))
    return done
