"""Evidence on its way through `predict` and the stages."""

import pytest

import genecad
from genecad.cli.example import GENOME, REFERENCE
from genecad.stages import evidence, infer, merge
from staging import SMALL_MODEL, Output, decode_and_merge, real_genome, refusal, run, write_fasta

RECORDS = {"Chr1": real_genome((0, 10_000))["c0"], "other": real_genome((11_000, 14_000))["c0"]}
MODEL = ("--model", SMALL_MODEL, "--shard-size", 4000)


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    """A genome, the reference's transcripts, and one of their proteins."""
    folder = tmp_path_factory.mktemp("inputs")
    genes = [gene for gene in genecad.read_annotation(REFERENCE) if gene.end < 10_000]
    genecad.write_annotation(genes, folder / "rna.gtf")
    protein = genecad.protein(genes[0], genecad.read_genome(GENOME))
    write_fasta(folder / "proteins.faa", {"relative": protein})
    write_fasta(folder / "genome.fa", RECORDS)
    return folder


@pytest.fixture(scope="module")
def given(inputs):
    return "--rna", inputs / "rna.gtf", "--homologs", inputs / "proteins.faa"


@pytest.fixture(scope="module")
def expected(inputs, given):
    options = (*MODEL, *given, "--gtf", "--keep-scores")
    run("predict", "-i", inputs / "genome.fa", "-o", inputs / "out", *options)
    return Output(inputs / "out")


def names(text):
    return [line[1:] for line in text.splitlines() if line.startswith(">")]


def test_the_results_have_one_protein_a_gene_and_all_isoforms_apart(expected):
    mains = [gene.transcripts[0].id for gene in expected.genes]
    every = [each.id for gene in expected.genes for each in gene.transcripts]
    assert len(every) > len(mains)
    assert names(expected.text("proteins.faa")) == names(expected.text("cds.fna")) == mains
    assert names(expected.text("isoforms.faa")) == names(expected.text("transcripts.fna")) == every
    counts = expected.summary["evidence"]["counts"]
    assert counts["genes"] == len(mains) and counts["genes_with_rna"] > 0
    assert "homolog=relative" in expected.text()


def test_kept_scores_meet_evidence_without_the_genome(expected, given, tmp_path):
    scores = expected.path("scores")
    run("evidence", scores, *given, "-o", tmp_path / "e.npz")
    again = decode_and_merge(scores, tmp_path, "--evidence", tmp_path / "e.npz")
    assert again.files == expected.files
    assert not decode_and_merge(scores, tmp_path).path("isoforms.faa").exists()
    some = scores.glob("group000001*")
    assert "group 2 is missing" in refusal("evidence", *some, *given, "-o", tmp_path / "e.npz")


def test_the_stages_give_the_files_of_predict(expected, inputs, given, tmp_path):
    option = "--evidence", tmp_path / "e.npz"
    run("tokenize", "-i", inputs / "genome.fa", "-o", tmp_path / "g.zip")
    run("evidence", tmp_path / "g.zip", *given, "-o", tmp_path / "e.npz")
    run("plan", tmp_path / "g.zip", "-o", tmp_path / "shards", "--shard-size", 3000)
    run("infer", tmp_path / "shards", "-o", tmp_path / "scores", *MODEL[:2], *option)
    assert decode_and_merge(tmp_path / "scores", tmp_path, *option).files == expected.files


def test_hints_reach_the_model_in_each_sequences_own_coordinates(inputs, given, monkeypatch):
    jobs, original = [], infer.Runner.run
    monkeypatch.setattr(
        infer.Runner, "run", lambda runner, batch: jobs.extend(batch) or original(runner, batch)
    )
    fasta = write_fasta(inputs / "reversed.fa", dict(reversed(RECORDS.items())))
    genecad.predict(fasta, model=SMALL_MODEL, rna=given[1])
    hinted = {len(job.bases): job.hinted for job in jobs}
    assert [len(spans) for spans in hinted[len(RECORDS["other"])]] == [0, 0]
    for gene in genecad.read_annotation(given[1]):
        spans = hinted[len(RECORDS["Chr1"])][gene.strand == "-"]
        for start, end in gene.transcripts[0].cds:
            assert ((spans[:, 0] <= start) & (end <= spans[:, 1])).any()


def test_evidence_for_another_genome_is_refused(expected, inputs, given, tmp_path):
    run("tokenize", "-i", inputs / "genome.fa", "-o", tmp_path / "g.zip", "-n", 1)
    run("evidence", tmp_path / "g.zip", *given, "-o", tmp_path / "e.npz")
    options = "--evidence", tmp_path / "e.npz", "-o", tmp_path
    assert "for another genome" in refusal("decode", expected.path("scores"), *options)


def test_a_resumed_run_reads_only_evidence_that_has_changed(
    expected, inputs, given, tmp_path, monkeypatch
):
    command = "predict", "-i", inputs / "genome.fa", "-o", tmp_path, *MODEL, "--gtf"

    def interrupt(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(merge, "summary_json", interrupt)
        refusal(*command, *given[:2])
        assert "changed" in refusal(*command, *given)
    monkeypatch.setattr(evidence, "gather", None)
    run(*command, *given)
    assert Output(tmp_path).files == expected.files
    assert not Output(tmp_path).path("work").exists()


def test_a_missing_file_is_refused_before_the_genome_is_read(tmp_path):
    with pytest.raises(genecad.GenecadError, match=r"absent\.bam: no such file"):
        genecad.predict(tmp_path / "absent.fa", rna=["absent.bam"])
