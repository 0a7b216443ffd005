"""Runs a compact network on a CPU, and finishes only the cells that may hold a gene.

Once the coarsest level is done, the network's gate knows which cells of each strand are plainly
intergenic. That is most of a plant genome, and the way back to single bases is a third of the work.
"""

import math

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from genecad.models.compact import GRID, CompactNetwork
from genecad.models.framed import CONTENT, CONTENT_FLOOR, LOGITS, quantize_framed
from genecad.schemes import FRAMED, NO_SITE, reversed_rows
from genecad.scoring.windows import size_step

LEAST_CHANCE = 0.1
"""Of holding part of a gene, for a cell to be finished."""
REACH = 1
"""Cells on each side of those are finished too."""
SIZES_PER_DOUBLING = 8
"""Each size of a product needs kernels of its own."""
INTERGENIC = np.full(LOGITS, NO_SITE, dtype=np.int8)
INTERGENIC[:CONTENT] = [0, *[CONTENT_FLOOR / FRAMED.content_step] * (CONTENT - 1)]
INTERGENIC_CELL = np.tile(INTERGENIC, GRID)


class GatedNetwork(nn.Module):
    """Takes over a network in evaluation mode, and gives its `scores` faster."""

    def __init__(self, network: CompactNetwork, skipping: bool) -> None:
        super().__init__()
        self.network, self.skipping = network, skipping
        self.gate = network.gate.float()  # No buffer, so it keeps its precision.

    def find_motifs(self, tokens: Tensor) -> Tensor:
        return self.network.find_motifs(tokens)

    def quantize(self, logits: Tensor) -> Tensor:
        return quantize_framed(logits)

    def scores(self, tokens: Tensor) -> Tensor:
        motifs = self.find_motifs(tokens)
        levels = self.network.trunk.descend(motifs)
        wanted = self._wanted_cells(levels[-1])
        scores = np.empty((*wanted.shape, GRID * LOGITS), dtype=np.int8)
        scores[~wanted] = INTERGENIC_CELL
        if wanted.any():
            scores[wanted] = self._finish(motifs, levels, wanted)
        rows = scores.reshape(len(tokens), 2, -1, LOGITS)
        for minus in rows[:, 1]:
            minus[:] = reversed_rows(minus)
        return torch.from_numpy(rows)

    def _wanted_cells(self, coarsest: Tensor) -> NDArray[np.bool_]:
        odds = (coarsest.float() * self.gate[:-1]).sum(-1).add_(self.gate[-1])
        nearby = torch.max_pool1d(odds, 2 * REACH + 1, stride=1, padding=REACH).numpy()
        return (nearby >= math.log(LEAST_CHANCE / (1 - LEAST_CHANCE))) | (not self.skipping)

    def _finish(self, motifs: Tensor, levels: list[Tensor], wanted: NDArray[np.bool_]) -> NDArray:
        """The scores of the wanted cells, which are laid end to end as one strand."""
        cells = np.flatnonzero(wanted)
        step = size_step(len(cells), SIZES_PER_DOUBLING, least=16)
        padded = torch.from_numpy(np.resize(cells, -(-len(cells) // step) * step))
        begins_run = (np.diff(cells, prepend=-2) > 1) | (cells % wanted.shape[2] == 0)
        runs = torch.tensor([*np.flatnonzero(begins_run).tolist(), len(cells), len(padded)])

        def pick(steps: Tensor) -> Tensor:
            picked = steps.reshape(wanted.size, -1).index_select(0, padded)
            return picked.view(1, 1, -1, steps.shape[3])

        logits = self.network.finish(pick(motifs), [pick(steps) for steps in levels], runs)
        return self.quantize(logits).view(len(padded), -1)[: len(cells)].numpy()
