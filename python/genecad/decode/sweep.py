"""One pass over a block: Viterbi, which keeps the best path into each state, or the forward sum.

It follows only the states that are active. Most of the grammar's states can be reached only just
after a likely site, so that is a handful at each decision point.

A path that enters a hinted intron is locked: it pays nothing, is neither merged nor pruned, and
can leave only at that intron's end.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numba import njit
from numpy.typing import NDArray

from genecad.decode.graph import (
    ARC_GROUPS,
    BREAK_BIT,
    CONTEXT_AFTER,
    CONTEXT_BEFORE,
    EXIT_SITE_BIT,
    NO_CHANNEL,
    NO_GAP_BEFORE_BIT,
    NO_GAP_BIT,
    SITE_BIT,
    Kind,
    Tables,
    context_bit,
)
from genecad.decode.joined import BREAK, GAP, Block
from genecad.schemes import NO_SITE
from genecad.tokens import LETTERS, G

ALPHABET = len(LETTERS)
UTR_INTRON, INTRON = int(Kind.UTR_INTRON), int(Kind.INTRON)
DONOR_LETTERS, ACCEPTOR_LETTERS = (
    sum(1 << context_bit(offset, base) for offset in offsets for base in range(ALPHABET))
    for offsets in ((0, 1), (-2, -1))
)
NO_ROOM = -1
NEGLIGIBLE = 20.0
"""In nats, against the larger of two terms."""
LINKS_PER_POINT, POINTERS_PER_POINT = 24, 4
"""First guesses at the room needed."""

ACTIVE = np.dtype(
    [("score", np.float64), ("until", np.int64), ("state", np.uint32), ("source", np.uint32)]
)
"""A path's end. `until` is 0, or the row at which a locked path leaves its intron. For the best
path, `source` is its last backpointer."""
BACKPOINTER = np.dtype([("row", np.uint32), ("state", np.uint32), ("parent", np.uint32)])
"""Viterbi keeps one only where a path changes kind, as from exon to intron."""
LINK = np.dtype(
    [("share", np.float32), ("source", np.uint32), ("target", np.uint32), ("arc", np.uint32)]
)


class Record(NamedTuple):
    """What a sweep writes. Viterbi needs only backpointers, and the forward sum all the rest."""

    pointers: NDArray[np.void]
    """The first ones stand for the paths with which the sweep began."""
    links: NDArray[np.void]
    states: NDArray[np.uint32]
    first_link: NDArray[np.int64]
    first_node: NDArray[np.int64]


class Scratch(NamedTuple):
    active: NDArray[np.void]
    following: NDArray[np.void]
    slots: NDArray[np.int64]
    """Each state's index in `following`, or -1."""
    arriving: NDArray[np.float64]
    """The score along each link into the current point."""
    sums: NDArray[np.float64]
    """Of each class's scores since the last point, or infinity until it is needed."""


def decision_rows(block: Block, stride: int | None = None) -> NDArray[np.int64]:
    """Row 0, the decision points and the block's length. A stride adds points of its own."""
    points = np.append(block.flags != 0, True)
    points[:: stride or len(points)] = True
    return np.flatnonzero(points)


def first_paths(tables: Tables, block: Block, between_genes: bool) -> NDArray[np.void]:
    initial = tables.initial[block.bases[0]]
    only_intergenic = between_genes or block.flags[0] & BREAK
    states = np.flatnonzero(initial[: 1 if only_intergenic else None] > -np.inf)
    paths = np.zeros(len(states), ACTIVE)
    content = tables.content_scale * block.scores[0, tables.contents[states]].astype(np.float64)
    paths["state"], paths["score"] = states, initial[states] + content
    return paths


def final_scores(tables: Tables, paths: NDArray[np.void], between_genes: bool) -> NDArray:
    may_end = paths["state"] == 0 if between_genes else paths["until"] == 0
    return np.where(may_end, paths["score"] + tables.final[paths["state"]], -np.inf)


def sweep(
    tables: Tables, block: Block, rows: NDArray, paths: NDArray, temperature: float | None
) -> tuple[NDArray[np.void], Record]:
    """Takes paths from row 0 to the last. Without a temperature, the best into each state wins."""
    summing, room = temperature is not None, 1
    while True:
        width = room * (len(tables.kinds) + len(paths))
        size = room * (LINKS_PER_POINT if summing else POINTERS_PER_POINT) * len(rows) + 8 * width
        links, points = size * summing, len(rows) * summing
        record = Record(
            np.empty(size - links, BACKPOINTER),
            np.empty(links, LINK),
            np.empty(links + width, np.uint32),
            *np.zeros((2, points), np.int64),
        )
        slots, sums = np.full(len(tables.kinds), -1), np.empty(tables.first_site)
        active, following = np.empty((2, width), ACTIVE)
        scratch = Scratch(active, following, slots, np.empty(links), sums)
        active[: len(paths)] = paths
        count = _sweep(
            tables, block, rows, len(paths), summing, temperature or 1.0, scratch, record
        )
        if count != NO_ROOM:
            return active[:count], record
        room *= 4


