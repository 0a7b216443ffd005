"""What RNA and homologs do to genes, on scores that leave the decoder in doubt."""

from dataclasses import replace
from itertools import groupby
from types import SimpleNamespace

import numpy as np
import pytest

import evidence_files as files
from decoding import CONTENT, SENSE, build, dna, ideal_scores, orf
from genecad.decode.decoder import Decoder
from genecad.decode.options import DecodeOptions
from genecad.evidence.gather import gather
from genecad.evidence.genes import guided_genes
from genecad.evidence.homologs import Relative
from genecad.evidence.proteins import encode_protein
from genecad.evidence.ranking import Region
from genecad.evidence.support import count_support
from genecad.evidence.weights import shipped_weights
from genecad.genes import STRANDS, Interval, Transcript, is_complete_orf, splice
from genecad.schemes import FRAMED, NO_SITE
from genecad.tokens import encode, translate

DECODER = Decoder(FRAMED, DecodeOptions(content_weight=0.001, gene_cost=3))
KINDS = {"-": "gap", "u": "utr", "C": "cds", "i": "intron"}
RANDOM = np.random.default_rng(0)


def codons(count):
    return "".join(RANDOM.choice(SENSE, count))


# Introns are whole codons without a stop, so that a CDS can also run through them.
FLANK, FIRST, MIDDLE, LAST = dna(RANDOM, 300), f"ATG{codons(60)}", codons(40), f"{codons(60)}TAA"
INTRON, OTHER, LONGER = f"GTA{codons(20)}CAG", f"GCA{codons(25)}CAG", f"{codons(7)}CAG"


class Scene:
    """A sequence in pieces. A structure is a string with one of `KINDS` for each piece."""

    def __init__(self, folder, strand):
        self.folder, self.strand = folder, strand

    def of(self, *pieces, nats):
        """`nats` has the score of each structure's sites."""
        self.pieces = pieces
        self.tokens = self._built("C" * len(pieces))[0]
        self.scores = np.full((2, len(self.tokens), len(FRAMED.channels)), NO_SITE, np.int8)
        for structure, score in nats.items():
            sites = ideal_scores(self.tokens, [self._built(structure)[1]], round(8 * score))
            np.maximum(self.scores, sites, out=self.scores)
        self.scores[..., :CONTENT] = [0] + [-1] * (CONTENT - 1)

    def _built(self, structure):
        runs = groupby(zip(structure, self.pieces, strict=True), key=lambda pair: pair[0])
        return build([(KINDS[key], "".join(p for _, p in run)) for key, run in runs], self.strand)

    def mrna(self, structure):
        return self._built(structure)[1].transcripts[0]

    def cds(self, *structures):
        return sorted(self.mrna(each).cds for each in structures)

    def junctions(self, reads):
        rows = ((*each, count) for key, count in reads.items() for each in self.mrna(key).introns)
        return files.table(("s", start, end, ".", count, ".") for start, end, count in rows)

    def transcripts(self, reads):
        return files.table(
            files.bed12("s", self.strand, self.mrna(key).exons, n) for key, n in reads.items()
        )

    def proteins(self, *structures):
        proteins = (translate(splice(self.tokens, c, self.strand)) for c in self.cds(*structures))
        return "".join(f">p{number} A kinase\n{each}\n" for number, each in enumerate(proteins))

    def genes(self, **texts):
        scores = self.scores[STRANDS.index(self.strand)]
        if not texts:
            return DECODER.genes("s", self.strand, self.tokens, scores)
        for option, text in texts.items():
            (self.folder / option).write_text(text)
        rna, homologs = ([self.folder / each] * (each in texts) for each in ("rna", "homologs"))
        self.evidence = gather(rna, homologs, {"s": self.tokens}, self.folder / "e.npz", "")
        return guided_genes(DECODER, self.evidence, "s", self.strand, self.tokens, scores)

    def mains(self, **texts):
        return [gene.transcripts[0].cds for gene in self.genes(**texts)]


@pytest.fixture(params=STRANDS)
def scene(request, tmp_path):
    return Scene(tmp_path, request.param)


def test_the_junction_with_more_reads_wins(scene):
    scene.of(FLANK, FIRST, INTRON, LONGER, LAST, FLANK, nats={"-CiCC-": 4, "-CiiC-": 2})
    assert scene.mains() == scene.cds("-CiCC-")
    assert scene.mains(rna=scene.junctions({"-CiCC-": 1, "-CiiC-": 50})) == scene.cds("-CiiC-")
    assert scene.mains(rna=scene.junctions({"-CiCC-": 50, "-CiiC-": 1})) == scene.cds("-CiCC-")


