"""Changes to the sequence around genes that were predicted exactly, and what should follow."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from genecad.genes import Gene, Interval, gaps, splice
from genecad.intervals import merge
from genecad.tokens import STOP_CODONS, N, Tokens, encode

GENES = 60
"""For each kind of change."""
FLANK = 3000
INSERTS = (5000, 20_000)
LONG_EXON = 300
GAP = 500
CUTS = (1, 40, 1000)
INDEL_DISTANCE = 500
"""From the nearest gene."""


class Trial(NamedTuple):
    figure: str
    bases: Tokens
    outcomes: Callable[[list[Gene]], list[bool]]
    """From the genes predicted on `bases`. The figure is the share of outcomes that are true."""


class Locus(NamedTuple):
    """A gene with its flanks, from 5' to 3'."""

    bases: Tokens
    cds: tuple[Interval, ...]

    @classmethod
    def of(cls, gene: Gene, bases: Tokens) -> "Locus":
        cds = gene.transcripts[0].cds
        start, end = max(0, cds[0].start - FLANK), min(len(bases), cds[-1].end + FLANK)
        if gene.strand == "+":
            cds = tuple(Interval(first - start, last - start) for first, last in cds)
        else:
            cds = tuple(Interval(end - last, end - first) for first, last in reversed(cds))
        return cls(splice(bases, [Interval(start, end)], gene.strand), cds)

    def replaced(self, start: int, end: int, new: Tokens) -> "Locus":
        def moved(position: int) -> int:
            return position + (len(new) - (end - start)) * (position >= end)

        bases = np.concatenate([self.bases[:start], new, self.bases[end:]])
        return Locus(bases, tuple(Interval(moved(a), moved(b)) for a, b in self.cds))

    def at_locus(self, genes: list[Gene]) -> list[Gene]:
        return [gene for gene in genes if gene.strand == "+" and share_coding(gene, self.cds)]

    def is_exact(self, genes: list[Gene]) -> list[bool]:
        return [any(gene.transcripts[0].cds == self.cds for gene in self.at_locus(genes))]

    def is_marked(self, genes: list[Gene]) -> list[bool]:
        return [any(gene.main.is_damaged for gene in self.at_locus(genes))]

    def is_trusted(self, genes: list[Gene]) -> list[bool]:
        found = (gene.transcripts[0] for gene in self.at_locus(genes))
        return [any(not (t.partial or t.cautions) and (t.confidence or 0) >= 0.5 for t in found)]


def share_coding(gene: Gene, cds: Sequence[Interval]) -> bool:
    return any(a < end and start < b for a, b in gene.transcripts[0].cds for start, end in cds)


def gene_trials(
    loci: Sequence[Locus], transposons: Sequence[Tokens], random: Generator
) -> Iterator[Trial]:
    loci = [loci[index] for index in random.permutation(len(loci))]
    spliced = [each for each in loci if len(each.cds) > 1 and longest(gaps(each.cds)) >= 80]
    for locus in spliced[: GENES * bool(transposons)]:
        roomy = [each for each in gaps(locus.cds) if each.end - each.start >= 80]
        middle = sum(roomy[random.integers(len(roomy))]) // 2
        for length in INSERTS:
            longer = locus.replaced(middle, middle, _drawn(transposons, length, random))
            figure = f"Still exact with {length // 1000} kb of transposons in an intron"
            yield Trial(figure, longer.bases, longer.is_exact)
    for locus in [each for each in loci if longest(each.cds) >= LONG_EXON][:GENES]:
        start, end = max(locus.cds, key=lambda exon: exon.end - exon.start)
        at = int(random.integers(start + (end - start) // 4, end - (end - start) // 4))
        at -= sum(min(b, at) - a for a, b in locus.cds if a < at) % 3
        for name, length, new in (
            ("one base deleted", 1, ""),
            ("one base inserted", 0, random.choice(list("ACGT"))),
            ("a stop codon", 3, random.choice(STOP_CODONS)),
        ):
            place = at + int(random.integers(3)) * (length < 3)
            damaged = locus.replaced(place, place + length, encode(new))
            yield Trial(f"Marked, with {name} in a long exon", damaged.bases, damaged.is_marked)
    for locus in loci[:GENES]:
        coding = np.concatenate([np.arange(*exon) for exon in locus.cds])
        at = int(coding[random.integers(len(coding) // 4, 3 * len(coding) // 4)])
        to_an_end = [(max(0, coding[0] - GAP), at), (at, coding[-1] + GAP)][random.integers(2)]
        for name, span in (("takes an end", to_an_end), (f"is {GAP} bases", (at, at + GAP))):
            bases = locus.bases.copy()
            bases[slice(*span)] = N
            figure = f"Unmarked at confidence 0.5 or more, cut by a gap that {name}"
            yield Trial(figure, bases, locus.is_trusted)


def longest(intervals: Sequence[Interval]) -> int:
    return max((end - start for start, end in intervals), default=0)


def _drawn(pieces: Sequence[Tokens], length: int, random: Generator) -> Tokens:
    drawn: list[Tokens] = []
    while sum(map(len, drawn)) < length:
        drawn.append(pieces[random.integers(len(pieces))])
    return np.concatenate(drawn)[:length]


def shift_trials(
    piece: Tokens, predicted: Sequence[Gene], reference: Sequence[Gene], random: Generator
) -> Iterator[Trial]:
    """For those of the genes predicted on `piece` that are clear of its ends."""
    inner = Interval(max(CUTS) + FLANK, len(piece) - FLANK)
    before = [gene for gene in predicted if inner.start < gene.start and gene.end < inner.end]

    def changed(origins: np.ndarray, part: str, genes: list[Gene]) -> list[bool]:
        """`origins` has the position in `piece` of each base that the genes were predicted on."""
        after = {
            (gene.strand, *((origins[a], origins[b - 1] + 1) for a, b in getattr(each, part)))
            for gene in genes
            for each in gene.transcripts[:1]
        }
        return [(gene.strand, *getattr(gene.transcripts[0], part)) not in after for gene in before]

    for cut in CUTS:
        origins = np.arange(cut, len(piece))
        rest = piece[cut:]
        for part, name in (("cds", "CDS"), ("exons", "CDS or UTRs")):
            figure = f"{name} changed by cutting 1 to {max(CUTS):,} bases off the start"
            yield Trial(figure, rest, partial(changed, origins, part))
    copies = np.ones(len(piece), dtype=np.int64)
    genic = merge(Interval(gene.start, gene.end) for gene in (*predicted, *reference))
    for start, end in gaps(genic):
        if end - start > 2 * INDEL_DISTANCE + 10 and end < len(piece):
            at = random.integers(start + INDEL_DISTANCE, end - INDEL_DISTANCE - 10)
            copies[at : at + random.integers(1, 11)] = random.choice([0, 2])
    origins = np.arange(len(piece)).repeat(copies)
    figure = "CDS changed by an indel of 1 to 10 bases between each two genes"
    yield Trial(figure, piece[origins], partial(changed, origins, "cds"))
