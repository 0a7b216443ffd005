"""A state graph: the data that tells the one decoder which label paths exist and what they score.

A path has one state per base. Its score is the sum of the first state's `initial`, the last
state's `final`, each state's content score at its base, and each edge's weight and site scores.
A gap in the assembly lies in an intron or between genes. A path may end before it and begin anew
after it, as at the ends of the sequence.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from enum import IntEnum
from typing import Any, NamedTuple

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
# Three more say that the row is a break, that it is no gap, and that the row before is none.
BREAK_BIT, NO_GAP_BIT, NO_GAP_BEFORE_BIT = (EXIT_SITE_BIT + MOST_SITES + bit for bit in range(3))
# The arcs from a state on a base come in three groups: those that are always worth a test, those
# that need a site, and those that need a gap.
ARC_GROUPS = 3
QUANTUM = 2.0**-32
"""Weights are multiples of this, so that sums are exact and a tie is one wherever it lies."""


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


INTRONS = (Kind.UTR_INTRON, Kind.INTRON)
NO_EXON = (Kind.INTERGENIC, *INTRONS)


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
    """A path is pruned once it falls this far behind the best, unless it is intergenic."""
    sparse: bool = False
    """Only sites, and the borders of intergenic sequence, offer a path a choice. With a finite
    beam, paths are then compared only there."""
    gap_cost: float = 0.0
    """Paid for each side of a gap that cuts a coding region, on top of a sequence end's cost."""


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
    """The groups of arcs that leave state s for base b start at index 3 * (5 * s + b)."""
    arcs: NDArray[np.void]
    extensions: NDArray[np.void]
    """At 5 * s + b, the arc that keeps the kind of state s on base b, or one of weight -inf."""
    absorbing: NDArray[np.int32]
    """The state in which extending each one ends up for good, whatever the bases. Else -1."""
    kinds: NDArray[np.uint8]
    contents: NDArray[np.int16]
    initial: NDArray[np.float64]
    """By first base, then state."""
    final: NDArray[np.float64]
    content_scale: float
    site_scale: float
    beam: float
    first_site: int
    sparse: bool
    choices: NDArray[np.bool_]
    """For each site, whether paths have a choice at its base, and whether at the next."""
    neighbours: NDArray[np.int64]
    """The states that border on intergenic sequence without a site."""


def tabulate(graph: Graph, scheme: Scheme) -> Tables:
    states, letters = graph.states, len(LETTERS)
    contents = [scheme.channel(state.content) for state in states]
    if None in contents:
        lacking = states[contents.index(None)].content
        raise GenecadError(f"this graph needs the class {lacking!r}, which the model lacks")

    groups: list[list[tuple]] = [[] for _ in range(ARC_GROUPS * len(states) * letters)]
    extensions = np.zeros((len(states), letters), dtype=ARC)
    extensions["weight"], extensions["target"] = -math.inf, np.arange(len(states))[:, None]
    neighbours = set()
    for edge, needs in (*((edge, 0) for edge in graph.edges), *_gap_edges(graph)):
        channels = (scheme.channel(site) if site else None for site in (edge.site, edge.exit_site))
        sites = [NO_CHANNEL if channel is None else channel for channel in channels]
        kinds = states[edge.source].kind, states[edge.target].kind
        forbidden = needs | (kinds[1] not in NO_EXON) << BREAK_BIT
        for offset, allowed in edge.bases:
            for base, letter in enumerate(LETTERS):
                forbidden |= (letter not in allowed) << context_bit(offset, base)
        for channel, first_bit in zip(sites, (SITE_BIT, EXIT_SITE_BIT), strict=True):
            if channel != NO_CHANNEL:
                forbidden |= 1 << first_bit + channel - len(scheme.content)
        arc = (_rounded(edge.weight), forbidden, edge.target, contents[edge.target], *sites)
        group = 2 if needs else int(max(sites) != NO_CHANNEL)
        if not group and Kind.INTERGENIC in kinds and Kind.CDS not in kinds:
            neighbours |= {edge.source, edge.target} - {0}
        for base in range(letters):
            if not forbidden >> context_bit(0, base) & 1:
                groups[ARC_GROUPS * (edge.source * letters + base) + group].append(arc)
                if not group and kinds[0] == kinds[1]:
                    extensions[edge.source, base] = arc
    arcs = np.array([arc for group in groups for arc in group], dtype=ARC)
    site_channels = np.arange(len(scheme.content), len(scheme.channels))
    lasts_one_base = np.isinf(extensions["weight"]).all(axis=1)[arcs["target"]]
    before_choices = np.concatenate([arcs["exit_site"], arcs["site"][lasts_one_base]])
    initial = [
        [each.initial if letter in each.initial_letters else -math.inf for each in states]
        for letter in LETTERS
    ]
    return Tables(
        first_arc=np.cumsum([0, *map(len, groups)]).astype(np.int32),
        arcs=arcs,
        extensions=extensions.ravel(),
        absorbing=_absorbing_states(extensions),
        kinds=np.array([state.kind for state in states], dtype=np.uint8),
        contents=np.array(contents, dtype=np.int16),
        initial=_rounded(np.array(initial)),
        final=_rounded(np.array([state.final for state in states])),
        content_scale=float(_rounded(graph.content_weight * scheme.content_step)),
        site_scale=float(_rounded(graph.site_weight * scheme.site_step)),
        beam=float(graph.beam),
        first_site=len(scheme.content),
        sparse=graph.sparse,
        choices=np.column_stack(
            [np.isin(site_channels, each) for each in (arcs["site"], before_choices)]
        ),
        neighbours=np.array(sorted(neighbours), dtype=np.int64),
    )


def _gap_edges(graph: Graph) -> Iterator[tuple[Edge, int]]:
    """Each with the bit of a context that closes it."""
    for number, state in enumerate(graph.states[1:], 1):
        cost = graph.gap_cost * (state.kind >= Kind.INTRON)
        if state.final > -math.inf:
            yield Edge(number, 0, state.final - cost), 1 << NO_GAP_BIT
        if state.initial > -math.inf:
            edge = Edge(0, number, state.initial - cost, ((0, state.initial_letters),))
            yield edge, 1 << NO_GAP_BEFORE_BIT


def _absorbing_states(extensions: NDArray) -> NDArray[np.int32]:
    weights, targets = extensions["weight"], extensions["target"].astype(np.int32)
    alike = (weights == weights[:, :1]) & (targets == targets[:, :1]) & (weights > -math.inf)
    following = np.append(np.where(alike.all(axis=1), targets[:, 0], -1), -1)
    reached = following
    for _ in range(len(following).bit_length()):
        reached = reached[reached]
    return np.where(following[reached] == reached, reached, -1)[:-1].astype(np.int32)


def _rounded(nats: Any) -> Any:
    return np.rint(nats / QUANTUM) * QUANTUM


def context_bit(offset: int, base: int) -> int:
    return (CONTEXT_AFTER - offset) * len(LETTERS) + base
