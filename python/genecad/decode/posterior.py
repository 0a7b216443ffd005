"""The probability that parts of a path are right."""

import numpy as np
from numba import njit
from numpy.typing import NDArray

from genecad.decode.graph import Kind, Tables
from genecad.decode.lattice import Lattice, flushed


def span_probabilities(
    tables: Tables, lattice: Lattice, borders: NDArray, kinds: NDArray, spans: NDArray
) -> NDArray[np.float64]:
    """For each span of rows (start, end), the probability that it has a path's coding structure.

    The path is of `kinds[i]` from row `borders[i]`. Paths agree at a base when both are in a CDS,
    both in an intron, or both in neither.
    """
    lowest, highest = np.uint8(Kind.INTRON - 1), np.uint8(Kind.CDS)
    node_classes = tables.kinds.clip(lowest, highest).take(lattice.states)
    classes = kinds.astype(np.uint8).clip(lowest, highest)
    classes = classes[borders.searchsorted(lattice.rows[:-1], side="right") - 1]
    # No path changes its class between points, so each base goes by the last one.
    steps = lattice.rows.searchsorted(spans - (0, 1), side="right") - 1
    probabilities, agreeing = np.zeros(len(spans)), np.empty_like(lattice.marginals)
    _agreement(lattice, node_classes, classes, steps, agreeing, probabilities)
    return np.minimum(probabilities, 1.0)


@njit(cache=True, nogil=True)
def _agreement(
    lattice: Lattice,
    node_classes: NDArray,
    classes: NDArray,
    spans: NDArray,
    agreeing: NDArray,
    probabilities: NDArray,
) -> None:
    """`classes` has one for each decision point, and each span has its first and its last one."""
    _, links, first_link, first_node, _, marginals, _ = lattice
    for index in range(len(spans)):
        start, last = spans[index, 0], spans[index, 1]
        for node in range(first_node[start], first_node[last]):
            agreeing[node] = 0
        for node in range(first_node[last], first_node[last + 1]):
            agreeing[node] = marginals[node]
        for row in range(last, start, -1):
            for number in range(first_link[row], first_link[row + 1]):
                link = links[np.uint64(number)]
                if node_classes[link.target] == classes[row]:
                    agreeing[link.source] += flushed(agreeing[link.target] * link.share)
        for node in range(first_node[start], first_node[start + 1]):
            probabilities[index] += agreeing[node] * (node_classes[node] == classes[start])