def test_reads_find_an_at_ac_intron_that_the_network_cannot(scene):
    rest, middle = (MIDDLE, INTRON, LAST, FLANK), f"ATAA{codons(30)}C"
    scene.of(FLANK, FIRST, f"GT{middle}AG", *rest, nats={"-CiCiC-": 6})
    scores = scene.scores
    scores[:, slice(*scene.mrna("-CiC---").introns[0]), CONTENT:] = NO_SITE
    scene.of(FLANK, FIRST, f"AT{middle}AC", *rest, nats={})
    scene.scores = scores
    assert scene.mains() != scene.cds("-CiCiC-")
    (gene,) = scene.genes(rna=scene.junctions({"-CiCiC-": 30}))
    assert [gene.transcripts[0].cds] == scene.cds("-CiCiC-")
    assert gene.transcripts[0].is_intact


def test_a_supported_intron_costs_nothing_for_its_length(scene):
    long = f"GT{dna(RANDOM, 60_000)}AG"
    scene.of(FLANK, FIRST, long, MIDDLE, INTRON, LAST, FLANK, nats={"-CiCiC-": 3})
    assert scene.mains() != scene.cds("-CiCiC-")
    assert scene.mains(rna=scene.junctions({"-CiCiC-": 30})) == scene.cds("-CiCiC-")


def test_an_unsupported_intron_loses_only_in_a_gene_with_reads(scene):
    gene = FIRST, INTRON, MIDDLE, OTHER, LAST
    nats = {"-CiCCC-------": 5, "-CiCiC-------": 1, "-------CiCCC-": 5, "-------CiCiC-": 1}
    scene.of(FLANK, *gene, FLANK * 5, *gene, FLANK, nats=nats)
    before = scene.genes()
    assert scene.mains() == scene.cds("-CiCiC-------", "-------CiCiC-")
    after = scene.genes(rna=scene.junctions({"-CiCCC-------": 200}))
    assert [g.transcripts[0].cds for g in after] == scene.cds("-CiCCC-------", "-------CiCiC-")
    silent = -1 if scene.strand == "+" else 0
    unmarked = replace(after[silent].transcripts[0], attributes={})
    assert unmarked == before[silent].transcripts[0]
    assert after[silent].transcripts[0].attributes == {"supported_introns": "0"}


@pytest.mark.parametrize("form", [Scene.junctions, Scene.transcripts])
def test_a_second_isoform_needs_reads(scene, form):
    pieces = FLANK, FIRST, INTRON, LONGER, MIDDLE, OTHER, LAST, FLANK
    scene.of(*pieces, nats={"-CiCCiC-": 6, "-CiiCiC-": 3})
    (gene,) = scene.genes(rna=form(scene, {"-CiCCiC-": 90, "-CiiCiC-": 60}))
    assert [each.cds for each in gene.transcripts] == scene.cds("-CiCCiC-") + scene.cds("-CiiCiC-")
    for mrna in gene.transcripts:
        assert is_complete_orf(splice(scene.tokens, mrna.cds, scene.strand))
        assert 0 < mrna.confidence <= 1 and mrna.attributes == {"supported_introns": "1"}
    counts = count_support(scene.evidence, "s", [gene])
    assert counts["isoforms"] == counts["genes_fully_supported"] == counts["supported_genes"] == 1
    assert counts["unexplained_junctions"] == 0
    strong = count_support(scene.evidence, "s", [])
    assert strong["unexplained_junctions"] == strong["strong_junctions"] >= 2
    (gene,) = scene.genes(rna=form(scene, {"-CiCCiC-": 900, "-CiiCiC-": 1}))
    assert len(gene.transcripts) == 1


def test_utrs_are_those_of_the_transcript_with_most_reads(scene):
    short = "C" * 40
    pieces = FLANK, short, INTRON, short, FIRST, OTHER, LAST, short, short, FLANK
    scene.of(*pieces, nats={"----CiC---": 6})
    (gene,) = scene.genes(rna=scene.transcripts({"-uiuCiCu--": 20, "---uCiCuu-": 2}))
    assert [each.exons for each in gene.transcripts] == [scene.mrna("-uiuCiCu--").exons]


def test_a_transcript_points_to_its_start_codon(scene):
    pieces = FLANK, "C" * 40, FIRST, FIRST, INTRON, MIDDLE, OTHER, LAST, "C" * 40, FLANK
    scene.of(*pieces, nats={"--CCiCiC--": 4, "---CiCiC--": 8.5})
    assert scene.mains(rna=scene.junctions({"--CCiCiC--": 9})) == scene.cds("---CiCiC--")
    assert scene.mains(rna=scene.transcripts({"-uCCiCiCu-": 9})) == scene.cds("--CCiCiC--")


