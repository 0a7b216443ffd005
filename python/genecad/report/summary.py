"""Figures on an annotation, and warnings where they suggest that something is wrong."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Any, NamedTuple

import numpy as np

from genecad.genes import Bases, Gene, Transcript, is_complete_orf, splice
from genecad.options import MASKED_FRACTION, SKIP_REASONS
from genecad.tokens import BASE_BITS, SOFT_MASKED, N

BLOCK = 1 << 18
# Among plants, genes per Mb run from under 1 in conifers and lilies to 400 in small algae.
FEWEST_PER_MB, MOST_PER_MB = 2, 700
MOST_GENES = 80_000
JUDGED_BASES = 100_000
"""The gene density of less sequence than this says nothing."""
JUDGED_CONTIG_BASES = 5_000_000
JUDGED_GENES = 100


class SequenceCounts(NamedTuple):
    name: str
    bases: int
    masked: int
    unknown: int
    genes: int
    valid_orfs: int


@dataclass(frozen=True)
class SequenceRows:
    """The summary's row for each sequence, made on demand, as there may be millions."""

    counts: Sequence[SequenceCounts]

    def __iter__(self) -> Iterator[dict[str, Any]]:
        for each in self.counts:
            yield {
                "name": each.name,
                "bases": each.bases,
                "genes": each.genes,
                "genes_per_mb": _ratio(each.genes * 1e6, each.bases),
                "masked_share": _ratio(each.masked, each.bases),
                "n_share": _ratio(each.unknown, each.bases),
            }


def count_sequence(name: str, bases: Bases, genes: Sequence[Gene]) -> SequenceCounts:
    masked = unknown = 0
    for start in range(0, len(bases), BLOCK):
        tokens = bases[start : start + BLOCK]
        masked += int(np.count_nonzero(tokens & SOFT_MASKED))
        unknown += int(np.count_nonzero(tokens & BASE_BITS == N))
    valid = sum(
        any(
            is_complete_orf(splice(bases, each.cds, gene.strand))
            for each in gene.transcripts
            if each.cds
        )
        for gene in genes
    )
    return SequenceCounts(name, len(bases), masked, unknown, len(genes), valid)


def masked_fraction(transcript: Transcript, bases: Bases) -> float:
    """The share of the CDS that is in lower case."""
    return (
        np.count_nonzero(splice(bases, transcript.cds, "+") & SOFT_MASKED) / transcript.cds_length
    )


def summarize(
    genes: Sequence[Gene], counts: Sequence[SequenceCounts], skipped: dict[str, int] | None = None
) -> dict[str, Any]:
    """The sections `genome`, `genes`, `warnings` and `sequences` of a summary."""
    bases = sum(each.bases for each in counts)
    transcripts = [max(gene.transcripts, key=lambda each: each.cds_length) for gene in genes]
    masked = [float(each.attributes.get(MASKED_FRACTION, 0)) for each in transcripts]
    summary: dict[str, Any] = {
        "genome": {
            "sequences": len(counts),
            "bases": bases,
            "masked_share": _ratio(sum(each.masked for each in counts), bases),
            "n_share": _ratio(sum(each.unknown for each in counts), bases),
            "skipped": skipped or {},
        },
        "genes": {
            "final": len(genes),
            "partial": sum(each.partial for each in transcripts),
            "single_exon": sum(len(each.cds) == 1 for each in transcripts),
            "plus_strand": sum(gene.strand == "+" for gene in genes),
            "mostly_masked": sum(fraction > 0.5 for fraction in masked),
            "per_mb": _ratio(len(genes) * 1e6, bases),
            "valid_orf_share": _ratio(sum(each.valid_orfs for each in counts), len(genes)),
            "mean_cds_length": _mean([each.cds_length for each in transcripts]),
            "mean_cds_exons": _mean([len(each.cds) for each in transcripts]),
            "mean_confidence": _mean(
                [each.confidence for each in transcripts if each.confidence is not None]
            ),
        },
    }
    summary["warnings"] = list(_warnings(summary["genome"], summary["genes"], counts))
    summary["sequences"] = SequenceRows(counts)
    return summary


def _ratio(part: float, whole: float) -> float:
    return round(part / whole, 4) if whole else 0.0


def _mean(values: Sequence[float]) -> float | None:
    return round(fmean(values), 3) if values else None


def _warnings(
    genome: dict[str, Any], genes: dict[str, Any], counts: Sequence[SequenceCounts]
) -> Iterator[str]:
    total, density = genes["final"], genes["per_mb"]
    if not total:
        yield "No genes were found."
    elif genome["bases"] >= JUDGED_BASES and density < FEWEST_PER_MB:
        yield (
            f"Only {density:.1f} genes per Mb were found, which is few except in a giant genome. "
            "Check that the model suits this species, and that the genome is not hard-masked."
        )
    elif genome["bases"] >= JUDGED_BASES and density > MOST_PER_MB:
        yield f"{density:.0f} genes per Mb were found, more than any plant has."
    odd = [
        each.name
        for each in counts
        if (known := each.bases - each.unknown) >= JUDGED_CONTIG_BASES
        and each.genes * 1e6 / known < density / 10
    ]
    if odd:
        yield (
            f"Under a tenth of the genome's gene density was found on {len(odd)} of the long "
            f"sequences, such as {odd[0]}. They may be repeats or contamination."
        )
    if total > MOST_GENES:
        yield (
            f"{total:,} genes are a lot unless the genome is polyploid. Many may be transposons: "
            "see --min-confidence and --max-masked-fraction."
        )
    if total >= JUDGED_GENES:
        if genes["mostly_masked"] > total / 5:
            yield (
                f"{genes['mostly_masked']:,} genes lie mostly in soft-masked sequence and may be "
                "transposons. --max-masked-fraction 0.5 drops them."
            )
        if genes["valid_orf_share"] < 0.8:
            yield (
                f"Only {genes['valid_orf_share']:.0%} of the genes are complete ORFs; "
                f"{genes['partial']:,} are marked partial. The assembly may be fragmented."
            )
        if abs((plus_share := genes["plus_strand"] / total) - 0.5) > 0.3:
            yield f"{plus_share:.0%} of the genes are on the plus strand, not about half."
    if genome["n_share"] > 0.25:
        yield (
            f"{genome['n_share']:.0%} of the bases are N. If the genome is hard-masked, use the "
            "unmasked or soft-masked one: hard-masking cuts real genes."
        )
    skipped = [
        f"{count:,} {SKIP_REASONS[reason]}" for reason, count in genome["skipped"].items() if count
    ]
    if skipped:
        yield f"Sequences were skipped: {', '.join(skipped)}."
