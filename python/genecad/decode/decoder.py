"""From one strand's scores to its genes, each with a confidence."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain, groupby, islice, pairwise
from pkgutil import resolve_name

import numpy as np
from numpy.typing import NDArray

from genecad.decode.graph import Graph, Kind, tabulate
from genecad.decode.joined import GAP, Block, JoinedStrand
from genecad.decode.lattice import Lattice, forward_backward
from genecad.decode.options import GRAPHS, DecodeOptions
from genecad.decode.posterior import span_probabilities
from genecad.decode.site_rules import site_rules
from genecad.decode.strand import ScoreTrack, StrandView
from genecad.decode.transcripts import coding_exons, transcript_of
from genecad.decode.viterbi import Run, best_runs
from genecad.genes import Bases, Gene, Interval, Strand, Transcript
from genecad.schemes import Scheme

FLANK = 500
"""Intergenic rows on each side of a gene in which other structures are weighed against it."""
CLUSTER_LIMIT = 100_000
"""Close neighbours are weighed together, as they might be one gene, up to this many rows."""
UTR_ENDS = 100
DAMAGE_DISCOUNT = 0.25
"""The posterior says whether a gene is damaged, but the place of the damage is a guess."""

Locus = list[Run]


class Decoder:
    """Holds no state between calls, so threads can share one."""

    def __init__(self, scheme: Scheme, options: DecodeOptions) -> None:
        self.scheme, self.options = scheme, options
        self.rules = site_rules(scheme, options)
        build = resolve_name(GRAPHS[options.graph])
        self.graph: Graph = build(scheme, options)
        self.tables = tabulate(self.graph, scheme)
        self._coding_classes = np.unique(self.tables.contents[self.tables.kinds == Kind.CDS])
        # A UTR ends almost as well at any of many bases. Summed, those paths would outweigh a
        # structure with fewer UTRs, such as one that a sequence's end cuts.
        utr_cost = options.utr_cost + options.temperature * math.log(UTR_ENDS)
        self.summed = tabulate(build(scheme, replace(options, utr_cost=utr_cost)), scheme)

    def genes(self, name: str, strand: Strand, bases: Bases, scores: ScoreTrack) -> list[Gene]:
        """The genes on one strand of a sequence, in genome order and without IDs."""
        return self.genes_in(name, self.view(strand, bases, scores))

    def view(self, strand: Strand, bases: Bases, scores: ScoreTrack) -> StrandView:
        return StrandView(strand, bases, scores, self.rules)

    def genes_in(self, name: str, view: StrandView) -> list[Gene]:
        strand = self.joined(view)
        genes = [
            Gene("", name, view.strand, [transcript])
            for region, cluster in _clusters(self._loci(strand), len(strand))
            for transcript in self._transcripts(strand, region, cluster)
        ]
        return genes if view.strand == "+" else genes[::-1]

    def joined(self, view: StrandView) -> JoinedStrand:
        lengths = view.introns["end"] - view.introns["start"]
        introns = view.introns[lengths >= self.options.min_intron_length]
        return JoinedStrand(replace(view, introns=introns), self.tables)

    def loci(self, view: StrandView) -> list[Locus]:
        """The runs of each gene on the best path, in positions from the strand's 5' end."""
        strand, found = self.joined(view), []
        for locus in self._loci(strand):
            spans = strand.breaks.positions([run[:2] for run in locus]).tolist()
            found.append(
                [Run._make((*span, *run[2:])) for span, run in zip(spans, locus, strict=True)]
            )
        return found

    def lattice(self, strand: JoinedStrand, start: int, end: int, temperature: float) -> Lattice:
        """From one position between genes to another. Its rows are positions too."""
        first, last = strand.breaks.rows((start, end - 1)).tolist()
        lattice = forward_backward(self.summed, strand, first, last + 1, temperature)
        return lattice._replace(rows=strand.breaks.positions(lattice.rows))

    def _loci(self, strand: JoinedStrand) -> Iterator[Locus]:
        groups = groupby(best_runs(self.tables, strand), key=lambda run: run.kind > 0)
        loci = (list(group) for _, group in groups)
        return (locus for locus in loci if any(run.kind == Kind.CDS for run in locus))

    def _transcripts(
        self, strand: JoinedStrand, region: Interval, loci: list[Locus]
    ) -> Iterator[Transcript]:
        block, origin = strand.read(*region), region.start
        changes, found, counts = [(origin, 0)], [], []
        for locus in loci:
            changes += [*((run.start, run.kind) for run in locus), (locus[-1].end, 0)]
            coding = coding_exons(locus)
            found += [(coding[0][0], coding[-1][1]), *coding]
            counts.append(len(coding))
        spans = np.array(found)
        # One more base on each side, so that a longer exon does not count as agreeing.
        bordered = (spans + np.array([-1, 1])).clip(*region)
        lattice = forward_backward(self.summed, strand, *region, self.options.temperature)
        borders, kinds = np.array(changes).T
        posteriors = span_probabilities(self.summed, lattice, borders, kinds, bordered)
        losses = self._site_cross_entropies(block, spans - origin)
        measures, bases = zip(posteriors.tolist(), losses.tolist(), strict=True), block.bases
        for locus, count in zip(loci, counts, strict=True):
            (whole, _), exons = next(measures), list(islice(measures, count))
            if made := transcript_of(
                self.graph, strand, locus, lambda start, end: bases[start - origin : end - origin]
            ):
                transcript, exon_numbers = made
                mean_loss = sum(loss for _, loss in exons) / count
                rows = [block.scores[a - origin : b - origin] for a, b in coding_exons(locus)]
                whole *= self._coding_share(rows) ** self.options.coding_loss_weight
                whole *= DAMAGE_DISCOUNT if transcript.is_damaged else 1
                transcript.confidence = confidence = self._confidence(whole, mean_loss)
                by_exon = (max(self._confidence(*exons[each]), confidence) for each in exon_numbers)
                transcript.cds_confidence = tuple(by_exon)
                yield transcript

    def _site_cross_entropies(self, block: Block, spans: NDArray) -> NDArray:
        """The mean cross-entropy, in nats, of the best site at each of a span's two borders."""
        if not self.scheme.sites:
            return np.zeros(len(spans))
        beside = (spans[..., None] + np.array([-1, 0])).clip(0, len(block.scores) - 1)
        best = block.scores[beside, len(self.scheme.content) :].max(axis=(2, 3))
        at_gap = (block.flags[beside] & GAP).any(axis=2)
        has_site = (spans > 0) & (spans < len(block.scores)) & ~at_gap
        return (np.logaddexp(0, -self.scheme.site_step * best) * has_site).mean(axis=1)

    def _coding_share(self, exons: list[NDArray]) -> float:
        """The mean probability that a base is coding, from the scores of some exons."""
        content = np.concatenate(exons)[:, : len(self.scheme.content)]
        odds = np.exp(content.T * np.float32(self.scheme.content_step), order="C")
        return float((odds[self._coding_classes].sum(axis=0) / odds.sum(axis=0)).mean())

    def _confidence(self, posterior: float, site_loss: float) -> float:
        """A posterior is high wherever the graph leaves no rival, so weak sites lower it."""
        return round(posterior * math.exp(-self.options.site_loss_weight * site_loss), 3)


def _clusters(loci: Iterable[Locus], length: int) -> Iterator[tuple[Interval, list[Locus]]]:
    """Groups of loci, each with a region that begins and ends between genes."""
    cluster: list[Locus] = []
    start = end = 0
    for locus, following in pairwise(chain(loci, [[]])):
        if not cluster:
            start = max(locus[0].start - FLANK, end - 1, 0)
        cluster.append(locus)
        gap = (following[0].start if following else length) - locus[-1].end
        if not following or gap > 2 * FLANK or locus[-1].end - start > CLUSTER_LIMIT:
            end = locus[-1].end + min(FLANK, (gap + 1) // 2 if following else gap)
            yield Interval(start, end), cluster
            cluster = []
