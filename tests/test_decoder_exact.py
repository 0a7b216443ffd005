"""The sparse sweeps against plain enumeration of every path."""

import math
import re
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest

from decoding import CONTENT, ideal_scores, random_gene
from genecad.cli.example import GENOME
from genecad.decode.breaks import Breaks
from genecad.decode.decoder import Decoder
from genecad.decode.gaps import SHORTEST_GAP, assembly_gaps
from genecad.decode.grammar import gene_grammar
from genecad.decode.graph import NO_EXON, Edge, Kind, tabulate
from genecad.decode.joined import JoinedStrand, decision_points
from genecad.decode.lattice import forward_backward
from genecad.decode.options import DecodeOptions
from genecad.decode.posterior import span_probabilities
from genecad.decode.strand import INTRON_HINT, StrandView
from genecad.decode.viterbi import best_path
from genecad.genes import STRANDS
from genecad.io.fasta import read_fasta
from genecad.labels import UTR3, UTR5
from genecad.models import folder
from genecad.schemes import FRAMED, NO_SITE, skipped_row
from genecad.scoring.runner import Runner, score_sequence
from genecad.tokens import N, encode

WEIGHT = 0.3
OPTIONS = DecodeOptions(
    min_intron_length=4,
    gene_cost=1,
    partial_cost=1,
    gap_cost=0.5,
    content_weight=WEIGHT,
    long_intron=8,
    long_intron_cost=0.5,
)
GRAPH = gene_grammar(FRAMED, OPTIONS)
TABLES = tabulate(GRAPH, FRAMED)._replace(beam=math.inf)


def random_case(seed, words):
    random = np.random.default_rng(seed)
    letters = "".join(
        random.choice(["ATG", "GT", "AG", "TAA", "TGA", "GC", "C", "A", "ANC"], words)
    )
    scores = random.integers(-30, 50, (len(letters), len(FRAMED.channels))).astype(np.int8)
    scores[:, :CONTENT] = random.integers(-16, 1, (len(letters), CONTENT))
    scores[:, CONTENT:][random.random((len(letters), len(FRAMED.sites))) < 0.2] = NO_SITE
    return letters, scores


def every_path(letters, scores):
    """Each path's kinds and score, straight from the definition of a graph. A dash is a gap."""
    flanked = f"NN{letters}NN".replace("-", "N")

    def content(state, position):
        if letters[position] == "-":
            return 0 if GRAPH.states[state].kind in NO_EXON else -math.inf
        channel = FRAMED.channel(GRAPH.states[state].content)
        return WEIGHT * FRAMED.content_step * scores[position, channel]

    def site(name, position):
        value = scores[position, FRAMED.channel(name)] if name else 0
        closed = value == NO_SITE or (name and letters[position] == "-")
        return -math.inf if closed else FRAMED.site_step * value

    def edges_into(position):
        yield from GRAPH.edges
        for number, state in enumerate(GRAPH.states[1:], 1):
            cost = OPTIONS.gap_cost * (state.kind >= Kind.INTRON)
            if letters[position] == "-":
                yield Edge(number, 0, state.final - cost)
            if letters[position - 1] == "-":
                yield Edge(0, number, state.initial - cost, ((0, state.initial_letters),))

    paths = [
        ((number,), state.initial + content(number, 0))
        for number, state in enumerate(GRAPH.states)
        if letters[0] in state.initial_letters
    ]
    for position in range(1, len(letters)):
        steps = {}
        for edge in edges_into(position):
            if all(flanked[position + 2 + offset] in allowed for offset, allowed in edge.bases):
                same = GRAPH.states[edge.source].kind == GRAPH.states[edge.target].kind
                bases = SHORTEST_GAP if same and letters[position] == "-" else 1
                gain = bases * edge.weight + content(edge.target, position)
                gain += site(edge.site, position) + site(edge.exit_site, position - 1)
                steps.setdefault(edge.source, []).append((edge.target, gain))
        paths = [
            ((*states, target), score + gain)
            for states, score in paths
            for target, gain in steps.get(states[-1], [])
            if score + gain > -math.inf
        ]
    kinds = TABLES.kinds[np.array([states for states, _ in paths])]
    return kinds, np.array([score + GRAPH.states[states[-1]].final for states, score in paths])


