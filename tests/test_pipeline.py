"""Whole runs of the pipeline, held to `genecad predict`."""

import gzip
import json
import re
import shutil
import signal
import sys
import time
from pathlib import Path

import pytest

import genecad
from genecad.cli import main
from genecad.io.annotation import read_annotation
from genecad.io.store import Store
from genecad.models import folder
from pipeline_runs import GENOME, REFERENCE, Pipeline

BASES = "".join(gzip.decompress(GENOME.read_bytes()).decode().splitlines()[1:])
GENECAD = Path(sys.executable).with_name("genecad")
QUICK = ("-profile", "test", "--skip_multiqc", "--skip_gffcompare")


def predict(fasta, output, *options):
    arguments = ["predict", "-q", "-c", "1", "-i", fasta, "-o", output, *options]
    main([str(argument) for argument in arguments], standalone_mode=False)
    return output


def assert_same(expected, found):
    """The pipeline has each file that the command wrote, byte for byte."""
    files = [path.relative_to(expected) for path in expected.rglob("*") if path.is_file()]
    assert files
    for file in files:
        assert (found / file).read_bytes() == (expected / file).read_bytes(), file


@pytest.fixture(scope="module")
def evidence(tmp_path_factory):
    """The reference's transcripts in two files, and one of its proteins."""
    folder = tmp_path_factory.mktemp("evidence")
    genes = read_annotation(REFERENCE)
    genecad.write_annotation(genes[::2], folder / "leaf's.gtf")
    genecad.write_annotation(genes[1::2], folder / "root.gtf")
    protein = genecad.protein(genes[0], genecad.read_genome(GENOME))
    (folder / "a,b.faa").write_text(f">relative\n{protein}\n")
    return folder


@pytest.fixture(scope="module")
def expected(tmp_path_factory, evidence):
    rna = ("--rna", evidence / "leaf's.gtf", "--rna", evidence / "root.gtf")
    return predict(
        GENOME,
        tmp_path_factory.mktemp("cli"),
        *rna,
        "--homologs",
        evidence / "a,b.faa",
        "--adapt",
        "no",
    )


