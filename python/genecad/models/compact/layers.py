"""The parts of a U-shaped convolutional network, written as matrix products.

Steps have the shape (windows, strands, steps, channels), each strand from its own 5' end. Where a
call takes `runs`, there is one strand of one window, and `runs` has the borders of stretches in it
that do not see each other.
"""

from collections.abc import Sequence
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from genecad.models.framed import CONTENT, quantize_framed
from genecad.tokens import N

# Bases per step are multiples of 3, so that a reading frame keeps its channels from step to step,
# and odd, so that a grid can be centred on a sequence of any length.
FOLDS = (9, 3, 3)
CELL = 81
"""The bases in a step of the coarsest level."""
SITE_PRIOR = -8.0
CODONS = 5**3
CODON_WIDTH = 16
CODON_TAPS = (-6, -3, 0, 3, 6)


def gather_taps(
    steps: Tensor, offsets: Sequence[int], opposite: bool = False, runs: Tensor | None = None
) -> Tensor:
    """Each step's channels beside those at the offsets from it, with zeros past the ends.

    With `opposite`, those of the other strand follow.
    """
    reach, length = max(map(abs, offsets)), steps.shape[-2]
    padded = functional.pad(steps, (0, 0, reach, reach))
    taps = [padded[..., reach + offset : reach + offset + length, :] for offset in offsets]
    if runs is not None:
        run = torch.bucketize(
            torch.arange(-reach, length + reach, device=runs.device), runs, right=True
        )
        own = run[reach:-reach]
        taps = [
            tap * (run[reach + offset :][:length] == own)[:, None] if offset else tap
            for tap, offset in zip(taps, offsets, strict=True)
        ]
    return torch.cat([*taps, steps.flip(1, 2)] if opposite else taps, dim=-1)


def codons_of(tokens: Tensor) -> Tensor:
    """A number for the three bases centred on each base. Marks of cuts follow the codons."""
    bases = functional.pad(tokens.clamp(max=N), (1, 1), value=N)
    codons = bases[..., :-2] * 25 + bases[..., 1:-1] * 5 + bases[..., 2:]
    return torch.where(tokens > N, tokens + (CODONS - N - 1), codons)


def add_measure(module: nn.Module, name: str, length: int) -> None:
    """Adds a buffer that is filled after training. It is zero until then, and in format 1."""
    module.register_buffer(name, torch.zeros(length))
    module.register_load_state_dict_pre_hook(partial(_default_to_zero, name))


def _default_to_zero(name: str, module: nn.Module, state: dict, prefix: str, *_: Any) -> None:
    state.setdefault(prefix + name, torch.zeros_like(getattr(module, name)))


class Motifs(nn.Module):
    """From tokens to channels for each base, by five codons in a row."""

    def __init__(self, words: int, width: int) -> None:
        super().__init__()
        self.codons = nn.Embedding(words, CODON_WIDTH)
        self.linear = nn.Linear(len(CODON_TAPS) * CODON_WIDTH, width)

    def forward(self, tokens: Tensor) -> Tensor:
        codons, table = codons_of(tokens).int(), self.codons.weight
        if torch.compiler.is_compiling():  # A look-up's gradient would be slow atomic additions.
            words = torch.arange(len(table), device=tokens.device)
            vectors = (codons.unsqueeze(-1) == words).to(table.dtype) @ table
        else:
            vectors = self.codons(codons)
        return self.linear(gather_taps(vectors, CODON_TAPS)).relu_()


class Fold(nn.Linear):
    """Makes one step of several."""

    def __init__(self, count: int, outer: int, width: int) -> None:
        super().__init__(count * outer, width)
        self.count = count

    def forward(self, fine: Tensor) -> Tensor:
        return super().forward(fine.unflatten(2, (-1, self.count)).flatten(3))


