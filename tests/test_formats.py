"""Files that earlier releases wrote must keep opening. See data/make_fixtures.py."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

from genecad.io.annotation import read_annotation
from genecad.io.store import SCORES, TOKENS, Store, Track
from genecad.models import folder
from genecad.scoring.runner import Runner, score_sequence
from staging import SMALL_MODEL, decode_and_merge, predict, real_genome, refusal, write_fasta

each_format = pytest.mark.parametrize(
    "saved", sorted(Path(__file__).parent.glob("data/format*")), ids=lambda path: path.name
)


def coding(genes):
    return [(gene.sequence, gene.strand, gene.transcripts[0].cds) for gene in genes]


@each_format
def test_saved_scores_decode_to_their_genes(saved, tmp_path):
    expected = coding(read_annotation(saved / "genes.gff"))
    assert expected
    assert coding(decode_and_merge(saved / "scores", tmp_path, name="piece").genes) == expected


@each_format
def test_a_saved_model_gives_its_scores(saved):
    stores = [Store(path, "scores") for path in sorted((saved / "scores").iterdir())]
    header = stores[0].header
    tokens, *then = (
        Track(stores, name).read(0, header["genome"]["bases"])
        for name in (TOKENS, *SCORES.values())
    )
    runner = Runner(folder.load(saved / "model").network, precision="float32")

    def content(scores, step):
        """In nats. The floor, and the rules that adjust sites, are no part of the format."""
        return np.maximum(np.array(scores)[..., : len(runner.scheme.content)] * step, -5)

    now = content(score_sequence(runner, tokens), runner.scheme.content_step)
    before = content(then, header["model"]["scheme"]["content_step"])
    assert np.abs(now - before).max() <= runner.scheme.content_step


@each_format
def test_a_saved_model_finds_its_genes(saved, tmp_path):
    piece = {"piece": real_genome((3400, 6000))["c0"]}
    found = predict(tmp_path, piece, "--model", saved / "model").genes
    assert coding(found) == coding(read_annotation(saved / "genes.gff"))


def edit_config(**changes):
    def edit(model):
        config = json.loads((model / folder.CONFIG).read_text())
        (model / folder.CONFIG).write_text(json.dumps(config | changes))

    return edit


def cut(name):
    return lambda model: (model / name).write_bytes((model / name).read_bytes()[:-9])


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (cut(folder.WEIGHTS), "model.safetensors: damaged"),
        (lambda model: (model / folder.WEIGHTS).unlink(), "model.safetensors"),
        (cut(folder.CONFIG), "config.json: not a genecad model"),
        (edit_config(family="tiberius", architecture={}), "model.safetensors: damaged"),
        (edit_config(family="other"), "config.json: not a genecad model"),
        (edit_config(format_version=99), "format 99"),
        (edit_config(decoder={"future": 1}), "Upgrade genecad"),
        (edit_config(decoder={"min_intron_length": "twenty"}), "decoder settings"),
        (edit_config(decoder={"beam": None}), "decoder settings"),
    ],
)
def test_an_unusable_model_is_refused_before_any_scoring(tmp_path, damage, message):
    damage(model := shutil.copytree(SMALL_MODEL, tmp_path / "model"))
    fasta = write_fasta(tmp_path / "g.fa", real_genome((0, 500)))
    output = refusal("predict", "-i", fasta, "-o", tmp_path / "out", "--model", model)
    assert message in output and "Scoring" not in output
    assert not list((tmp_path / "out").iterdir())
