"""Numeric tracks and the soft mask, from their files through training to prediction."""

import json

import numpy as np
import pyBigWig
import pytest
import torch

from decoding import build, dna, intron, orf
from genecad.errors import GenecadError
from genecad.io.gff import gff3_rows
from genecad.io.numeric import NumericTracks
from genecad.io.store import SCORES, Store, Track
from genecad.models import folder
from genecad.models.tiberius import TiberiusNetwork
from genecad.scoring.runner import Runner, score_sequence
from genecad.tokens import BASE_BITS, N, encode, to_letters
from genecad.train.data.batches import Batch, Batches
from genecad.train.data.prepare import open_prepared
from genecad.train.recipe import Recipe
from genecad.train.run import prepare_samples
from staging import Output, random_genome, refusal, run, write_fasta

GENOME = random_genome(700, 0, 40, 300)
LENGTHS = {name: len(letters) for name, letters in GENOME.items() if letters}


def random_values(lengths, columns, seed=0):
    random = np.random.default_rng(seed)
    return {
        name: random.normal(size=(length, columns)).astype(np.float16)
        for name, length in lengths.items()
    }


def save_whole(path, values):
    np.save(path / "whole.npy", np.concatenate(list(values.values())).astype(np.float64))
    return path / "whole.npy"


def save_by_sequence(path, values):
    (path / "arrays").mkdir()
    for name, rows in values.items():
        np.save(path / "arrays" / f"{name}.npy", np.asfortranarray(rows))
    (path / "arrays" / "._c0.npy").write_text("left by macOS")
    return path / "arrays"


def save_bigwigs(path, values):
    (path / "bigwigs").mkdir()
    for column in range(next(iter(values.values())).shape[1]):
        with pyBigWig.open(str(path / "bigwigs" / f"{column}.bigWig"), "w") as file:
            file.addHeader([(name, len(rows)) for name, rows in reversed(values.items())])
            for name, rows in reversed(values.items()):
                for start in np.flatnonzero(~np.isnan(rows[:, column])).tolist():
                    file.addEntries([name], [start], [start + 1], [float(rows[start, column])])
    return path / "bigwigs"


SAVERS = [save_whole, save_by_sequence, save_bigwigs]


def read(path, piece=1000):
    pieces = (
        (name, encode(letters[start : start + piece]))
        for name, letters in GENOME.items()
        for start in range(0, len(letters) or 1, piece)
    )
    return np.concatenate([values for *_, values in NumericTracks(path).beside(pieces)])


@pytest.mark.parametrize("piece", [33, 1000])
@pytest.mark.parametrize("save", SAVERS)
def test_every_format_gives_the_values_and_0_where_there_is_none(tmp_path, save, piece):
    values = random_values(LENGTHS, columns=3)
    values["c0"][10:90, 1] = np.nan
    expected = np.nan_to_num(np.concatenate(list(values.values())))
    assert np.array_equal(read(save(tmp_path, values), piece), expected)


def test_one_column_may_be_a_flat_array_or_a_single_bigwig(tmp_path):
    values = random_values(LENGTHS, columns=1)
    expected = np.concatenate(list(values.values()))
    np.save(tmp_path / "flat.npy", expected[:, 0])
    assert np.array_equal(read(tmp_path / "flat.npy"), expected)
    assert np.array_equal(read(save_bigwigs(tmp_path, values) / "0.bigWig"), expected)


@pytest.mark.parametrize("save", SAVERS[1:])
def test_a_track_may_lack_a_small_sequence_but_not_most_of_the_genome(tmp_path, save):
    values = random_values(LENGTHS, columns=1)
    found = read(save(tmp_path, {"c0": values["c0"], "other": values["c3"]}))
    assert np.array_equal(found[:700], values["c0"])
    assert not found[700:].any()
    (tmp_path / "renamed").mkdir()
    with pytest.raises(GenecadError, match=r"lacks most of the genome.*'c0'"):
        read(save(tmp_path / "renamed", {"C0": values["c0"], "c3": values["c3"]}))


