"""The compact network of model formats 1 and 2, in which the two strands see each other.

It has no first pass. Once its coarsest level is done, a gate tells which cells of each strand are
plainly intergenic, and only the others are worked back to single bases.
"""

import math
from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from genecad.models.compact.layers import CELL, CODONS, Rounding, UNet, add_measure
from genecad.models.framed import CONTENT
from genecad.models.network import Network, Windowing, both_strands, padded_size
from genecad.schemes import CONTENT_FLOOR, FRAMED, NO_SITE, reversed_rows
from genecad.tokens import BASE_BITS

LEAST_CHANCE = 0.1
"""Of holding part of a gene, for a cell to be finished."""
REACH = 1
"""Cells on each side of those are finished too."""
LOGITS = len(FRAMED.channels)
INTERGENIC = np.full(LOGITS, NO_SITE, dtype=np.int8)
INTERGENIC[:CONTENT] = [0, *[CONTENT_FLOOR / FRAMED.content_step] * (CONTENT - 1)]
INTERGENIC_CELL = np.tile(INTERGENIC, CELL)
RENAMED_LAYERS = {
    "codon_embedding": "body.motifs.codons",
    "motifs": "body.motifs.linear",
    **{name: f"body.{name}" for name in ("trunk", "skip", "output")},
}


class PairedNetwork(Network):
    family = "compact-paired"
    scheme = FRAMED
    windowing = Windowing(window=801 * CELL, margin=30 * CELL, grid=CELL)
    default_decoder: ClassVar[dict[str, Any]] = {}
    gate: Tensor
    """Weights, then a bias, that give the log-odds that a cell holds part of a gene."""

    def __init__(
        self,
        widths: Sequence[int],
        dilations: Sequence[Sequence[int]],
        head_width: int,
        dropout: float,
        hmm: bool = False,
        f1: float = 0.0,
    ) -> None:
        super().__init__()
        sizes = {"widths": widths, "dilations": dilations, "head_width": head_width}
        self.architecture = sizes | {"dropout": dropout, "hmm": hmm, "f1": f1}
        self.body = UNet(CODONS, widths, dilations, head_width, LOGITS, dropout, paired=True)
        self.rounding = Rounding()
        self._used_gate: Tensor | None = None  # No buffer, so it keeps its precision.
        self.register_load_state_dict_pre_hook(_rename_layers)
        add_measure(self, "gate", widths[-1] + 1)

    def forward(self, tokens: Tensor) -> Tensor:
        return self.body(both_strands(tokens & BASE_BITS))

    def quantize(self, logits: Tensor, tokens: Tensor) -> Tensor:
        return self.rounding(logits)

    def begin_training(self, fresh: bool) -> None:
        self.gate.zero_()  # It was fitted to the weights that are about to change.

    def skip_on_cpu(self) -> None:
        self._used_gate = self.gate.float() if self.gate.any() else None

    def scores(self, tokens: Tensor) -> Tensor:
        if (gate := self._used_gate) is None:
            return super().scores(tokens)
        motifs = self.body.motifs(both_strands(tokens & BASE_BITS))
        levels = self.body.trunk.descend(motifs)
        odds = (levels[-1].float() * gate[:-1]).sum(-1).add_(gate[-1])
        nearby = torch.max_pool1d(odds, 2 * REACH + 1, stride=1, padding=REACH).numpy()
        wanted = nearby >= math.log(LEAST_CHANCE / (1 - LEAST_CHANCE))
        scores = np.empty((*wanted.shape, CELL * LOGITS), dtype=np.int8)
        scores[~wanted] = INTERGENIC_CELL
        if wanted.any():
            scores[wanted] = self._finish(motifs, levels, wanted)
        rows = scores.reshape(len(tokens), 2, -1, LOGITS)
        for minus in rows[:, 1]:
            minus[:] = reversed_rows(minus)
        return torch.from_numpy(rows)

    def _finish(self, motifs: Tensor, levels: list[Tensor], wanted: NDArray[np.bool_]) -> NDArray:
        """The scores of the wanted cells, which are laid end to end as one strand."""
        cells = np.flatnonzero(wanted)
        padded = torch.from_numpy(np.resize(cells, padded_size(len(cells), 8, least=16)))
        begins_run = (np.diff(cells, prepend=-2) > 1) | (cells % wanted.shape[2] == 0)
        runs = torch.tensor([*np.flatnonzero(begins_run).tolist(), len(cells), len(padded)])

        def pick(steps: Tensor) -> Tensor:
            picked = steps.reshape(wanted.size, -1).index_select(0, padded)
            return picked.view(1, 1, -1, steps.shape[3])

        logits = self.body.finish(pick(motifs), [pick(steps) for steps in levels], runs)
        return self.rounding(logits).view(len(padded), -1)[: len(cells)].numpy()


def _rename_layers(_: nn.Module, state: dict[str, Tensor], *__: Any) -> None:
    for name in list(state):
        layer, dot, rest = name.partition(".")
        state[RENAMED_LAYERS.get(layer, layer) + dot + rest] = state.pop(name)
