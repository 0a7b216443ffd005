"""A second look at the parts of a window that may be coding.

A network that folds bases into steps makes different mistakes for each way in which the steps
fall, so the mean with a shifted copy is steadier than either. Only the cells near coding
sequence are copied, side by side.
"""

import numpy as np
from numba import njit
from numpy.typing import NDArray

from genecad.labels import CDS0, CDS1, CDS2
from genecad.models.framed import CONTENT, LOGITS, SITE_FLOOR
from genecad.schemes import FRAMED, NO_SITE, Scores
from genecad.scoring.windows import size_step
from genecad.tokens import BASE_BITS, N, Tokens, reverse_complement

SHIFT = 40
"""About half a step at every level."""
CODING_SCORE, CODING_BASES = -4, 9
"""A cell may be coding if this many of its bases have a CDS score this high."""
REACH = 4
"""Cells of context on each side of those."""
LENGTHS = 16
"""The most that a window's copy can have. Each length costs memory, and a batch of its own."""
LOWEST_SITE = round(SITE_FLOOR / FRAMED.site_step)
UNSEEN_DROP = 8
"""In a mean, a site below the floor counts as this far below it."""


class SecondLook:
    def __init__(self, tokens: Tokens, scores: Scores, grid: int) -> None:
        """Picks the cells of one window, given its scores (2, bases, channels)."""
        near = np.convolve(_coding_cells(scores, grid), np.ones(2 * REACH + 1))[REACH:-REACH]
        self.scores, self.grid, self.cells = scores, grid, np.flatnonzero(near)
        picked = tokens.reshape(-1, grid)[self.cells].ravel() & BASE_BITS
        step = size_step(len(near), LENGTHS // 2, least=4)
        self.copy = np.full((len(self.cells) // step + 1) * step * grid, N, dtype=np.uint8)
        # A reverse complement is shifted the other way, so that its scores stay mirrored.
        rightward = picked.tobytes() < reverse_complement(picked).tobytes()
        self.offset = SHIFT if rightward else len(self.copy) - len(picked) - SHIFT
        self.copy[self.offset : self.offset + len(picked)] = picked

    def take_in(self, copy_scores: Scores) -> None:
        """Replaces the window's scores by their mean with those of the copy."""
        _average(self.scores, copy_scores, self.offset, self.cells, self.grid, LOWEST_SITE)


@njit(cache=True, nogil=True)
def _coding_cells(scores: Scores, grid: int) -> NDArray[np.bool_]:
    counts = np.zeros(scores.shape[1] // grid, dtype=np.int64)
    for strand in range(2):
        for cell in range(len(counts)):
            for row in scores[strand, cell * grid : (cell + 1) * grid]:
                counts[cell] += max(row[CDS0], row[CDS1], row[CDS2]) >= CODING_SCORE
    return counts >= CODING_BASES


@njit(cache=True, nogil=True)
def _average(
    scores: Scores, copy_scores: Scores, offset: int, cells: NDArray, grid: int, lowest: int
) -> None:
    unseen = lowest - UNSEEN_DROP
    for strand in range(2):
        for index, cell in enumerate(cells):
            for base in range(grid):
                own = scores[strand, cell * grid + base]
                other = copy_scores[strand, offset + index * grid + base]
                top = 2 * NO_SITE
                for channel in range(CONTENT):
                    top = max(top, own[channel] + other[channel])
                for channel in range(CONTENT):
                    own[channel] = (own[channel] + other[channel] - top) >> 1
                for channel in range(CONTENT, LOGITS):
                    mean = (max(own[channel], unseen) + max(other[channel], unseen)) >> 1
                    own[channel] = mean if mean >= lowest else NO_SITE
