"""Annotations as flat arrays on one axis, so that a whole genome is compared in a few steps."""

from collections.abc import Sequence
from functools import cached_property
from itertools import chain, pairwise

import numpy as np

from genecad.errors import GenecadError
from genecad.evaluation.spans import Flags, Integers, Spans
from genecad.genes import Gene, Interval
from genecad.io.annotation_rows import MAX_POSITION

SEQUENCE_STEP = 2 * MAX_POSITION
MINUS = 2**62
"""Added to the positions of the minus strand, so that the strands never overlap."""
MAX_SEQUENCES = MINUS // SEQUENCE_STEP - 1


class Axis(dict[str, int]):
    """The position at which each sequence begins. Tables that are compared share one axis."""

    def __init__(self) -> None:
        self.chains = {b"": 0}
        """A number for each run of intervals seen on this axis."""

    def __missing__(self, sequence: str) -> int:
        if len(self) == MAX_SEQUENCES:
            raise GenecadError(f"cannot compare genes on more than {MAX_SEQUENCES:,} sequences")
        self[sequence] = (len(self) + 1) * SEQUENCE_STEP
        return self[sequence]


def other_strand(spans: Spans) -> Spans:
    return Spans(spans.starts ^ MINUS, spans.ends ^ MINUS)


def unstranded(spans: Spans) -> Spans:
    return Spans(spans.starts % MINUS, spans.ends % MINUS)


def five_and_three_prime(spans: Spans) -> tuple[Integers, Integers]:
    starts, ends = spans
    on_minus = starts >= MINUS
    return np.where(on_minus, ends, starts), np.where(on_minus, starts, ends)


class Chains:
    """A run of ascending intervals, such as its exons, for each transcript."""

    def __init__(self, spans: Spans, counts: Integers, axis: Axis) -> None:
        self.axis = axis
        self.spans = spans
        self.counts = counts
        self.firsts = np.cumsum(counts) - counts
        self.lasts = self.firsts + counts - 1
        self.owners = np.repeat(np.arange(len(counts)), counts)

    @classmethod
    def place(cls, runs: Sequence[Sequence[Interval]], origins: Integers, axis: Axis) -> "Chains":
        counts = np.fromiter(map(len, runs), np.int64, len(runs))
        edges = np.fromiter(chain.from_iterable(chain.from_iterable(runs)), np.int64)
        shifts = np.repeat(origins, counts)
        return cls(Spans(edges[::2] + shifts, edges[1::2] + shifts), counts, axis)

    @cached_property
    def extents(self) -> Spans:
        return Spans(self.spans.starts[self.firsts], self.spans.ends[self.lasts])

    @cached_property
    def distinct(self) -> Spans:
        return self.spans.distinct()

    @cached_property
    def gaps(self) -> "Chains":
        within = self.owners[1:] == self.owners[:-1]
        return Chains(
            Spans(self.spans.ends[:-1], self.spans.starts[1:]).take(within),
            self.counts - 1,
            self.axis,
        )

    @cached_property
    def numbers(self) -> Integers:
        """For each run, a number that is equal only for equal runs, and 0 for an empty one."""
        packed = np.column_stack(self.spans).tobytes()
        borders = (16 * np.append(0, self.lasts + 1)).tolist()
        seen = self.axis.chains
        numbers = [
            seen.setdefault(packed[start:end], len(seen)) for start, end in pairwise(borders)
        ]
        return np.array(numbers, dtype=np.int64)

    def among(self, other: "Chains") -> Flags:
        """Whether each run is one of `other`'s. An empty run never is."""
        return np.isin(self.numbers, other.numbers) & (self.counts > 0)

    def of(self, chosen: Flags) -> Spans:
        return self.spans.take(chosen[self.owners])


class Table:
    """One annotation, with a row for each transcript."""

    def __init__(self, genes: Sequence[Gene], axis: Axis) -> None:
        self.genes = genes
        self.axis = axis
        self.transcripts = [transcript for gene in genes for transcript in gene.transcripts]
        isoforms = np.array([len(gene.transcripts) for gene in genes], dtype=np.int64)
        self.gene_of = np.repeat(np.arange(len(genes)), isoforms)
        origins = [axis[gene.sequence] + MINUS * (gene.strand == "-") for gene in genes]
        self.origins = np.array(origins, dtype=np.int64)[self.gene_of]
        self.has_cds = all(transcript.cds for transcript in self.transcripts)

    @cached_property
    def cds(self) -> Chains:
        return Chains.place(
            [transcript.cds for transcript in self.transcripts], self.origins, self.axis
        )

    @cached_property
    def exons(self) -> Chains:
        return Chains.place(
            [transcript.exons for transcript in self.transcripts], self.origins, self.axis
        )

    @property
    def introns(self) -> Chains:
        return self.exons.gaps

    @cached_property
    def is_main(self) -> Flags:
        """Whether a transcript is the first of its gene's with the longest CDS."""
        order = np.lexsort((-self.cds_lengths, self.gene_of))
        is_main = np.zeros(len(order), dtype=bool)
        is_main[order[np.diff(self.gene_of, prepend=-1) > 0]] = True
        return is_main

    @cached_property
    def cds_lengths(self) -> Integers:
        return np.add.reduceat(self.cds.spans.lengths, self.cds.firsts)

    def genes_with(self, transcripts: Flags | Integers) -> Flags:
        """Whether each gene has one of the transcripts."""
        return np.bincount(self.gene_of[transcripts], minlength=len(self.genes)) > 0
