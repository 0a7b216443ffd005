"""The default family: a small U-shaped convolutional network that treats both strands alike.

Both strands pass through the same weights, and see each other at the coarsest level. A reverse
complement therefore gives mirrored scores.
"""

from collections.abc import Sequence
from functools import partial
from typing import Any, ClassVar

import torch
from torch import Tensor, nn
from torch.nn import functional

from genecad.models.framed import CONTENT, LOGITS, framed_loss, quantize_framed
from genecad.models.network import Network, Windowing, both_strands
from genecad.schemes import FRAMED
from genecad.tokens import BASE_BITS, N
from genecad.train.losses.structure import structure_loss

# Bases per step are multiples of 3, so that a reading frame keeps its channels from step to step,
# and odd, so that a grid can be centred on a sequence of any length.
FOLDS = (9, 3, 3)
GRID = 81
SITE_PRIOR = -8.0
CODON_WIDTH = 16
CODON_TAPS = (-6, -3, 0, 3, 6)


def gather_taps(
    steps: Tensor, offsets: Sequence[int], opposite: bool = False, runs: Tensor | None = None
) -> Tensor:
    """Each step's channels beside those at the offsets from it, with zeros past the ends.

    With `opposite`, those of the other strand follow. `steps` is (windows, 2, steps, channels).
    `runs` has the borders of stretches of steps that do not see each other.
    """
    reach, length = max(map(abs, offsets)), steps.shape[-2]
    padded = functional.pad(steps, (0, 0, reach, reach))
    taps = [padded[..., reach + offset : reach + offset + length, :] for offset in offsets]
    if runs is not None:
        places = torch.arange(length) + torch.tensor([0, *offsets])[:, None]
        own, *tapped = torch.bucketize(places, runs, right=True)
        taps = [tap * (run == own)[:, None] for tap, run in zip(taps, tapped, strict=True)]
    return torch.cat([*taps, steps.flip(1, 2)] if opposite else taps, dim=-1)


def codons_of(tokens: Tensor) -> Tensor:
    """A number for the three bases centred on each base: (windows, 2, bases)."""
    bases = functional.pad(both_strands(tokens & BASE_BITS), (1, 1), value=N)
    return bases[..., :-2] * 25 + bases[..., 1:-1] * 5 + bases[..., 2:]


def add_measure(module: nn.Module, name: str, length: int) -> None:
    """Adds a buffer that is filled after training. It is zero until then, and in format 1."""
    module.register_buffer(name, torch.zeros(length))
    module.register_load_state_dict_pre_hook(partial(_default_to_zero, name))


def _default_to_zero(name: str, module: nn.Module, state: dict, prefix: str, *_: Any) -> None:
    state.setdefault(prefix + name, torch.zeros_like(getattr(module, name)))