@pytest.fixture(scope="module")
def interrupted(tool, tmp_path_factory, evidence):
    """Four shards. The run is stopped and resumed, and a task is killed with half a file."""
    pipeline = Pipeline(tool("nextflow"), tmp_path_factory.mktemp("interrupted"))
    (pipeline.folder / "nextflow.config").write_text("process.maxForks = 2")
    arguments = (*QUICK, "--shard_size", -(-len(BASES) // 4), "--keep_scores", "--adapt", "no")
    arguments += ("--rna", evidence / "*.gtf", "--homologs", evidence / "a,b.faa")
    run = pipeline.start(*arguments)
    while run.poll() is None and len(pipeline.tasks("INFER")) < 2:
        time.sleep(0.1)
    run.send_signal(signal.SIGTERM)
    output, _ = run.communicate()
    assert not list(pipeline.results.glob("*.gff")), output
    before = pipeline.tasks("INFER")

    pipeline.add_program(
        "genecad",
        f"""
        if [[ $1 == infer ]] && mkdir '{pipeline.folder}/killed' 2> /dev/null; then
            mkdir "$4" && echo PK > "$4/${{2/tokens/scores}}"
            kill -KILL $$
        fi
        exec '{GENECAD}' "$@"
        """,
    )
    pipeline.run(*arguments, "-resume")
    return pipeline, before


def names(tasks, status):
    return {task["name"] for task in tasks if task["status"] == status}


def test_four_shards_cut_inside_genes_change_nothing(interrupted, expected):
    pipeline, _ = interrupted
    assert len({task["name"] for task in pipeline.tasks("INFER")}) == 4
    assert_same(expected, pipeline.results)

    shards = sorted((pipeline.results / "arabidopsis_GeneCAD_scores").iterdir())
    cuts = [Store(path, "scores").header["origin"] for path in shards[1:]]
    genes = read_annotation(expected / "arabidopsis_GeneCAD_final.gff")
    assert any(gene.start < cut < gene.end for gene in genes for cut in cuts)


def test_scores_take_at_most_six_bytes_a_base(interrupted):
    shards = (interrupted[0].results / "arabidopsis_GeneCAD_scores").iterdir()
    assert 0 < sum(shard.stat().st_size for shard in shards) <= 6 * len(BASES)


def test_resume_repeats_no_finished_shard(interrupted):
    pipeline, before = interrupted
    assert names(before, "COMPLETED")
    assert names(before, "COMPLETED") <= names(pipeline.tasks(), "CACHED")


def test_a_killed_task_is_retried(interrupted):
    pipeline, _ = interrupted
    (killed,) = names(pipeline.tasks(), "FAILED")
    attempts = [(task["attempt"], task["exit"]) for task in pipeline.tasks(killed)]
    assert attempts == [("1", "137"), ("2", "0")]


def test_kept_scores_are_decoded_elsewhere_unless_one_is_missing(
    interrupted, evidence, tool, tmp_path
):
    pipeline = Pipeline(tool("nextflow"), tmp_path)
    name = "arabidopsis_GeneCAD_scores"
    scores = shutil.copytree(interrupted[0].results / name, tmp_path / name)
    pipeline.run(
        *QUICK, "--scores", scores, "--min_cds_length", 900, "--rna", evidence / "root.gtf"
    )
    summary = json.loads((pipeline.results / "arabidopsis_GeneCAD_summary.json").read_text())
    assert [file["name"] for file in summary["evidence"]["files"]] == ["root.gtf"]
    genes = read_annotation(pipeline.results / "arabidopsis_GeneCAD_final.gff")
    assert min(gene.transcripts[0].cds_length for gene in genes) >= 900
    assert not pipeline.tasks("INFER")
    next(scores.iterdir()).unlink()
    assert "missing" in pipeline.run(*QUICK, "--scores", scores, succeeds=False)


def test_one_shard_with_every_assessment_under_strict_syntax(tool, shared, tmp_path, lineage):
    """A stand-in for gffcompare hands on that program's real output, for MultiQC to parse."""
    pipeline = Pipeline(tool("nextflow-strict"), tmp_path)
    tool("busco"), tool("multiqc")
    real = shared / "fixtures" / "evaluation" / "augustus.default"
    pipeline.add_program(
        "gffcompare",
        f"""
        [[ $1 == --version ]] && exec echo gffcompare v0.12.6
        grep -q CDS "$2" && cp '{real}.stats' result.stats
        for kind in tmap refmap; do cp '{real}'.$kind result.predicted.gff.$kind; done
        """,
    )
    genome, reference = tmp_path / "arabidopsis.fa", tmp_path / "genes.gff3"
    genome.write_text(f">Col/Lér\n{BASES}\n")  # BUSCO refuses such a name.
    reference.write_text(
        gzip.decompress(REFERENCE.read_bytes()).decode().replace("Chr1", "Col/Lér")
    )
    pipeline.run("--fasta", genome, "--reference", reference, "--busco_lineage", lineage.name)
    expected = predict(genome, tmp_path / "cli")
    assert len(pipeline.tasks("INFER")) == 1
    assert_same(expected, pipeline.results)

    report = pipeline.results / "multiqc" / "multiqc_data" / "multiqc_data.json"
    data = json.loads(report.read_text())["report_saved_raw_data"]
    evaluation = json.loads((pipeline.results / "arabidopsis_GeneCAD_evaluation.json").read_text())
    row = data["multiqc_genecad_table"]["arabidopsis"]
    assert row["genes"] == len(read_annotation(expected / "arabidopsis_GeneCAD_final.gff"))
    assert row["locus_f1"] == pytest.approx(100 * evaluation["cds"]["locus"]["f1"])
    busco = data["multiqc_busco"]["arabidopsis"]
    assert busco["missing"] < busco["total"] == 60
    table = (pipeline.results / "busco" / "full_table.arabidopsis.tsv").read_text().splitlines()
    hits = {row.split("\t")[2] for row in table if "\tComplete\t" in row}
    proteins = (expected / "arabidopsis_GeneCAD_proteins.faa").read_text()
    assert hits
    assert hits <= set(re.findall(r"^>(\S+)", proteins, re.MULTILINE))
    accuracy = data["multiqc_gffcompare"]["arabidopsis"]["accuracy"]
    assert accuracy["Exon"] == {"sensitivity": 63.6, "precision": 80.4}
    versions = (pipeline.results / "pipeline_info" / "versions.yml").read_text()
    assert all(f"{name}: " in versions for name in ("genecad", "BUSCO", "gffcompare", "multiqc"))


def test_a_sample_sheet_with_awkward_names_5000_contigs_and_failures(tool, tmp_path):
    """A bad FASTA, bad evidence, a lost shard and a crash of MultiQC stop no other genome."""
    pipeline = Pipeline(tool("nextflow"), tmp_path)
    sheets = tmp_path / "my genomes"
    sheets.mkdir()
    whole, contigs = sheets / "it's (one); `two` [3].fa", sheets / "contigs.fa"
    whole.write_text(f">chr\n{BASES[:50_000]}\n")
    pieces = [BASES[:50_000], *(BASES[start : start + 100] for start in range(4_999))]
    contigs.write_text("".join(f">ENA|X{n}|X{n}.1\n{text}\n" for n, text in enumerate(pieces, 1)))
    (sheets / "bad.fa").write_text("<html>")
    rows = [
        "sample,fasta,id_prefix,exclude,rna",
        "bad,bad.fa,Bad",
        f'misled,"{whole.name}",Mi,,bad.fa',
        f'unlucky,"{whole.name}",Un',
        f',"{whole.name}",Wh',
        '"-é, ""b"" & c",contigs.fa,Zj,"ENA|X2|X2.1,*X33?.1"',
    ]
    (sheets / "sheet.csv").write_text("\r\n".join(rows), encoding="utf-8-sig")
    pipeline.add_program("multiqc", "echo 'no plots' >&2; exit 1")
    pipeline.add_program(
        "genecad",
        f"""[[ "$*" == infer*unlucky* ]] && kill -KILL $$; exec '{GENECAD}' "$@\"""",
    )

    options = ("--input", sheets / "sheet.csv", "--shard_size", "300k", "--id_style", "locus")
    options += ("--no_skip_intergenic", "--adapt", "no")
    output = pipeline.run("-profile", "test", *options, succeeds=False)
    assert re.search(r"TOKENIZE \(bad\) failed.*\n.*bad\.fa", output), output
    assert re.search(r"EVIDENCE \(misled\) failed.*\n.*bad\.fa", output)
    assert len(re.findall(r"INFER \(unlucky\) failed with exit status 137", output)) == 1
    assert re.search(r"MULTIQC failed.*\n +no plots", output)
    assert len(pipeline.tasks("DECODE")) == 1 + 2
    assert len(list(pipeline.results.glob("*final.gff"))) == 2

    name = '-é, "b" & c'
    options = ("--id-prefix", "Zj", "--id-style", "locus", "--exclude", "ENA|X2|X2.1,*X33?.1")
    options += ("--no-skip-intergenic", "--adapt", "no")
    expected = predict(contigs, tmp_path / "cli", "-s", name, *options)
    assert_same(expected, pipeline.results)
    first, second = (
        [gene.transcripts[0].cds for gene in read_annotation(path) if gene.sequence == sequence]
        for path, sequence in (
            (pipeline.results / f"{whole.stem}_GeneCAD_final.gff", "chr"),
            (pipeline.results / f"{name}_GeneCAD_final.gff", "ENA|X1|X1.1"),
        )
    )
    assert first
    assert first == second


def test_a_published_checkpoint_runs_on_a_cpu(tool, shared, tmp_path):
    pipeline = Pipeline(tool("nextflow"), tmp_path)
    checkpoints = shared / "fixtures" / "checkpoints"
    (tmp_path / "piece.fa").write_text(f">piece\n{BASES[:3_000]}\n")
    pipeline.run(
        *(*QUICK, "--fasta", "piece.fa", "--adapt", "no", "--base_model", checkpoints / "base"),
        *("--model_checkpoint", checkpoints / "flat" / "model.ckpt"),
    )
    summary = json.loads((pipeline.results / "piece_GeneCAD_summary.json").read_text())
    assert "model" in summary["model"]["name"]
    assert not pipeline.tasks("DOWNLOAD")


def test_a_model_is_curated_for_trained_tried_for_adapting_and_evaluated(
    tool, shared, tmp_path, tiny_model
):
    pipeline = Pipeline(tool("nextflow"), tmp_path)
    rows = [
        row.split("\t") for row in gzip.decompress(REFERENCE.read_bytes()).decode().splitlines()
    ]
    first_gene = ("\t".join(row) for row in rows if len(row) == 9 and int(row[4]) < 6_000)
    (tmp_path / "genes.gff3").write_text("\n".join(first_gene))
    (tmp_path / "piece.fa").write_text(f">Chr1\n{BASES[:20_000]}\n")
    (tmp_path / "samples.csv").write_text(
        "name,fasta,annotation,role\nseen,piece.fa,genes.gff3,\nheld,piece.fa,genes.gff3,validate\n"
    )
    (tmp_path / "nextflow.config").write_text(
        "process { withName: GENECAD_CURATE { ext.args = '--min-score 0 --window 64' } }"
    )
    pipeline.run(
        *(*QUICK, "--workflow", "train", "--input", "samples.csv", "--train_steps", 1),
        *("--adapt", "yes"),
        *("--model", tiny_model, "--curate_model", shared / "fixtures" / "checkpoints" / "base"),
    )
    assert len(read_annotation(pipeline.results / "curation" / "seen.curated.gff3")) == 1
    trained = folder.load(pipeline.results / "training" / "model")
    summary = json.loads((pipeline.results / "held_GeneCAD_summary.json").read_text())
    assert summary["model"]["digest"] == trained.digest != folder.load(tiny_model).digest
    assert summary["adaptation"]["outcome"] == "too_few_genes"
    assert not (pipeline.results / "held_GeneCAD_model").exists()
    assert (pipeline.results / "held_GeneCAD_evaluation.json").exists()
