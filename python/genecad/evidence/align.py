"""Alignment scores of one protein against many, which advance together in vector registers."""

from collections.abc import Sequence

import numpy as np
from numba import njit
from numpy.typing import NDArray

from genecad.evidence.proteins import RESIDUES, Residues

# Henikoff and Henikoff (1992), in half bits, in the order of RESIDUES.
_BLOSUM62 = """
  4 -1 -2 -2  0 -1 -1  0 -2 -1 -1 -1 -1 -2 -1  1  0 -3 -2  0  0
 -1  5  0 -2 -3  1  0 -2  0 -3 -2  2 -1 -3 -2 -1 -1 -3 -2 -3 -1
 -2  0  6  1 -3  0  0  0  1 -3 -3  0 -2 -3 -2  1  0 -4 -2 -3 -1
 -2 -2  1  6 -3  0  2 -1 -1 -3 -4 -1 -3 -3 -1  0 -1 -4 -3 -3 -1
  0 -3 -3 -3  9 -3 -4 -3 -3 -1 -1 -3 -1 -2 -3 -1 -1 -2 -2 -1 -2
 -1  1  0  0 -3  5  2 -2  0 -3 -2  1  0 -3 -1  0 -1 -2 -1 -2 -1
 -1  0  0  2 -4  2  5 -2  0 -3 -3  1 -2 -3 -1  0 -1 -3 -2 -2 -1
  0 -2  0 -1 -3 -2 -2  6 -2 -4 -4 -2 -3 -3 -2  0 -2 -2 -3 -3 -1
 -2  0  1 -1 -3  0  0 -2  8 -3 -3 -1 -2 -1 -2 -1 -2 -2  2 -3 -1
 -1 -3 -3 -3 -1 -3 -3 -4 -3  4  2 -3  1  0 -3 -2 -1 -3 -1  3 -1
 -1 -2 -3 -4 -1 -2 -3 -4 -3  2  4 -2  2  0 -3 -2 -1 -2 -1  1 -1
 -1  2  0 -1 -3  1  1 -2 -1 -3 -2  5 -1 -3 -1  0 -1 -3 -2 -2 -1
 -1 -1 -2 -3 -1  0 -2 -3 -2  1  2 -1  5  0 -2 -1 -1 -1 -1  1 -1
 -2 -3 -3 -3 -2 -3 -3 -3 -1  0  0 -3  0  6 -4 -2 -2  1  3 -1 -1
 -1 -2 -2 -1 -3 -1 -1 -2 -2 -3 -3 -1 -2 -4  7 -1 -1 -4 -3 -2 -2
  1 -1  1  0 -1  0  0  0 -1 -2 -2  0 -1 -2 -1  4  1 -3 -2 -2  0
  0 -1  0 -1 -1 -1 -1 -2 -2 -1 -1 -1 -1 -2 -1  1  5 -2 -2  0  0
 -3 -3 -4 -4 -2 -2 -3 -2 -2 -3 -2 -3 -1  1 -4 -3 -2 11  2 -3 -2
 -2 -2 -2 -3 -2 -1 -2 -3  2 -1 -1 -2 -1  3 -3 -2 -2  2  7 -1 -1
  0 -3 -3 -3 -1 -2 -2 -3 -3  3  1 -2  1 -1 -2 -2  0 -3 -1  4 -1
  0 -1 -1 -1 -2 -1 -1 -1 -1 -1 -1 -1 -1 -1 -2  0  0 -2 -1 -1 -1
"""
BLOSUM62 = np.array(_BLOSUM62.split(), dtype=np.int16).reshape(len(RESIDUES), -1)
GAP_OPEN, GAP_EXTEND = 12, 1
"""For a gap's first residue, and for each further one."""
LONGEST = 2900
"""Residues past this many are not looked at, so that scores fit 16 bits."""
LANES = 32
IMPOSSIBLE = -8000
SCORE, DIAGONAL, GAP, TOP = 0, 0, 1, 2
FREE_ENDS = np.zeros(LONGEST + 1, dtype=np.int16)


def alignment_scores(
    one: Residues, many: Sequence[Residues], end_costs: NDArray[np.int16] = FREE_ENDS
) -> NDArray[np.int64]:
    """Smith-Waterman scores, less `end_costs[n]` for each end that leaves n residues out."""
    scores = np.empty(len(many), dtype=np.int64)
    lengths = np.minimum([len(each) for each in many], LONGEST)
    order = np.argsort(lengths)
    for first in range(0, len(many), LANES):
        group = order[first : first + LANES]
        columns = np.zeros((lengths[group].max(), LANES), dtype=np.uint8)
        lane_lengths = np.zeros(LANES, dtype=np.int64)
        for lane, index in enumerate(group):
            lane_lengths[lane] = lengths[index]
            columns[: lengths[index], lane] = many[index][:LONGEST]
        found = _sweep(np.array(one[:LONGEST]), columns, lane_lengths, end_costs)
        scores[group] = found[: len(group)]
    return scores


@njit(cache=True, nogil=True)
def _sweep(one: Residues, columns: NDArray, lengths: NDArray, end_costs: NDArray) -> NDArray:
    # The inner loop is vectorised only as it stands: a constant count, few arrays, and every sum
    # cast back to 16 bits.
    short = np.int16
    rows = np.full((len(one), 2, LANES), IMPOSSIBLE, dtype=short)
    carried = np.empty((3, LANES), dtype=short)
    profile = np.empty((len(BLOSUM62), LANES), dtype=short)
    best = np.full(LANES, IMPOSSIBLE)
    for column in range(len(columns)):
        for letter in range(len(BLOSUM62)):
            for lane in range(LANES):
                profile[letter, lane] = BLOSUM62[letter, columns[column, lane]]
        carried[:] = IMPOSSIBLE
        for row in range(len(one)):
            pairs, cell = profile[one[row]], rows[row]
            begin, finish = (
                short(-end_costs[row] - end_costs[column]),
                end_costs[len(one) - 1 - row],
            )
            for lane in range(LANES):
                matched = short(max(carried[DIAGONAL, lane], begin) + pairs[lane])
                across, down = cell[GAP, lane], carried[GAP, lane]
                score = max(matched, max(across, down))
                carried[DIAGONAL, lane], cell[SCORE, lane] = cell[SCORE, lane], score
                opened = short(score - GAP_OPEN)
                cell[GAP, lane] = max(short(across - GAP_EXTEND), opened)
                carried[GAP, lane] = max(short(down - GAP_EXTEND), opened)
                carried[TOP, lane] = max(carried[TOP, lane], short(matched - finish))
        for lane in range(LANES):
            if column < lengths[lane]:
                left_out = end_costs[lengths[lane] - 1 - column]
                best[lane] = max(best[lane], carried[TOP, lane] - left_out)
    return best
