"""Counts that are gathered one sequence at a time, and added up across the parts of a run.

A tally holds no genes. It counts each distinct length once, and keeps only the longest sequences
and the worst suspects, so it stays small for any genome.
"""

from collections import Counter, defaultdict
from collections.abc import Container, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self, TextIO

import numpy as np

from genecad.genes import (
    LONGEST_BRIDGE,
    Bases,
    Gene,
    Interval,
    Transcript,
    gaps,
    has_complete_orf,
)
from genecad.report.suspects import Suspect, is_mostly_masked, suspect
from genecad.tokens import BASE_BITS, SOFT_MASKED, C, G, N

BLOCK = 1 << 18
SEQUENCES_SHOWN = 30
SUSPECTS_SHOWN = 50
DENSITY_BINS = 512
LONG_SEQUENCE = 5_000_000
CONFIDENCE_STEPS = 1000


class SequenceCounts(NamedTuple):
    name: str
    bases: int
    masked: int
    unknown: int
    genes: int


class GeneStarts(NamedTuple):
    """How many genes start in each bin of a sequence. The bins' width is a power of two."""

    name: str
    bases: int
    bin_width: int
    counts: list[int]


@dataclass
class Tally:
    counts: Counter[str] = field(default_factory=Counter)
    spreads: defaultdict[str, Counter[int]] = field(default_factory=lambda: defaultdict(Counter))
    """How often each value occurs, for each kind of length and for the confidences."""
    longest: list[GeneStarts] = field(default_factory=list)
    long_sequences: list[SequenceCounts] = field(default_factory=list)
    suspects: list[Suspect] = field(default_factory=list)

    def add(
        self, name: str, bases: Bases, genes: Sequence[Gene], suspects: TextIO | None = None
    ) -> SequenceCounts:
        """Counts a sequence and its genes, and writes a row to `suspects` for each suspect."""
        found = _count_bases(bases)
        invalid = {id(gene) for gene in genes if not _has_complete_orf(gene, bases)}
        self.counts.update(found, valid_orfs=len(genes) - len(invalid))
        self.add_genes(name, len(bases), genes, suspects, invalid)
        row = SequenceCounts(name, len(bases), found["masked"], found["unknown"], len(genes))
        if row.bases - row.unknown >= LONG_SEQUENCE:
            self.long_sequences.append(row)
        return row

    def add_genes(
        self,
        name: str,
        length: int,
        genes: Sequence[Gene],
        suspects: TextIO | None = None,
        invalid: Container[int] = (),
    ) -> None:
        """The part of `add` that needs no bases. `invalid` has id() of genes without an ORF."""
        self.spreads["sequence"][length] += 1
        if len(self.longest) < SEQUENCES_SHOWN or length > self.longest[-1].bases:
            self._keep_longest([_gene_starts(name, length, genes)])
        found = []
        for gene in genes:
            self._add_gene(gene, gene.main)
            if each := suspect(gene, has_orf=id(gene) not in invalid):
                found.append(each)
        if found:
            self.counts["suspect"] += len(found)
            self._keep_worst(found)
            if suspects:
                suspects.writelines(each.row() for each in found)

    def _add_gene(self, gene: Gene, transcript: Transcript) -> None:
        counts, spreads, cautions = self.counts, self.spreads, transcript.cautions
        counts["genes"] += 1
        counts["transcripts"] += len(gene.transcripts)
        counts["partial"] += transcript.partial
        counts["plus_strand"] += gene.strand == "+"
        counts["mostly_masked"] += is_mostly_masked(transcript)
        counts["damaged"] += transcript.is_damaged
        counts.update(f"caution_{caution}" for caution in cautions)
        spreads["gene"][gene.end - gene.start] += 1
        spreads["transcript"][sum(_lengths(transcript.exons))] += 1
        spreads["cds"][transcript.cds_length] += 1
        introns = [each for each in _lengths(gaps(transcript.cds)) if each > LONGEST_BRIDGE]
        spreads["cds_exons"][len(introns) + 1] += 1
        spreads["coding_exon"].update(_lengths(transcript.cds))
        spreads["intron"].update(introns)
        for kind, utr in zip(("utr5", "utr3"), transcript.utrs(gene.strand), strict=True):
            if utr:
                spreads[kind][sum(_lengths(utr))] += 1
        if transcript.confidence is not None:
            spreads["confidence"][round(transcript.confidence * CONFIDENCE_STEPS)] += 1
        spreads["exon_confidence"].update(
            round(each * CONFIDENCE_STEPS) for each in transcript.cds_confidence
        )

    def update(self, other: "Tally") -> None:
        """Adds the tally of the sequences that follow."""
        self.counts.update(other.counts)
        for kind, spread in other.spreads.items():
            self.spreads[kind].update(spread)
        self.long_sequences += other.long_sequences
        self._keep_longest(other.longest)
        self._keep_worst(other.suspects)

    def _keep_longest(self, more: list[GeneStarts]) -> None:
        self.longest = sorted(self.longest + more, key=lambda each: -each.bases)[:SEQUENCES_SHOWN]

    def _keep_worst(self, more: list[Suspect]) -> None:
        self.suspects = sorted(self.suspects + more, key=Suspect.rank)[:SUSPECTS_SHOWN]

    def as_json(self) -> dict[str, Any]:
        spreads = {kind: sorted(spread.items()) for kind, spread in self.spreads.items()}
        return vars(self) | {"spreads": spreads}

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Self:
        spreads = {kind: Counter(dict(pairs)) for kind, pairs in stored["spreads"].items()}
        return cls(
            Counter(stored["counts"]),
            defaultdict(Counter, spreads),
            [GeneStarts(*each) for each in stored["longest"]],
            [SequenceCounts(*each) for each in stored["long_sequences"]],
            [Suspect(*each) for each in stored["suspects"]],
        )


def _has_complete_orf(gene: Gene, bases: Bases) -> bool:
    return any(has_complete_orf(bases, each, gene.strand) for each in gene.transcripts)


def _lengths(intervals: Iterable[Interval]) -> list[int]:
    return [end - start for start, end in intervals]


def _count_bases(bases: Bases) -> Counter[str]:
    found: Counter[str] = Counter()
    ended_in_n = False
    for start in range(0, len(bases), BLOCK):
        tokens = bases[start : start + BLOCK]
        plain = tokens & BASE_BITS
        unknown = plain == N
        found["masked"] += int(np.count_nonzero(tokens & SOFT_MASKED))
        found["unknown"] += int(np.count_nonzero(unknown))
        found["gc"] += int(np.count_nonzero((plain == C) | (plain == G)))
        found["n_runs"] += int(np.count_nonzero(unknown[1:] > unknown[:-1]))
        found["n_runs"] += bool(unknown[0]) and not ended_in_n
        ended_in_n = bool(unknown[-1])
    return found


def _gene_starts(name: str, length: int, genes: Sequence[Gene]) -> GeneStarts:
    width = 1 << (length // DENSITY_BINS).bit_length()
    bins = np.array([gene.start // width for gene in genes], dtype=np.int64)
    return GeneStarts(
        name, length, width, np.bincount(bins, minlength=-(-length // width)).tolist()
    )
