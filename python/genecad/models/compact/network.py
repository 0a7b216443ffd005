"""A cheap first pass that finds where exons may be, and a U-shaped network that scores those parts.

The second network reads the kept parts of a strand end to end, so it sees across an intron of any
length. Both strands pass through the same weights, and a reverse complement gives mirrored scores.
"""

from collections.abc import Sequence
from typing import Any, ClassVar

from torch import Tensor

from genecad.islands import CUT_MARKS
from genecad.models.compact.exon_finder import ExonFinder
from genecad.models.compact.layers import CELL, CODONS, Rounding, UNet
from genecad.models.network import Network, Windowing, both_strands
from genecad.schemes import FRAMED_WITH_DAMAGE
from genecad.tokens import BASE_BITS

WORDS = CODONS + len(CUT_MARKS)


class CompactNetwork(Network):
    family = "compact"
    scheme = FRAMED_WITH_DAMAGE
    windowing = Windowing(window=4801 * CELL, margin=200 * CELL, grid=CELL)
    default_decoder: ClassVar[dict[str, Any]] = {
        "graph": "grammar",
        "content_weight": 0.001,
        "gene_cost": 1.0,
        "intron_cost": -3.5,
        "long_intron_cost": 5.0,
        "micro_exon_cost": 0.0,
        "utr_cost": 0.01,
        "damage_cost": 1.5,
        "gap_cost": 4.5,
        "coding_bonus": 0.0,
        "partial_cost": 1.0,
        "beam": 15.0,
        "temperature": 1.4,
        "site_loss_weight": 0.25,
        "coding_loss_weight": 1.0,
    }

    def __init__(
        self,
        widths: Sequence[int] = (32, 96, 160, 256),
        dilations: Sequence[Sequence[int]] = ((1, 2, 4, 1, 2, 1), (1, 3, 3, 1), (1, 3, 9, 27, 2)),
        head_width: int = 32,
        dropout: float = 0.0,
        first_widths: Sequence[int] = (48, 64),
        first_dilations: Sequence[Sequence[int]] = ((1, 2), (1, 3, 7, 1)),
        least_chance: float = 0.05,
        hmm: bool = False,
        f1: float = 0.0,
    ) -> None:
        """The `first_` sizes and `least_chance` are those of the first pass.

        `hmm` and `f1` add to the training loss; see `genecad.train.losses.structure`.
        """
        super().__init__()
        self.architecture = {
            "widths": list(widths),
            "dilations": [list(level) for level in dilations],
            "head_width": head_width,
            "dropout": dropout,
            "first_widths": list(first_widths),
            "first_dilations": [list(level) for level in first_dilations],
            "least_chance": least_chance,
            "hmm": hmm,
            "f1": f1,
        }
        logits = len(self.scheme.channels)
        self.body = UNet(WORDS, widths, dilations, head_width, logits, dropout, paired=False)
        self.first_pass = ExonFinder(first_widths, first_dilations, least_chance)
        self.rounding = Rounding()

    def forward(self, tokens: Tensor) -> Tensor:
        return self.body(both_strands(tokens & BASE_BITS))

    def strand_logits(self, tokens: Tensor, runs: Tensor | None = None) -> Tensor:
        return self.body(tokens, runs)

    def quantize(self, logits: Tensor, tokens: Tensor) -> Tensor:
        return self.rounding(logits)
