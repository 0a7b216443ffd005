import csv
import json

import numpy as np
import pytest
import torch

from foundation_parts import (
    HEAD,
    SIZES,
    bert_folder,
    caduceus_folder,
    run,
    settings,
    write_genome,
)
from genecad.curate import mmlr
from genecad.curate.sites import sites_of, transcript_features
from genecad.curate.verdicts import Judged, judge
from genecad.errors import GenecadError
from genecad.genes import Gene, Interval, Transcript
from genecad.io.annotation import read_annotation
from genecad.io.bed import read_intervals
from genecad.models.foundation.masked import MASK, MaskedModel, load_masked
from genecad.tokens import N, encode
from genecad.train.data.samples import read_samples

NAN = float("nan")


def transcript(*cds, exons=None):
    return Transcript("t", *(tuple(map(Interval._make, each)) for each in (exons or cds, cds)))


def table(path):
    return list(csv.DictReader(path.read_text().splitlines(), delimiter="\t"))


def test_sites_follow_the_strand_and_a_split_codon():
    split = transcript((10, 11), (40, 60), exons=[(0, 11), (40, 70)])
    assert sites_of(split, "+") == [[(10, 40, 41)], [(59, 58, 57)], [(11, 12)], [(39, 38)]]
    assert sites_of(split, "-") == [[(59, 58, 57)], [(10, 40, 41)], [(39, 38)], [(11, 12)]]


@pytest.mark.parametrize("make_model", [caduceus_folder, bert_folder])
def test_features_equal_a_plain_masking_of_each_motif(tmp_path, make_model):
    model = load_masked(str(make_model(tmp_path)))
    bases = np.random.default_rng(0).integers(4, size=120, dtype=np.uint8)
    bases[99] = N
    padded = torch.from_numpy(np.pad(bases, 16, constant_values=N))

    def recovered(outer, first, last):
        window = padded[outer : outer + 32].clone()
        window[first - outer + 16 : last - outer + 17] = MASK
        chances = model(window[None]).softmax(-1)[0].detach()
        motif = range(first, last + 1)
        return np.mean([bases[at] < N and chances[at - outer + 16, bases[at]] for at in motif])

    start, stop = recovered(5, 5, 7), recovered(99, 97, 99)
    donors = (recovered(20, 20, 21) + recovered(60, 60, 61)) / 2
    acceptors = (recovered(49, 48, 49) + recovered(89, 88, 89)) / 2
    spliced, single = transcript((5, 20), (50, 60), (90, 100)), transcript((5, 100))
    np.testing.assert_allclose(
        transcript_features(bases, [(spliced, "+"), (single, "-")], model.recovery, 32),
        [[start, stop, donors, acceptors], [stop, start, NAN, NAN]],
        atol=1e-5,
    )


def test_published_scores_follow_the_formulas_without_overflow():
    features = np.array([[0.9, 0.5, 1, 1], [0, 0, 0, 0], [0.4, 0.3, NAN, NAN]])
    with np.errstate(over="raise"):
        scores = mmlr.sigmoid(odds := mmlr.log_odds(features, mmlr.PUBLISHED))
    np.testing.assert_allclose(odds, [1091.2655, -1902.2388, 0.69564], atol=1e-4)
    np.testing.assert_allclose(scores, [1, 0, 0.66722], atol=1e-5)


def test_refitting_finds_the_false_transcripts_among_the_unlabelled():
    random = np.random.default_rng(0)
    labelled, true = np.arange(5000) < 1000, np.arange(5000) < 4000
    features = random.normal(np.where(true, 0.8, 0.3)[:, None], 0.1, (5000, 4))
    features[::3, 2:] = NAN
    passes = mmlr.log_odds(features, mmlr.refit(features, labelled)) > 0
    assert passes[true].mean() > 0.97 and passes[~true].mean() < 0.1
    with pytest.raises(GenecadError, match="at least 5"):
        mmlr.refit(features, np.arange(5000) < 3)


def test_each_filter_gives_its_verdict():
    orf, intron = "ATGGCCGCCTAA", "C" * 20
    pieces = [
        orf,
        "ATGTGAGCCTAA",
        f"ATGGCCGA{intron}AGGCCTAA",
        f"ATGGCCGC{intron}AGGCCTAA",
        orf,
        orf,
    ]
    bases = encode("".join(each.ljust(100, "C") for each in [*pieces, orf, "ATGATGGCCTAA"]))
    isoforms = [
        ("a", transcript((0, 12)), -1, "low_score"),
        ("b", transcript((100, 112)), 1, "broken_orf"),
        ("c", transcript((200, 206), (230, 236)), 1, "odd_intron"),
        ("d", transcript((300, 306), (330, 336)), 1, "kept"),
        ("e", transcript((400, 412), exons=[(400, 505)]), 1, "overlap"),
        ("f", transcript((500, 512)), 1, "overlap"),
        ("g", transcript((600, 613)), 9, "broken_orf"),
        ("g", transcript((600, 612)), 1, "kept"),
        ("h", transcript((700, 712)), 800, "other_isoform"),
        ("h", transcript((703, 712)), 900, "kept"),
    ]
    genes = {name: Gene(name, "chr", "+", []) for name, *_ in isoforms}
    judged = [Judged(genes[name], each, [], odds, 1, odds > 0) for name, each, odds, _ in isoforms]
    judge(bases, judged)
    assert [each.verdict for each in judged] == [verdict for *_, verdict in isoforms]


