"""The sparse sweeps against plain enumeration of every path."""

import math

import numpy as np
import pytest

from decoding import CONTENT, ideal_scores, random_gene
from genecad.cli.example import GENOME
from genecad.decode.decoder import Decoder
from genecad.decode.grammar import gene_grammar
from genecad.decode.graph import Kind, tabulate
from genecad.decode.options import DecodeOptions
from genecad.decode.posterior import span_probabilities
from genecad.decode.steps import decision_points
from genecad.decode.strand import StrandView
from genecad.decode.viterbi import best_path
from genecad.genes import STRANDS
from genecad.io.fasta import read_fasta
from genecad.labels import UTR3, UTR5
from genecad.models import folder
from genecad.schemes import FRAMED, NO_SITE
from genecad.scoring.runner import Runner, score_sequence
from genecad.tokens import encode

WEIGHT = 0.3
OPTIONS = DecodeOptions(min_intron_length=4, gene_cost=1, partial_cost=1, content_weight=WEIGHT)
GRAPH = gene_grammar(FRAMED, OPTIONS)
TABLES = tabulate(GRAPH, FRAMED)._replace(beam=math.inf)


def random_case(seed, words):
    random = np.random.default_rng(seed)
    letters = "".join(random.choice(["ATG", "GT", "AG", "TAA", "TGA", "GC", "C", "A", "N"], words))
    scores = random.integers(-30, 50, (len(letters), len(FRAMED.channels))).astype(np.int8)
    scores[:, :CONTENT] = random.integers(-16, 1, (len(letters), CONTENT))
    scores[:, CONTENT:][random.random((len(letters), len(FRAMED.sites))) < 0.2] = NO_SITE
    return letters, scores


def every_path(letters, scores):
    """Pairs of each path's kinds and its score, straight from the definition of a graph."""
    flanked = f"NN{letters}NN"

    def content(state, position):
        channel = FRAMED.channel(GRAPH.states[state].content)
        return WEIGHT * FRAMED.content_step * scores[position, channel]

    def site(name, position):
        value = scores[position, FRAMED.channel(name)] if name else 0
        return -math.inf if value == NO_SITE else FRAMED.site_step * value

    paths = [
        ((number,), state.initial + content(number, 0))
        for number, state in enumerate(GRAPH.states)
        if letters[0] in state.initial_letters
    ]
    for position in range(1, len(letters)):
        steps = {}
        for edge in GRAPH.edges:
            if all(flanked[position + 2 + offset] in allowed for offset, allowed in edge.bases):
                gain = edge.weight + content(edge.target, position)
                gain += site(edge.site, position) + site(edge.exit_site, position - 1)
                steps.setdefault(edge.source, []).append((edge.target, gain))
        paths = [
            ((*states, target), score + gain)
            for states, score in paths
            if score > -math.inf
            for target, gain in steps.get(states[-1], [])
        ]
    kinds = TABLES.kinds[np.array([states for states, _ in paths])]
    return kinds, np.array([score + GRAPH.states[states[-1]].final for states, score in paths])


def decoded_kinds(tables, view, **options):
    borders, states = best_path(tables, view, **options)
    return np.repeat(tables.kinds[states], np.diff(borders))


@pytest.mark.parametrize("seed", range(40))
def test_best_path_and_probabilities_equal_brute_force(seed):
    letters, scores = random_case(seed, words=1 + seed % 12)
    kinds, totals = every_path(letters, scores)
    view = StrandView("+", encode(letters), scores)
    best = decoded_kinds(TABLES, view)
    assert totals[(kinds == best).all(axis=1)].max() == pytest.approx(totals.max())

    spans = np.array([(a, b) for b in range(1, len(letters) + 1) for a in range(0, b, 3)])
    weights = np.exp((totals - totals.max()) / 2)
    agrees = np.maximum(kinds, Kind.UTR_INTRON) == np.maximum(best, Kind.UTR_INTRON)
    expected = [weights[agrees[:, a:b].all(axis=1)].sum() / weights.sum() for a, b in spans]
    found = span_probabilities(TABLES, view.read(0, len(letters)), best, spans, temperature=2)
    assert found == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize("block", [1, 2, 7, 100])
def test_blocks_give_the_path_of_a_whole_sequence(block):
    letters, scores = random_case(block, words=1500)
    view = StrandView("+", encode(letters), scores)
    whole = decoded_kinds(TABLES, view)
    assert (whole == Kind.CDS).any()
    assert (decoded_kinds(TABLES, view, block=block) == whole).all()


