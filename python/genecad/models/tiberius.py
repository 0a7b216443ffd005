"""The Tiberius paper's network: three convolutions and two biLSTMs, run on one strand at a time."""

from collections.abc import Sequence
from typing import Any, ClassVar

import torch
from torch import Tensor, nn
from torch.nn import functional

from genecad.models.inputs import Inputs
from genecad.models.network import Network, Windowing, both_strands, in_genome_order, softmax
from genecad.schemes import TIBERIUS
from genecad.tokens import BASE_BITS, LETTERS, SOFT_MASKED

SIZES = {"8M": (128, 372), "2M": (64, 186)}
"""Filters of a convolution, and units of an LSTM in each direction."""
KERNELS = (3, 9, 9)
FOLD = 9
MARGIN = 500 * FOLD
UNFOLDED_WIDTH = 32
ROUGH_SHARES = (0.7, *[0.05] * 6, *[2e-4] * 8)
"""Where the output bias starts."""


class Convolution(nn.Conv1d):
    """On (sequences, bases, channels), which spares a transposed copy on each side."""

    def forward(self, bases: Tensor) -> Tensor:
        image, padding = bases.unsqueeze(1).permute(0, 3, 1, 2), (0, self.kernel_size[0] // 2)
        filtered = functional.conv2d(image, self.weight.unsqueeze(2), self.bias, padding=padding)
        return filtered.squeeze(2).mT


class TiberiusNetwork(Network):
    family = "tiberius"
    scheme = TIBERIUS
    default_decoder: ClassVar[dict[str, Any]] = {"graph": "tiberius"}

    def __init__(
        self,
        size: str | Sequence[int] = "8M",
        soft_mask: bool = False,
        tracks: int = 0,
        stranded: bool = True,
        hmm: bool = False,
        f1: float = 2.0,
        smoothing: float = 0.01,
        window: int = 99_999,
    ) -> None:
        """`size` is a key of `SIZES`, or a pair like its values. `f1` weighs the F1 loss.

        The network reads `tracks` numbers for each base. If they are `stranded`, the plus
        strand's columns are followed by as many for the minus strand.
        """
        super().__init__()
        widths = SIZES.get(size, ()) if isinstance(size, str) else size
        if not isinstance(widths, Sequence) or len(widths) != 2:
            raise TypeError(f"size is {size}: give {', '.join(SIZES)} or [FILTERS,UNITS]")
        filters, units = widths
        if not all(isinstance(flag, bool) for flag in (soft_mask, stranded, hmm)):
            raise TypeError("soft_mask, stranded and hmm must be true or false")
        if min(filters, units) < 1 or min(tracks, f1) < 0 or not 0 < smoothing < 1:
            raise TypeError("sizes must be above 0, tracks and f1 not below, and smoothing 0 to 1")
        if window % FOLD or window <= 3 * MARGIN:
            raise TypeError(f"window is {window}: give a multiple of {FOLD} over {3 * MARGIN}")
        self.architecture = {
            "size": size,
            "soft_mask": soft_mask,
            "tracks": tracks,
            "stranded": stranded,
            "hmm": hmm,
            "f1": f1,
            "smoothing": smoothing,
            "window": window,
        }
        self.windowing = Windowing(window, MARGIN, grid=FOLD)
        self.inputs = Inputs(soft_mask, tracks * (1 + stranded))
        channels = len(LETTERS) + soft_mask + tracks
        self.convolutions = nn.Sequential()
        for before, kernel in zip((channels, filters, filters), KERNELS, strict=True):
            self.convolutions.extend(
                [Convolution(before, filters, kernel), nn.LayerNorm(filters), nn.ReLU()]
            )
        self.fold = nn.Linear(FOLD * filters, 2 * units)
        self.lstm = nn.LSTM(2 * units, units, num_layers=2, batch_first=True, bidirectional=True)
        self.unfold = nn.Linear(2 * units, FOLD * UNFOLDED_WIDTH)
        self.skip = nn.Linear(filters, UNFOLDED_WIDTH, bias=False)
        self.output = nn.Linear(UNFOLDED_WIDTH, len(TIBERIUS.content))
        with torch.no_grad():
            self.output.bias.copy_(torch.tensor(ROUGH_SHARES).log())
            for name, bias in self.lstm.named_parameters():
                if name.startswith("bias_hh"):
                    bias[units : 2 * units] = 1  # Forget gates start open.
        self.lstm.register_state_dict_post_hook(_separate_weights)

    def forward(self, tokens: Tensor, tracks: Tensor | None = None) -> Tensor:
        motifs = self.convolutions(self._channels(tokens, tracks).flatten(0, 1))
        steps, _ = self.lstm(self.fold(motifs.unflatten(1, (-1, FOLD)).flatten(2)))
        context = self.unfold(steps).view(*motifs.shape[:2], UNFOLDED_WIDTH)
        return self.output((context + self.skip(motifs)).relu_()).unflatten(0, (-1, 2))

    def _channels(self, tokens: Tensor, tracks: Tensor | None) -> Tensor:
        strands = both_strands(tokens).unsqueeze(-1)
        letters = torch.arange(len(LETTERS), dtype=torch.uint8, device=tokens.device)
        channels = [strands & BASE_BITS == letters]
        if self.inputs.soft_mask:
            channels.append(strands >= SOFT_MASKED)
        if count := self.architecture["tracks"]:
            if tracks is None or tracks.shape[-1] != self.inputs.track_columns:
                raise ValueError(f"tracks must have {self.inputs.track_columns} columns")
            plus, minus = tracks[..., :count].float(), tracks[..., -count:].float()
            channels.append(torch.stack([plus, minus.flip(1)], dim=1))
        return torch.cat([each.to(self.fold.weight.dtype) for each in channels], dim=-1)

    def scores(self, tokens: Tensor, tracks: Tensor | None = None) -> Tensor:
        return in_genome_order(self.quantize(self(tokens, tracks), tokens))

    def unrounded_scores(self, logits: Tensor) -> Tensor:
        """Smoothing bounds what one base can cost a path."""
        smoothing = self.architecture["smoothing"]
        return (softmax(logits) * (1 - smoothing) + smoothing / logits.shape[-1]).log()

    def quantize(self, logits: Tensor, tokens: Tensor) -> Tensor:
        scores = self.unrounded_scores(logits)
        units = (scores - scores.amax(-1, keepdim=True)) / TIBERIUS.content_step
        return units.clamp_(min=-127).round_().to(torch.int8)


def _separate_weights(lstm: nn.Module, state: dict[str, Tensor], prefix: str, _: Any) -> None:
    """cuDNN keeps an LSTM's weights in one buffer, which safetensors refuses to save."""
    for name, _weight in lstm.named_parameters():
        state[prefix + name] = state[prefix + name].clone()