class Block(nn.Module):
    """A residual three-tap convolution, written as a matrix product on channels-last steps."""

    normed_range: Tensor
    hidden_range: Tensor
    """The largest magnitude that int8 is to represent in each channel."""

    def __init__(self, width: int, dilation: int, sees_opposite: bool, dropout: float) -> None:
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
    """Folds steps into coarser ones, works on those and on deeper levels, and unfolds again."""

    def __init__(
        self,
        widths: Sequence[int],
        dilations: Sequence[Sequence[int]],
        folds: Sequence[int],
        dropout: float,
        unfolded_width: int,
    ) -> None:
        super().__init__()
        outer, width = widths[:2]
        deepest = len(folds) == 1
        self.fold = folds[0]
        self.down = nn.Linear(self.fold * outer, width)
        blocks = [Block(width, dilation, deepest, dropout) for dilation in dilations[0]]
        self.before = nn.Sequential(*blocks[: len(blocks) // 2])
        self.deeper = (
            None if deepest else Level(widths[1:], dilations[1:], folds[1:], dropout, width)
        )
        self.after = nn.Sequential(*blocks[len(blocks) // 2 :])
        self.norm = nn.LayerNorm(width)
        self.up = nn.Linear(width, self.fold * unfolded_width)

    def descend(self, fine: Tensor) -> list[Tensor]:
        """The steps at this level and at each deeper one, of which the deepest is finished."""
        steps = self.before(self.down(fine.unflatten(2, (-1, self.fold)).flatten(3)))
        if self.deeper is None:
            return [self.norm(self.after(steps))]
        return [steps, *self.deeper.descend(steps)]

    def ascend(self, levels: Sequence[Tensor], runs: Tensor | None = None) -> Tensor:
        """Goes on from `descend`. `runs` counts in cells, which are the deepest level's steps."""
        steps = levels[0]
        if self.deeper is not None:
            steps = steps + self.deeper.ascend(levels[1:], runs)
            own_runs = None if runs is None else runs * (steps.shape[2] // levels[-1].shape[2])
            for block in self.after:
                steps = block(steps, own_runs)
            steps = self.norm(steps)
        return self.up(steps).unflatten(3, (self.fold, -1)).flatten(2, 3)


class CompactNetwork(Network):
    family = "compact"
    scheme = FRAMED
    windowing = Windowing(window=801 * GRID, margin=30 * GRID, grid=GRID)
    default_decoder: ClassVar[dict[str, Any]] = {
        "graph": "grammar",
        "content_weight": 0.001,
        "gene_cost": 3.0,
        "intron_cost": -3.5,
        "coding_bonus": 0.0,
        "partial_cost": 1.0,
        "beam": 15.0,
        "temperature": 1.4,
    }
    gate: Tensor
    """Weights, then a bias, that give the log-odds that a cell holds part of a gene."""

    def __init__(
        self,
        widths: Sequence[int] = (32, 96, 160, 256),
        dilations: Sequence[Sequence[int]] = ((1, 2, 4, 1, 2, 1), (1, 3, 3, 1), (1, 3, 9, 27, 2)),
        head_width: int = 32,
        dropout: float = 0.0,
        hmm: bool = False,
        f1: float = 0.0,
    ) -> None:
        """`hmm` and `f1` add to the training loss; see `genecad.train.losses.structure`."""
        super().__init__()
        self.architecture = {
            "widths": list(widths),
            "dilations": [list(level) for level in dilations],
            "head_width": head_width,
            "dropout": dropout,
        }
        self.structure_loss = structure_loss(FRAMED, hmm, f1)
        if self.structure_loss:
            self.architecture |= {"hmm": hmm, "f1": f1}
        self.codon_embedding = nn.Embedding(5**3, CODON_WIDTH)
        self.motifs = nn.Linear(len(CODON_TAPS) * CODON_WIDTH, widths[0])
        self.trunk = Level(widths, dilations, FOLDS, dropout, head_width)
        self.skip = nn.Linear(widths[0], head_width, bias=False)
        self.output = nn.Linear(head_width, LOGITS)
        nn.init.constant_(self.output.bias[CONTENT:], SITE_PRIOR)
        add_measure(self, "gate", widths[-1] + 1)

    def embed(self, tokens: Tensor) -> Tensor:
        return self.codon_embedding(codons_of(tokens).int())

    def find_motifs(self, tokens: Tensor) -> Tensor:
        # Compiled, the embedding's gradient is a slow pile of atomic additions.
        embed = torch.compiler.disable(self.embed) if torch.compiler.is_compiling() else self.embed
        return self.motifs(gather_taps(embed(tokens), CODON_TAPS)).relu_()

    def forward(self, tokens: Tensor) -> Tensor:
        motifs = self.find_motifs(tokens)
        return self.finish(motifs, self.trunk.descend(motifs))

    def finish(
        self, motifs: Tensor, levels: Sequence[Tensor], runs: Tensor | None = None
    ) -> Tensor:
        return self.output(self.skip(motifs).add_(self.trunk.ascend(levels, runs)).relu_())

    def quantize(self, logits: Tensor, tokens: Tensor) -> Tensor:
        return quantize_framed(logits)

    def loss(self, logits: Tensor, labels: Tensor, missing: Tensor) -> Tensor:
        return framed_loss(logits, labels, missing)
