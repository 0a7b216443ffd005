"""The frame-aware grammar, whose paths are exactly the well-formed genes.

A state remembers the unfinished codon, also across an intron, so that no stop codon can form in
frame and introns may split the start and stop codons. It also counts the first bases of each
intron and coding exon, which gives the minimum intron length and the cost of micro-exons.

Intron lengths are a mixture of two geometric distributions, like the two-piece gap cost of an
aligner: a common intron pays much for each base, and a long one a fixed cost and then little.

Where a model scores damage, a path may also pass a missing base, a surplus base or a stop codon.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

from genecad.decode.graph import Edge, Graph, Kind, State
from genecad.decode.options import DecodeOptions
from genecad.schemes import Scheme
from genecad.tokens import LETTERS

MICRO_EXON = 9
"""Coding exons shorter than this pay `micro_exon_cost`."""
UNKNOWN_BASE_COST = 1.0
"""An ambiguous base leaves a gene whole."""

# What has been read of the current codon ("x" cannot lead to a stop) -> letters -> what follows.
CODON_STEPS = {
    "before start": {"A": "start A"},
    "start A": {"T": "start AT"},
    "start AT": {"G": "whole"},
    "whole": {"T": "T", "ACG": "x", "N": "x"},
    "T": {"A": "TA", "G": "TG", "CT": "xx", "N": "xx"},
    "x": {"ACGT": "xx", "N": "xx"},
    "TA": {"AG": "stopped", "CT": "whole", "N": "whole"},
    "TG": {"A": "stopped", "CGT": "whole", "N": "whole"},
    "xx": {"ACGT": "whole", "N": "whole"},
    "stopped": {},
}
BASES_READ = {"start A": 1, "T": 1, "x": 1, "start AT": 2, "TA": 2, "TG": 2, "xx": 2}
LAST_LETTER = {"start A": "A", "T": "T", "x": "ACGN", "TA": "A", "TG": "G"}
DONOR = ((0, "G"), (1, "TC"))
ACCEPTOR = ((-2, "A"), (-1, "G"))
KNOWN = "ACGT"


class GeneState(NamedTuple):
    kind: Kind
    codon: str
    length: int = 0
    """Bases since the exon or intron began, counted only as far as it matters."""
    long: bool = False
    """Whether an intron is of the long component."""


class Transition(NamedTuple):
    target: GeneState
    weight: float = 0.0
    bases: tuple[tuple[int, str], ...] = ()
    site: str | None = None
    exit_site: str | None = None


INTERGENIC = GeneState(Kind.INTERGENIC, "before start")
UTR5 = GeneState(Kind.UTR5, "before start")
UTR3 = GeneState(Kind.UTR3, "stopped")


def gene_grammar(scheme: Scheme, options: DecodeOptions) -> Graph:
    found, numbers, edges = [INTERGENIC], {INTERGENIC: 0}, []
    for source, state in enumerate(found):
        damage = _damage(state, options) if scheme.channel("deletion") else ()
        for target, *rest in (*_transitions(state, options), *damage):
            if target not in numbers:
                numbers[target] = len(found)
                found.append(target)
            edges.append(Edge(source, numbers[target], *rest))  # type: ignore[arg-type]
    states = tuple(_state(state, options) for state in found)
    weights = options.content_weight, options.site_weight
    return Graph(states, tuple(edges), *weights, options.beam, bool(scheme.sites), options.gap_cost)


def _transitions(state: GeneState, options: DecodeOptions) -> Iterator[Transition]:
    read = BASES_READ.get(state.codon, 0)
    if state.kind in (Kind.INTRON, Kind.UTR_INTRON):
        longer = state._replace(length=min(state.length + 1, options.min_intron_length))
        steeper = 0.0 if state.long else options.long_intron_cost / options.long_intron
        yield Transition(longer, -1 / options.intron_decay - steeper)
        if state.length == options.min_intron_length:
            acceptor = f"acceptor{read}" if state.kind == Kind.INTRON else "utr_acceptor"
            for step in _into_exon(state, options):
                yield step._replace(bases=(*step.bases, *ACCEPTOR, (0, KNOWN)), exit_site=acceptor)
        return
    if state == INTERGENIC:
        yield Transition(INTERGENIC)
        yield from _into_exon(state, options)
        return
    if state.kind > Kind.CDS:
        yield from _into_exon(state._replace(kind=Kind.CDS), options)
        return
    yield from _into_exon(state, options)
    if state.codon == "stopped":
        yield Transition(INTERGENIC)
    donor = ((-1, KNOWN), *DONOR)
    if state.codon in ("before start", "stopped"):
        yield Transition(GeneState(Kind.UTR_INTRON, state.codon, 1), 0.0, donor, "utr_donor")
    else:
        cost = options.intron_cost + options.micro_exon_cost * (state.length < MICRO_EXON)
        yield Transition(GeneState(Kind.INTRON, state.codon, 1), -cost, donor, f"donor{read}")
        if options.long_intron_cost:
            target = GeneState(Kind.INTRON, state.codon, 1, long=True)
            yield Transition(target, -cost - options.long_intron_cost, donor, f"donor{read}")


def _into_exon(state: GeneState, options: DecodeOptions) -> Iterator[Transition]:
    if state.codon == "before start":
        yield Transition(UTR5, -options.utr_cost * (state == INTERGENIC))
    if state.codon == "stopped":
        yield Transition(UTR3, -options.utr_cost * (state.kind == Kind.CDS))
    length = min(state.length + 1, MICRO_EXON) if state.kind == Kind.CDS else 1
    for letters, codon in CODON_STEPS[state.codon].items():
        target, bases = GeneState(Kind.CDS, codon, length), ((0, letters),)
        weight = options.coding_bonus - UNKNOWN_BASE_COST * (letters == "N")
        if codon == "start A":
            yield Transition(
                target, weight + options.sensitivity - options.gene_cost, bases, "start"
            )
        elif codon == "stopped":
            weight -= options.micro_exon_cost * (length < MICRO_EXON)
            yield Transition(target._replace(length=MICRO_EXON), weight, bases, "stop")
        else:
            yield Transition(target, weight, bases)


def _damage(state: GeneState, options: DecodeOptions) -> Iterator[Transition]:
    steps = CODON_STEPS[state.codon]
    if state.kind != Kind.CDS or state.length < MICRO_EXON or "N" not in steps:
        return
    # The exon's length starts again, which keeps two places of damage apart.
    weight = -options.damage_cost
    yield Transition(GeneState(Kind.INSERTION, state.codon, 1), weight, site="insertion")
    for letters, codon in CODON_STEPS[steps["N"]].items():
        target = GeneState(Kind.DELETION, codon, 1)
        yield Transition(target, weight, ((0, letters),), "deletion")
    for letters, codon in steps.items():
        if codon == "stopped":
            target = GeneState(Kind.INNER_STOP, "whole", 1)
            yield Transition(target, weight, ((0, letters),), "inner_stop")


def _state(state: GeneState, options: DecodeOptions) -> State:
    codon_place = (BASES_READ.get(state.codon, 0) - 1) % 3
    content = f"cds{codon_place}" if state.kind >= Kind.CDS else state.kind.name.lower()
    if state.kind > Kind.CDS:
        return State(state.kind, content, codon_place=codon_place)
    gene = options.sensitivity - options.gene_cost
    if state.codon == "before start":
        initial = final = 0.0 if state == INTERGENIC else -options.utr_cost
    elif state.codon == "stopped":
        initial, final = (-math.inf if state.kind == Kind.CDS else -options.utr_cost), 0.0
    elif state.codon.startswith("start"):
        initial, final = (gene if state == (Kind.CDS, "start A", 1) else -math.inf), -math.inf
    else:
        initial = gene - options.partial_cost - options.long_intron_cost * state.long
        final = -options.partial_cost
    # What began before the sequence did has an unknown length, and counts as long.
    grown = {Kind.CDS: MICRO_EXON, Kind.INTRON: options.min_intron_length}
    grown[Kind.UTR_INTRON] = options.min_intron_length
    if state.length < grown.get(state.kind, 0) and state.codon != "start A":
        initial = -math.inf
    letters = LAST_LETTER.get(state.codon, LETTERS) if state.kind == Kind.CDS else LETTERS
    return State(state.kind, content, initial, final, codon_place, letters)
