"""A run's summary: the figures of its tally, the verdict on them, and its warnings."""

import json
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np

from genecad.genes import CAUTIONS, Bases, Transcript, splice
from genecad.io.results import SUMMARY_VERSION
from genecad.options import SKIP_REASONS
from genecad.report import spread
from genecad.report.tally import CONFIDENCE_STEPS, SequenceCounts, Tally
from genecad.report.verdict import explain, judge
from genecad.tokens import SOFT_MASKED

MEAN_LENGTHS = ("gene", "transcript", "cds", "coding_exon", "intron", "utr5", "utr3")

Summary = dict[str, Any]


def masked_fraction(transcript: Transcript, bases: Bases) -> float:
    """The share of the CDS that is in lower case."""
    return (
        np.count_nonzero(splice(bases, transcript.cds, "+") & SOFT_MASKED) / transcript.cds_length
    )


def summarize(tally: Tally, run: Mapping[str, Any]) -> Summary:
    """The tally's figures, added to what is known of the run: at least its `name`."""
    genome = _genome_figures(tally) | {"skipped": {}} | run.get("genome", {})
    genes = gene_figures(tally, checked="model" in run) | run.get("genes", {})
    genes["per_mb"] = _ratio(genes["final"] * 1e6, genome["bases"])
    genes["valid_orf_share"] = _ratio(tally.counts["valid_orfs"], genes["final"])
    summary = {"format_version": SUMMARY_VERSION, **run, "genome": genome, "genes": genes}
    summary["verdict"] = {
        each.key: {"value": round(each.value, 4), "usual": not each.cause}
        for each in judge(summary)
    }
    summary["warnings"] = [
        *explain(summary),
        *_sequence_warnings(tally, genome, genes),
        *run.get("evidence", {}).get("warnings", ()),
        *run.get("warnings", ()),
    ]
    return summary


def _genome_figures(tally: Tally) -> Summary:
    counts, lengths = tally.counts, tally.spreads["sequence"]
    bases = spread.total(lengths)
    return {
        "sequences": lengths.total(),
        "bases": bases,
        "n50": spread.n50(lengths),
        "gc_share": _ratio(counts["gc"], bases - counts["unknown"]),
        "masked_share": _ratio(counts["masked"], bases),
        "n_share": _ratio(counts["unknown"], bases),
        "n_runs": counts["n_runs"],
    }


def gene_figures(tally: Tally, checked: bool = False) -> Summary:
    """The figures that need no genome.

    Unless the genes were `checked` for cautions, having none means nothing, and is not given.
    """
    counts, spreads = tally.counts, tally.spreads
    kinds = ("transcripts", "partial", "plus_strand", "mostly_masked", "suspect")
    figures: Summary = {"final": counts["genes"]} | {kind: counts[kind] for kind in kinds}
    figures["single_exon"] = spreads["cds_exons"][1]
    figures |= {f"with_{utr}": spreads[utr].total() for utr in ("utr5", "utr3")}
    cautions = {caution: counts[f"caution_{caution}"] for caution in CAUTIONS}
    if checked or any(cautions.values()):
        figures |= {"damaged": counts["damaged"], "cautions": cautions}
    for kind in MEAN_LENGTHS:
        figures[f"mean_{kind}_length"] = _mean(tally, kind)
    return figures | {
        "median_cds_length": spread.median(spreads["cds"]),
        "median_intron_length": spread.median(spreads["intron"]),
        "mean_cds_exons": _mean(tally, "cds_exons"),
        "mean_confidence": _mean(tally, "confidence", CONFIDENCE_STEPS),
    }


def _ratio(part: float, whole: float) -> float:
    return round(part / whole, 4) if whole else 0.0


def _mean(tally: Tally, kind: str, unit: int = 1) -> float | None:
    mean = spread.mean(tally.spreads[kind])
    return None if mean is None else round(mean / unit, 3)


def _sequence_warnings(tally: Tally, genome: Summary, genes: Summary) -> Iterator[str]:
    if not genes["final"]:
        yield "No genes were found."
    sparse = [
        each.name
        for each in tally.long_sequences
        if each.genes * 1e6 / (each.bases - each.unknown) < genes["per_mb"] / 10
    ]
    if sparse:
        yield (
            f"Under a tenth of the genome's gene density was found on {len(sparse)} of the long "
            f"sequences, such as {sparse[0]}. They may be repeats or contamination."
        )
    names = genome.get("skipped_names", {})
    skipped = [
        f"{count:,} {SKIP_REASONS[reason]}"
        + (f" ({', '.join(names[reason])})" if names.get(reason) else "")
        for reason, count in genome["skipped"].items()
        if count
    ]
    if skipped:
        yield f"Sequences were skipped: {', '.join(skipped)}."


def summary_json(summary: Summary, sequences: Iterable[SequenceCounts]) -> Iterator[str]:
    """Indented JSON with one line for each sequence, as there may be millions."""
    yield json.dumps(summary, indent=2).removesuffix("\n}") + ',\n  "sequences": ['
    for index, each in enumerate(sequences):
        row = {
            "name": each.name,
            "bases": each.bases,
            "genes": each.genes,
            "genes_per_mb": _ratio(each.genes * 1e6, each.bases),
            "masked_share": _ratio(each.masked, each.bases),
            "n_share": _ratio(each.unknown, each.bases),
        }
        yield f"{',' if index else ''}\n    {json.dumps(row)}"
    yield "\n  ]\n}\n"
