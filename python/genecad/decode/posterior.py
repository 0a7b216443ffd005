"""The probability that parts of a path are right."""

import numpy as np
from numba import njit
from numpy.typing import NDArray

from genecad.decode.graph import Kind, Tables
from genecad.decode.lattice import Lattice, flushed, forward_backward
from genecad.decode.steps import decision_points
from genecad.decode.strand import Stretch


def span_probabilities(
    tables: Tables,
    stretch: Stretch,
    kinds: NDArray[np.uint8],
    spans: NDArray[np.int64],
    temperature: float = 1.0,
) -> NDArray[np.float64]:
    """For each span (start, end), the probability that it has the coding structure of `kinds`.

    Paths agree at a base when both are in a CDS, both in an intron, or both in neither.
    """
    lattice = forward_backward(tables, stretch, decision_points(tables, stretch, 0), temperature)
    outside = Kind.INTRON - 1
    node_classes = tables.kinds.clip(outside, Kind.CDS).take(lattice.states)
    classes = kinds.take(lattice.rows[:-1]).clip(outside, Kind.CDS)
    # No path changes its class between points, so each base goes by the last one.
    steps = lattice.rows.searchsorted(spans - (0, 1), side="right") - 1
    return _agreement(lattice, node_classes, classes, steps)


@njit(cache=True, nogil=True)
def _agreement(
    lattice: Lattice, node_classes: NDArray, classes: NDArray, spans: NDArray
) -> NDArray[np.float64]:
    """`classes` has one for each decision point, and each span has its first and its last one."""
    _, links, first_link, first_node, _, marginals, _ = lattice
    agreeing = np.empty_like(marginals)
    probabilities = np.zeros(len(spans))
    for index in range(len(spans)):
        start, last = spans[index]
        agreeing[first_node[start] : first_node[last]] = 0
        for node in range(first_node[last], first_node[last + 1]):
            agreeing[node] = marginals[node]
        for row in range(last, start, -1):
            for number in range(first_link[row], first_link[row + 1]):
                link = links[np.uint64(number)]
                if node_classes[link.target] == classes[row]:
                    agreeing[link.source] += flushed(agreeing[link.target] * link.share)
        for node in range(first_node[start], first_node[start + 1]):
            probabilities[index] += agreeing[node] * (node_classes[node] == classes[start])
    return np.minimum(probabilities, 1.0)
