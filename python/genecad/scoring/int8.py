"""Runs a compact network's blocks in 8-bit integers, on x86 processors.

They are then twice as fast as in bfloat16. Weights get a scale for each output, and activations
one for each channel, measured on the bundled example.
"""

from contextlib import ExitStack

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional
from torch.utils.hooks import RemovableHandle

from genecad.io.fasta import read_fasta
from genecad.models.compact import CODON_TAPS, GRID, Block, CompactNetwork, codons_of
from genecad.models.folder import SHIPPED
from genecad.scoring.fused import ZERO_POINT, normed_taps, round_scores, sum_rows
from genecad.scoring.gated import GatedNetwork
from genecad.tokens import N

CALIBRATION_FASTA = SHIPPED.parent / "example" / "arabidopsis.fa.gz"
CALIBRATION_BASES = 300 * GRID
HEADROOM = 1.3
"""Other genomes may drive activations this much higher before they are clipped."""
SMALLEST_RANGE = 1e-4
"""Still above zero in float16."""


def has_int8(network: nn.Module, device: torch.device) -> bool:
    fitting = isinstance(network, CompactNetwork) and device.type == "cpu"
    return fitting and torch.backends.cpu.get_cpu_capability() in ("AVX2", "AVX512")


def as_array(tensor: Tensor, axes: int = 3) -> NDArray:
    """A view for the compiled loops, with the first axes as one."""
    flat = tensor.view(-1, *tensor.shape[axes:])
    return (flat.view(torch.uint16) if flat.dtype == torch.bfloat16 else flat).numpy()


class Int8Product:
    def __init__(self, weight: Tensor, bias: Tensor | None) -> None:
        # Without VNNI, pairs of products are summed in 16 bits, which full weights overflow.
        largest = 127 if torch.cpu._is_vnni_supported() else 63
        scales = weight.abs().amax(dim=1).clamp(min=1e-12) / largest
        integers = (weight / scales[:, None]).round().to(torch.int8)
        packed = torch.ops.onednn.qlinear_prepack(integers, None)
        self.weights = packed, scales, torch.zeros(len(scales), dtype=torch.int64), bias

    def __call__(self, inputs: Tensor, zero_point: int, dtype: torch.dtype, then: str) -> Tensor:
        product = torch.ops.onednn.qlinear_pointwise.default
        return product(inputs, 1.0, zero_point, *self.weights, 1.0, 0, dtype, then, [], "")


class Int8Block(nn.Module):
    def __init__(self, block: Block) -> None:
        super().__init__()
        self.dilation, self.taps = block.offsets[-1], 3 + block.sees_opposite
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
        flat = as_array(steps)
        borders = np.arange(0, len(flat) + 1, steps.shape[2]) if runs is None else runs.numpy()
        inputs = torch.empty((*steps.shape[:3], self.taps, steps.shape[3]), dtype=torch.uint8)
        normed_taps(flat, borders, *self.norm, self.dilation, as_array(inputs))
        hidden = self.expand(inputs.flatten(3), ZERO_POINT, torch.uint8, "relu")
        return self.project(hidden, 0, steps.dtype, "none").add_(steps)


class Int8Network(GatedNetwork):
    def __init__(self, network: CompactNetwork, skipping: bool) -> None:
        super().__init__(network, skipping)
        if not all(block.normed_range.any() for *_, block in _blocks(network)):
            measure_ranges(network)
        for parent, name, block in _blocks(network):
            setattr(parent, name, Int8Block(block))
        # The first layer is linear in each codon's vector, so its terms can be looked up.
        vectors = functional.pad(network.codon_embedding.weight, (0, 0, 0, 1))
        weights = network.motifs.weight.unflatten(1, (len(CODON_TAPS), -1))
        tables = torch.einsum("ce,ote->tco", vectors, weights)
        self.tables = (tables + network.motifs.bias / len(CODON_TAPS)).contiguous().numpy()

    def find_motifs(self, tokens: Tensor) -> Tensor:
        reach, past_the_end = CODON_TAPS[-1], self.tables.shape[1] - 1
        codons = functional.pad(codons_of(tokens), (reach, reach), value=past_the_end)
        shape = (len(tokens), 2, tokens.shape[1], self.tables.shape[2])
        motifs = self.network.skip.weight.new_empty(shape)
        sum_rows(as_array(codons, 2), self.tables, as_array(motifs, 2))
        return motifs

    def quantize(self, logits: Tensor) -> Tensor:
        scores = torch.empty(logits.shape, dtype=torch.int8)
        round_scores(as_array(logits), as_array(scores))
        return scores


def _blocks(network: nn.Module) -> list[tuple[nn.Module, str, Block]]:
    return [
        (parent, name, block)
        for parent in network.modules()
        for name, block in parent.named_children()
        if isinstance(block, Block)
    ]


@torch.no_grad()
def measure_ranges(network: CompactNetwork) -> None:
    """Fills the ranges of each block of a float32 network in evaluation mode."""

    def watch(layer: nn.Module, typical: Tensor, ranges: Tensor) -> RemovableHandle:
        # A channel that the example never excites still gets room, in proportion to its weights.
        typical = typical.clamp(min=1e-6)

        def record(_: nn.Module, __: tuple, output: Tensor) -> None:
            reach = output.flatten(0, -2).abs().amax(dim=0) / typical
            ranges.copy_(HEADROOM * typical * reach.clamp(min=reach.quantile(0.9)))
            ranges.clamp_(min=SMALLEST_RANGE)

        return layer.register_forward_hook(record)

    with ExitStack() as hooks:
        for *_, block in _blocks(network):
            normed = block.norm.weight.abs() + block.norm.bias.abs()
            hooks.enter_context(watch(block.norm, normed, block.normed_range))
            hidden = block.expand.weight.norm(dim=1)
            hooks.enter_context(watch(block.dropout, hidden, block.hidden_range))
        network(_calibration_tokens().to(network.gate.device))


def _calibration_tokens() -> Tensor:
    """Real genes, then what they lack: GC-rich sequence and a gap."""
    (_, real), *_ = read_fasta(CALIBRATION_FASTA)
    gc_rich = np.random.RandomState(0).choice(4, 20 * GRID, p=[0.15, 0.35, 0.35, 0.15])
    parts = real[:CALIBRATION_BASES], gc_rich, np.full(4 * GRID, N)
    return torch.from_numpy(np.concatenate(parts).astype(np.uint8))[None]
