"""Forward-backward: the probability of each state along a stretch.

The forward sweep records a lattice: a node for each active state at each decision point, and for
each link into a node its share of that node's probability. Going backward is only multiplication.
"""

from typing import NamedTuple

import numpy as np
from numba import njit
from numpy.typing import NDArray

from genecad.decode.graph import Tables
from genecad.decode.joined import JoinedStrand
from genecad.decode.sweep import decision_rows, final_scores, first_paths, sweep

STRIDE = 64
"""The most rows between two points, so that the sum counts the many places where a UTR may end."""


class Lattice(NamedTuple):
    rows: NDArray[np.int64]
    """The rows of the decision points, and the end of the stretch."""
    links: NDArray[np.void]
    first_link: NDArray[np.int64]
    first_node: NDArray[np.int64]
    """Where each decision point's links and nodes begin."""
    states: NDArray[np.uint32]
    marginals: NDArray[np.float64]
    """Each node's state and posterior probability."""
    log_total: float
    """The logarithm of the summed weight of all paths."""


def forward_backward(
    tables: Tables, strand: JoinedStrand, start: int, end: int, temperature: float
) -> Lattice:
    """For some rows. Unless the strand ends there, paths begin and end between genes."""
    block = strand.read(start, end)
    rows, paths = decision_rows(block, STRIDE), first_paths(tables, block, start > 0)
    paths, (_, links, states, first_link, first_node) = sweep(
        tables, block, rows, paths, temperature
    )
    links, states = links[: first_link[-1]], states[: first_node[-1]]
    ends = final_scores(tables, paths, end < len(strand)) / temperature
    log_total = float(np.logaddexp.reduce(ends))
    marginals = np.zeros(len(states))
    marginals[-len(ends) :] = np.exp(ends - log_total)
    _backward(links, marginals)
    return Lattice(start + rows, links, first_link, first_node, states, marginals, log_total)


@njit(cache=True, nogil=True)
def _backward(links: NDArray, marginals: NDArray) -> None:
    for number in range(len(links) - 1, -1, -1):
        link = links[np.uint64(number)]
        marginals[link.source] += flushed(marginals[link.target] * link.share)


@njit(inline="always")
def flushed(probability: float) -> float:
    """Arithmetic on subnormal numbers is very slow."""
    return probability if probability > 1e-30 else 0.0
