"""What the grammar promises about genes."""

from dataclasses import replace

import numpy as np
import pytest

from decoding import (
    CONTENT,
    build,
    damaged_gene,
    decode,
    dna,
    ideal_scores,
    intron,
    orf,
    random_gene,
    structure,
)
from genecad.decode.decoder import DAMAGE_DISCOUNT, Decoder
from genecad.decode.options import DecodeOptions
from genecad.decode.strand import INTRON_HINT
from genecad.decode.transcripts import SHORTEST_UTR_EXON
from genecad.decode.viterbi import BLOCK
from genecad.errors import GenecadError
from genecad.genes import Interval, is_complete_orf, splice
from genecad.schemes import DAMAGE_SITES, FRAMED, FRAMED_WITH_DAMAGE, NO_SITE, skipped_row
from genecad.tokens import N, encode, reverse_complement, to_letters, translate


@pytest.fixture
def random():
    return np.random.default_rng(1)


def spliced(random, coding, cut, length):
    gap = ("gap", dna(random, 300))
    parts = [("cds", coding[:cut]), ("intron", intron(random, length)), ("cds", coding[cut:])]
    return build([gap, *parts, gap])


@pytest.mark.parametrize("seed", range(30))
def test_genes_survive_labelling_and_decoding(seed):
    tokens, gene = random_gene(np.random.default_rng(seed))
    (found,) = decode(tokens, ideal_scores(tokens, [gene]))
    assert structure(found) == structure(gene)
    assert not found.transcripts[0].partial
    assert found.transcripts[0].confidence > 0.95


@pytest.mark.parametrize("seed", range(10))
def test_any_scores_give_only_well_formed_genes(seed):
    random = np.random.default_rng(seed)
    tokens = encode(dna(random, 5000))
    tokens[random.integers(0, len(tokens), 20)] = N
    for start in random.integers(0, len(tokens), 5):
        tokens[start : start + 25] = N
    scheme = FRAMED_WITH_DAMAGE if seed % 2 else FRAMED
    scores = random.integers(-60, 40, (2, len(tokens), len(scheme.channels))).astype(np.int8)
    scores[..., len(FRAMED.channels) :][random.random((2, len(tokens))) < 0.97] = NO_SITE
    genes = decode(tokens, scores, min_intron_length=33)
    assert len(genes) > 2
    for gene in genes:
        (transcript,) = gene.transcripts
        coding = splice(tokens, transcript.cds, gene.strand)
        assert transcript.partial or is_complete_orf(coding)
        assert "*" not in translate(coding[transcript.phase :])[:-1]
        assert 0 <= transcript.confidence <= min(transcript.cds_confidence) + 0.001 <= 1.001
        assert len(transcript.cds_confidence) == len(transcript.cds)
        spans_gap = "N" * 10 in to_letters(tokens[gene.start : gene.end])
        assert spans_gap == ("gap" in transcript.cautions)
        assert "N" * 10 not in to_letters(splice(tokens, transcript.exons, gene.strand))
        if {"frameshift", "inner_stop"}.isdisjoint(transcript.cautions):
            for span in transcript.introns:
                letters = to_letters(splice(tokens, [span], gene.strand))
                assert len(letters) >= 33 and letters[:2] in ("GT", "GC") and letters[-2:] == "AG"
                assert N not in (tokens[span.start - 1], tokens[span.end])
        first, last = transcript.cds[0].start, transcript.cds[-1].end
        for start, end in transcript.exons:
            assert end - start >= SHORTEST_UTR_EXON or (end > first and start < last)
    mirrored = decode(reverse_complement(tokens), scores[::-1, ::-1], min_intron_length=33)
    assert sorted((gene.strand, gene.start, gene.end) for gene in genes) == sorted(
        ("+" if gene.strand == "-" else "-", len(tokens) - gene.end, len(tokens) - gene.start)
        for gene in mirrored
    )


