import json
from itertools import pairwise

import numpy as np
import pytest
from click.testing import CliRunner

from genecad.cli import main
from genecad.decode.decoder import Decoder
from genecad.decode.five_state import stationary
from genecad.decode.options import DecodeOptions
from genecad.decode.strand import StrandView
from genecad.decode.transitions import (
    CDS,
    INTERGENIC,
    INTRON,
    PUBLISHED_NAMES,
    UTR3,
    UTR5,
    load_matrix,
)
from genecad.decode.viterbi import best_path
from genecad.errors import GenecadError
from genecad.schemes import FIVE_CLASS
from genecad.tokens import encode


def decoder(transitions="plant", **options):
    return Decoder(
        FIVE_CLASS, DecodeOptions(graph="five-state", transitions=transitions, **options)
    )


def path(transitions, logits, strand="+"):
    """The states in genome order, from logits that were never rounded."""
    logits = logits.astype(np.float64)
    logs = np.log(np.exp(logits - np.logaddexp.reduce(logits, -1, keepdims=True)) + 2.22e-16)
    scores = (logs / FIVE_CLASS.content_step).astype(np.float32)
    view = StrandView(strand, np.zeros(len(logits), np.uint8), scores)
    borders, states = best_path(decoder(transitions).tables, view)
    return np.repeat(states, np.diff(borders))[:: 1 if strand == "+" else -1]


def sure_of(classes):
    return np.where(np.eye(5, dtype=bool)[classes], 0, -127).astype(np.int8)


@pytest.mark.parametrize("name, key", [("plant", "complete"), ("plant-partial", "partial")])
def test_paths_equal_those_of_the_published_decoder(shared, name, key):
    expected = np.load(shared / "fixtures/viterbi/viterbi.npz")
    matrix = load_matrix(name)
    np.testing.assert_allclose(matrix, expected[f"transitions_{key}"], rtol=1e-8)
    np.testing.assert_allclose(stationary(matrix), expected[f"initial_{key}"], rtol=1e-6)
    for strand, logits, states in zip(
        "+-", expected["logits"], expected[f"path_{key}"], strict=True
    ):
        np.testing.assert_array_equal(path(name, logits, strand), states)


@pytest.mark.parametrize("name", PUBLISHED_NAMES)
def test_published_matrices_are_stochastic(name):
    matrix = load_matrix(name)
    assert matrix.min() >= 0 and np.diag(matrix).min() > 0.99
    np.testing.assert_allclose(stationary(matrix) @ matrix, stationary(matrix))


def test_without_the_crf_each_base_takes_its_likeliest_class():
    logits = np.random.default_rng(0).normal(size=(500, 5))
    np.testing.assert_array_equal(path("none", logits), logits.argmax(-1))


@pytest.mark.parametrize("middle, partial", [("AAA", False), ("TGA", True), ("AAAA", True)])
def test_a_gene_with_a_broken_frame_is_marked_partial(middle, partial):
    coding = f"ATG{'GCC' * 10}{middle}{'GCC' * 10}TAA"
    classes = np.repeat([INTERGENIC, UTR5, CDS, UTR3, INTERGENIC], [50, 20, len(coding), 20, 50])
    (gene,) = decoder().genes("chr", "+", encode("C" * 70 + coding + "C" * 70), sure_of(classes))
    assert gene.transcripts[0].cds == ((70, 70 + len(coding)),)
    assert gene.transcripts[0].partial == partial


def test_sensitivity_recovers_a_weak_gene():
    scores = sure_of(np.zeros(300, int))
    for kind, span in ((UTR5, slice(90, 100)), (CDS, slice(100, 190)), (UTR3, slice(190, 200))):
        scores[span, kind], scores[span, INTERGENIC] = 0, -2
    found = [decoder(sensitivity=s).genes("chr", "+", encode("A" * 300), scores) for s in (0, 4)]
    assert list(map(len, found)) == [0, 1]


def test_an_estimated_matrix_equals_a_count_base_by_base(tmp_path):
    (tmp_path / "genome.fa").write_text(f">chr\n{'A' * 1000}\n>bare\n{'A' * 500}\n")
    rows = [
        ("exon", 101, 200, "+"),
        ("exon", 301, 400, "+"),
        ("CDS", 151, 200, "+"),
        ("CDS", 301, 340, "+"),
        ("exon", 601, 650, "-"),
        ("exon", 701, 900, "-"),
        ("CDS", 701, 850, "-"),
    ]
    (tmp_path / "genes.gtf").write_text(
        "".join(
            f'chr\t.\t{kind}\t{start}\t{end}\t.\t{strand}\t0\tgene_id "{strand}"; '
            f'transcript_id "{strand}1";\n'
            for kind, start, end, strand in rows
        )
    )
    files = [str(tmp_path / name) for name in ("genome.fa", "genes.gtf", "matrix.json")]
    result = CliRunner().invoke(
        main, ["transitions", "-i", files[0], "--annotation", files[1], "-o", files[2]]
    )
    assert result.exit_code == 0, result.output
    plus = np.repeat([0, UTR5, CDS, INTRON, CDS, UTR3, 0], [100, 50, 50, 100, 40, 60, 600])
    minus = np.repeat([0, UTR5, CDS, INTRON, UTR3, 0], [100, 50, 150, 50, 50, 600])
    counts = np.zeros((5, 5))
    for pair in pairwise([*plus, *minus, INTERGENIC]):
        counts[pair] += 1
    np.testing.assert_allclose(load_matrix(files[2]), counts / counts.sum(1, keepdims=True))


@pytest.mark.parametrize(
    "content, message",
    [
        ("intergenic,cds", "not a matrix"),
        ("[1, 2]", "not a matrix"),
        (json.dumps({"intergenic": {"exon": 0.1}}), "intergenic to exon"),
        (json.dumps({"intergenic": {"cds": 0.7, "utr5": 0.7}}), "from intergenic"),
        (json.dumps({"cds": {"intron": float("nan")}}), "from cds"),
        ("{}", "no gene could begin"),
    ],
)
def test_a_bad_matrix_file_is_refused(tmp_path, content, message):
    (file := tmp_path / "matrix.json").write_text(content)
    with pytest.raises(GenecadError, match=message):
        decoder(str(file))


def test_an_unknown_matrix_lists_the_known_ones():
    with pytest.raises(GenecadError, match="plant, plant-partial, animal"):
        decoder("plants")
