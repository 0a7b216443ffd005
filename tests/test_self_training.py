"""The parts of adapting: the sample, the check of the fit, the labels and the training."""

import copy
from dataclasses import replace

import numpy as np
import pytest
import torch

from decoding import orf
from evidence_files import Case, star
from genecad.cli.example import GENOME, REFERENCE
from genecad.decode.options import DecodeOptions
from genecad.genes import Gene, Interval, Transcript
from genecad.io.annotation import read_annotation
from genecad.io.fasta import read_fasta
from genecad.io.store import Store
from genecad.labels import ANY_CONTENT, CDS0, CONTENT_BITS, INTERGENIC
from genecad.models import folder
from genecad.progress import Progress
from genecad.scoring.devices import one_thread_each
from genecad.stages.tokenize import write_genome
from genecad.tokens import BASE_BITS, encode, reverse_complement
from genecad.train.adapt import finding, repeats, rounds, tuning
from genecad.train.adapt.fit import Fit, glance_at, measure_fit
from genecad.train.adapt.markov import MarkovChains
from genecad.train.adapt.predicted import Predicted
from genecad.train.adapt.pseudo_labels import labelled
from genecad.train.adapt.sample import SHORTEST_PIECE, Piece, draw_pieces
from genecad.workers import Workers


def random_tokens(random, length, gc=0.5):
    return random.choice(4, length, p=np.array([1 - gc, gc, gc, 1 - gc]) / 2).astype(np.uint8)


def stored(tmp_path, *sequences):
    pieces = [(f"c{n}", each, np.empty((0, 0), np.float16)) for n, each in enumerate(sequences)]
    write_genome(tmp_path / "g.zip", "g", pieces, 0, {})
    return Store(tmp_path / "g.zip", "genome")


def open_frame(random, codons):
    return encode("ATG" + "".join(random.choice(["GCC", "GAG", "TTA", "CTA"], codons)) + "TAA")


@pytest.fixture(scope="module")
def example():
    """The bundled example, as a model would predict it that is right and sure."""
    ((name, tokens),) = read_fasta(GENOME)
    genes = [
        replace(gene, transcripts=[replace(gene.main, confidence=0.9)])
        for gene in read_annotation(REFERENCE)
    ]
    return Predicted(Piece(name, 0, tokens & BASE_BITS), np.zeros(len(tokens), bool), genes)


@pytest.mark.parametrize("seed", range(10))
def test_pieces_are_the_genomes_own_apart_and_about_as_many_as_asked(tmp_path, seed):
    random = np.random.default_rng(seed)
    sequences = [random_tokens(random, int(10 ** random.uniform(2, 5))) for _ in range(seed + 1)]
    genome, wanted = stored(tmp_path, *sequences), int(random.integers(1, 200_000))
    usable = sum(len(each) for each in sequences if len(each) >= SHORTEST_PIECE)
    assert sum(len(piece.tokens) for piece in draw_pieces(genome, 10**9, 5000)) == usable
    seen = [np.zeros(len(each), int) for each in sequences]
    for name, start, tokens in draw_pieces(genome, wanted, 5000):
        assert (sequences[int(name[1:])][start:][: len(tokens)] == tokens).all()
        seen[int(name[1:])][start:][: len(tokens)] += 1
    assert max(each.max() for each in seen) <= 1
    assert abs(sum(each.sum() for each in seen) - min(wanted, usable)) <= 5000 + wanted / 10


@pytest.mark.parametrize("copies", [repeats.MANY_COPIES - 1, repeats.MANY_COPIES])
def test_an_element_is_a_repeat_by_its_copies_on_either_strand(copies):
    random = np.random.default_rng(0)
    element = random_tokens(random, 2000)
    turned = [reverse_complement(element) if n % 2 else element for n in range(copies)]
    genome = [np.concatenate([random_tokens(random, 3000), each]) for each in turned]
    (mask,) = repeats.copied_bases(genome[:1], genome)
    assert not mask[:2900].any()
    assert mask[3100:].all() if copies == repeats.MANY_COPIES else not mask.any()


def test_a_glance_tells_a_flowering_plant_from_dense_or_gc_rich_genomes(tmp_path, example):
    random = np.random.default_rng(0)
    assert glance_at(stored(tmp_path, example.piece.tokens)).is_usual
    assert glance_at(stored(tmp_path, random_tokens(random, 500, gc=0.9))).is_usual
    gc_rich = glance_at(stored(tmp_path, random_tokens(random, 300_000, gc=0.7)))
    assert not gc_rich.is_usual and abs(gc_rich.orf_share) < 0.1
    dense = "".join(orf(random, 400) + "TAAT" * 75 for _ in range(40))
    glance = glance_at(stored(tmp_path, encode(dense)))
    assert 0.3 < glance.gc_share < 0.5 and not glance.is_usual


def test_a_fit_is_bad_by_missed_orfs_or_unsure_genes_unless_they_are_repeats(example):
    unsure = [replace(g, transcripts=[replace(g.main, confidence=0.2)]) for g in example.genes]
    assert not measure_fit([example]).problem
    for genes, problem in (([], "misses about 100%"), (unsure, "only 0.20")):
        assert problem in measure_fit([example._replace(genes=genes)]).problem
        assert not measure_fit([example._replace(genes=genes, repeats=~example.repeats)]).problem