@pytest.mark.parametrize("stop", ["TAA", "TAG", "TGA"])
@pytest.mark.parametrize("cut", [1, 2])
def test_no_stop_forms_across_a_junction(random, stop, cut):
    tokens, gene = spliced(random, "ATG" + "GCC" * 30 + "CAA" + "GCC" * 30 + "TAA", 93 + cut, 80)
    scores = ideal_scores(tokens, [gene])
    first, second = gene.transcripts[0].cds
    tokens[np.r_[first.end - cut : first.end, second.start : second.start + 3 - cut]] = encode(stop)
    assert decode(tokens, scores) == []


def test_a_48_base_intron_is_exact_and_the_minimum_is_an_option(random):
    tokens, gene = spliced(random, orf(random, 80), 100, 48)
    scores = ideal_scores(tokens, [gene])
    assert [structure(found) for found in decode(tokens, scores, min_intron_length=48)] == [
        structure(gene)
    ]
    assert not any(
        each.transcripts[0].introns for each in decode(tokens, scores, min_intron_length=49)
    )
    with pytest.raises(GenecadError, match="give 4 to 500"):
        DecodeOptions(min_intron_length=3)


def test_an_intron_longer_than_windows_and_blocks_leaves_the_gene_whole(random):
    tokens, gene = spliced(random, orf(random, 80), 100, BLOCK + 1000)
    assert [structure(each) for each in decode(tokens, ideal_scores(tokens, [gene]))] == [
        structure(gene)
    ]


def test_complete_neighbours_stay_apart(random):
    tokens, gene = spliced(random, orf(random, 80), 100, 80)
    scores = ideal_scores(tokens, [gene])
    assert len(decode(np.tile(tokens, 2), np.tile(scores, (1, 2, 1)))) == 2


def test_a_weak_micro_exon_loses_to_a_strong_start_and_a_strong_one_survives(random):
    tokens, long_gene = spliced(random, "ATG" + orf(random, 80), 3, 60)
    short_cds = long_gene.transcripts[0].cds[1:]
    start = FRAMED.channel("start")

    def found(site):
        scores = ideal_scores(tokens, [long_gene], site)
        scores[0, : short_cds[0].start, 0] = 0
        scores[0, short_cds[0].start, start] = 16
        scores[0, short_cds[0].end - 1, FRAMED.channel("stop")] = 64
        return decode(tokens, scores, inner_start_cost=0.0)[0].transcripts[0].cds

    assert found(site=8) == short_cds
    assert found(site=48) == long_gene.transcripts[0].cds


def test_a_coding_blip_is_no_exon_but_a_real_one_base_exon_is_kept(random):
    coding, gap = orf(random, 80), ("gap", dna(random, 200))
    first, second = intron(random, 60), intron(random, 60)
    exons = [("cds", coding[:90]), ("cds", coding[90]), ("cds", coding[91:])]
    tokens, gene = build(
        [gap, exons[0], ("intron", first), exons[1], ("intron", second), exons[2], gap]
    )
    assert structure(decode(tokens, ideal_scores(tokens, [gene]))[0]) == structure(gene)

    long_intron = ("intron", first + "C" + second)
    tokens, gene = build([gap, exons[0], long_intron, ("cds", coding[90:]), gap])
    scores = ideal_scores(tokens, [gene])
    scores[0, 200 + 90 + 60, :CONTENT] = [-16] * 5 + [0] * 3
    assert structure(decode(tokens, scores)[0]) == structure(gene)


def test_a_tiny_orf_needs_more_evidence_and_sensitivity_recovers_it(random):
    def found(codons, **options):
        gap = ("gap", dna(random, 200))
        tokens, gene = build([gap, ("cds", orf(random, codons)), gap])
        return len(decode(tokens, ideal_scores(tokens, [gene], site=0), **options))

    assert (found(100), found(7), found(7, sensitivity=8.0)) == (1, 0, 1)


