"""Forward-backward: the probability of each state along a stretch.

The forward sweep records a lattice: a node for each active state at each decision point, and for
each link into a node its share of that node's probability. Going backward is only multiplication.
"""

import math
from typing import NamedTuple

import numpy as np
from numba import njit
from numpy.typing import NDArray

from genecad.decode.graph import Kind, Tables
from genecad.decode.steps import ACTIVE, arc_score, arcs_to_try, extend
from genecad.decode.strand import Stretch

CDS = int(Kind.CDS)
NEGLIGIBLE = 20.0
"""In nats, against the larger of two terms."""
LINK = np.dtype(
    [("share", np.float32), ("source", np.uint32), ("target", np.uint32), ("arc", np.uint32)],
    align=True,
)
LINKS_PER_POINT = 16
"""A first guess at the lattice's size."""


class Lattice(NamedTuple):
    rows: NDArray[np.int64]
    """The rows of the decision points, and the stretch's length."""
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
    tables: Tables, stretch: Stretch, points: tuple[NDArray, NDArray], temperature: float
) -> Lattice:
    rows, contexts = points
    capacity = LINKS_PER_POINT * len(rows) + 4 * len(tables.arcs)
    while True:
        links, states = np.empty(capacity, dtype=LINK), np.empty(capacity, dtype=np.uint32)
        first_link, first_node, ends = _forward(
            tables, stretch, rows, contexts, 1 / temperature, links, states
        )
        if len(ends):
            break
        capacity *= 4
    links, states = links[: first_link[-1]], states[: first_node[-1]]
    log_total = float(np.logaddexp.reduce(ends))
    marginals = _backward(links, len(states), np.exp(ends - log_total))
    return Lattice(rows, links, first_link, first_node, states, marginals, log_total)


@njit(cache=True, nogil=True)
def _forward(
    tables: Tables,
    stretch: Stretch,
    rows: NDArray,
    contexts: NDArray,
    sharpness: float,
    links: NDArray,
    states: NDArray,
) -> tuple[NDArray, NDArray, NDArray]:
    """Fills the lattice. Gives each point's first link and node, and the last nodes' scores.

    The scores are empty if the lattice did not fit.
    """
    first_arc, arcs, kinds, contents, _, final, content_scale, site_scale, beam = tables[:9]
    extensions, (bases, _, scores) = tables.extensions, stretch
    initial = tables.initial[bases[0]]
    first_link = np.zeros(len(rows), dtype=np.int64)
    first_node = np.zeros(len(rows), dtype=np.int64)
    active, following = np.empty(len(initial), dtype=ACTIVE), np.empty(len(initial))
    slots = np.full(len(initial), -1, dtype=np.int64)
    arriving = np.empty(len(arcs))
    nodes = used = 0
    for state in np.flatnonzero(initial > -np.inf):
        states[nodes] = active[nodes].state = state
        active[nodes].score = initial[state] + content_scale * scores[0, contents[state]]
        nodes += 1
    first_node[1] = count = nodes
    for step in range(1, len(rows)):
        row, previous, paths = rows[step], first_node[step - 1], count
        between = range(rows[step - 1] + 1, row)
        floor = extend(extensions, content_scale, bases, scores, between, active, paths) - beam
        if row == len(bases):
            break
        if max(used, nodes) + len(arcs) > len(links):
            return first_link, first_node, np.empty(0)
        context, count, added = contexts[step], 0, 0
        # A UTR that ends here stands for those that would have ended since the last point.
        missed_ends = math.log(row - rows[step - 1])
        for index in range(paths):
            state, before = active[index].state, active[index].score
            if before == -np.inf or (before < floor and state != 0 and step > 1):
                continue
            for number in arcs_to_try(first_arc, state, bases[row], context):
                arc = arcs[np.uint32(number)]
                if context & arc.forbidden:
                    continue
                score = arc_score(arc, scores, np.uint64(row), content_scale, site_scale)
                score = sharpness * (before + score)
                if (state == 0) != (arc.target == 0) and max(kinds[state], kinds[arc.target]) < CDS:
                    score += missed_ends
                slot = slots[arc.target]
                if slot < 0:
                    slot = slots[arc.target] = count
                    states[np.uint64(nodes + slot)] = arc.target
                    following[np.uint64(slot)] = score
                    count += 1
                else:
                    following[np.uint64(slot)] = _log_add(following[np.uint64(slot)], score)
                link = links[np.uint64(used + added)]
                link.source, link.target, link.arc = previous + index, nodes + slot, number
                arriving[np.uint64(added)] = score
                added += 1
        for index in range(added):
            link = links[np.uint64(used + index)]
            lag = following[np.uint64(link.target - nodes)] - arriving[index]
            link.share = 1.0 if lag == 0 else 0.0 if lag > NEGLIGIBLE else math.exp(-lag)
        for index in range(count):
            state = states[np.uint64(nodes + index)]
            active[index].state, active[index].score = state, following[index] / sharpness
            slots[state] = -1
        nodes, used = nodes + count, used + added
        first_node[step + 1], first_link[step + 1] = nodes, used
    ends = np.empty(count)
    for index in range(count):
        ends[index] = sharpness * (active[index].score + final[active[index].state])
    return first_link, first_node, ends


@njit(inline="always")
def _log_add(first: float, second: float) -> float:
    high, lag = max(first, second), abs(first - second)
    return high if lag > NEGLIGIBLE else high + math.log(1 + math.exp(-lag))


@njit(cache=True, nogil=True)
def _backward(links: NDArray, nodes: int, ends: NDArray) -> NDArray[np.float64]:
    marginals = np.zeros(nodes)
    marginals[nodes - len(ends) :] = ends
    for number in range(len(links) - 1, -1, -1):
        link = links[np.uint64(number)]
        marginals[link.source] += flushed(marginals[link.target] * link.share)
    return marginals


@njit(inline="always")
def flushed(probability: float) -> float:
    """Arithmetic on subnormal numbers is very slow."""
    return probability if probability > 1e-30 else 0.0
