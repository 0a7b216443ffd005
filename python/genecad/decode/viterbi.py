"""The best path along a strand of any length, found block by block.

Each live state points into a tree of the places where its path changed kind. Branches that no
live state uses are dropped, so memory follows the number of genes and not of bases.
"""

from typing import NamedTuple

import numpy as np
from numba import njit
from numpy.typing import NDArray

from genecad.decode.graph import PLAIN_BIT, Tables
from genecad.decode.steps import LIVE, arc_score, arcs_to_try, coast, junctions_of
from genecad.decode.strand import StrandView, Stretch

BLOCK = 1 << 18
TURN = np.dtype([("position", np.int64), ("state", np.int32), ("parent", np.int32)], align=True)


class Path(NamedTuple):
    """Runs of one kind. Run i covers `borders[i]` to `borders[i + 1]`."""

    borders: NDArray[np.int64]
    first_states: NDArray[np.int32]


def best_path(tables: Tables, view: StrandView, block: int = BLOCK) -> Path:
    live = np.empty(len(tables.kinds), dtype=LIVE)
    turns = np.empty(4 * len(live) + min(len(view), block), dtype=TURN)
    alive = used = 0
    for start in range(0, len(view), block):
        # Blocks overlap by a base, because an edge may score a site on the base that it leaves.
        offset = max(0, start - 1)
        stretch = view.read(offset, min(len(view), start + block))
        if start == 0:
            alive = used = _begin(tables, stretch, live, turns)
        step, (rows, contexts) = 1, junctions_of(tables, stretch, offset)
        while step < len(rows):
            if used + len(live) > len(turns):
                turns, used = _prune(turns[:used], live[:alive], len(turns))
            step, alive, used = _sweep(
                tables, stretch, rows, contexts, offset, step, live, alive, turns, used
            )
    return Path(*_trace(tables, live[:alive], turns, len(view)))


@njit(cache=True, nogil=True)
def _begin(tables: Tables, stretch: Stretch, live: NDArray, turns: NDArray) -> int:
    initial = tables.initial[stretch.bases[0]]
    states = np.flatnonzero(initial > -np.inf)
    for index, state in enumerate(states):
        content = tables.content_scale * stretch.scores[0, tables.contents[state]]
        live[index].score = initial[state] + content
        live[index].state, live[index].trail = state, index
        turns[index].position, turns[index].state, turns[index].parent = 0, state, -1
    return len(states)


@njit(cache=True, nogil=True)
def _sweep(
    tables: Tables,
    stretch: Stretch,
    rows: NDArray[np.int64],
    contexts: NDArray[np.int64],
    offset: int,
    step: int,
    live: NDArray,
    alive: int,
    turns: NDArray,
    used: int,
) -> tuple[int, int, int]:
    """Advances from a junction to the end of the stretch, or until `turns` is full."""
    first_arc, arcs, kinds, _, _, _, content_scale, site_scale, beam, _, _, _, stays, _ = tables
    bases, _, scores = stretch
    # Per target state: the best score, and the state and turn that it came from.
    best = np.empty_like(live)
    for state in range(len(best)):
        best[state].score = -np.inf
    reached = np.empty(len(live), dtype=np.uint32)
    while step < len(rows) and used + len(live) <= len(turns):
        row, step = rows[step], step + 1
        between = range(rows[step - 2] + 1, row)
        lead = coast(stays, content_scale, bases, scores, between, live, alive)
        if row == len(bases):
            break
        here, context, count, top = np.uint64(row), contexts[step - 1], 0, -np.inf
        if context >> PLAIN_BIT and beam < np.inf:
            for index in range(alive):
                if live[index].state == 0 and live[index].score == lead:
                    live[0], alive = live[index], 1
                    break
            if alive == 1 and live[0].state == 0:
                continue
        for index in range(alive):
            source = live[index]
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
                    rival.score, rival.state, rival.trail = score, source.state, source.trail
        alive = 0
        for index in range(count):
            state = reached[index]
            winner = best[state]
            score, winner.score = winner.score - top, -np.inf
            if score < -beam and state != 0:
                continue
            survivor = live[np.uint32(alive)]
            survivor.score, survivor.state, survivor.trail = score, state, winner.trail
            alive += 1
            if kinds[state] != kinds[winner.state]:
                turn = turns[np.uint32(used)]
                turn.position, turn.state, turn.parent = offset + row, state, winner.trail
                survivor.trail = used
                used += 1
    return step, alive, used


@njit(cache=True, nogil=True)
def _prune(turns: NDArray, live: NDArray, capacity: int) -> tuple[NDArray, int]:
    needed = np.zeros(len(turns), dtype=np.bool_)
    for index in range(len(live)):
        turn = live[index].trail
        while turn >= 0 and not needed[turn]:
            needed[turn] = True
            turn = turns[turn].parent
    kept = np.flatnonzero(needed)
    fresh = np.empty(max(capacity, 4 * len(kept)), dtype=turns.dtype)
    for index, turn in enumerate(kept):
        fresh[index] = turns[turn]
        if fresh[index].parent >= 0:
            fresh[index].parent = np.searchsorted(kept, fresh[index].parent)
    for index in range(len(live)):
        live[index].trail = np.searchsorted(kept, live[index].trail)
    return fresh, len(kept)


@njit(cache=True, nogil=True)
def _trace(
    tables: Tables, live: NDArray, turns: NDArray, length: int
) -> tuple[NDArray[np.int64], NDArray[np.int32]]:
    turn, best = -1, -np.inf
    for index in range(len(live)):
        score = live[index].score + tables.final[live[index].state]
        if score > best:
            turn, best = live[index].trail, score
    borders, states = [length], []
    while turn >= 0:
        borders.append(turns[turn].position)
        states.append(turns[turn].state)
        turn = turns[turn].parent
    return np.array(borders[::-1]), np.array(states[::-1], dtype=np.int32)