@pytest.mark.parametrize("strand", ["+", "-"])
@pytest.mark.parametrize("cut", [30, 31, 32, 150, 201])
def test_a_gene_cut_by_a_contig_end_is_partial_and_in_frame(random, strand, cut):
    coding = orf(random, 150)
    parts = [("cds", coding[:100]), ("intron", intron(random, 100)), ("cds", coding[100:])]
    tokens, gene = build(parts, strand)
    scores = ideal_scores(tokens, [gene])
    kept = slice(cut, -40) if strand == "+" else slice(40, -cut)
    (found,) = decode(tokens[kept], scores[:, kept])
    (transcript,) = found.transcripts
    assert transcript.lacks_start and transcript.lacks_stop
    protein = translate(splice(tokens[kept], transcript.cds, strand)[transcript.phase :])
    assert len(protein) > 90 and protein in translate(encode(coding))


def test_a_gene_may_fill_its_contig(random):
    tokens, gene = build([("cds", orf(random, 100))])
    (found,) = decode(tokens, ideal_scores(tokens, [gene]))
    assert found.transcripts[0].cds == (Interval(0, 300),)
    assert not found.transcripts[0].partial


def test_weak_sites_lower_the_confidence_of_a_gene_that_has_no_rival(random):
    tokens, gene = spliced(random, orf(random, 200), 300, 80)
    strong, weak = (
        decode(tokens, ideal_scores(tokens, [gene], site), content_weight=0.5) for site in (64, 0)
    )
    assert strong[0].transcripts[0].confidence == pytest.approx(1, abs=0.01)
    assert weak[0].transcripts[0].confidence == pytest.approx(0.5**0.5, abs=0.01)


def test_doubt_that_the_bases_are_coding_lowers_the_confidence(random):
    tokens, gene = spliced(random, orf(random, 200), 300, 80)
    scores = ideal_scores(tokens, [gene])
    scores[0, slice(*gene.main.cds[0]), FRAMED.channel("intergenic")] = 0
    (found,) = decode(tokens, scores, coding_loss_weight=1)
    assert found.main.confidence == pytest.approx(0.75, abs=0.01)


def test_a_cut_gene_is_not_outweighed_by_the_many_ends_of_a_rival_s_utr(random):
    tokens, gene = build([("gap", dna(random, 200)), ("cds", orf(random, 200))])
    scores = ideal_scores(tokens, [gene], site=16)[:, :600]
    scores[..., :CONTENT] = 0
    (found,) = decode(tokens[:600], scores, gene_cost=0, partial_cost=1)
    assert found.transcripts[0].lacks_stop and found.transcripts[0].confidence > 0.3


def test_two_equally_good_starts_halve_the_confidence(random):
    gap = ("gap", dna(random, 200))
    coding = "ATG" + orf(random, 80)
    tokens, gene = build(
        [gap, ("cds", coding[:90]), ("intron", intron(random, 60)), ("cds", coding[90:]), gap]
    )
    scores = ideal_scores(tokens, [gene])
    scores[0, 200:203, 0] = 0
    scores[0, 203, FRAMED.channel("start")] = scores[0, 200, FRAMED.channel("start")]
    (transcript,) = decode(tokens, scores, inner_start_cost=0.0)[0].transcripts
    assert transcript.confidence == pytest.approx(0.5, abs=0.1)
    assert transcript.cds_confidence == pytest.approx((transcript.confidence, 1.0), abs=0.01)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("damage", DAMAGE_SITES)
def test_a_damaged_gene_is_marked_and_skips_the_damage(damage, seed):
    tokens, scores, _, place = damaged_gene(np.random.default_rng(seed), damage)
    for (gene,), bases in (
        (decode(tokens, scores), tokens),
        (decode(reverse_complement(tokens), scores[::-1, ::-1]), reverse_complement(tokens)),
    ):
        (transcript,) = gene.transcripts
        assert transcript.cautions == ("inner_stop" if damage == "inner_stop" else "frameshift",)
        assert not transcript.partial and transcript.exons == transcript.cds
        assert transcript.confidence == pytest.approx(DAMAGE_DISCOUNT, abs=0.01)
        assert is_complete_orf(splice(bases, transcript.cds, gene.strand))
        assert transcript.cds_length == (300 if damage == "insertion" else 297)
        ((start, end),) = transcript.introns
        assert end - start == 1 + ("insertion", "deletion", "inner_stop").index(damage)
        assert start - 1 <= (place if gene.strand == "+" else len(tokens) - 1 - place) <= end
    assert decode(tokens, scores, damage_cost=100) == []


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("damage", DAMAGE_SITES)
def test_the_frames_alone_show_damage(damage, seed):
    tokens, scores, _, place = damaged_gene(np.random.default_rng(seed), damage)
    scores[..., len(FRAMED.channels) :] = NO_SITE
    (gene,) = decode(tokens, scores)
    assert gene.main.cautions == ("inner_stop" if damage == "inner_stop" else "frameshift",)
    ((start, _),) = gene.main.introns
    assert abs(start - place) < 30 and not gene.main.partial