def test_a_homolog_chooses_among_rivals_and_is_named(scene):
    pieces = FLANK, FIRST, INTRON, f"{MIDDLE}CAG", LAST, "C" * 50, FLANK
    scene.of(*pieces, nats={"-CiiC--": 5, "-CiCC--": 4})
    assert scene.mains() == scene.mains(homologs=files.fasta(files.Case(0))) == scene.cds("-CiiC--")
    (gene,) = scene.genes(homologs=scene.proteins("-CiCC--"))
    (mrna,) = gene.transcripts
    assert [mrna.cds] == scene.cds("-CiCC--")
    assert mrna.attributes == {
        "homolog": "p0",
        "homolog_identity": "1",
        "homolog_coverage": "1",
        "homolog_description": "A kinase",
    }
    assert 0.5 < mrna.confidence <= min(mrna.cds_confidence)


@pytest.mark.parametrize("is_fused", [False, True])
def test_homologs_join_a_split_gene_and_part_a_fused_one(scene, is_fused):
    # An intron from before one gene's stop codon to after the next one's start joins the two.
    one, two = orf(RANDOM, 150)[:-3], orf(RANDOM, 120)[3:]
    scene.of(FLANK, one, "GTATAA", FLANK, "ATGCAG", two, FLANK, nats={"-CC----": 5, "----CC-": 5})
    apart, ends = scene.scores, (["-CC----", "----CC-"], ["-CiiiC-"])
    scene.of(*scene.pieces, nats={"-CiiiC-": 4.5 if is_fused else 2.75})
    np.maximum(scene.scores, apart, out=scene.scores)
    wrong, right = ends[::-1] if is_fused else ends
    assert scene.mains() == scene.cds(*wrong)
    assert scene.mains(homologs=scene.proteins(*right)) == scene.cds(*right)


@pytest.mark.parametrize("is_damaged", [False, True])
def test_a_damaged_gene_stays_only_if_no_intact_rival_matches_better(is_damaged):
    intact = f"{FIRST}TAA"
    bases = encode(f"{intact}{MIDDLE}{MIDDLE}{LAST}")
    short, bridged = (
        (Interval(0, len(intact)),),
        (Interval(0, len(FIRST)), Interval(len(intact), len(bases))),
    )
    draft = Transcript("", bridged, bridged, confidence=0.15, cds_confidence=(0.5, 0.5))
    draft.add_caution("inner_stop")
    protein = translate(splice(bases, bridged if is_damaged else short, "+"))[:-1]
    homologs = SimpleNamespace(relatives=lambda *_: [Relative(encode_protein(protein), 1.0)])
    (mrna,) = Region(0, bases, [draft], {short: 0.4}, homologs).genes(shipped_weights())
    assert (mrna.cds, mrna.is_damaged) == (bridged if is_damaged else short, is_damaged)


def test_a_homolog_carries_a_gene_across_a_gap_and_marks_it():
    bases = encode(f"{FIRST}GTATAA{'N' * 50}TTTCAG{MIDDLE}{LAST}")
    short = (Interval(0, len(FIRST) + 6),)
    whole = Interval(0, len(FIRST)), Interval(len(FIRST) + 62, len(bases))
    draft = Transcript("", short, short, confidence=0.6, cds_confidence=(0.6,))
    protein = encode_protein(translate(splice(bases, whole, "+"))[:-1])
    homologs = SimpleNamespace(relatives=lambda *_: [Relative(protein, 1.0)])
    region = Region(0, bases, [draft], {short: 0.6, whole: 0.3}, homologs)
    (mrna,) = region.genes(shipped_weights())
    assert (mrna.cds, mrna.cautions) == (whole, ("gap",))


def test_a_homolog_rescues_a_gene_that_just_failed(scene):
    scene.of(FLANK, FIRST, MIDDLE, LAST, FLANK, nats={"-CCC-": 1.25})
    assert not scene.mains()
    assert scene.mains(homologs=scene.proteins("-CCC-")) == scene.cds("-CCC-")


def test_miniprots_alignment_guides_the_gene(scene):
    scene.of(FLANK, FIRST, INTRON, LONGER, LAST, FLANK, nats={"-CiCC-": 5, "-CiiC-": 2})
    case = files.Case(0)
    case.genes = {"s": (scene.strand, scene.mrna("-CiiC-"))}
    (gene,) = scene.genes(homologs=files.miniprot(case))
    assert [gene.transcripts[0].cds] == scene.cds("-CiiC-")
    support = {"homolog": "protein0", "homolog_identity": "0.75", "homolog_coverage": "1"}
    assert gene.transcripts[0].attributes == support
