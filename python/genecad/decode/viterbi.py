"""The best path along a strand of any length, found block by block.

Each active state points into a tree of the places where its path changed kind. Branches that no
active state uses are dropped, so memory follows the number of genes and not of bases.
"""

from typing import NamedTuple

import numpy as np
from numba import njit
from numpy.typing import NDArray

from genecad.decode.graph import INTERGENIC_BIT, Tables
from genecad.decode.steps import ACTIVE, arc_score, arcs_to_try, decision_points, extend
from genecad.decode.strand import StrandView, Stretch

BLOCK = 1 << 18
TRACEBACK = np.dtype(
    [("position", np.int64), ("state", np.int32), ("parent", np.int32)], align=True
)


class Path(NamedTuple):
    """Runs of one kind. Run i covers `borders[i]` to `borders[i + 1]`."""

    borders: NDArray[np.int64]
    first_states: NDArray[np.int32]


def best_path(tables: Tables, view: StrandView, block: int = BLOCK) -> Path:
    active = np.empty(len(tables.kinds), dtype=ACTIVE)
    traceback = np.empty(4 * len(active) + min(len(view), block), dtype=TRACEBACK)
    paths = used = 0
    for start in range(0, len(view), block):
        # Blocks overlap by a base, because an edge may score a site on the base that it leaves.
        offset = max(0, start - 1)
        stretch = view.read(offset, min(len(view), start + block))
        if start == 0:
            paths = used = _begin(tables, stretch, active, traceback)
        step, (rows, contexts) = 1, decision_points(tables, stretch, offset)
        while step < len(rows):
            if used + len(active) > len(traceback):
                traceback, used = _collect_garbage(traceback[:used], active[:paths], len(traceback))
            step, paths, used = _sweep(
                tables, stretch, rows, contexts, offset, step, active, paths, traceback, used
            )
    return Path(*_trace(tables, active[:paths], traceback, len(view)))


@njit(cache=True, nogil=True)
def _begin(tables: Tables, stretch: Stretch, active: NDArray, traceback: NDArray) -> int:
    initial = tables.initial[stretch.bases[0]]
    states = np.flatnonzero(initial > -np.inf)
    for index, state in enumerate(states):
        content = tables.content_scale * stretch.scores[0, tables.contents[state]]
        active[index].score = initial[state] + content
        active[index].state, active[index].backpointer = state, index
        traceback[index].position, traceback[index].state, traceback[index].parent = 0, state, -1
    return len(states)


@njit(cache=True, nogil=True)
def _sweep(
    tables: Tables,
    stretch: Stretch,
    rows: NDArray[np.int64],
    contexts: NDArray[np.int64],
    offset: int,
    step: int,
    active: NDArray,
    paths: int,
    traceback: NDArray,
    used: int,
) -> tuple[int, int, int]:
    """Advances from a point to the end of the stretch, or until `traceback` is full."""
    first_arc, arcs, kinds, _, _, _, content_scale, site_scale, beam, _, _, _, extensions, _ = (
        tables
    )
    bases, _, scores = stretch
    # Per target state: the best score, and the state and entry that it came from.
    best = np.empty_like(active)
    for state in range(len(best)):
        best[state].score = -np.inf
    reached = np.empty(len(active), dtype=np.uint32)
    while step < len(rows) and used + len(active) <= len(traceback):
        row, step = rows[step], step + 1
        between = range(rows[step - 2] + 1, row)
        lead = extend(extensions, content_scale, bases, scores, between, active, paths)
        if row == len(bases):
            break
        here, context, count, top = np.uint64(row), contexts[step - 1], 0, -np.inf
        if context >> INTERGENIC_BIT and beam < np.inf:
            for index in range(paths):
                if active[index].state == 0 and active[index].score == lead:
                    active[0], paths = active[index], 1
                    break
            if paths == 1 and active[0].state == 0:
                continue
        for index in range(paths):
            source = active[index]
            for number in arcs_to_try(first_arc, source.state, bases[here], context):
                arc = arcs[np.uint32(number)]
                if context & arc.forbidden:
                    continue
                score = source.score + arc_score(arc, scores, here, content_scale, site_scale)
                top, rival = max(top, score), best[arc.target]
                if score > rival.score:
                    if rival.score == -np.inf:
                        reached[np.uint32(count)] = arc.target
                        count += 1
                    rival.score, rival.state, rival.backpointer = (
                        score,
                        source.state,
                        source.backpointer,
                    )
        paths = 0
        for index in range(count):
            state = reached[index]
            winner = best[state]
            score, winner.score = winner.score - top, -np.inf
            if score < -beam and state != 0:
                continue
            survivor = active[np.uint32(paths)]
            survivor.score, survivor.state, survivor.backpointer = score, state, winner.backpointer
            paths += 1
            if kinds[state] != kinds[winner.state]:
                entry = traceback[np.uint32(used)]
                entry.position, entry.state, entry.parent = offset + row, state, winner.backpointer
                survivor.backpointer = used
                used += 1
    return step, paths, used


@njit(cache=True, nogil=True)
def _collect_garbage(traceback: NDArray, active: NDArray, capacity: int) -> tuple[NDArray, int]:
    needed = np.zeros(len(traceback), dtype=np.bool_)
    for index in range(len(active)):
        entry = active[index].backpointer
        while entry >= 0 and not needed[entry]:
            needed[entry] = True
            entry = traceback[entry].parent
    kept = np.flatnonzero(needed)
    fresh = np.empty(max(capacity, 4 * len(kept)), dtype=traceback.dtype)
    for index, entry in enumerate(kept):
        fresh[index] = traceback[entry]
        if fresh[index].parent >= 0:
            fresh[index].parent = np.searchsorted(kept, fresh[index].parent)
    for index in range(len(active)):
        active[index].backpointer = np.searchsorted(kept, active[index].backpointer)
    return fresh, len(kept)


@njit(cache=True, nogil=True)
def _trace(
    tables: Tables, active: NDArray, traceback: NDArray, length: int
) -> tuple[NDArray[np.int64], NDArray[np.int32]]:
    entry, best = -1, -np.inf
    for index in range(len(active)):
        score = active[index].score + tables.final[active[index].state]
        if score > best:
            entry, best = active[index].backpointer, score
    borders, states = [length], []
    while entry >= 0:
        borders.append(traceback[entry].position)
        states.append(traceback[entry].state)
        entry = traceback[entry].parent
    return np.array(borders[::-1]), np.array(states[::-1], dtype=np.int32)
