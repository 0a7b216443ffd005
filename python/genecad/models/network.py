"""What every family of models offers to the stages around it."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar

import torch
from torch import Tensor, nn

from genecad.models.inputs import Inputs
from genecad.schemes import Scheme
from genecad.tokens import COMPLEMENT


@dataclass(frozen=True)
class Windowing:
    window: int
    """The most bases that one pass sees, margins included."""
    margin: int
    """Bases at each inner edge of a window that give context, and whose scores are dropped."""
    grid: int = 1
    """A window's length and margin are multiples of this. The rest is filled with N."""

    def __post_init__(self) -> None:
        fits = self.grid > 0 and 0 <= 2 * self.margin < self.window - self.grid
        if not fits or self.window % self.grid or self.margin % self.grid:
            raise TypeError("window and margin must be multiples of the grid, and leave a core")


class FirstPass(nn.Module):
    """Maps tokens (windows, strands, bases) to the log-odds of an exon in each cell of the grid."""

    def __init__(self, least_chance: float) -> None:
        """Cells with less than this chance, and with none better nearby, are not scored."""
        super().__init__()
        if not 0 < least_chance < 1:
            raise TypeError(f"least_chance is {least_chance}: give more than 0 and less than 1")
        self.least_chance = least_chance


class Network(nn.Module, ABC):
    """Maps windows of tokens to scores for both strands.

    `type(network)(**network.architecture)` builds the same network with fresh weights.
    """

    family: ClassVar[str]
    scheme: Scheme
    windowing: Windowing
    architecture: dict[str, Any]
    default_decoder: ClassVar[dict[str, Any]]
    """The fields of `DecodeOptions` that a newly trained model of this family is saved with."""
    inputs = Inputs()
    """With track columns, `forward` and `scores` also take floats (windows, bases, columns)."""

    def __init__(self) -> None:
        super().__init__()
        self.first_pass: FirstPass | None = None
        """With one, the network is run and trained on `genecad.islands`, by `strand_logits`."""

    @abstractmethod
    def forward(self, tokens: Tensor) -> Tensor:
        """Logits (windows, 2, bases, classes) for uint8 tokens (windows, bases).

        Each strand runs from its own 5' end, so strand 1 is reversed against `tokens`.
        """

    def strand_logits(self, tokens: Tensor, runs: Tensor | None = None) -> Tensor:
        """Logits for tokens (windows, 1, bases) of single strands, which may hold marks of cuts.

        `runs` has the borders, in cells, of stretches of one window that must not see each other.
        """
        raise NotImplementedError

    @abstractmethod
    def quantize(self, logits: Tensor, tokens: Tensor) -> Tensor:
        """The int8 scores (windows, strands, bases, channels) of `scheme`, in the same order."""

    def unrounded_scores(self, logits: Tensor) -> Tensor:
        """What `quantize` rounds, in nats and with gradients. Content may be off by a constant."""
        return logits.float()

    def begin_training(self, fresh: bool) -> None:
        """Called before a run. A `fresh` network loads any pretrained part that it names."""

    def skip_on_cpu(self) -> None:
        """Allows `scores` any way of its own to pass over plainly intergenic sequence."""

    def scores(self, tokens: Tensor) -> Tensor:
        """The int8 scores (windows, 2, bases, channels), with both strands in genome order."""
        return in_genome_order(self.quantize(self(tokens), tokens))


def in_genome_order(scores: Tensor) -> Tensor:
    scores[:, 1] = scores[:, 1].flip(1)
    return scores


def both_strands(tokens: Tensor) -> Tensor:
    """Stacks tokens (windows, bases) with their reverse complements: (windows, 2, bases)."""
    complement = torch.from_numpy(COMPLEMENT).to(tokens.device, non_blocking=True)
    return torch.stack([tokens, complement[tokens.flip(1).int()]], dim=1)


def softmax(logits: Tensor) -> Tensor:
    """Over the last axis. On a CPU, torch is eight times faster where a short axis is not last."""
    return logits.float().mT.softmax(-2).mT


def padded_size(size: int, per_doubling: int, least: int = 1) -> int:
    """Rounds up to one of a few sizes, because each size of a product needs kernels of its own."""
    step = max(least, (1 << size.bit_length() - 1) // per_doubling)
    return -(-size // step) * step
