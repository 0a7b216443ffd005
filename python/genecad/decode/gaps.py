"""Gaps in an assembly."""

import numpy as np
from numpy.typing import NDArray

from genecad.tokens import N, Tokens

SHORTEST_GAP = 10
"""A shorter run of N is read as ambiguous bases, as the sequence archives do."""


def runs_of(mask: NDArray[np.bool_], shortest: int = 1) -> NDArray[np.int64]:
    """The start and end of each run of True."""
    runs = np.flatnonzero(np.diff(mask, prepend=False, append=False)).reshape(-1, 2)
    return runs[runs[:, 1] - runs[:, 0] >= shortest]


def assembly_gaps(bases: Tokens) -> NDArray[np.int64]:
    """The start and end of each gap."""
    return runs_of(bases == N, SHORTEST_GAP)
