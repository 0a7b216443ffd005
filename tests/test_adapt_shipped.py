"""Adapting the shipped model for real, on small inputs."""

import numpy as np
import pytest

import genecad
from genecad.cli.example import REFERENCE
from genecad.train.adapt import rounds
from staging import predict, real_genome


@pytest.fixture(scope="module")
def alga(shared):
    """The start of its longest chromosome, and the coding sequences there."""
    folder = shared / "data/algae/ostreococcus"
    genome = genecad.read_genome(folder / "genome.fa.gz")
    name = max(genome, key=lambda name: len(genome[name]))
    genes = genecad.read_annotation(folder / "annotation.gff3.gz")
    return genome[name][:300_000], {gene.main.cds for gene in genes if gene.sequence == name}


def test_a_round_finds_many_more_genes_of_an_alga(alga, tmp_path, monkeypatch):
    monkeypatch.setattr(rounds, "ROUNDS", 1)
    letters, truth = alga
    before = predict(tmp_path / "no", {"c": letters}, "--adapt", "no")
    after = predict(tmp_path / "auto", {"c": letters})
    right = [sum(gene.main.cds in truth for gene in each.genes) for each in (before, after)]
    assert after.summary["adaptation"]["outcome"] == "adapted" and right[1] >= right[0] + 15


@pytest.mark.parametrize("case", ["random", "short"])
def test_nothing_is_learned_from_random_dna_or_a_short_contig(alga, tmp_path, case):
    random = "".join(np.random.default_rng(0).choice(list("ACCGGT"), 300_000))
    letters = random if case == "random" else alga[0][:50_000]
    output = predict(tmp_path, {"c": letters}, "--adapt", "yes")
    assert output.summary["adaptation"]["outcome"] == "too_few_genes"


def test_evidence_reaches_the_labels(tmp_path, monkeypatch):
    def stop(predictions, keep_utrs):
        found.extend(gene.main for each in predictions for gene in each.trusted())
        raise rounds.TooFewGenes

    found = []
    monkeypatch.setattr(rounds, "labelled", stop)
    genes = [gene for gene in genecad.read_annotation(REFERENCE) if gene.end < 210_000]
    genecad.write_annotation(genes, rna := tmp_path / "rna.gtf")
    predict(tmp_path, {"Chr1": real_genome((0, 210_000))["c0"]}, "--adapt", "yes", "--rna", rna)
    spliced = [main for main in found if len(main.cds) > 1]
    supported = [main for main in spliced if main.attributes["supported_introns"] == "1"]
    assert len(supported) > 0.8 * len(spliced)