@pytest.mark.parametrize(
    ("confidence", "attributes", "in_repeat", "label"),
    [
        (0.9, {}, False, "gene"),
        (0.1, {}, False, "doubtful"),
        (0.1, {"supported_introns": "1"}, False, "gene"),
        (0.9, {"supported_introns": "0.5"}, False, "doubtful"),
        (0.9, {"caution": "gap"}, False, "doubtful"),
        (0.9, {}, True, "doubtful"),
        (0.9, {"caution": "transposon"}, True, "no gene"),
    ],
)
def test_only_trusted_genes_are_taught(confidence, attributes, in_repeat, label):
    random = np.random.default_rng(0)
    orf, flank = open_frame(random, 200), encode("TAAT" * 1000)
    tokens, cds = np.concatenate([flank, orf, flank]), (Interval(4000, 4000 + len(orf)),)
    mrna = Transcript("t", cds, cds, confidence=confidence, attributes=attributes)
    genes, mask = [Gene("g", "c", "+", [mrna])], np.full(len(tokens), in_repeat)
    labels = labelled([Predicted(Piece("c", 0, tokens), mask, genes)], keep_utrs=False).labels
    allowed = {"gene": 1 << CDS0, "doubtful": ANY_CONTENT, "no gene": 1 << INTERGENIC}
    assert labels[4300, 0, 1] == allowed[label]
    assert (labels[2000, :, 1] == 1 << INTERGENIC).all()


def test_the_weaker_of_two_opposite_genes_is_taught_as_none(example):
    gene = max(example.trusted(), key=lambda gene: gene.main.cds_length)
    opposite = "+" if gene.strand == "-" else "-"
    shadow = Gene("", gene.sequence, opposite, [replace(gene.main, confidence=0.8)])
    both = example._replace(genes=[shadow, gene])
    assert both.plausible() == [gene]
    start, end = gene.main.cds[1]
    labels = labelled([both], keep_utrs=True).labels
    assert (labels[start:end, int(opposite == "-"), 1] == 1 << INTERGENIC).all()


def test_the_markov_chains_favour_the_true_frame_on_both_strands(example):
    tokens = example.piece.tokens
    scores = np.zeros((2, len(tokens), 21), np.int8)
    MarkovChains([example]).rescore(tokens, scores)
    classes = labelled([example], keep_utrs=True).labels[..., 0].T & CONTENT_BITS
    for strand, truth in zip(scores, classes, strict=True):
        for content in (INTERGENIC, CDS0, CDS0 + 1, CDS0 + 2):
            assert strand[truth == content, : CDS0 + 3].mean(axis=0).argmax() == content
    assert not scores[..., CDS0 + 3 :].any()


def test_training_is_seeded_and_the_same_with_any_threads(example, tiny_model):
    model, genomes, advanced = folder.load(tiny_model), [labelled([example], True)], []

    def trained(threads, seed):
        network, options = copy.deepcopy(model.network), DecodeOptions(**model.decoder)
        with one_thread_each(), Workers(threads) as workers:
            tuning.fine_tune(network, options, genomes, 3, seed, workers.pool, advanced.append)
        return torch.nn.utils.parameters_to_vector(network.parameters())

    assert torch.equal(one := trained(1, seed=1), trained(3, seed=1))
    assert not torch.equal(one, trained(1, seed=2)) and sum(advanced) == 9


def test_a_piece_gets_the_hints_that_lie_within_it(tmp_path):
    case = Case(seed=0, sequences=1)
    ((name, tokens),), ((strand, mrna),) = case.genome.items(), case.genes.values()
    (tmp_path / "SJ.out.tab").write_text(star(case))
    evidence, start = (
        case.gather(tmp_path, rna=[tmp_path / "SJ.out.tab"]),
        mrna.introns[0].start + 1,
    )
    piece = Piece(name, start, tokens[start:])
    for _ in range(2):  # The genome's own hints must not move.
        hints = finding._PieceEvidence(evidence, piece).hints(name, strand)[["start", "end"]]
        assert hints.tolist() == [(left - start, right - start) for left, right in mrna.introns[1:]]


@pytest.mark.parametrize(
    ("fits", "merits", "kept", "tried"),
    [
        (False, [0, 100, 110, 111, 200], 3, 3),
        (False, [0, 100, 90], 1, 2),
        (False, [-50, -10], 0, 1),
        (False, [0, 1, 2, 3, 4, 5, 6], rounds.ROUNDS, rounds.ROUNDS),
        (True, [100, 150, 200], 1, 1),
        (True, [100, 100], 0, 1),
    ],
)
def test_rounds_go_on_while_they_gain(example, tmp_path, monkeypatch, fits, merits, kept, tried):
    fit, seeds = Fit(10**6, 10**5, 10**5, missed=0 if fits else 10**5), []
    checks = (rounds.Check(fit, merit) for merit in merits)
    monkeypatch.setattr(rounds.SelfTraining, "_check", lambda *_: next(checks))
    monkeypatch.setattr(rounds.SelfTraining, "_labels", lambda *_: labelled([example], False))
    monkeypatch.setattr(rounds.SelfTraining, "_mixed", lambda *_: [])
    monkeypatch.setattr(rounds, "find_repeats", lambda pieces, _: [example.repeats] * len(pieces))
    monkeypatch.setattr(rounds, "fine_tune", lambda *given: seeds.append(given[4]))
    genome = stored(tmp_path, example.piece.tokens)
    training = rounds.SelfTraining(genome, None, DecodeOptions(), None, None, Progress(quiet=True))
    assert len(list(training.rounds(None, done=0))) == kept
    assert seeds == list(range(1, tried + 1))
