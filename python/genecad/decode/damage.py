"""Opens sites for frameshifts and inner stops, from the reading frames that a network scores.

The place of a lost base seldom shows, but the frames before and after it do. A site's score is
made of the mean scores of those frames in a window on each side.
"""

import numpy as np
from numba import njit
from numpy.typing import NDArray

from genecad.decode.site_rules import is_stop
from genecad.schemes import DAMAGE_SITES, FRAMED_WITH_DAMAGE, Scores
from genecad.tokens import Tokens

CDS, DELETION, INSERTION, INNER_STOP = map(
    FRAMED_WITH_DAMAGE.channels.index, ("cds0", *DAMAGE_SITES)
)
WINDOW = 90
WEIGHT = 4.0
LEAST_SCORE = -8.0
"""In nats."""
_SCALE = WEIGHT * FRAMED_WITH_DAMAGE.content_step / FRAMED_WITH_DAMAGE.site_step / WINDOW
_LEAST_SUM = LEAST_SCORE / FRAMED_WITH_DAMAGE.site_step / _SCALE


def open_damage_sites(bases: Tokens, scores: Scores) -> None:
    """Raises the scores of damage in all rows but the first and the last `WINDOW`."""
    _open(bases, scores, np.zeros((len(scores) + 1, 3), np.int32))


@njit(cache=True, nogil=True)
def _open(bases: Tokens, scores: Scores, sums: NDArray[np.int32]) -> None:
    """In frame f, row r has the place (r + f) % 3 in its codon. `sums` are each frame's so far."""
    for row in range(len(scores)):
        for frame in range(3):
            sums[row + 1, frame] = sums[row, frame] + scores[row, CDS + (row + frame) % 3]
    for row in range(WINDOW, len(scores) - WINDOW):
        before = after = _LEAST_SUM
        old = new = -1
        for frame in range(3):
            left = sums[row, frame] - sums[row - WINDOW, frame]
            right = sums[row + WINDOW, frame] - sums[row, frame]
            if left > before:
                before, old = left, frame
            if right > after:
                after, new = right, frame
        if old < 0 or new < 0 or before + after <= _LEAST_SUM:
            continue
        if old == new:
            channel = INNER_STOP
            is_open = (row + old) % 3 == 2 and is_stop(bases[row - 2], bases[row - 1], bases[row])
        else:
            channel = DELETION if (new - old) % 3 == 1 else INSERTION
            # Most errors lie in a run of one base, and a site at every base would be slow.
            is_open = bases[row - 1] == bases[row]
        score = np.int8(np.rint(_SCALE * (before + after)))
        if is_open and score > scores[row, channel]:
            scores[row, channel] = score