def decoded_kinds(tables, view, **options):
    borders, states = best_path(tables, view, **options)
    return np.repeat(tables.kinds[states], np.diff(borders))


@pytest.mark.parametrize("seed", range(40))
def test_best_path_and_probabilities_equal_brute_force(seed):
    has_gap = seed % 4 == 3
    letters, scores = random_case(seed, words=4 if has_gap else 1 + seed % 11)
    if has_gap:
        letters = re.sub("(?<=^..)(.*?[^N])[^N](?=[^N]{2})", r"\1-", letters, count=1)
    kinds, totals = every_path(letters, scores)
    copies = np.array([SHORTEST_GAP if letter == "-" else 1 for letter in letters])
    tokens = encode(letters.replace("-", "N" * SHORTEST_GAP))
    view = StrandView("+", tokens, scores.repeat(copies, axis=0))
    best = decoded_kinds(TABLES, view)[copies.cumsum() - 1]
    assert totals[(kinds == best).all(axis=1)].max() == pytest.approx(totals.max())

    spans = np.array([(a, b) for b in range(1, len(letters) + 1) for a in range(0, b, 3)])
    weights = np.exp((totals - totals.max()) / 2)
    agrees = np.maximum(kinds, Kind.UTR_INTRON) == np.maximum(best, Kind.UTR_INTRON)
    expected = [weights[agrees[:, a:b].all(axis=1)].sum() / weights.sum() for a, b in spans]
    lattice = forward_backward(TABLES, JoinedStrand(view, TABLES), 0, len(letters), temperature=2)
    assert lattice.log_total == pytest.approx(np.logaddexp.reduce(totals / 2), abs=1e-5)
    found = span_probabilities(TABLES, lattice, np.arange(len(best)), best, spans)
    assert found == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize("block", [1, 2, 7, 100])
def test_blocks_give_the_path_of_a_whole_sequence(block):
    letters, scores = random_case(block, words=1500)
    view = StrandView("+", encode(letters), scores)
    whole = decoded_kinds(TABLES, view)
    assert (whole == Kind.CDS).any()
    assert (decoded_kinds(TABLES, view, block=block) == whole).all()


@pytest.mark.parametrize("seed", range(10))
def test_comparing_paths_only_at_decision_points_keeps_the_best(seed):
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
    is_open = view.scores[:, CONTENT:] != NO_SITE
    ends = np.array([name == "stop" or "acceptor" in name for name in FRAMED.sites])
    begins = np.array(["acceptor" not in name for name in FRAMED.sites])
    leads = view.scores[:, [UTR5, UTR3]] > view.scores[:, :1]
    expected = is_open[1:, begins].any(axis=1) | is_open[:-1, ends].any(axis=1)
    expected |= (leads[1:] != leads[:-1]).any(axis=1)
    assert (decision_points(tables, view.scores)[1:-1] == expected).all()


@pytest.mark.parametrize("block", [1, 7, 100])
def test_blocks_give_the_path_of_a_whole_sequence_between_decision_points(block):
    view, tables = sparse_case(7), tabulate(GRAPH, FRAMED)
    whole = decoded_kinds(tables, view)
    assert len(set(whole)) > 2
    assert (decoded_kinds(tables, view, block=block) == whole).all()


@pytest.mark.parametrize("block", [1, 7, 100])
def test_hinted_introns_and_gaps_may_cross_blocks(block):
    view, tables = sparse_case(block), tabulate(GRAPH, FRAMED)
    random = np.random.default_rng(block)
    for start in random.integers(len(view), size=5):
        view.bases[start : start + 30] = N
    starts = np.sort(random.integers(len(view) - 300, size=200))
    hints = [(start, start + random.integers(4, 300), random.random() * 40) for start in starts]
    view = replace(view, introns=np.array(hints, INTRON_HINT))
    borders, _ = best_path(tables, view)
    assert len({*pairwise(borders)} & {each[:2] for each in hints}) > 3
    assert (decoded_kinds(tables, view, block=block) == decoded_kinds(tables, view)).all()