@pytest.mark.parametrize("strand", ["+", "-"])
def test_a_gap_in_an_exon_cuts_a_gene_and_one_in_an_intron_is_marked(random, strand):
    coding, flank = orf(random, 200), ("gap", dna(random, 200))
    parts = [("cds", coding[:300]), ("intron", intron(random, 200)), ("cds", coding[300:])]
    whole, gene = build([flank, *parts, flank], strand)
    scores, (first, second) = ideal_scores(whole, [gene]), gene.transcripts[0].cds

    def with_gap(start):
        tokens = whole.copy()
        tokens[start : start + 20] = N
        return [each.transcripts[0] for each in decode(tokens, scores, gap_cost=0, partial_cost=1)]

    (spanning,) = with_gap(600)
    assert spanning.cds == (first, second) and spanning.cautions == ("gap",)
    left, right = with_gap(350)
    assert (left.cds, right.cds) == (((200, 350),), ((370, 500), second))
    five, three = (left, right) if strand == "+" else (right, left)
    assert (five.lacks_start, five.lacks_stop) == (False, True)
    assert (three.lacks_start, three.lacks_stop) == (True, False)


@pytest.mark.parametrize("length, genes", [(200_000, 1), (2_000_000, 0)])
def test_an_intron_may_be_long_but_not_endless(random, length, genes):
    tokens, gene = spliced(random, orf(random, 80), 100, 80)
    scores, copies = ideal_scores(tokens, [gene], site=24), np.ones(len(tokens), dtype=int)
    scores[:, 440], copies[440] = skipped_row(FRAMED), length
    assert len(decode(tokens.repeat(copies), scores.repeat(copies, axis=1))) == genes


@pytest.mark.parametrize("length, cost", [(500, 0.405), (2500, 2.025), (5000, 4.05), (200_000, 6)])
def test_an_intron_s_cost_rises_steeply_and_then_slowly(random, length, cost):
    tokens, gene = spliced(random, orf(random, 80), 100, length)
    scores = ideal_scores(tokens, [gene], site=24)
    options = {"long_intron_cost": 4, "intron_decay": 1e5, "content_weight": 0, "partial_cost": 99}
    # The four sites earn 3 nats each.
    for margin, genes in ((-0.01, 1), (0.01, 0)):
        assert len(decode(tokens, scores, gene_cost=12 - cost + margin, **options)) == genes


@pytest.mark.parametrize("ends", ["GTAG", "ATAC"])
def test_a_hinted_intron_counts_as_a_pair_whatever_its_ends_and_content(random, ends):
    tokens, gene = spliced(random, orf(random, 200), 301, 20_000)
    ((start, end),) = gene.transcripts[0].introns
    scores = ideal_scores(tokens, [gene])[0]
    scores[start:end] = scores[0]
    tokens[np.r_[start : start + 2, end - 2 : end]] = encode(ends)
    decoder = Decoder(FRAMED, DecodeOptions())

    def found(*hints):
        view = replace(decoder.view("+", tokens, scores), introns=np.array([*hints], INTRON_HINT))
        return decoder.genes_in("s", view)

    (hinted,) = found((start, end, 10.0))
    assert structure(hinted) == structure(gene)
    assert found() == []
    halves = found((start, end - 30, 10.0), (start + 30, end, 10.0))
    assert all((start, end) not in each.transcripts[0].introns for each in halves)
