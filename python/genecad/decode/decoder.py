"""From one strand's scores to its genes, each with a confidence."""

import math
from collections.abc import Iterator
from dataclasses import replace
from itertools import groupby, islice
from pkgutil import resolve_name
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from genecad.decode.graph import Graph, Kind, tabulate
from genecad.decode.options import GRAPHS, DecodeOptions
from genecad.decode.posterior import span_probabilities
from genecad.decode.site_rules import site_rules
from genecad.decode.strand import ScoreTrack, StrandView
from genecad.decode.viterbi import best_path
from genecad.genes import Bases, Gene, Interval, Strand, Transcript
from genecad.schemes import Scheme
from genecad.tokens import Tokens, translate

FLANK = 500
"""Intergenic bases on each side of a gene in which other structures are weighed against it."""
CLUSTER_LIMIT = 100_000
"""Close neighbours are weighed together, as they might be one gene, up to this many bases."""

UTR_ENDS = 100


class Run(NamedTuple):
    start: int
    end: int
    kind: int
    first_state: int


class Decoder:
    """Holds no state between calls, so threads can share one."""

    def __init__(self, scheme: Scheme, options: DecodeOptions) -> None:
        self.scheme, self.options = scheme, options
        self.rules = site_rules(scheme, options)
        build = resolve_name(GRAPHS[options.graph])
        self.graph: Graph = build(scheme, options)
        self.tables = tabulate(self.graph, scheme)
        # A UTR ends almost as well at any of many bases. Summed, those paths would outweigh a
        # structure with fewer UTRs, such as one that a sequence's end cuts.
        utr_cost = options.utr_cost + options.temperature * math.log(UTR_ENDS)
        self.summed = tabulate(build(scheme, replace(options, utr_cost=utr_cost)), scheme)
        intergenic = np.where(self.tables.kinds == Kind.INTERGENIC, 0.0, -np.inf)
        self.between_genes = self.summed._replace(
            initial=np.tile(intergenic, (len(self.tables.initial), 1)), final=intergenic
        )

    def genes(self, name: str, strand: Strand, bases: Bases, scores: ScoreTrack) -> list[Gene]:
        """The genes on one strand of a sequence, in genome order and without IDs."""
        return self.genes_in(name, self.view(strand, bases, scores))

    def view(self, strand: Strand, bases: Bases, scores: ScoreTrack) -> StrandView:
        return StrandView(strand, bases, scores, self.rules)

    def loci(self, view: StrandView) -> list[list[Run]]:
        """The runs of each gene on the best path."""
        if not len(view):
            return []
        borders, states = best_path(self.tables, view)
        columns = borders[:-1], borders[1:], self.tables.kinds[states], states
        runs = map(Run, *(column.tolist() for column in columns))
        groups = (list(group) for _, group in groupby(runs, key=lambda run: run.kind > 0))
        return [locus for locus in groups if any(run.kind == Kind.CDS for run in locus)]

    def genes_in(self, name: str, view: StrandView) -> list[Gene]:
        strand, loci = view.strand, self.loci(view)
        genes = [
            Gene("", name, strand, [transcript])
            for region, cluster in _clusters(loci, len(view))
            for transcript in self._transcripts(view, region, cluster)
        ]
        return genes if strand == "+" else genes[::-1]

    def _transcripts(
        self, view: StrandView, region: Interval, loci: list[list[Run]]
    ) -> Iterator[Transcript]:
        stretch = view.read(*region)
        kinds = np.zeros(len(stretch.bases), dtype=np.uint8)
        spans = []
        for locus in loci:
            for run in locus:
                kinds[run.start - region.start : run.end - region.start] = run.kind
            coding = [run[:2] for run in locus if run.kind == Kind.CDS]
            spans += [(coding[0][0], coding[-1][1]), *coding]
        tables = self.summed._replace(
            initial=(self.between_genes if region.start > 0 else self.summed).initial,
            final=(self.between_genes if region.end < len(view) else self.summed).final,
        )
        # One more base on each side, so that a longer exon does not count as agreeing.
        bordered = (np.array(spans) + np.array([-1, 1]) - region.start).clip(0, len(kinds))
        posteriors = span_probabilities(tables, stretch, kinds, bordered, self.options.temperature)
        losses = self._site_losses(stretch.scores, np.array(spans) - region.start)
        chances = zip(posteriors.tolist(), losses.tolist(), strict=True)
        for locus in loci:
            cds = [run for run in locus if run.kind == Kind.CDS]
            coding_bases = np.concatenate(
                [stretch.bases[run.start - region.start : run.end - region.start] for run in cds]
            )
            transcript = self._transcript(view, locus, cds, coding_bases)
            (whole, _), exons = next(chances), list(islice(chances, len(cds)))
            mean_loss = sum(loss for _, loss in exons) / len(exons)
            transcript.confidence = confidence = self._confidence(whole, mean_loss)
            by_exon = tuple(max(self._confidence(*exon), confidence) for exon in exons)
            transcript.cds_confidence = by_exon if view.strand == "+" else by_exon[::-1]
            if transcript.cds_length - transcript.phase >= 3:
                yield transcript

    def _site_losses(self, scores: NDArray, spans: NDArray) -> NDArray:
        """The mean cross-entropy, in nats, of the best site at each of a span's two borders."""
        if not self.scheme.sites:
            return np.zeros(len(spans))
        beside = (spans[..., None] + np.array([-1, 0])).clip(0, len(scores) - 1)
        best = scores[beside, len(self.scheme.content) :].max(axis=(2, 3))
        inside = (spans > 0) & (spans < len(scores))
        return (np.logaddexp(0, -self.scheme.site_step * best) * inside).mean(axis=1)

    def _transcript(
        self, view: StrandView, locus: list[Run], cds: list[Run], coding_bases: Tokens
    ) -> Transcript:
        exons = []
        for intronic, group in groupby(
            locus, lambda run: run.kind in (Kind.INTRON, Kind.UTR_INTRON)
        ):
            if not intronic:
                parts = list(group)
                exons.append(view.on_genome(parts[0].start, parts[-1].end))
        phase = -self.graph.states[cds[0].first_state].codon_place % 3
        # A graph that knows no frame can run through a stop, and that is no complete gene.
        codons, spare = divmod(len(coding_bases) - phase, 3)
        protein = translate(coding_bases[phase:])
        return Transcript(
            id="",
            exons=tuple(sorted(exons)),
            cds=tuple(sorted(view.on_genome(run.start, run.end) for run in cds)),
            phase=phase,
            lacks_start=phase > 0 or not protein.startswith("M"),
            lacks_stop=spare > 0 or protein.find("*") != codons - 1,
        )

    def _confidence(self, posterior: float, site_loss: float) -> float:
        """A posterior is high wherever the graph leaves no rival, so weak sites lower it."""
        return round(posterior * math.exp(-self.options.site_loss_weight * site_loss), 3)


def _clusters(loci: list[list[Run]], length: int) -> Iterator[tuple[Interval, list[list[Run]]]]:
    """Groups of loci, each with a region that begins and ends between genes."""
    cluster: list[list[Run]] = []
    start = end = 0
    for index, locus in enumerate(loci):
        if not cluster:
            start = max(locus[0].start - FLANK, end - 1, 0)
        cluster.append(locus)
        last = index + 1 == len(loci)
        gap = (length if last else loci[index + 1][0].start) - locus[-1].end
        if last or gap > 2 * FLANK or locus[-1].end - start > CLUSTER_LIMIT:
            end = locus[-1].end + min(FLANK, gap if last else (gap + 1) // 2)
            yield Interval(start, end), cluster
            cluster = []