@pytest.mark.parametrize("seed", range(20))
def test_rows_and_positions_map_to_each_other(seed, monkeypatch):
    monkeypatch.setattr("genecad.decode.gaps.PIECE", 64)
    random = np.random.default_rng(seed)
    letters = "".join(random.choice(["A", "N", "C" * 200, "n" * 10], 40))
    runs = [each.span() for each in re.finditer("^N+|N{10,}|N+$", letters.upper())]
    gaps = assembly_gaps(encode(letters))
    assert list(map(tuple, gaps)) == runs
    kept = random.integers(len(letters), size=(3, 1)) + np.array([0, 50])
    breaks = Breaks.between(kept, gaps, len(letters))
    for each in (breaks, breaks.mirrored()):
        begins_row = np.ones(len(letters), dtype=bool)
        for start, end in each.spans:
            begins_row[start + 1 : end] = False
        assert (each.rows(np.arange(len(letters))) == begins_row.cumsum() - 1).all()
        assert (each.positions(np.arange(each.row_count)) == np.flatnonzero(begins_row)).all()
    cuts = breaks.spans[~breaks.is_gap]
    assert not ((cuts[:, :1] < kept[:, 1]) & (kept[:, 0] < cuts[:, 1:])).any()


class Islands:
    """Scores as a sparse store gives them."""

    def __init__(self, scores):
        self.scores = scores

    def __getitem__(self, span):
        return self.scores[span]

    def islands(self):
        scored = (self.scores != skipped_row(FRAMED)).any(axis=1)
        return np.flatnonzero(np.diff(scored, prepend=False, append=False)).reshape(-1, 2)

    def rows(self, intervals):
        return np.concatenate([self.scores[start:end] for start, end in intervals])


@pytest.mark.parametrize("seed", range(10))
def test_leaving_out_skipped_bases_changes_no_gene(seed):
    random = np.random.default_rng(seed)
    tokens, gene = random_gene(random)
    scores = ideal_scores(tokens, [gene], site=24)[STRANDS.index(gene.strand)]
    # Skipped sequence goes into each intron and each flank.
    copies = np.ones(len(tokens), dtype=int)
    for start, _ in ((20, 0), *gene.transcripts[0].introns, (len(tokens) - 20, 0)):
        copies[start + 5], scores[start + 5] = random.integers(200, 3000), skipped_row(FRAMED)
    tokens, scores = (
        np.tile(tokens.repeat(copies), 2),
        np.tile(scores.repeat(copies, axis=0), (2, 1)),
    )
    decoder = Decoder(FRAMED, DecodeOptions())
    assert len(decoder.joined(decoder.view(gene.strand, tokens, Islands(scores)))) < len(tokens)
    sparse, dense = (
        [each.transcripts[0] for each in decoder.genes("s", gene.strand, tokens, track)]
        for track in (Islands(scores), scores)
    )
    assert len(dense) == 2 and [each.exons for each in sparse] == [each.exons for each in dense]
    assert [each.confidence for each in sparse] == pytest.approx(
        [each.confidence for each in dense], abs=0.01
    )


def test_decision_points_give_the_real_genes_of_a_step_at_every_base():
    model, ((_, tokens),) = folder.load(), read_fasta(GENOME)
    tokens, scheme = tokens[:60_000], model.network.scheme
    fast, plain = (Decoder(scheme, DecodeOptions(**model.decoder)) for _ in range(2))
    plain.tables, plain.summed = (
        each._replace(sparse=False) for each in (plain.tables, plain.summed)
    )
    for strand, scores in zip(STRANDS, score_sequence(Runner(model.network), tokens), strict=True):
        found, expected = (
            [gene.transcripts[0] for gene in decoder.genes("s", strand, tokens, scores)]
            for decoder in (fast, plain)
        )
        assert [each.cds for each in found] == [each.cds for each in expected]
        pairs = list(zip(found, expected, strict=True))
        assert np.mean([a.exons == b.exons for a, b in pairs]) > 0.7
        assert max(abs(a.confidence - b.confidence) for a, b in pairs) < 0.05
