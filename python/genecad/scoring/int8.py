"""Matrix products in 8-bit integers, on x86 processors. They are twice as fast as in bfloat16.

Weights get a scale for each output, and activations one for each channel, measured on the bundled
example. This is the one file that calls PyTorch's private oneDNN operators.
"""

from contextlib import ExitStack

import numpy as np
import torch
from torch import Tensor, nn
from torch.utils.hooks import RemovableHandle

from genecad.io.fasta import read_fasta
from genecad.islands import CUT_MARKS, MARK_LENGTH
from genecad.models.compact.layers import CELL, Block
from genecad.models.folder import SHIPPED
from genecad.models.network import Network, both_strands
from genecad.tokens import BASE_BITS, N

CALIBRATION_FASTA = SHIPPED.parent / "example" / "arabidopsis.fa.gz"
CALIBRATION_BASES = 300 * CELL
HEADROOM = 1.3
"""Other genomes may drive activations this much higher before they are clipped."""
SMALLEST_RANGE = 1e-4
"""Still above zero in float16."""


def has_int8(network: nn.Module, device: torch.device) -> bool:
    fitting = device.type == "cpu" and bool(_blocks(network))
    return fitting and torch.cpu.get_capabilities().get("avx2", False)


class Int8Product:
    def __init__(self, weight: Tensor, bias: Tensor | None) -> None:
        capabilities = torch.cpu.get_capabilities()
        # Without VNNI, pairs of products are summed in 16 bits, which full weights overflow.
        largest = 127 if capabilities["avx512_vnni"] or capabilities["avx_vnni"] else 63
        scales = weight.abs().amax(dim=1).clamp(min=1e-12) / largest
        integers = (weight / scales[:, None]).round().to(torch.int8)
        packed = torch.ops.onednn.qlinear_prepack(integers, None)
        self.weights = packed, scales, torch.zeros(len(scales), dtype=torch.int64), bias

    def __call__(self, inputs: Tensor, zero_point: int, dtype: torch.dtype, then: str) -> Tensor:
        product = torch.ops.onednn.qlinear_pointwise.default
        return product(inputs, 1.0, zero_point, *self.weights, 1.0, 0, dtype, then, [], "")


def has_ranges(network: nn.Module) -> bool:
    return all(block.normed_range.any() for block in _blocks(network))


def _blocks(network: nn.Module) -> list[Block]:
    return [module for module in network.modules() if isinstance(module, Block)]


@torch.no_grad()
def measure_ranges(network: Network) -> None:
    """Fills the ranges of each block of a float32 network in evaluation mode, if it has blocks."""

    def watch(layer: nn.Module, typical: Tensor, ranges: Tensor) -> RemovableHandle:
        # A channel that the example never excites still gets room, in proportion to its weights.
        typical = typical.clamp(min=1e-6)
        ranges.fill_(SMALLEST_RANGE)

        def record(_: nn.Module, __: tuple, output: Tensor) -> None:
            reach = output.flatten(0, -2).abs().amax(dim=0) / typical
            ranges.clamp_(min=HEADROOM * typical * reach.clamp(min=reach.quantile(0.9)))

        return layer.register_forward_hook(record)

    if not (blocks := _blocks(network)):
        return
    with ExitStack() as hooks:
        for block in blocks:
            normed = block.norm.weight.abs() + block.norm.bias.abs()
            hooks.enter_context(watch(block.norm, normed, block.normed_range))
            hidden = block.expand.weight.norm(dim=1)
            hooks.enter_context(watch(block.dropout, hidden, block.hidden_range))
        tokens = _calibration_tokens().to(blocks[0].normed_range.device)
        if network.first_pass:
            strands = both_strands(tokens & BASE_BITS)
            network.first_pass(strands)
            for number, mark in enumerate(CUT_MARKS * 3):
                strands[..., 30 * CELL * number :][..., :MARK_LENGTH] = mark
            network.strand_logits(strands)
        else:
            network(tokens)


def _calibration_tokens() -> Tensor:
    """Real genes, then what they lack: GC-rich sequence and a gap."""
    (_, real), *_ = read_fasta(CALIBRATION_FASTA)
    gc_rich = np.random.RandomState(0).choice(4, 20 * CELL, p=[0.15, 0.35, 0.35, 0.15])
    parts = real[:CALIBRATION_BASES], gc_rich, np.full(4 * CELL, N)
    return torch.from_numpy(np.concatenate(parts).astype(np.uint8))[None]
