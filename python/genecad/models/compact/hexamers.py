"""The first layer of the first pass: hexamers, summed by reading frame."""

from typing import Any

import numpy as np
import torch
from numba import njit
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional

from genecad.tokens import N

WORD = 6
UNKNOWN_WORD = 4**WORD
"""The number of any hexamer with an N."""
WORDS_IN_A_ROW, CHANNELS = 3, 16
REACH = WORD * WORDS_IN_A_ROW // 2
STEP = 27


class Hexamers(nn.Module):
    """Channels for each base by the three hexamers around it, summed over each frame of a step."""

    def __init__(self) -> None:
        super().__init__()
        self.table = nn.Parameter(0.1 * torch.randn(WORDS_IN_A_ROW, UNKNOWN_WORD + 1, CHANNELS))

    def forward(self, tokens: Tensor) -> Tensor:
        padded = functional.pad(tokens, (REACH, REACH - 1), value=N)
        sums = plain_sums(padded, self.table) if tokens.is_cuda else cpu_sums(padded, self.table)
        return sums.flatten(3).to(self.table.dtype)


def plain_sums(padded: Tensor, table: Tensor) -> Tensor:
    """(windows, strands, steps, frames, channels)"""
    bases, length = padded.int().unfold(-1, WORD, 1), padded.shape[-1] - 2 * REACH + 1
    words = (bases << 2 * torch.arange(WORD - 1, -1, -1, device=padded.device)).sum(-1)
    words = words.masked_fill((bases >= N).any(-1), UNKNOWN_WORD)
    rows = [
        functional.embedding(words[..., WORD * index :][..., :length], part)
        for index, part in enumerate(table)
    ]
    return sum(rows[1:], rows[0]).relu().unflatten(2, (-1, STEP // 3, 3)).sum(3)


def cpu_sums(padded: Tensor, table: Tensor) -> Tensor:
    """The same by compiled loops, which are twenty times as fast, and so is their gradient."""
    sums = _Sums.apply
    if torch.compiler.is_compiling():
        sums = torch.compiler.disable(sums)
    return sums(padded.flatten(0, 1), table.float()).unflatten(0, padded.shape[:2])


class _Sums(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, padded: Tensor, table: Tensor) -> Tensor:
        words = context.words = np.empty(padded.shape, dtype=np.uint16)
        _number_words(padded.numpy(), words)
        context.table = table.detach().numpy()
        sums = torch.zeros((len(words), (words.shape[1] - 2 * REACH + 1) // STEP, 3, CHANNELS))
        _add_rows(words, context.table, sums.numpy())
        return sums

    @staticmethod
    def backward(context: Any, *slopes: Tensor) -> tuple[None, Tensor]:
        gradient = np.zeros_like(context.table)
        _add_slopes(context.words, context.table, slopes[0].contiguous().numpy(), gradient)
        return None, torch.from_numpy(gradient)


@njit(cache=True, nogil=True)
def _number_words(bases: NDArray, words: NDArray) -> None:
    """The hexamer that ends at each base."""
    for strand in range(len(bases)):
        word = known = 0
        for place in range(bases.shape[1]):
            base = bases[strand, place]
            word, known = (word << 2 | base & 3) & UNKNOWN_WORD - 1, known + 1 if base < N else 0
            words[strand, place] = word if known >= WORD else UNKNOWN_WORD


@njit(cache=True, nogil=True, fastmath=True)
def _add_rows(words: NDArray, table: NDArray, sums: NDArray) -> None:
    for strand in range(len(words)):
        near = words[strand, WORD - 1 :]
        for base in range(sums.shape[1] * STEP):
            a, b, c = near[base], near[base + WORD], near[base + 2 * WORD]
            step, frame = base // STEP, base % 3
            for channel in range(table.shape[2]):
                total = table[0, a, channel] + table[1, b, channel] + table[2, c, channel]
                sums[strand, step, frame, channel] += max(total, np.float32(0))


@njit(cache=True, nogil=True, fastmath=True)
def _add_slopes(words: NDArray, table: NDArray, slopes: NDArray, gradient: NDArray) -> None:
    for strand in range(len(words)):
        near = words[strand, WORD - 1 :]
        for base in range(slopes.shape[1] * STEP):
            a, b, c = near[base], near[base + WORD], near[base + 2 * WORD]
            step, frame = base // STEP, base % 3
            for channel in range(table.shape[2]):
                total = table[0, a, channel] + table[1, b, channel] + table[2, c, channel]
                slope = slopes[strand, step, frame, channel] * np.float32(total > 0)
                gradient[0, a, channel] += slope
                gradient[1, b, channel] += slope
                gradient[2, c, channel] += slope
