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
        self.structure_loss: nn.Module | None = None
        """Added to `loss` in training; see `genecad.train.losses.structure`."""

    @abstractmethod
    def forward(self, tokens: Tensor) -> Tensor:
        """Logits (windows, 2, bases, classes) for uint8 tokens (windows, bases).

        Each strand runs from its own 5' end, so strand 1 is reversed against `tokens`.
        """

    @abstractmethod
    def quantize(self, logits: Tensor, tokens: Tensor) -> Tensor:
        """The int8 scores (windows, 2, bases, channels) of `scheme`, ordered like `logits`."""

    @abstractmethod
    def loss(self, logits: Tensor, labels: Tensor, missing: Tensor) -> Tensor:
        """The training loss.

        `labels` is uint8 (windows, 2, bases, 2), ordered like `logits`; see `genecad.labels`.
        `missing` (windows,) is the share of true genes that each window's annotation lacks.
        """

    def unrounded_scores(self, logits: Tensor) -> Tensor:
        """What `quantize` rounds, in nats and with gradients. Content may be off by a constant."""
        return logits.float()

    def begin_training(self) -> None:
        """Called once on a new network, to load any pretrained part that it names."""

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
