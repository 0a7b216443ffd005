"""The gene model. Coordinates are 0-based and half-open, and intervals ascend on both strands."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Literal, NamedTuple, Protocol

import numpy as np

from genecad.tokens import Tokens, reverse_complement, translate

Strand = Literal["+", "-"]
STRANDS: tuple[Strand, Strand] = ("+", "-")
CAUTIONS = ("gap", "frameshift", "inner_stop", "transposon")
MAX_CDS_OVERLAP = 5
"""NCBI makes up for missing bases with CDS intervals that overlap, so that some are read twice."""
LONGEST_BRIDGE = 3
"""A CDS bridges a frameshift or a stop codon by leaving out up to this many bases."""


class Bases(Protocol):
    """One sequence's tokens, in memory or on disk."""

    def __len__(self) -> int: ...

    def __getitem__(self, span: slice, /) -> Tokens: ...


class Interval(NamedTuple):
    start: int
    end: int


@dataclass(slots=True)
class Transcript:
    """One isoform. `cds` includes the stop codon, and `exons` cover the CDS and both UTRs."""

    id: str
    exons: tuple[Interval, ...]
    cds: tuple[Interval, ...]
    phase: int = 0
    """Bases before the first whole codon. Not 0 only where the start is missing."""
    lacks_start: bool = False
    lacks_stop: bool = False
    confidence: float | None = None
    """The probability that the whole coding structure is right."""
    cds_confidence: tuple[float, ...] = ()
    """The same for each interval of `cds`."""
    attributes: dict[str, str] = field(default_factory=dict)
    has_phase: bool = field(default=True, repr=False, compare=False)
    """False where the file gives no phase, and the genome has not been consulted."""

    @property
    def cautions(self) -> tuple[str, ...]:
        """Why not to trust it: any of `CAUTIONS`."""
        return tuple(filter(None, self.attributes.get("caution", "").split(",")))

    def add_caution(self, caution: str) -> None:
        self.attributes["caution"] = ",".join(sorted({*self.cautions, caution}))

    @property
    def start(self) -> int:
        return self.exons[0].start

    @property
    def end(self) -> int:
        return self.exons[-1].end

    @property
    def partial(self) -> bool:
        return self.lacks_start or self.lacks_stop

    @property
    def is_damaged(self) -> bool:
        """Whether it is marked as having a frameshift or an inner stop."""
        return not {"frameshift", "inner_stop"}.isdisjoint(self.cautions)

    @property
    def is_intact(self) -> bool:
        return not (self.partial or self.is_damaged)

    @property
    def cds_length(self) -> int:
        return sum(end - start for start, end in self.cds)

    @property
    def introns(self) -> tuple[Interval, ...]:
        return gaps(self.exons)

    def utrs(self, strand: Strand) -> tuple[tuple[Interval, ...], tuple[Interval, ...]]:
        """The exonic parts of the 5' and of the 3' untranslated region."""
        if not self.cds:
            return (), ()
        first, last = self.cds[0].start, self.cds[-1].end
        left = tuple(Interval(start, min(end, first)) for start, end in self.exons if start < first)
        right = tuple(Interval(max(start, last), end) for start, end in self.exons if end > last)
        return (left, right) if strand == "+" else (right, left)

    def phases(self, strand: Strand) -> tuple[int, ...]:
        """The GFF3 phase of each interval of `cds`."""
        step = 1 if strand == "+" else -1
        phases, phase = [], self.phase
        for start, end in self.cds[::step]:
            phases.append(phase)
            phase = (phase - (end - start)) % 3
        return tuple(phases[::step])


@dataclass(slots=True)
class Gene:
    id: str
    sequence: str
    """The name of the chromosome or contig."""
    strand: Strand
    transcripts: list[Transcript]
    attributes: dict[str, str] = field(default_factory=dict)

    @property
    def main(self) -> Transcript:
        """The first isoform of a prediction. Without confidences, the one with the longest CDS."""
        if self.transcripts[0].confidence is not None:
            return self.transcripts[0]
        return max(self.transcripts, key=lambda transcript: transcript.cds_length)

    @property
    def start(self) -> int:
        return min(transcript.start for transcript in self.transcripts)

    @property
    def end(self) -> int:
        return max(transcript.end for transcript in self.transcripts)


def gaps(intervals: Sequence[Interval]) -> tuple[Interval, ...]:
    return tuple(Interval(left.end, right.start) for left, right in pairwise(intervals))


def splice(bases: Bases, intervals: Sequence[Interval], strand: Strand) -> Tokens:
    """The tokens of the intervals, joined and read from 5' to 3'."""
    offset = intervals[0].start
    span = bases[offset : intervals[-1].end]
    joined = np.concatenate([span[start - offset : end - offset] for start, end in intervals])
    return joined if strand == "+" else reverse_complement(joined)


def is_complete_orf(coding: Tokens) -> bool:
    """Whether the tokens run from ATG to a stop codon, with no stop between."""
    protein = translate(coding)
    return len(coding) % 3 == 0 and protein[:1] == "M" and protein.find("*") == len(protein) - 1


def has_complete_orf(bases: Bases, transcript: Transcript, strand: Strand) -> bool:
    """A CDS that bridges a frameshift or a stop is none, although it translates."""
    return not transcript.is_damaged and is_complete_orf(splice(bases, transcript.cds, strand))
