"""The numbers behind the report's histograms and density tracks."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from genecad.report import spread
from genecad.report.tally import CONFIDENCE_STEPS, GeneStarts, Tally

MOST_EXONS = 20
CONFIDENCE_BARS = 20
DENSITY_BARS = 256
GENES_PER_BAR = 8


class Histogram(NamedTuple):
    title: str
    note: str
    bars: list[tuple[str, int]]
    ticks: list[tuple[float, str]]
    """Each label with its place, from 0 to 1."""


class DensityRow(NamedTuple):
    name: str
    bases: int
    genes: int
    bars: list[tuple[int, int, float]]
    """Start, end and genes per Mb."""


def size(bases: float) -> str:
    for unit, factor in (("Gb", 1e9), ("Mb", 1e6), ("kb", 1e3)):
        if bases >= factor:
            return f"{round(bases / factor, 1):g} {unit}"
    return f"{bases:.0f} bp"


def histograms(tally: Tally) -> list[Histogram]:
    charts = (
        (_lengths, "Gene length", "gene"),
        (_lengths, "Coding sequence length", "cds"),
        (_exon_counts, "Coding exons per gene", "cds_exons"),
        (_lengths, "Coding exon length", "coding_exon"),
        (_lengths, "Intron length", "intron"),
        (_lengths, "5' UTR length", "utr5"),
        (_lengths, "3' UTR length", "utr3"),
        (_confidence, "Gene confidence", "confidence"),
        (_confidence, "Exon confidence", "exon_confidence"),
    )
    return [
        chart(title, values) for chart, title, kind in charts if (values := tally.spreads[kind])
    ]


def _bars(values: Counter[int], edges: Sequence[float], labels: list[str]) -> list[tuple[str, int]]:
    counts = np.histogram(list(values), edges, weights=list(values.values()))[0]
    return list(zip(labels, counts.tolist(), strict=True))


def _lengths(title: str, lengths: Counter[int]) -> Histogram:
    low, high = int(np.log10(min(lengths))), int(np.log10(max(lengths))) + 1
    edges = np.logspace(low, high, 10 * (high - low) + 1).tolist()
    labels = [f"{size(left)} to {size(right)}" for left, right in pairwise(edges)]
    ticks = [((power - low) / (high - low), size(10**power)) for power in range(low, high + 1)]
    note = f"median {spread.median(lengths):,} bp"
    return Histogram(title, note, _bars(lengths, edges, labels), ticks)


def _exon_counts(title: str, exons: Counter[int]) -> Histogram:
    edges = [*range(1, MOST_EXONS + 1), np.inf]
    labels = [*map(str, range(1, MOST_EXONS)), f"{MOST_EXONS}+"]
    ticks = [
        ((count - 0.5) / MOST_EXONS, labels[count - 1]) for count in (1, 5, 10, 15, MOST_EXONS)
    ]
    return Histogram(title, f"mean {spread.mean(exons):.1f}", _bars(exons, edges, labels), ticks)


def _confidence(title: str, values: Counter[int]) -> Histogram:
    edges = np.linspace(0, 1, CONFIDENCE_BARS + 1)
    labels = [f"{left:.2f} to {right:.2f}" for left, right in pairwise(edges)]
    bars = _bars(values, np.rint(edges * CONFIDENCE_STEPS).tolist(), labels)
    ticks = [(place, f"{place:g}") for place in (0, 0.25, 0.5, 0.75, 1)]
    sure = sum(count for _, count in bars[CONFIDENCE_BARS // 2 :])
    return Histogram(title, f"{sure / values.total():.0%} at 0.5 or more", bars, ticks)


def natural_order(name: str) -> list[tuple[str, int, str]]:
    """A sort key that puts Scaffold_2 before Scaffold_11."""
    parts = re.findall(r"([^0-9]*)0*([0-9]*)", name.casefold())
    return [(text, len(digits), digits) for text, digits in parts]


def density(tally: Tally) -> list[DensityRow]:
    """Genes per Mb along the longest sequences."""
    shown = [each for each in tally.longest if each.bases]
    bases_per_gene = spread.total(tally.spreads["sequence"]) / max(tally.counts["genes"], 1)
    longest = max((each.bases for each in shown), default=0)
    width = 1 << int(max(longest / DENSITY_BARS, GENES_PER_BAR * bases_per_gene)).bit_length()
    shown.sort(key=lambda each: natural_order(each.name))
    return [_density_row(each, width) for each in shown]


def _density_row(starts: GeneStarts, width: int) -> DensityRow:
    # The last bar takes in a short remainder.
    lefts = [bar * width for bar in range(max(round(starts.bases / width), 1))]
    counts = np.add.reduceat(starts.counts, [left // starts.bin_width for left in lefts])
    bars = [
        (left, right, float(count * 1e6 / (right - left)))
        for count, (left, right) in zip(counts, pairwise([*lefts, starts.bases]), strict=True)
    ]
    return DensityRow(starts.name, starts.bases, sum(starts.counts), bars)


def density_scale(rows: Sequence[DensityRow]) -> float:
    """The top of the scale. One gene on a tiny contig must not flatten the chromosomes."""
    bars = [(end - start, per_mb) for row in rows for start, end, per_mb in row.bars if per_mb]
    widest = max((width for width, _ in bars), default=0)
    return max((per_mb for width, per_mb in bars if 2 * width >= widest), default=0)
