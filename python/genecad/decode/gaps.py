"""Gaps in an assembly."""

import numpy as np
from numpy.typing import NDArray

from genecad.genes import Bases
from genecad.tokens import BASE_BITS, N

SHORTEST_GAP = 10
"""A shorter run of N is read as ambiguous bases, as the sequence archives do."""
PIECE = 1 << 18


def assembly_gaps(bases: Bases) -> NDArray[np.int64]:
    """The start and end of each gap. At either end of the sequence, any run of N is one."""
    found, in_run = [np.empty(0, np.int64)], False
    for start in range(0, len(bases), PIECE):
        unknown = bases[start : start + PIECE] & BASE_BITS == N
        if in_run or unknown.any():
            found.append(start + np.flatnonzero(np.diff(unknown, prepend=in_run)))
            in_run = unknown[-1]
    runs = np.concatenate([*found, np.full(int(in_run), len(bases))]).reshape(-1, 2)
    starts, ends = runs.T
    return runs[(ends - starts >= SHORTEST_GAP) | (starts == 0) | (ends == len(bases))]
