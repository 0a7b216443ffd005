"""The steps of a sweep over a graph, shared by Viterbi and forward-backward.

A sweep follows only the states that are active. Most of the grammar's states can be reached only
just after a likely site, so that is a handful at each base.

Paths branch and meet only at decision points: beside a site, where a UTR overtakes intergenic
sequence or falls behind it, and once in each stride. In between, each keeps its kind.
"""

from typing import Any

import numpy as np
from numba import njit
from numpy.typing import NDArray

from genecad.decode.graph import (
    CONTEXT_AFTER,
    CONTEXT_BEFORE,
    EXIT_SITE_BIT,
    INTERGENIC_BIT,
    NEAR_SITE_BIT,
    NO_CHANNEL,
    SITE_BIT,
    Tables,
)
from genecad.decode.strand import Stretch
from genecad.schemes import NO_SITE
from genecad.tokens import LETTERS

ALPHABET = len(LETTERS)
ACTIVE = np.dtype(
    [("score", np.float64), ("state", np.uint32), ("backpointer", np.int32)], align=True
)
"""A path's end. `backpointer` is the sweep's own pointer to where it came from."""


@njit(cache=True, nogil=True)
def decision_points(tables: Tables, stretch: Stretch, offset: int) -> tuple[NDArray, NDArray]:
    """The rows of the decision points, from 0 to the length, and the context word of each.

    An arc is open where it forbids none of the word's bits. `offset` is the position of row 0.
    """
    bases, flanked, scores = stretch
    first_site, neighbours, channels = tables.first_site, tables.neighbours, scores.shape[1]
    stride = tables.stride if tables.beam < np.inf else 1
    rows, contexts = np.zeros(len(bases) + 1, np.int64), np.zeros(len(bases), np.int64)
    all_closed = (1 << channels - first_site) - 1
    flat, count = scores.ravel(), 1
    closed, leads = _closed_sites(scores, 0, first_site), _leads(scores, 0, neighbours)
    row = 1
    while row < len(bases):
        regular = row - (row + offset) % stride
        end = min(len(bases), regular + stride)
        # Most of a genome has the same scores at base after base.
        steady = _repeats(flat[(row - 1) * channels : end * channels], channels)
        last = (row + 1 if row == regular else row) if steady and closed == all_closed else end
        for here in range(row, last):
            closed_before, closed = closed, _closed_sites(scores, here, first_site)
            leads_before, leads = leads, _leads(scores, here, neighbours)
            doubtful = near_site = closed & closed_before != all_closed
            if not (near_site or leads != leads_before or here == regular):
                continue
            for content in range(1, first_site):
                doubtful |= scores[np.uint64(here), np.uint64(content)] > tables.intergenic_limit
            context = 0
            for index in range(CONTEXT_BEFORE + 1 + CONTEXT_AFTER):
                context = context << ALPHABET | 1 << flanked[np.uint64(here + index)]
            context |= closed << SITE_BIT | closed_before << EXIT_SITE_BIT
            contexts[count] = (
                context | near_site << NEAR_SITE_BIT | (not doubtful) << INTERGENIC_BIT
            )
            rows[count] = here
            count += 1
        row = end
    rows[count] = len(bases)
    return rows[: count + 1], contexts[:count]


@njit(inline="always")
def _repeats(values: NDArray, period: int) -> bool:
    differs = False
    for index in range(np.uint64(len(values) - period)):
        differs |= values[index] != values[index + np.uint64(period)]
    return not differs


@njit(inline="always")
def _closed_sites(scores: NDArray, row: int, first_site: int) -> int:
    closed = 0
    for site in range(scores.shape[1] - first_site):
        closed |= (scores[np.uint64(row), np.uint64(first_site + site)] == NO_SITE) << site
    return closed


@njit(inline="always")
def _leads(scores: NDArray, row: int, neighbours: NDArray) -> int:
    """A bit for each of the neighbours that scores above intergenic, and one for each below."""
    leads, intergenic = 0, scores[np.uint64(row), 0]
    for channel in neighbours:
        score = scores[np.uint64(row), channel]
        leads = leads << 2 | (score > intergenic) << 1 | (score < intergenic)
    return leads


@njit(inline="always")
def extend(
    extensions: NDArray,
    content_scale: float,
    bases: NDArray,
    scores: NDArray,
    rows: range,
    active: NDArray,
    paths: int,
) -> float:
    """Takes each active path through rows that hold no point, and gives the best score."""
    for row in rows:
        here, base = np.uint64(row), bases[np.uint64(row)]
        for index in range(paths):
            path = active[index]
            arc = extensions[np.uint64(path.state * ALPHABET + base)]
            path.score += arc.weight + content_scale * scores[here, arc.content]
            path.state = arc.target
    top = -np.inf
    for index in range(paths):
        top = max(top, active[index].score)
    return top


@njit(inline="always")
def arcs_to_try(first_arc: NDArray, state: int, base: int, context: int) -> range:
    group = 2 * (state * ALPHABET + base)
    end = group + 1 + (context >> NEAR_SITE_BIT & 1)
    return range(first_arc[np.uint64(group)], first_arc[np.uint64(end)])


@njit(inline="always")
def arc_score(
    arc: Any, scores: NDArray, row: Any, content_scale: float, site_scale: float
) -> float:
    """What a path earns by taking an open arc into the base at `row`, which is unsigned."""
    total = arc.weight + content_scale * scores[row, arc.content]
    if arc.site != NO_CHANNEL:
        total += site_scale * scores[row, np.uint16(arc.site)]
    if arc.exit_site != NO_CHANNEL:
        total += site_scale * scores[row - np.uint64(1), np.uint16(arc.exit_site)]
    return total
