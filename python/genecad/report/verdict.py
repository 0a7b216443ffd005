"""Which of an annotation's figures are unusual for a flowering plant, and the likely cause."""

import json
from collections.abc import Iterator, Mapping
from functools import cache
from importlib.resources import files
from math import inf
from typing import Any, NamedTuple

SHIPPED_MODEL = "compact"
JUDGED_BASES = 100_000
JUDGED_COUNT = 80
"""A share or a median of fewer genes or junctions says too little."""

# A fault of the input also lowers the confidence and changes the lengths, so it explains those.
INPUT_CAUSES = {
    "masking": (
        "The assembly seems hard-masked, or is full of gaps",
        "Use the unmasked or soft-masked one if there is one: hard-masking cuts real genes.",
    ),
    "unpolished": (
        "The assembly seems unpolished",
        "Polish it with accurate reads, and annotate it again.",
    ),
    "fragmented": (
        "The assembly seems fragmented",
        "Genes that are cut will stay partial until it is more contiguous.",
    ),
    "oriented": ("The input may be transcripts or oriented fragments", "Give the assembly."),
    "broken": (
        "The annotation may be of another version of the assembly",
        "Or its tool does not mark partial genes.",
    ),
}
CAUSES = INPUT_CAUSES | {
    "unadapted": (
        "The model does not seem to suit this genome",
        "It was trained on flowering plants. Adapt it (--adapt yes), or train your own.",
    ),
    "model": (
        "The model does not seem to suit this genome",
        "Train one on a relative's genes (genecad train).",
    ),
    "structure": (
        "The genome is unlike those of flowering plants",
        "That is natural in algae and other distant groups. Otherwise, look for contamination.",
    ),
    "sparse": (
        "There are few genes, unless this is a giant genome",
        "Check that the assembly is of a plant, and is not mostly repeats.",
    ),
    "transposons": (
        "Many genes may be transposons",
        "--drop-transposons, --max-masked-fraction 0.5 and --min-confidence drop such genes.",
    ),
    "many": (
        "There are many genes, unless the genome is polyploid",
        "Look for haplotigs in the assembly, and for transposons among the genes.",
    ),
    "evidence": (
        "The evidence supports few genes",
        "More tissues, deeper RNA-seq or a closer relative would help.",
    ),
    "missed": (
        "Genes may be missing or in pieces",
        "Compare with BUSCO on the assembly itself, and give more evidence if you have it.",
    ),
}


class Check(NamedTuple):
    label: str
    style: str
    """How to print a value."""
    low: float = -inf
    high: float = inf
    if_low: str = ""
    if_high: str = ""


SHARE, NUMBER, BASES = "{:.1%}", "{:,.0f}", "{:,.0f} bp"
CHECKS = {
    "genes": Check("Genes", NUMBER, high=80_000, if_high="many"),
    # Among plants, this runs from under 1 in conifers and lilies to 600 in small algae.
    "per_mb": Check("Genes per Mb", "{:,.1f}", 2, 700, "sparse", "many"),
    "cds_length": Check("Median coding length", BASES, 600, 1600, "structure", "structure"),
    "intron_length": Check("Median intron length", BASES, 70, 600, "structure", "structure"),
    "single_exon": Check("Single-exon genes", SHARE, 0.08, 0.45, "structure", "structure"),
    "plus_strand": Check("Genes on the plus strand", SHARE, 0.2, 0.8, "oriented", "oriented"),
    "confidence": Check("Mean confidence", "{:.2f}", low=0.4, if_low="model"),
    "partial": Check("Partial genes", SHARE, high=0.2, if_high="fragmented"),
    "broken": Check("Broken ORFs without a mark", SHARE, high=0.2, if_high="broken"),
    "damaged": Check("Genes with a frameshift or inner stop", SHARE, 0, 0.1, if_high="unpolished"),
    "gap": Check("Genes that span a gap", SHARE, high=0.25, if_high="masking"),
    "transposon": Check("Genes with a transposon domain", SHARE, high=0.1, if_high="transposons"),
    "masked": Check("Mostly soft-masked genes", SHARE, high=0.2, if_high="transposons"),
    "gc_share": Check("GC content", SHARE, 0.28, 0.52, "structure", "structure"),
    "n_share": Check("Bases that are N", SHARE, high=0.25, if_high="masking"),
    "n_runs": Check("Runs of N per Mb", NUMBER, high=100, if_high="masking"),
    "rna": Check("Spliced genes with RNA support", SHARE, low=0.4, if_low="evidence"),
    "homolog": Check("Genes with a homolog", SHARE, low=0.2, if_low="evidence"),
    "junctions": Check("Strong junctions in no gene", SHARE, high=0.3, if_high="missed"),
    "busco": Check("BUSCO complete", SHARE, low=0.8, if_low="missed"),
}


