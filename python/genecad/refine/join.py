"""Finds the pieces of genes that were split at an intron, and joins them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import product
from operator import itemgetter
from typing import NamedTuple

from genecad.decode.gaps import SHORTEST_GAP
from genecad.genes import (
    LONGEST_BRIDGE,
    STRANDS,
    Bases,
    Gene,
    Interval,
    Strand,
    Transcript,
    gaps,
    splice,
)
from genecad.tokens import BASE_BITS, N, to_letters, translate

MOTIFS = ("GTAG", "GCAG")
"""The commoner first."""
GROWTHS = sorted(product((2, 1, 0, -1, -2), repeat=2), key=lambda pair: sum(map(abs, pair)))
"""Bases that the 5' and the 3' piece may gain, as some tools cut them back to whole codons."""
MAX_PIECES = 50


class Join(NamedTuple):
    pieces: Sequence[Gene]
    """From 5' to 3'."""
    gene: Gene


def is_incomplete(gene: Gene) -> bool:
    """Whether every isoform is partial or damaged."""
    return not any(transcript.is_intact for transcript in gene.transcripts)


@dataclass(frozen=True)
class Joiner:
    """Goes by the marks of `check_orfs` or the decoder, so complete genes cost no reading."""

    max_gap: int
    min_intron_length: int

    def joins(self, genes: Sequence[Gene], bases: Bases) -> Iterator[Join]:
        """The joins among one sequence's genes. No gene is in two of them."""
        for strand in STRANDS if any(map(_is_head, genes)) else ():
            ordered = sorted((gene for gene in genes if gene.strand == strand), key=_five_prime_end)
            index = 0
            while index < len(ordered):
                join = None
                if _is_head(ordered[index]):
                    join = self._extend(ordered[index : index + MAX_PIECES], bases)
                if join:
                    yield join
                index += len(join.pieces) if join else 1

    def _extend(self, run: Sequence[Gene], bases: Bases) -> Join | None:
        """Appends the genes after the first, in turn, until they make a complete ORF."""
        strand, chains = run[0].strand, run[0].transcripts
        for count, piece in enumerate(run[1:], 2):
            if not (chains and _is_piece(piece)):
                break
            by_frame: dict[int, Transcript] = {}
            for chain in chains:
                for longer in self._spliced(chain, piece.transcripts[0], strand, bases):
                    coding = splice(bases, longer.cds, strand)
                    protein, stop, rest = translate(coding).partition("*")
                    frame = longer.cds_length % 3
                    if not protein.startswith("M"):
                        continue
                    if not stop:
                        by_frame.setdefault(frame, longer)
                    elif not rest and not frame:
                        return Join(run[:count], _gene(run[:count], longer))
            chains = list(by_frame.values())
        return None

    def _spliced(
        self, head: Transcript, tail: Transcript, strand: Strand, bases: Bases
    ) -> list[Transcript]:
        """The two as one, for each canonical intron that fits between them, the likeliest first."""
        step = 1 if strand == "+" else -1
        left, right = (head, tail)[::step]
        before, after = left.cds[-1], right.cds[0]
        if after.start - before.end > self.max_gap or _has_gap(bases, before.end, after.start):
            return []
        introns = []
        for growth in GROWTHS:
            left_growth, right_growth = growth[::step]
            start, end = before.end + left_growth, after.start - right_growth
            if before.start < start <= end - self.min_intron_length and end < after.end:
                borders = Interval(start, start + 2), Interval(end - 2, end)
                if (motif := to_letters(splice(bases, borders, strand))) in MOTIFS:
                    introns.append(((any(growth), MOTIFS.index(motif)), Interval(start, end)))
        return [_across(left, intron, right) for _, intron in sorted(introns, key=itemgetter(0))]


def _has_gap(bases: Bases, start: int, end: int) -> bool:
    """Exons may be lost in an assembly gap, and what lies beyond it may be another gene."""
    return start < end and bytes([N]) * SHORTEST_GAP in (bases[start:end] & BASE_BITS).tobytes()


def _is_piece(gene: Gene) -> bool:
    """Of several isoforms, none would be the one to join. Nor is one whose damage is bridged."""
    first, *others = gene.transcripts
    if others or first.is_intact:
        return False
    return all(end - start > LONGEST_BRIDGE for start, end in gaps(first.cds))


def _is_head(gene: Gene) -> bool:
    return _is_piece(gene) and not gene.transcripts[0].lacks_start


def _five_prime_end(gene: Gene) -> int:
    if gene.strand == "+":
        return min(transcript.cds[0].start for transcript in gene.transcripts)
    return -max(transcript.cds[-1].end for transcript in gene.transcripts)


def _across(left: Transcript, intron: Interval, right: Transcript) -> Transcript:
    """One transcript through the intron. UTRs that faced the gap lie in it, and are dropped."""

    def bridged(lower: Sequence[Interval], upper: Sequence[Interval]) -> tuple[Interval, ...]:
        *before, last = (part for part in lower if part.start < left.cds[-1].end)
        first, *after = (part for part in upper if part.end > right.cds[0].start)
        return *before, Interval(last.start, intron.start), Interval(intron.end, first.end), *after

    joined = Transcript("", bridged(left.exons, right.exons), bridged(left.cds, right.cds))
    if left.confidence is not None and right.confidence is not None:
        joined.confidence = min(left.confidence, right.confidence)
    if left.cds_confidence and right.cds_confidence:
        joined.cds_confidence = left.cds_confidence + right.cds_confidence
    return joined


def _gene(pieces: Sequence[Gene], transcript: Transcript) -> Gene:
    name = "_".join(["concat", *(piece.id for piece in pieces)])
    transcript.id = f"{name}.t1"
    # A piece that seemed damaged was only read in the wrong frame.
    for caution in {"gap", "transposon"} & {each for p in pieces for each in p.main.cautions}:
        transcript.add_caution(caution)
    attributes = {"Note": "concatenated"}
    return Gene(name, pieces[0].sequence, pieces[0].strand, [transcript], attributes)
