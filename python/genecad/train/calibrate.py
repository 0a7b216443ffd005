"""Measures what a trained compact network needs for its fast paths on a CPU."""

from collections.abc import Iterable

import torch
from torch import Tensor
from torch.nn import functional

from genecad.models.compact import GRID, CompactNetwork
from genecad.models.framed import CONTENT
from genecad.scoring.int8 import measure_ranges

FEWEST_BASES, MOST_BASES = 400_000, 2_000_000
"""Between these, the gate is fitted on a tenth as many as were trained on."""
GATE_PENALTY = 0.5
"""Pulls the gate towards even odds, at which it skips nothing."""


def calibration_bases(trained: int) -> int:
    return min(max(FEWEST_BASES, trained // 10), MOST_BASES)


def calibrate(network: CompactNetwork, batches: Iterable[Tensor]) -> None:
    """Fills the ranges for int8, and fits the gate to the network's own output on the tokens."""
    training = network.training
    measure_ranges(network.eval())
    cells, chances = zip(*(_cells(network, tokens) for tokens in batches), strict=True)
    network.gate.copy_(_logistic_regression(torch.cat(cells), torch.cat(chances)))
    network.train(training)


@torch.no_grad()
def _cells(network: CompactNetwork, tokens: Tensor) -> tuple[Tensor, Tensor]:
    """Each cell's channels, and the highest chance that one of its bases is in a gene."""
    motifs = network.find_motifs(tokens.to(network.gate.device))
    levels = network.trunk.descend(motifs)
    intergenic = network.finish(motifs, levels)[..., :CONTENT].softmax(-1)[..., 0]
    return levels[-1].flatten(0, 2).cpu(), 1 - intergenic.reshape(-1, GRID).amin(-1).cpu()


def _logistic_regression(inputs: Tensor, chances: Tensor) -> Tensor:
    """The weights and the bias, by Newton's method."""
    inputs = functional.pad(inputs, (0, 1), value=1).double()
    weights = inputs.new_zeros(inputs.shape[1])
    for _ in range(12):
        fitted = (inputs @ weights).sigmoid()
        slope = inputs.T @ (fitted - chances) + GATE_PENALTY * weights
        curvature = (inputs.T * (fitted * (1 - fitted))) @ inputs
        curvature.diagonal().add_(GATE_PENALTY)
        weights -= torch.linalg.solve(curvature, slope)
    return weights
