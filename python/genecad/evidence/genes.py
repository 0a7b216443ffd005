"""One strand's genes, decoded with evidence."""

from collections.abc import Iterator
from dataclasses import replace

from genecad.decode.decoder import Decoder
from genecad.decode.graph import Kind
from genecad.decode.strand import ScoreTrack, StrandView
from genecad.errors import GenecadError
from genecad.evidence.chains import Chains, Exons
from genecad.evidence.hints import Hint, from_five_prime
from genecad.evidence.homologs import Homologs
from genecad.evidence.isoforms import Locus
from genecad.evidence.junctions import Junctions
from genecad.evidence.ranking import regions_of
from genecad.evidence.sites import penalties, summed, with_hints
from genecad.evidence.store import Evidence
from genecad.evidence.support import add_support
from genecad.evidence.utrs import follow_transcripts, rooms
from genecad.evidence.weights import Weights, shipped_weights
from genecad.genes import Bases, Gene, Interval, Strand, Transcript
from genecad.intervals import merge


def check_decoder(decoder: Decoder) -> None:
    if not decoder.scheme.sites or decoder.options.graph != "grammar":
        raise GenecadError(
            "--rna and --homologs need a model that scores splice sites, such as the default "
            "one, and --graph grammar"
        )


def guided_genes(
    decoder: Decoder,
    evidence: Evidence,
    name: str,
    strand: Strand,
    bases: Bases,
    scores: ScoreTrack,
) -> list[Gene]:
    """As `Decoder.genes`. A gene's main isoform comes first, and each says what supports it."""
    check_decoder(decoder)
    if not len(bases):
        return []
    view = decoder.view(strand, bases, scores)
    return GuidedStrand(decoder, evidence, name, view, shipped_weights()).genes()


class GuidedStrand:
    """Positions count from the 5' end of the strand, except in the finished genes."""

    def __init__(
        self, decoder: Decoder, evidence: Evidence, name: str, view: StrandView, weights: Weights
    ) -> None:
        self.decoder, self.name, self.weights = decoder, name, weights
        self.has_rna: bool = evidence.header["has_rna"]
        hints = from_five_prime(evidence.hints(name, view.strand), view.strand, len(view))
        self.junctions = Junctions(hints, weights)
        self.transcripts = Chains(hints, Hint.EXON)
        self.homologs = Homologs(evidence, Chains(hints, Hint.CODING), view)
        self.view = with_hints(view, self.junctions, hints, weights)
        self.network_view = view
        """Without the evidence."""

    def genes(self) -> list[Gene]:
        genes = []
        for locus in self.loci():
            mrnas = [locus.main, *locus.isoforms(self.network_view, self.weights)]
            for mrna in mrnas:
                add_support(mrna, self.junctions if self.has_rna else None, self.homologs)
            genes.append(Gene("", self.name, self.view.strand, list(map(self.turned, mrnas))))
        return genes if self.view.strand == "+" else genes[::-1]

    def loci(self) -> Iterator[Locus]:
        """Each gene's finished main isoform, with the evidence around it."""
        view = self.steered_view()
        mains = self.decoded(view)
        if self.homologs:
            regions = regions_of(self.decoder, view, mains, self.homologs)
            mains = [main for region in regions for main in region.genes(self.weights)]
        for main, room in zip(mains, rooms(mains, len(view)), strict=True):
            chains = self.transcripts.overlapping(main.cds) if self.transcripts else []
            locus = Locus(main, room, self.junctions, chains)
            if locus.is_sound:
                follow_transcripts(main, locus.chains)
            yield locus

    def decoded(self, view: StrandView) -> list[Transcript]:
        genes = self.decoder.genes_in(self.name, view)
        return sorted((self.turned(gene.transcripts[0]) for gene in genes), key=lambda m: m.start)

    def steered_view(self) -> StrandView:
        """Adds the evidence that can be weighed only against a draft of the genes."""
        view = self.view
        if self.junctions:
            exons = self.draft(view, (Kind.UTR5, Kind.UTR3, Kind.CDS))
            more = penalties(view, self.junctions, exons, self.weights["rna"])
            view = replace(view, bonuses=summed(view.bonuses, more))
        return view

    def draft(self, view: StrandView, kinds: tuple[Kind, ...]) -> list[Exons]:
        return [
            merge(Interval(run.start, run.end) for run in locus if run.kind in kinds)
            for locus in self.decoder.loci(view)
        ]

    def turned(self, mrna: Transcript) -> Transcript:
        """From positions in the genome to those on the strand, or back."""
        if self.view.strand == "+":
            return mrna
        exons, cds = (
            tuple(self.view.on_genome(*each) for each in reversed(intervals))
            for intervals in (mrna.exons, mrna.cds)
        )
        return replace(mrna, exons=exons, cds=cds, cds_confidence=mrna.cds_confidence[::-1])
