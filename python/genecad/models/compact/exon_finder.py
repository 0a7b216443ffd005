"""The compact family's first pass: hexamers summed by reading frame, under a few narrow blocks."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from genecad.models.compact.layers import CELL, Block, Fold
from genecad.models.network import FirstPass
from genecad.tokens import N

WORD = 6
UNKNOWN_WORD = 4**WORD
"""The number of any hexamer with an N."""
WORDS_IN_A_ROW, CHANNELS = 3, 16
REACH = WORD * WORDS_IN_A_ROW // 2
STEP = 27
EXON_PRIOR = -2.0


class Hexamers(nn.Module):
    """Channels for each base by the three hexamers around it, summed over each frame of a step."""

    def __init__(self) -> None:
        super().__init__()
        self.table = nn.Parameter(0.1 * torch.randn(WORDS_IN_A_ROW, UNKNOWN_WORD + 1, CHANNELS))

    def forward(self, tokens: Tensor) -> Tensor:
        bases = functional.pad(tokens, (REACH, REACH - 1), value=N).int().unfold(-1, WORD, 1)
        words = (bases << 2 * torch.arange(WORD - 1, -1, -1, device=tokens.device)).sum(-1)
        words = words.masked_fill((bases >= N).any(-1), UNKNOWN_WORD)
        rows = [
            functional.embedding(words[..., WORD * index :][..., : tokens.shape[-1]], table)
            for index, table in enumerate(self.table)
        ]
        by_frame = sum(rows[1:], rows[0]).relu().unflatten(2, (-1, STEP // 3, 3))
        return by_frame.sum(3).flatten(3)


class ExonFinder(FirstPass):
    def __init__(
        self, widths: Sequence[int], dilations: Sequence[Sequence[int]], least_chance: float
    ) -> None:
        """The sizes are those of the level of steps, and then of the level of cells."""
        super().__init__(least_chance)
        if (len(widths), len(dilations)) != (2, 2):
            raise TypeError("give the first pass 2 widths and 2 lists of dilations")
        self.layers = nn.Sequential(
            Hexamers(),
            nn.Linear(3 * CHANNELS, widths[0]),
            *(Block(widths[0], each) for each in dilations[0]),
            Fold(CELL // STEP, *widths),
            *(Block(widths[1], each) for each in dilations[1]),
            nn.LayerNorm(widths[1]),
        )
        self.output = nn.Linear(widths[1], 1)
        nn.init.constant_(self.output.bias, EXON_PRIOR)

    def forward(self, tokens: Tensor) -> Tensor:
        return self.output(self.layers(tokens)).squeeze(-1).float()
