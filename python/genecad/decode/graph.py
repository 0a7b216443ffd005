"""A state graph: the data that tells the one decoder which label paths exist and what they score.

A path has one state per base. Its score is the sum of the first state's `initial`, the last
state's `final`, each state's content score at its base, and each edge's weight and site scores.
"""

import math
from dataclasses import dataclass
from enum import IntEnum
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from genecad.errors import GenecadError
from genecad.schemes import Scheme
from genecad.tokens import LETTERS

CONTEXT_BEFORE, CONTEXT_AFTER = 2, 2
"""How many bases before and after the one that it enters an edge may test."""
NO_CHANNEL = -1
# A base's context is one word. It has a bit for each letter at each offset, then one for each
# site that cannot be used at this base, then the same for the base before.
MOST_SITES = 16
SITE_BIT = len(LETTERS) * (CONTEXT_BEFORE + 1 + CONTEXT_AFTER)
EXIT_SITE_BIT = SITE_BIT + MOST_SITES
# Two more bits say that a site can be used at either base, and that the base is clearly intergenic.
NEAR_SITE_BIT, INTERGENIC_BIT = EXIT_SITE_BIT + MOST_SITES, EXIT_SITE_BIT + MOST_SITES + 1
INTERGENIC_MARGIN = 4.0
"""In nats. A base far from sites is clearly intergenic if every other class is this far behind."""


class Kind(IntEnum):
    INTERGENIC = 0
    UTR5 = 1
    UTR3 = 2
    UTR_INTRON = 3
    INTRON = 4
    CDS = 5
    # Single coding bases where the reading frame is damaged. See `schemes.DAMAGE_SITES`.
    DELETION = 6
    INSERTION = 7
    INNER_STOP = 8


@dataclass(frozen=True)
class State:
    kind: Kind
    content: str
    """The class whose score the state earns."""
    initial: float = -math.inf
    final: float = -math.inf
    codon_place: int = 0
    initial_letters: str = LETTERS
    """The bases on which a path may begin in this state."""


@dataclass(frozen=True)
class Edge:
    source: int
    target: int
    weight: float = 0.0
    bases: tuple[tuple[int, str], ...] = ()
    """Pairs of an offset from the base entered and the letters allowed there."""
    site: str | None = None
    """Scored at the base entered."""
    exit_site: str | None = None
    """Scored at the base left."""


@dataclass(frozen=True)
class Graph:
    """State 0 is intergenic: a path may start, stay and end there."""

    states: tuple[State, ...]
    edges: tuple[Edge, ...]
    content_weight: float = 1.0
    site_weight: float = 1.0
    beam: float = math.inf
    """A path is dropped once it falls this far behind the best, unless it is intergenic.

    At clearly intergenic bases, Viterbi also drops all paths if the intergenic one leads.
    """
    stride: int = 1
    """With a finite beam, paths may keep their kind for this many bases without being compared.

    Above 1, it needs a graph in which only sites, and the borders of intergenic sequence, offer a
    path a choice.
    """


ARC = np.dtype(
    [
        ("weight", np.float64),
        ("forbidden", np.int64),
        ("target", np.uint16),
        ("content", np.uint16),
        ("site", np.int16),
        ("exit_site", np.int16),
    ],
    align=True,
)


class Tables(NamedTuple):
    """A graph bound to a scheme's channels, as the compiled loops read it."""

    first_arc: NDArray[np.int32]
    """The arcs that leave state s for base b start at index 2 * (5 * s + b), and those of them
    that need a site at the next index."""
    arcs: NDArray[np.void]
    kinds: NDArray[np.uint8]
    contents: NDArray[np.int16]
    initial: NDArray[np.float64]
    """By first base, then state."""
    final: NDArray[np.float64]
    content_scale: float
    site_scale: float
    beam: float
    first_site: int
    intergenic_limit: int
    """The highest score that another class may have at a clearly intergenic base."""
    stride: int
    extensions: NDArray[np.void]
    """At 5 * s + b, the arc that keeps the kind of state s on base b, or one of weight -inf."""
    neighbours: NDArray[np.uint16]
    """The channels of the classes that border on intergenic sequence without a site."""


def tabulate(graph: Graph, scheme: Scheme) -> Tables:
    contents = [scheme.channel(state.content) for state in graph.states]
    if None in contents:
        lacking = graph.states[contents.index(None)].content
        raise GenecadError(f"this graph needs the class {lacking!r}, which the model lacks")

    def site_channel(site: str | None) -> int:
        channel = scheme.channel(site) if site else None
        return NO_CHANNEL if channel is None else channel

    groups: list[list[tuple]] = [[] for _ in range(2 * len(graph.states) * len(LETTERS))]
    extensions = np.zeros(len(graph.states) * len(LETTERS), dtype=ARC)
    extensions["weight"], extensions["target"] = (
        -math.inf,
        np.arange(len(extensions)) // len(LETTERS),
    )
    neighbours = set()
    for edge in graph.edges:
        forbidden = 0
        for offset, letters in edge.bases:
            for base, letter in enumerate(LETTERS):
                forbidden |= (letter not in letters) << context_bit(offset, base)
        sites = site_channel(edge.site), site_channel(edge.exit_site)
        for channel, first_bit in zip(sites, (SITE_BIT, EXIT_SITE_BIT), strict=True):
            if channel != NO_CHANNEL:
                forbidden |= 1 << first_bit + channel - len(scheme.content)
        arc = (edge.weight, forbidden, edge.target, contents[edge.target], *sites)
        needs_site = max(sites) != NO_CHANNEL
        kinds = graph.states[edge.source].kind, graph.states[edge.target].kind
        if not needs_site and Kind.INTERGENIC in kinds and Kind.CDS not in kinds:
            neighbours |= {contents[edge.source], contents[edge.target]} - {contents[0]}
        for base in range(len(LETTERS)):
            if not forbidden >> context_bit(0, base) & 1:
                groups[2 * (edge.source * len(LETTERS) + base) + needs_site].append(arc)
                if not needs_site and kinds[0] == kinds[1]:
                    extensions[edge.source * len(LETTERS) + base] = arc
    return Tables(
        first_arc=np.cumsum([0, *map(len, groups)]).astype(np.int32),
        arcs=np.array([arc for group in groups for arc in group], dtype=ARC),
        kinds=np.array([state.kind for state in graph.states], dtype=np.uint8),
        contents=np.array(contents, dtype=np.int16),
        initial=np.array(
            [
                [
                    each.initial if letter in each.initial_letters else -math.inf
                    for each in graph.states
                ]
                for letter in LETTERS
            ],
            dtype=np.float64,
        ),
        final=np.array([state.final for state in graph.states], dtype=np.float64),
        content_scale=graph.content_weight * scheme.content_step,
        site_scale=graph.site_weight * scheme.site_step,
        beam=float(graph.beam),
        first_site=len(scheme.content),
        intergenic_limit=-round(INTERGENIC_MARGIN / scheme.content_step),
        stride=graph.stride,
        extensions=extensions,
        neighbours=np.array(sorted(neighbours), dtype=np.uint16),  # type: ignore[type-var]
    )


def context_bit(offset: int, base: int) -> int:
    return (CONTEXT_AFTER - offset) * len(LETTERS) + base
