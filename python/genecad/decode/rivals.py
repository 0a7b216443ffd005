"""The likeliest coding structures in a lattice, whether or not they are on the best path."""

import heapq
import math
from collections import defaultdict

import numpy as np
from numba import njit
from numpy.typing import NDArray

from genecad.decode.graph import Kind
from genecad.decode.lattice import Lattice
from genecad.genes import Interval

INTRON, CDS = int(Kind.INTRON), int(Kind.CDS)


def rival_structures(
    lattice: Lattice, kinds: NDArray[np.uint8], most: int, margin: float
) -> dict[tuple[Interval, ...], float]:
    """The coding exons of undamaged genes, each with its probability.

    At most `most` end at any one stop codon, and none needs choices that together are `margin`
    nats less likely than the best. `kinds` goes by state.
    """
    rows, links = lattice.rows[:-1].repeat(np.diff(lattice.first_node)), lattice.links
    kinds = kinds[lattice.states]
    leaves = links[(kinds[links["source"]] == CDS) & (kinds[links["target"]] < INTRON)]
    flows = leaves["share"] * lattice.marginals[leaves["target"]]
    stops, firsts, owners = np.unique(leaves["source"], return_index=True, return_inverse=True)
    ways_in = _ways_in(links, len(kinds))
    found: dict[tuple[Interval, ...], float] = defaultdict(float)
    for stop, end, flow in zip(
        stops.tolist(), rows[leaves["target"][firsts]], np.bincount(owners, flows), strict=True
    ):
        if flow > math.exp(-margin):
            walks = _walk_back(
                links, ways_in, kinds, rows, stop, end, most, margin + math.log(flow)
            )
            for borders, share in walks:
                found[tuple(map(Interval, borders[::2], borders[1::2]))] += flow * share
    return found


@njit(cache=True, nogil=True)
def _ways_in(links: NDArray, nodes: int) -> tuple[NDArray, NDArray]:
    """Each node's likeliest link, and for each link the next into the same node, or -1."""
    likeliest, following = np.full(nodes, -1), np.full(len(links), -1)
    for number in range(len(links)):
        link = links[number]
        head = likeliest[link.target]
        if head < 0 or link.share > links[head].share:
            following[number], likeliest[link.target] = head, number
        else:
            following[number], following[head] = following[head], number
    return likeliest, following


@njit(cache=True, nogil=True)
def _walk_back(
    links: NDArray,
    ways_in: tuple[NDArray, NDArray],
    kinds: NDArray,
    rows: NDArray,
    stop: int,
    end: int,
    most: int,
    margin: float,
) -> list[tuple[list[int], float]]:
    """Follows the likeliest links from a stop codon's node, and then each turning that it passed,
    the likeliest first. Gives each structure's borders, and its share of the stop's probability."""
    likeliest, following = ways_in
    trail = [(end, -1)]  # Each border passed, and the index of the one passed before it.
    turnings = [(0.0, 1.0, -1, 0)]
    walks = []
    for _ in range(most):
        if not turnings:
            break
        lag, share, number, passed = heapq.heappop(turnings)
        node = np.int64(stop)
        while True:
            if number >= 0:
                link = links[number]
                node = np.int64(link.source)
                if kinds[node] != kinds[link.target]:
                    trail.append((rows[link.target], passed))
                    passed = len(trail) - 1
            number = likeliest[node]
            if number < 0 or not INTRON <= kinds[node] <= CDS:
                break
            best, other = links[number].share, following[number]
            if kinds[links[number].source] < INTRON:
                continue  # All ways to a start codon are one structure.
            while other >= 0:
                if links[other].share > best * math.exp(lag - margin):
                    behind = lag + math.log(best / links[other].share)
                    heapq.heappush(turnings, (behind, share * links[other].share, other, passed))
                other = following[other]
            share *= best
        if kinds[node] < INTRON:
            borders = []
            while passed >= 0:
                borders.append(trail[passed][0])
                passed = trail[passed][1]
            walks.append((borders, share))
    return walks
