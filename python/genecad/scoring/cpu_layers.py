"""Faster stand-ins for the compact family's layers, for scoring on a CPU."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional

from genecad.models.compact.exon_finder import ExonFinder
from genecad.models.compact.layers import CODON_TAPS, Block, Motifs, Rounding, UNet, codons_of
from genecad.models.network import Network
from genecad.scoring.fused import ZERO_POINT, normed_taps, round_scores, sum_rows
from genecad.scoring.int8 import Int8Product, has_ranges, measure_ranges


def speed_up(network: Network, int8: bool) -> None:
    """Replaces the layers of a float32 network in evaluation mode. It can then only score."""
    if int8 and not has_ranges(network):
        measure_ranges(network)
    faster: dict[type, Callable[[Any], nn.Module]] = {
        Motifs: MotifTables,
        Block: Int8Block if int8 else FusedBlock,
    }

    def replace_within(parent: nn.Module) -> None:
        for name, layer in parent.named_children():
            if type(layer) in faster:
                setattr(parent, name, faster[type(layer)](layer))
            else:
                replace_within(layer)

    for name, part in network.named_children():
        if isinstance(part, UNet | ExonFinder):
            replace_within(part)
        elif isinstance(part, Rounding):
            setattr(network, name, FusedRounding())


def as_array(tensor: Tensor, axes: int = 3) -> NDArray:
    """A view for the compiled loops, with the first axes as one."""
    flat = tensor.view(-1, *tensor.shape[axes:])
    return (flat.view(torch.uint16) if flat.dtype == torch.bfloat16 else flat).numpy()


class MotifTables(nn.Module):
    """The first layer is linear in each codon's vector, so its terms can be looked up."""

    like: Tensor

    def __init__(self, motifs: Motifs) -> None:
        super().__init__()
        vectors = functional.pad(motifs.codons.weight, (0, 0, 0, 1))
        weights = motifs.linear.weight.unflatten(1, (len(CODON_TAPS), -1))
        tables = torch.einsum("ce,ote->tco", vectors, weights)
        self.tables = (tables + motifs.linear.bias / len(CODON_TAPS)).contiguous().numpy()
        self.register_buffer("like", torch.empty(0))  # It follows the network's precision.

    def forward(self, tokens: Tensor) -> Tensor:
        reach, past_the_end = CODON_TAPS[-1], self.tables.shape[1] - 1
        codons = functional.pad(codons_of(tokens), (reach, reach), value=past_the_end)
        motifs = self.like.new_empty((*tokens.shape, self.tables.shape[2]))
        sum_rows(as_array(codons, 2), self.tables, as_array(motifs, 2))
        return motifs


class FusedRounding(nn.Module):
    def forward(self, logits: Tensor) -> Tensor:
        scores = torch.empty(logits.shape, dtype=torch.int8)
        round_scores(as_array(logits), as_array(scores))
        return scores


class Product(nn.Module):
    """A block's linear layer. float32 goes to oneDNN, which on recent AMD cores is twice as fast.

    Its last bits depend on the batch's size. int8 would magnify that, so other layers keep to BLAS.
    """

    def __init__(self, linear: nn.Linear) -> None:
        super().__init__()
        self.weight, self.bias = linear.weight, linear.bias

    def forward(self, steps: Tensor) -> Tensor:
        rows = steps.reshape(-1, self.weight.shape[1])
        if steps.dtype == torch.float32 and torch.backends.mkldnn.is_available():
            # A dilation changes nothing in a kernel of one tap, but makes torch choose oneDNN.
            image, kernel = rows[None, None].permute(0, 3, 1, 2), self.weight[..., None, None]
            out = functional.conv2d(image, kernel, self.bias, dilation=2).permute(0, 2, 3, 1)
        else:
            out = functional.linear(rows, self.weight, self.bias)
        return out.reshape(*steps.shape[:2], -1, len(self.weight))


class FusedBlock(nn.Module):
    def __init__(self, block: Block) -> None:
        super().__init__()
        self.dilation, self.taps = block.offsets[-1], 3 + block.sees_opposite
        self.norm = block.norm.weight.numpy(), block.norm.bias.numpy(), block.norm.eps
        self.expand: Callable[..., Tensor] = Product(block.expand)
        self.project: Callable[..., Tensor] = Product(block.project)

    def forward(self, steps: Tensor, runs: Tensor | None = None) -> Tensor:
        return self.project(self.expand(self._taps(steps, runs, steps.dtype)).relu_()).add_(steps)

    def _taps(self, steps: Tensor, runs: Tensor | None, dtype: torch.dtype) -> Tensor:
        flat = as_array(steps)
        borders = np.arange(0, len(flat) + 1, steps.shape[2]) if runs is None else runs.numpy()
        taps = torch.empty((*steps.shape[:3], self.taps, steps.shape[3]), dtype=dtype)
        normed_taps(flat, borders, *self.norm, self.dilation, as_array(taps))
        return taps.flatten(3)


class Int8Block(FusedBlock):
    def __init__(self, block: Block) -> None:
        super().__init__(block)
        del self.expand, self.project
        normed_step, hidden_step = block.normed_range / 127, block.hidden_range / 255
        # The steps are folded into the layers, so that activations come out as whole numbers.
        weight, bias = block.norm.weight / normed_step, block.norm.bias / normed_step
        self.norm = weight.numpy(), bias.numpy(), block.norm.eps
        self.expand = Int8Product(
            block.expand.weight * normed_step.repeat(self.taps) / hidden_step[:, None],
            block.expand.bias / hidden_step,
        )
        self.project = Int8Product(block.project.weight * hidden_step, None)

    def forward(self, steps: Tensor, runs: Tensor | None = None) -> Tensor:
        hidden = self.expand(self._taps(steps, runs, torch.uint8), ZERO_POINT, torch.uint8, "relu")
        return self.project(hidden, 0, steps.dtype, "none").add_(steps)