@pytest.mark.parametrize("change", [-1, 1])
@pytest.mark.parametrize("save", SAVERS)
def test_tracks_of_another_length_are_refused(tmp_path, save, change):
    with pytest.raises(GenecadError, match="another assembly"):
        read(save(tmp_path, random_values(LENGTHS | {"c2": 40 + change}, columns=2)))


@pytest.mark.parametrize(
    ("array", "message"),
    [
        (np.r_[np.zeros(704), np.inf, np.zeros(335)], "base 5 of c2 has the value inf"),
        (np.full(1040, 1e6), "Scale the track down"),
        (np.zeros((4, 1040)), "a row for each base"),
        (np.zeros((1040, 0)), "a row for each base"),
        (np.full(1040, "A"), "Give numbers"),
        (np.full(1040, None), "not a .npy file"),
    ],
)
def test_unusable_arrays_are_refused(tmp_path, array, message):
    np.save(tmp_path / "bad.npy", array)
    with pytest.raises(GenecadError, match=message):
        read(tmp_path / "bad.npy")


@pytest.mark.parametrize("content", ["", "c0\t0\t5\t1.0\n" * 20])
@pytest.mark.parametrize("name", ["text.npy", "text.bw", "text.bedgraph"])
def test_other_files_are_refused_by_name(tmp_path, name, content):
    (tmp_path / name).write_text(content)
    with pytest.raises(GenecadError, match=name):
        read(tmp_path / name)


@pytest.fixture(scope="module")
def annotated(tmp_path_factory):
    """A folder with a made-up genome, its genes, and two columns that spell out its bases."""
    path, random = tmp_path_factory.mktemp("annotated"), np.random.default_rng(0)
    records, rows = {}, ["##gff-version 3\n"]
    for number, gap in enumerate([100, 900, 1500]):
        coding = orf(random, 60)
        parts = [("gap", dna(random, gap)), ("cds", coding[:80]), ("intron", intron(random, 60))]
        tokens, gene = build([*parts, ("cds", coding[80:]), ("gap", dna(random, gap))])
        gene.id, gene.sequence, gene.transcripts[0].id = f"g{number}", f"c{number}", f"t{number}"
        records[gene.sequence] = to_letters(tokens)
        rows.append(gff3_rows(gene))
    write_fasta(path / "genome.fa", records)
    (path / "genes.gff3").write_text("".join(rows))
    (path / "repeats.bed").write_text("c1\t10\t200\n")
    bases = encode("".join(records.values())) + 1
    np.save(path / "tracks.npy", np.column_stack([bases, 2 * bases]))
    return path


def sheet(annotated, repeats="repeats.bed", tracks="tracks.npy"):
    rows = [f"{role},{role},genome.fa,genes.gff3,{repeats},{tracks}\n" for role in ROLES]
    path = annotated / "samples.csv"
    path.write_text("".join(["name,role,fasta,annotation,repeats,tracks\n", *rows]))
    return path


ROLES = ("train", "validate")
TINY = ("--family", "tiberius", "--set", "size=[4,4]")
BOTH_INPUTS = ("--set", "soft_mask=true", "--set", "tracks=1")
BRIEFLY = ("--steps", 2, "--reviews", 1, "--window", 900, "--batch-size", 2, "--device", "cpu")


def test_training_windows_keep_their_tracks_in_step(annotated, tmp_path):
    folders = prepare_samples(sheet(annotated), tmp_path, 1, print)
    recipe = Recipe(window=900, batch_size=32, augmentation=0)
    genomes = [open_prepared(*each) for each in folders.items()]
    batch = Batch(*next(iter(Batches(lambda: genomes, None, recipe, seed=[0]))))
    bases = batch.tokens & BASE_BITS
    assert (bases == N).any()
    expected = (bases + 1) * (bases != N)
    assert torch.equal(batch.tracks, torch.stack([expected, 2 * expected], dim=-1).half())