@pytest.mark.parametrize("seed", range(10))
def test_skipping_plainly_intergenic_bases_keeps_the_best_path(seed):
    tokens, gene = random_gene(np.random.default_rng(seed))
    scores = ideal_scores(tokens, [gene], site=24)[STRANDS.index(gene.strand)]
    view = StrandView(gene.strand, tokens, scores)
    tables = tabulate(gene_grammar(FRAMED, DecodeOptions()), FRAMED)
    skipping = decoded_kinds(tables, view, block=64)
    assert (skipping == Kind.CDS).any()
    assert (skipping == decoded_kinds(tables._replace(beam=math.inf), view)).all()


@pytest.mark.parametrize("seed", range(10))
def test_the_beam_keeps_the_best_path_through_noisy_genes(seed):
    random = np.random.default_rng(seed)
    tokens, gene = random_gene(random)
    ideal = ideal_scores(tokens, [gene], site=24)[STRANDS.index(gene.strand)]
    scores = ideal + random.integers(0, 12, ideal.shape, dtype=np.int8)
    false_sites = random.normal(-60, 25, scores[:, CONTENT:].shape).clip(-127, 127)
    scores[:, CONTENT:] = np.maximum(scores[:, CONTENT:], false_sites)
    view = StrandView(gene.strand, tokens, scores)
    tables = tabulate(gene_grammar(FRAMED, DecodeOptions()), FRAMED)
    pruned = decoded_kinds(tables, view)
    assert (pruned == Kind.CDS).any()
    assert (pruned == decoded_kinds(tables._replace(beam=math.inf), view)).all()


def sparse_case(seed):
    """Scores that stay the same for a while, with a site now and then."""
    random = np.random.default_rng(seed)
    letters, scores = random_case(seed, words=1500)
    changes = random.random(len(scores)) < 0.02
    scores[:, :CONTENT] = scores[changes.cumsum(), :CONTENT]
    scores[random.random(len(scores)) > 0.02, CONTENT:] = NO_SITE
    return StrandView("+", encode(letters), scores)


@pytest.mark.parametrize("seed", range(10))
def test_points_are_where_their_definition_says(seed):
    view, tables = sparse_case(seed), tabulate(GRAPH, FRAMED)
    stretch, scores = view.read(0, len(view)), view.scores
    rows, contexts = decision_points(tables, stretch, seed)
    has_site = (scores[:, CONTENT:] != NO_SITE).any(axis=1)
    leads = np.sign(scores[:, [UTR5, UTR3]] - scores[:, :1])
    expected = has_site[1:] | has_site[:-1] | (leads[1:] != leads[:-1]).any(axis=1)
    expected |= (np.arange(1, len(view)) + seed) % GRAPH.stride == 0
    assert rows.tolist() == [0, *np.flatnonzero(expected) + 1, len(view)]
    assert (contexts == decision_points(TABLES, stretch, seed)[1][rows[:-1]]).all()


@pytest.mark.parametrize("block", [1, 7, 100])
def test_blocks_give_the_path_of_a_whole_sequence_between_decision_points(block):
    view, tables = sparse_case(block), tabulate(GRAPH, FRAMED)
    whole = decoded_kinds(tables, view)
    assert len(set(whole)) > 2
    assert (decoded_kinds(tables, view, block=block) == whole).all()


def test_decision_points_give_the_real_genes_of_a_step_at_every_base():
    model, ((_, tokens),) = folder.load(), read_fasta(GENOME)
    fast, plain = (Decoder(FRAMED, DecodeOptions(**model.decoder)) for _ in range(2))
    plain.tables, plain.summed = (each._replace(stride=1) for each in (plain.tables, plain.summed))
    for strand, scores in zip(STRANDS, score_sequence(Runner(model.network), tokens), strict=True):
        found, expected = (
            [gene.transcripts[0] for gene in decoder.genes("s", strand, tokens, scores)]
            for decoder in (fast, plain)
        )
        assert [each.cds for each in found] == [each.cds for each in expected]
        pairs = list(zip(found, expected, strict=True))
        assert np.mean([a.exons == b.exons for a, b in pairs]) > 0.9
        assert max(abs(a.confidence - b.confidence) for a, b in pairs) < 0.03