class Finding(NamedTuple):
    key: str
    value: float

    @property
    def check(self) -> Check:
        return CHECKS[self.key]

    @property
    def cause(self) -> str:
        """Empty if the value is usual."""
        if self.value < self.check.low:
            return self.check.if_low
        return self.check.if_high if self.value > self.check.high else ""

    @property
    def shown(self) -> str:
        return self.check.style.format(self.value)

    @property
    def usual(self) -> str:
        check = self.check
        low, high = (
            check.style.format(each).replace(".0%", "%").removesuffix(".0") for each in check[2:4]
        )
        if check.if_low and check.if_high:
            return f"{low} to {high}"
        return f"{low} or more" if check.if_low else f"up to {high}"

    @property
    def measured(self) -> str:
        """The range on the reference genomes, where there is one."""
        ends = map(self.check.style.format, _reference_ranges().get(self.key, ()))
        return " to ".join(dict.fromkeys(ends))


@cache
def _reference_ranges() -> dict[str, list[float]]:
    return json.loads((files("genecad") / "data/reference_ranges.json").read_bytes())


def judge(summary: Mapping[str, Any]) -> list[Finding]:
    """A finding for each check that the summary has enough figures for."""
    figures = dict(_figures(summary))
    return [Finding(key, value) for key in CHECKS if (value := figures.get(key)) is not None]


def _figures(summary: Mapping[str, Any]) -> Iterator[tuple[str, float | None]]:
    genome, genes = summary.get("genome", {}), summary["genes"]
    count = genes["final"]
    if genome:
        yield "n_share", genome["n_share"]
    if genome.get("bases", 0) >= JUDGED_BASES:
        yield "gc_share", genome.get("gc_share") or None
        yield "per_mb", genes["per_mb"] if count else None
        yield "n_runs", genome["n_runs"] * 1e6 / genome["bases"] if "n_runs" in genome else None
    if count >= JUDGED_COUNT:
        yield "genes", count
        yield "cds_length", genes["median_cds_length"]
        yield "intron_length", genes["median_intron_length"]
        yield "confidence", genes["mean_confidence"]
        for key in ("single_exon", "plus_strand", "partial"):
            yield key, genes[key] / count
        yield "masked", genes["mostly_masked"] / count if genes["mostly_masked"] else None
        if cautions := genes.get("cautions"):
            yield "damaged", genes["damaged"] / count
            yield "gap", cautions["gap"] / count
            yield "transposon", cautions["transposon"] / count
        # A run's own genes are complete ORFs or marked.
        if genome and "model" not in summary:
            marked = (genes["partial"] + genes.get("damaged", 0)) / count
            yield "broken", max(1 - genes["valid_orf_share"] - marked, 0)
    yield from _evidence_figures(summary.get("evidence", {}))
    yield "busco", summary.get("busco", {}).get("complete")


def _evidence_figures(evidence: Mapping[str, Any]) -> Iterator[tuple[str, float]]:
    counts = evidence.get("counts", {})
    for key, part, whole, needs in (
        ("rna", "genes_with_rna", "spliced_genes", "genes_with_rna"),
        ("homolog", "genes_with_homolog", "genes", "genes_with_homolog"),
        ("junctions", "unexplained_junctions", "strong_junctions", "strong_junctions"),
    ):
        if counts.get(needs) and counts[whole] >= JUDGED_COUNT:
            yield key, counts[part] / counts[whole]


def explain(summary: Mapping[str, Any]) -> list[str]:
    """A warning for each likely cause, with the figures that point to it."""
    findings = judge(summary)
    signs = {cause: [each for each in findings if each.cause == cause] for cause in CAUSES}
    if summary.get("model", {}).get("name") == SHIPPED_MODEL and "adaptation" not in summary:
        signs |= {"unadapted": signs["model"] + signs["structure"], "model": [], "structure": []}
    first = next((cause for cause in (*INPUT_CAUSES, "unadapted", "model") if signs[cause]), None)
    for effect in ("unadapted", "model", "structure", "sparse", "missed"):
        if first and first != effect:
            signs[first] += signs.pop(effect)
    return [
        f"{CAUSES[cause][0]}. {' '.join(map(_sentence, found))} {CAUSES[cause][1]}"
        for cause, found in signs.items()
        if found
    ]


def all_warnings(summary: Mapping[str, Any]) -> list[str]:
    """The summary's own, and those for what was learnt later, such as BUSCO."""
    return list(dict.fromkeys([*explain(summary), *summary.get("warnings", ())]))


def _sentence(finding: Finding) -> str:
    return f"{finding.check.label}: {finding.shown} (usual: {finding.usual})."