class Block(nn.Module):
    """A residual convolution with three taps."""

    normed_range: Tensor
    hidden_range: Tensor
    """The largest magnitude that int8 is to represent in each channel."""

    def __init__(
        self, width: int, dilation: int, sees_opposite: bool = False, dropout: float = 0.0
    ) -> None:
        super().__init__()
        self.offsets = (-dilation, 0, dilation)
        self.sees_opposite = sees_opposite
        self.norm = nn.LayerNorm(width)
        self.expand = nn.Linear((3 + sees_opposite) * width, 2 * width)
        self.project = nn.Linear(2 * width, width, bias=False)
        self.dropout = nn.Dropout(dropout)
        nn.init.zeros_(self.project.weight)
        add_measure(self, "normed_range", width)
        add_measure(self, "hidden_range", 2 * width)

    def forward(self, steps: Tensor, runs: Tensor | None = None) -> Tensor:
        normed = self.norm(steps).to(steps.dtype)
        hidden = self.expand(gather_taps(normed, self.offsets, self.sees_opposite, runs)).relu_()
        return self.project(self.dropout(hidden)).add_(steps)


class Level(nn.Module):
    """Folds steps into coarser ones, works on those and on deeper levels, and unfolds again.

    Its `runs` count in cells.
    """

    def __init__(
        self,
        widths: Sequence[int],
        dilations: Sequence[Sequence[int]],
        folds: Sequence[int],
        dropout: float,
        unfolded_width: int,
        paired: bool,
    ) -> None:
        """If `paired`, the two strands see each other at the deepest level."""
        super().__init__()
        outer, width = widths[:2]
        deepest = len(folds) == 1
        self.fold = folds[0]
        self.down = Fold(folds[0], outer, width)
        blocks = [Block(width, each, paired and deepest, dropout) for each in dilations[0]]
        self.before = nn.ModuleList(blocks[: len(blocks) // 2])
        self.deeper = (
            None if deepest else Level(widths[1:], dilations[1:], folds[1:], dropout, width, paired)
        )
        self.after = nn.ModuleList(blocks[len(blocks) // 2 :])
        self.norm = nn.LayerNorm(width)
        self.up = nn.Linear(width, folds[0] * unfolded_width)
        self.steps_per_cell: int = self.deeper.steps_per_cell * folds[1] if self.deeper else 1

    def descend(self, fine: Tensor, runs: Tensor | None = None) -> list[Tensor]:
        """The steps at this level and at each deeper one, of which the deepest is finished."""
        steps = self._through(self.before, self.down(fine), runs)
        if self.deeper is None:
            return [self.norm(self._through(self.after, steps, runs))]
        return [steps, *self.deeper.descend(steps, runs)]

    def ascend(self, levels: Sequence[Tensor], runs: Tensor | None = None) -> Tensor:
        """Goes on from `descend`."""
        steps = levels[0]
        if self.deeper is not None:
            steps = steps + self.deeper.ascend(levels[1:], runs)
            steps = self.norm(self._through(self.after, steps, runs))
        return self.up(steps).unflatten(3, (self.fold, -1)).flatten(2, 3)

    def _through(self, blocks: nn.ModuleList, steps: Tensor, runs: Tensor | None) -> Tensor:
        own_runs = None if runs is None else runs * self.steps_per_cell
        for block in blocks:
            steps = block(steps, own_runs)
        return steps


class UNet(nn.Module):
    """From tokens (windows, strands, bases) to the logits of a framed scheme."""

    def __init__(
        self,
        words: int,
        widths: Sequence[int],
        dilations: Sequence[Sequence[int]],
        head_width: int,
        logits: int,
        dropout: float,
        paired: bool,
    ) -> None:
        super().__init__()
        if (len(widths), len(dilations)) != (len(FOLDS) + 1, len(FOLDS)):
            raise TypeError(f"give {len(FOLDS) + 1} widths and {len(FOLDS)} lists of dilations")
        self.motifs = Motifs(words, widths[0])
        self.trunk = Level(widths, dilations, FOLDS, dropout, head_width, paired)
        self.skip = nn.Linear(widths[0], head_width, bias=False)
        self.output = nn.Linear(head_width, logits)
        nn.init.constant_(self.output.bias[CONTENT:], SITE_PRIOR)

    def forward(self, tokens: Tensor, runs: Tensor | None = None) -> Tensor:
        motifs = self.motifs(tokens)
        return self.finish(motifs, self.trunk.descend(motifs, runs), runs)

    def finish(
        self, motifs: Tensor, levels: Sequence[Tensor], runs: Tensor | None = None
    ) -> Tensor:
        return self.output(self.skip(motifs).add_(self.trunk.ascend(levels, runs)).relu_())


class Rounding(nn.Module):
    """From logits to scores. It is a layer so that a faster one can take its place."""

    def forward(self, logits: Tensor) -> Tensor:
        return quantize_framed(logits)