@njit(cache=True, nogil=True, error_model="numpy")
def _sweep(
    tables: Tables,
    block: Block,
    rows: NDArray,
    paths: int,
    summing: bool,
    temperature: float,
    scratch: Scratch,
    record: Record,
) -> int:
    """Gives the number of paths at the end, or `NO_ROOM`."""
    # Here and below, indices are unsigned, which spares the test for negative ones.
    first_arc, arcs, kinds, absorbing = (
        tables.first_arc,
        tables.arcs,
        tables.kinds,
        tables.absorbing,
    )
    scales = tables.content_scale, tables.site_scale
    flanked, scores, flags, skipped, introns = block
    active, following, slots, arriving, sums = scratch
    pointers, links, states, first_link, first_node = record
    for index in range(paths):
        active[index].source, states[index] = index, active[index].state
    nodes, used, breaks, next_hint = paths, 0 if summing else paths, 0, 0
    for step in range(1, len(rows)):
        row, between = rows[step], range(rows[step - 1] + 1, rows[step])
        if summing:
            first_node[step], first_link[step] = nodes, used
        top = _extend(
            tables.extensions, absorbing, scales[0], flanked, scores, between, active, paths, sums
        )
        if row == len(scores):
            break
        context, groups = _context(flanked, scores, flags, tables.first_site, row)
        missing, first_hint = 0, next_hint
        if flags[np.uint64(row)] & BREAK:
            missing, breaks = skipped[breaks], breaks + 1
        while next_hint < len(introns) and introns[next_hint].start == row:
            next_hint += 1
        # In a sum, a UTR that ends here stands for those that would have since the last point.
        missed_ends = temperature * math.log(len(between) + 1) if summing else 0.0

        # Each path takes each open arc: once freely, and once into each intron hinted here.
        count = added = 0
        for hint in range(first_hint - 1, next_hint):
            for index in range(paths):
                path = active[index]
                state, until, open_to = path.state, path.until, context
                base = np.int64(flanked[np.uint64(row + CONTEXT_BEFORE)])
                behind = path.score < top - tables.beam and state != 0 and not until
                if behind or path.score == -np.inf or (until and hint >= first_hint):
                    continue
                if hint >= first_hint:
                    until, base, open_to = introns[hint].end, np.int64(G), context & ~DONOR_LETTERS
                elif until == row:
                    open_to = context & ~ACCEPTOR_LETTERS
                group, locked = ARC_GROUPS * (state * ALPHABET + base), until > row
                first, last = first_arc[np.uint64(group)], first_arc[np.uint64(group + groups)]
                for number in range(first, last):
                    arc = arcs[np.uint64(number)]
                    if open_to & arc.forbidden:
                        continue
                    target, gain = np.int64(arc.target), _arc_score(arc, scores, row, scales)
                    old, new = kinds[state], kinds[arc.target]
                    if path.until > row:
                        if target != state:
                            continue
                        gain = 0.0
                    elif until:  # It must enter the hinted intron, or leave it.
                        if new == old or (UTR_INTRON <= new <= INTRON) != locked:
                            continue
                        if locked:
                            target, gain = absorbing[target], gain + introns[hint].nats
                    elif new == old:
                        gain += arc.weight * missing
                    elif min(old, new) == 0 and max(old, new) < UTR_INTRON:
                        gain += missed_ends
                    score, slot = path.score + gain, -1 if locked else slots[np.uint64(target)]
                    if count == len(following) or (summing and used + added == len(links)):
                        return NO_ROOM
                    if slot < 0:
                        slot, count, end = count, count + 1, following[np.uint64(count)]
                        end.score, end.state, end.source = score, target, index
                        end.until = until if locked else 0
                        if not locked:
                            slots[np.uint64(target)] = slot
                    else:
                        end = following[np.uint64(slot)]
                        if summing:
                            end.score = _log_add(end.score, score, temperature)
                        elif score > end.score or (
                            score == end.score and state < active[end.source].state
                        ):
                            end.score, end.source = score, index
                    if summing:
                        link = links[np.uint64(used + added)]
                        link.source, link.target = nodes - paths + index, nodes + slot
                        link.arc, arriving[np.uint64(added)] = number, score
                        added += 1

        if summing:
            _record_nodes(
                following, count, states, nodes, links, used, arriving, added, temperature
            )
        elif used + count > len(pointers):
            return NO_ROOM
        else:
            added = _record_pointers(kinds, active, following, count, top, pointers, used, row)
        for index in range(count):
            active[index], slots[following[index].state] = following[index], -1
        paths, nodes, used = count, nodes + count, used + added
    return paths


