"""The frame-aware grammar, whose paths are exactly the well-formed genes.

A state remembers the unfinished codon, also across an intron, so that no stop codon can form in
frame and introns may split the start and stop codons. It also counts the first bases of each
intron and coding exon, which gives the minimum intron length and the cost of micro-exons.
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
STRIDE = 64
UNKNOWN_BASE_COST = 1.0
"""An ambiguous base leaves a gene whole, but a CDS cannot run through an assembly gap."""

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


class Place(NamedTuple):
    kind: Kind
    codon: str
    age: int = 0
    """Bases since the exon or intron began, counted only as far as it matters."""


class Move(NamedTuple):
    target: Place
    weight: float = 0.0
    bases: tuple[tuple[int, str], ...] = ()
    site: str | None = None
    exit_site: str | None = None


INTERGENIC = Place(Kind.INTERGENIC, "before start")
UTR5 = Place(Kind.UTR5, "before start")
UTR3 = Place(Kind.UTR3, "stopped")


def gene_grammar(scheme: Scheme, options: DecodeOptions) -> Graph:
    places, numbers, edges = [INTERGENIC], {INTERGENIC: 0}, []
    for source, place in enumerate(places):
        for target, *rest in _moves(place, options):
            if target not in numbers:
                numbers[target] = len(places)
                places.append(target)
            edges.append(Edge(source, numbers[target], *rest))  # type: ignore[arg-type]
    states = tuple(_state(place, options) for place in places)
    weights = options.content_weight, options.site_weight
    return Graph(states, tuple(edges), *weights, options.beam, STRIDE if scheme.sites else 1)


def _moves(place: Place, options: DecodeOptions) -> Iterator[Move]:
    read = BASES_READ.get(place.codon, 0)
    if place.kind in (Kind.INTRON, Kind.UTR_INTRON):
        yield Move(place._replace(age=min(place.age + 1, options.min_intron_length)))
        if place.age == options.min_intron_length:
            acceptor = f"acceptor{read}" if place.kind == Kind.INTRON else "utr_acceptor"
            for move in _exonic_moves(place, options):
                yield move._replace(bases=move.bases + ACCEPTOR, exit_site=acceptor)
        return
    if place == INTERGENIC:
        yield Move(INTERGENIC)
        yield from _exonic_moves(place, options)
        return
    yield from _exonic_moves(place, options)
    if place.codon == "stopped":
        yield Move(INTERGENIC)
    if place.codon in ("before start", "stopped"):
        yield Move(Place(Kind.UTR_INTRON, place.codon, 1), 0.0, DONOR, "utr_donor")
    else:
        cost = options.intron_cost + options.micro_exon_cost * (place.age < MICRO_EXON)
        yield Move(Place(Kind.INTRON, place.codon, 1), -cost, DONOR, f"donor{read}")


def _exonic_moves(place: Place, options: DecodeOptions) -> Iterator[Move]:
    if place.codon == "before start":
        yield Move(UTR5, -options.utr_cost * (place == INTERGENIC))
    if place.codon == "stopped":
        yield Move(UTR3, -options.utr_cost * (place.kind == Kind.CDS))
    age = min(place.age + 1, MICRO_EXON) if place.kind == Kind.CDS else 1
    for letters, codon in CODON_STEPS[place.codon].items():
        target, bases = Place(Kind.CDS, codon, age), ((0, letters),)
        weight = options.coding_bonus - UNKNOWN_BASE_COST * (letters == "N")
        if codon == "start A":
            yield Move(target, weight + options.sensitivity - options.gene_cost, bases, "start")
        elif codon == "stopped":
            weight -= options.micro_exon_cost * (age < MICRO_EXON)
            yield Move(target._replace(age=MICRO_EXON), weight, bases, "stop")
        else:
            yield Move(target, weight, bases)


def _state(place: Place, options: DecodeOptions) -> State:
    codon_place = (BASES_READ.get(place.codon, 0) - 1) % 3
    content = f"cds{codon_place}" if place.kind == Kind.CDS else place.kind.name.lower()
    gene = options.sensitivity - options.gene_cost
    if place.codon == "before start":
        initial = final = 0.0 if place == INTERGENIC else -options.utr_cost
    elif place.codon == "stopped":
        initial, final = (-math.inf if place.kind == Kind.CDS else -options.utr_cost), 0.0
    elif place.codon.startswith("start"):
        initial, final = (gene if place == (Kind.CDS, "start A", 1) else -math.inf), -math.inf
    else:
        initial, final = gene - options.partial_cost, -options.partial_cost
    # What began before the sequence did has an unknown length, and counts as long.
    grown = {Kind.CDS: MICRO_EXON, Kind.INTRON: options.min_intron_length}
    grown[Kind.UTR_INTRON] = options.min_intron_length
    if place.age < grown.get(place.kind, 0) and place.codon != "start A":
        initial = -math.inf
    letters = LAST_LETTER.get(place.codon, LETTERS) if place.kind == Kind.CDS else LETTERS
    return State(place.kind, content, initial, final, codon_place, letters)
