"""The compact family's first pass: hexamers summed by reading frame, under a few narrow blocks."""

from collections.abc import Sequence

from torch import Tensor, nn

from genecad.models.compact.hexamers import CHANNELS, STEP, Hexamers
from genecad.models.compact.layers import CELL, Block, Fold
from genecad.models.network import FirstPass

EXON_PRIOR = -2.0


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