@njit(inline="always")
def _extend(
    extensions: NDArray,
    absorbing: NDArray,
    content_scale: float,
    flanked: NDArray,
    scores: NDArray,
    rows: range,
    active: NDArray,
    paths: int,
    sums: NDArray,
) -> float:
    """Takes each free path through rows that hold no point, and gives the best score."""
    top = -np.inf
    for channel in range(len(sums)):
        sums[channel] = np.inf
    for index in range(paths):
        path = active[index]
        if path.until:
            continue
        state, score = np.int64(path.state), path.score
        if absorbing[np.uint64(state)] == state:
            arc = extensions[np.uint64(state * ALPHABET)]
            if sums[arc.content] == np.inf:
                total = 0  # Whole numbers add up fastest.
                for row in rows:
                    total += scores[np.uint64(row), arc.content]
                sums[arc.content] = total
            score += arc.weight * len(rows) + content_scale * sums[arc.content]
        else:
            for row in rows:
                base = flanked[np.uint64(row + CONTEXT_BEFORE)]
                arc = extensions[np.uint64(state * ALPHABET + base)]
                score += arc.weight + content_scale * scores[np.uint64(row), arc.content]
                state = np.int64(arc.target)
                if score == -np.inf:
                    break
        path.state, path.score, top = state, score, max(top, score)
    return top


@njit(inline="always")
def _context(
    flanked: NDArray, scores: NDArray, flags: NDArray, first_site: int, row: int
) -> tuple[int, int]:
    """The bit mask that forbids arcs into a row, and how many groups of arcs need a test."""
    here, before, sites = np.uint64(row), np.uint64(row - 1), scores.shape[1] - first_site
    context = closed = closed_before = 0
    for at in range(row, row + CONTEXT_BEFORE + 1 + CONTEXT_AFTER):
        context = context << ALPHABET | 1 << flanked[np.uint64(at)]
    for site in range(sites):
        closed |= (scores[here, np.uint64(first_site + site)] == NO_SITE) << site
        closed_before |= (scores[before, np.uint64(first_site + site)] == NO_SITE) << site
    context |= closed << SITE_BIT | closed_before << EXIT_SITE_BIT
    context |= (flags[here] & BREAK != 0) << BREAK_BIT | (flags[here] & GAP == 0) << NO_GAP_BIT
    context |= (flags[before] & GAP == 0) << NO_GAP_BEFORE_BIT
    groups = 1 if closed & closed_before == (1 << sites) - 1 else 2
    return context, ARC_GROUPS if (flags[here] | flags[before]) & GAP else groups


@njit(inline="always")
def _arc_score(arc: Any, scores: NDArray, row: int, scales: tuple[float, float]) -> float:
    content_scale, site_scale = scales
    total = arc.weight + content_scale * scores[np.uint64(row), arc.content]
    if arc.site != NO_CHANNEL:
        total += site_scale * scores[np.uint64(row), np.uint16(arc.site)]
    if arc.exit_site != NO_CHANNEL:
        total += site_scale * scores[np.uint64(row - 1), np.uint16(arc.exit_site)]
    return total


@njit(inline="always")
def _log_add(first: float, second: float, temperature: float) -> float:
    high, lag = max(first, second), abs(first - second) * (1 / temperature)
    return high if lag > NEGLIGIBLE else high + temperature * math.log(1 + math.exp(-lag))


@njit(inline="always")
def _record_nodes(
    following: NDArray,
    count: int,
    states: NDArray,
    first_node: int,
    links: NDArray,
    first_link: int,
    arriving: NDArray,
    added: int,
    temperature: float,
) -> None:
    """Writes each new node's state, and each new link's share of its node."""
    for index in range(count):
        states[np.uint64(first_node + index)] = following[index].state
    for index in range(added):
        link = links[np.uint64(first_link + index)]
        total = following[np.uint64(link.target - first_node)].score
        lag = (total - arriving[index]) * (1 / temperature)
        link.share = 1.0 if lag == 0 else 0.0 if lag > NEGLIGIBLE else math.exp(-lag)


@njit(inline="always")
def _record_pointers(
    kinds: NDArray,
    active: NDArray,
    following: NDArray,
    count: int,
    top: float,
    pointers: NDArray,
    used: int,
    row: int,
) -> int:
    """Sets the `source` of each new path to its last backpointer. Gives the number added."""
    added = 0
    for index in range(count):
        end = following[index]
        source = active[end.source]
        end.score, end.source = end.score - top, source.source  # Small scores stay exact.
        if kinds[end.state] != kinds[source.state]:
            pointer = pointers[np.uint64(used + added)]
            pointer.row, pointer.state, pointer.parent = row, end.state, source.source
            end.source, added = used + added, added + 1
    return added