def test_any_genome_and_annotation_can_be_scored_curated_and_fine_tuned_on(tmp_path):
    fasta, annotation = write_genome(tmp_path / "alga", genes=48)
    quick = ["--steps", 2, "--reviews", 1, "--window", 128, "--windows-per-step", 4]
    run("pretrain", fasta, "-o", tmp_path / "base", *settings(SIZES), *quick)
    base, curated = tmp_path / "base/model", tmp_path / "curated"
    (tmp_path / "trusted.txt").write_text("".join(f"g{number}\n" for number in range(18)))
    run(
        *("curate", "-i", fasta, "--annotation", annotation, "-o", curated),
        *("--model", base, "--positives", tmp_path / "trusted.txt"),
    )
    train = ["train", "--samples", curated / "samples.csv", *quick]
    run(*train, "--family", "foundation", *settings(HEAD | {"base": base}), "-o", tmp_path / "new")
    run(*train, "--from", tmp_path / "new/model", "-o", tmp_path / "tuned")
    run(
        "predict", "-i", fasta, "-o", tmp_path / "out", "--model", tmp_path / "tuned/model", "-c", 1
    )
    assert (tmp_path / "out/genome_GeneCAD_final.gff").read_text().startswith("##gff-version 3")
    assert len(read_annotation(curated / "genome.curated.gff3")) == 48


def test_outputs_agree_and_site_scores_are_reused(tmp_path, monkeypatch):
    for seed, name in enumerate(("moss", "fern")):
        write_genome(tmp_path / name, seed=seed)
    (tmp_path / "gaps.bed").write_text("chr\t0\t9\n")
    (sheet := tmp_path / "sheet.csv").write_text(
        "name,role,fasta,annotation,ignore\n"
        "../moss 1,train,moss/genome.fa,moss/genes.gff3,gaps.bed\n"
        "fern,train,fern/genome.fa,fern/genes.gff3,\n"
        "held,validate,fern/genome.fa,fern/genes.gff3,\n"
    )
    out, model = tmp_path / "out", caduceus_folder(tmp_path / "model")
    command = ["curate", "--samples", sheet, "-o", out, "--model", model]
    (weights := tmp_path / "weights.json").write_text(
        json.dumps(dict.fromkeys(mmlr.PUBLISHED, 0) | {"multi_intercept": -1})
    )
    assert "--positives" in run(*command, "--coefficients", weights, fails=True)
    assert not (out / "samples.csv").exists()

    monkeypatch.delattr(MaskedModel, "recovery")
    weights.write_text(json.dumps(dict.fromkeys(mmlr.PUBLISHED, 1) | {"single_intercept": -9}))
    run(*command, "--coefficients", weights)
    moss, _, held = read_samples(out / "samples.csv")
    assert (moss.name, moss.annotation) == ("../moss 1", out / "moss_1.curated.gff3")
    assert held.annotation == tmp_path / "fern/genes.gff3"
    given = read_annotation(tmp_path / "moss/genes.gff3")
    kept = read_annotation(moss.annotation)
    assert [g.transcripts[0].cds for g in kept] == [
        gene.transcripts[0].cds for gene in given if gene.transcripts[0].introns
    ]
    assert read_intervals(moss.ignore)["chr"] == [(0, 9), *((g.start, g.end) for g in given[::3])]
    rows = table(out / "moss_1.scores.tsv")
    assert [row["gene"] for row in rows if row["verdict"] == "kept"] == [gene.id for gene in kept]
    means = [float(row["mean_score"]) for row in table(out / "species.tsv")]
    assert len(means) == 2 and means == sorted(means, reverse=True)


def test_bad_input_is_refused_before_any_scoring(tmp_path, monkeypatch):
    monkeypatch.delattr(MaskedModel, "recovery")
    fasta, annotation = write_genome(tmp_path)
    (other := tmp_path / "other.txt").write_text("AT1G01010\n")
    command = ["curate", "-o", tmp_path, "--model", caduceus_folder(tmp_path / "model")]
    pair = ["-i", fasta, "--annotation", annotation]
    assert "names no gene" in run(*command, *pair, "--positives", other, fails=True)
    assert "multi_TIS" in run(*command, *pair, "--coefficients", other, fails=True)
    (sheet := tmp_path / "samples.csv").write_text("fasta,annotation\ngenome.fa,genes.gff3\n")
    assert "overwritten" in run(*command, "--samples", sheet, fails=True)
    fasta.write_text(">another\nACGT\n")
    assert "no sequence 'chr'" in run(*command, *pair, fails=True)