def test_two_phases_with_both_inputs_give_a_model_that_needs_them(annotated, tmp_path):
    common = ("train", "--samples", sheet(annotated), *BRIEFLY)
    run(*common, "-o", tmp_path / "1", *TINY, *BOTH_INPUTS)
    run(*common, "-o", tmp_path / "2", "--from", tmp_path / "1/model", "--set", "hmm=true")
    config = json.loads((tmp_path / "2/model/config.json").read_text())
    assert config["architecture"]["hmm"]
    assert "validate" in config["training"]["validation"]

    predict = ("predict", "-o", tmp_path / "out", "--model", tmp_path / "2/model")
    tracks, text = ("--tracks", annotated / "tracks.npy"), (annotated / "genome.fa").read_text()
    for case, letters in [("upper", text), ("lower", text.lower())]:
        (tmp_path / "genome.fa").write_text(letters)
        message = refusal(*predict, "-i", tmp_path / "genome.fa", *tracks)
        assert f"all bases are in {case} case" in message
    (tmp_path / "genome.fa").write_text(text[:50].lower() + text[50:])
    assert "reads 2 columns" in refusal(*predict, "-i", tmp_path / "genome.fa")
    run(*predict, "-i", tmp_path / "genome.fa", *tracks)
    assert Output(tmp_path / "out").summary["genome"]["masked_share"] > 0


@pytest.mark.parametrize(
    ("columns", "options", "message"),
    [
        ({"repeats": ""}, BOTH_INPUTS, "all bases are in upper case"),
        ({"tracks": ""}, BOTH_INPUTS, "reads 2 columns of numeric tracks, but none"),
        ({}, (), "reads no columns of numeric tracks, but 2"),
        ({}, (*BOTH_INPUTS, "--augmentation", 1), "--augmentation 0"),
        ({}, ("--set", "size=3M"), "give 8M, 2M"),
        ({}, ("--set", "size=[4]"), "give 8M, 2M"),
        ({}, ("--set", "hmm=False"), "true or false"),
    ],
)
def test_training_refuses_what_does_not_fit(annotated, tmp_path, columns, options, message):
    samples = ("--samples", sheet(annotated, **columns))
    assert message in refusal("train", *samples, "-o", tmp_path, *BRIEFLY, *TINY, *options)


def test_shards_give_the_scores_of_whole_sequences_and_notice_other_tracks(tmp_path):
    torch.manual_seed(0)
    network = TiberiusNetwork((4, 4), tracks=2, window=18_000)
    folder.save(tmp_path / "model", network, network.default_decoder, {})
    records = random_genome(50, 40_000, 300)  # The first is too short, and skipped.
    fasta = write_fasta(tmp_path / "genome.fa", records)
    options = ("--model", tmp_path / "model", "--precision", "float32", "--device", "cpu")
    runner, found = Runner(network, precision="float32"), []
    for seed in range(2):
        values = random_values({name: len(each) for name, each in records.items()}, 4, seed)
        run(
            "tokenize",
            "-i",
            fasta,
            "-o",
            tmp_path / "g.zip",
            "--tracks",
            save_whole(tmp_path, values),
        )
        run("plan", tmp_path / "g.zip", "-o", tmp_path / "shards", "--shard-size", "15k")
        run("infer", tmp_path / "shards", "-o", tmp_path / "scores", *options)
        stores = [Store(path, "scores") for path in sorted((tmp_path / "scores").iterdir())]
        found.append(np.stack([Track(stores, name).read(0, 40_300) for name in SCORES.values()]))
        whole = [score_sequence(runner, encode(records[c]), values[c]) for c in ("c1", "c2")]
        assert (found[-1] == np.concatenate(whole, axis=1)).mean() > 0.9999
    assert (found[0] == found[1]).mean() < 0.9
