import gc
import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from click.testing import CliRunner

import genecad
from decoding import dna, orf
from genecad.cli import main
from genecad.errors import GenecadError
from genecad.io.fasta import read_fasta
from genecad.models import folder
from genecad.tokens import BASE_BITS, encode, reverse_complement, to_letters
from genecad.train.data.material import gather_material
from genecad.train.data.samples import Sample, read_samples
from genecad.train.optimizers import BatchedMuon, Optimizers

EXAMPLE = Path(genecad.__file__).parent / "data" / "example"
FASTA, GFF = EXAMPLE / "arabidopsis.fa.gz", EXAMPLE / "arabidopsis.gff3.gz"
SMALL = ["--set", "widths=[16,48,48,48]", "--set", "dilations=[[1],[1],[1]]"]
QUICK = ["--window", "2000", "--batch-size", "2", "--device", "cpu", "-c", "1"]


def sheet_in(path, *rows):
    lines = ["name,role,fasta,annotation", *(",".join(map(str, row)) for row in rows)]
    (path / "samples.csv").write_text("\n".join(lines))
    return path / "samples.csv"


@pytest.fixture
def sheet(tmp_path):
    return sheet_in(tmp_path, ("a", "train", FASTA, GFF))


def train(sheet, *options):
    arguments = ["train", "--samples", sheet, "-o", sheet.parent / "run", *QUICK, *options]
    return CliRunner().invoke(main, list(map(str, arguments)))


def log(sheet):
    return [json.loads(line) for line in (sheet.parent / "run/log.jsonl").read_text().splitlines()]


def test_a_toy_run_learns_and_its_model_annotates(sheet):
    result = train(sheet, *SMALL, "--steps", 40, "--reviews", 2)
    assert result.exit_code == 0, result.output
    first, last = log(sheet)
    assert last["steps"] == 40 and last["loss"] < first["loss"]
    list(genecad.predict(FASTA, sheet.parent / "out", model=sheet.parent / "run/model", adapt="no"))
    summary = json.loads((sheet.parent / "out/arabidopsis_GeneCAD_summary.json").read_text())
    assert summary["model"]["digest"] == folder.load(sheet.parent / "run/model").digest


def test_fine_tuning_keeps_what_the_model_knew_and_validates_by_genes(tmp_path):
    sheet = sheet_in(tmp_path, ("a", "train", FASTA, GFF), ("b", "validate", FASTA, GFF))
    losses = "--teacher", "compact", "--gene-loss", 25
    result = train(sheet, "--from", "compact", *losses, "--steps", 2, "--reviews", 1)
    assert result.exit_code == 0, result.output
    before, after = (record["validation"]["b"]["gene_f1"] for record in log(sheet))
    assert before > 0.4 and after > 0.4 and "before training" in result.output


def test_fine_tuning_never_hands_back_a_worse_model(sheet, monkeypatch):
    monkeypatch.setattr("genecad.train.data.hold_out.FEWEST_GENES", 3)
    result = train(sheet, "--from", "compact", "--learning-rate", 9, "--steps", 2, "--reviews", 1)
    assert "No row has the role validate" in result.output and "did not help" in result.output
    tuned, shipped = (folder.load(each).network for each in (sheet.parent / "run/model", "compact"))
    assert all(map(torch.equal, tuned.parameters(), shipped.parameters()))


def before_each_step(monkeypatch, call):
    step = Optimizers.step
    monkeypatch.setattr(Optimizers, "step", lambda self, share: call(share) or step(self, share))


def test_a_longer_run_holds_no_more_tensors(sheet, monkeypatch):
    held = []

    def count(share):
        if share in (0.3, 0.9):
            gc.collect()
            held.append(sum(type(each) is torch.Tensor for each in gc.get_objects()))

    before_each_step(monkeypatch, count)
    assert train(sheet, *SMALL, "--steps", 10, "--reviews", 1).exit_code == 0
    assert held[0] == held[1] > 0


def test_a_terminated_run_in_a_slurm_job_does_not_look_finished(sheet):
    options = [*SMALL, *QUICK, "--steps", "100000", "--reviews", "50000"]
    command = ["train", "--samples", sheet, "-o", sheet.parent / "run", *options]
    slurm = {"SLURM_NTASKS": "8", "SLURM_JOB_NAME": "train", "SLURM_PROCID": "0"}
    with subprocess.Popen(
        [sys.executable, "-m", "genecad", *command], stderr=subprocess.PIPE, env=os.environ | slurm
    ) as process:
        assert any(b"step 4:" in line for line in process.stderr)
        process.send_signal(signal.SIGTERM)
        process.communicate()
    assert process.returncode != 0
    assert (sheet.parent / "run/best").exists() and not (sheet.parent / "run/model").exists()


@pytest.mark.parametrize("column", ["repeats", "ignore"])
def test_regions_of_another_genome_are_refused(sheet, column):
    (sheet.parent / "regions.bed").write_text("other\t10\t500\n")
    sheet.write_text(f"fasta,annotation,{column}\n{FASTA},{GFF},regions.bed\n")
    result = train(sheet, "--prepare-only")
    assert result.exit_code == 1 and "regions.bed does not fit" in result.output


def test_sequences_without_annotation_are_left_out_and_counted(tmp_path):
    ((name, tokens),) = read_fasta(FASTA)
    (tmp_path / "g.fa").write_text(f">bare\n{'ACGT' * 500}\n>{name}\n{to_letters(tokens)}\n")
    result = train(sheet_in(tmp_path, ("a", "train", "g.fa", GFF)), "--prepare-only")
    assert "genes are trusted" in result.output and "1 sequences (2,000 bases)" in result.output
    (prepared,) = tmp_path.glob("run/prepared/*/tokens")
    assert prepared.read_bytes() == (tokens & BASE_BITS).tobytes()


def test_an_interrupted_run_resumes_and_a_changed_one_is_refused(sheet, monkeypatch):
    taken = []

    def fail_once(share):
        taken.append(round(6 * share))
        if len(taken) == 5:
            raise OSError("the node went down")

    before_each_step(monkeypatch, fail_once)
    options = [*SMALL, "--steps", 6, "--reviews", 2]
    assert train(sheet, *options).exit_code == 1
    assert "differs in: seed" in train(sheet, *options, "--seed", 1).output
    assert train(sheet, *options).exit_code == 0
    assert train(sheet, *options).exit_code == 0
    assert taken == [0, 1, 2, 3, 4, 3, 4, 5]


def test_a_time_budget_ends_the_run(sheet):
    assert train(sheet, *SMALL, "--minutes", 0.002, "--reviews", 1).exit_code == 0
    assert (sheet.parent / "run/model/model.safetensors").exists()


def test_two_devices_share_a_run(sheet):
    options = [*SMALL, *QUICK, "--steps", "3", "--devices", "2", "--windows-per-step", "8"]
    command = ["train", "--samples", sheet, "-o", sheet.parent / "run", *options]
    result = subprocess.run(
        [sys.executable, "-m", "genecad", *command], capture_output=True, check=True, timeout=300
    )
    assert result.stderr.count(b"Training on") == result.stderr.count(b"The model is in") == 1
    assert result.stderr.count(b"step 3:") == 1
    assert [record["bases"] for record in log(sheet)] == [8 * 2025 * step for step in (1, 2, 3)]


@pytest.mark.parametrize(
    ("name", "length", "message"),
    [("other", 400_000, "has no sequence"), (None, 5000, "ends at"), (None, 400_000, "only 0 of")],
)
def test_an_annotation_of_another_genome_is_refused(tmp_path, name, length, message):
    name = name or genecad.io.annotation.read_annotation(GFF)[0].sequence
    (tmp_path / "other.fa").write_text(f">{name}\n{'ACGT' * (length // 4)}\n")
    result = train(sheet_in(tmp_path, ("a", "train", "other.fa", GFF)), "--steps", 1)
    assert result.exit_code == 1
    assert "does not fit" in result.output and message in result.output
    assert not (tmp_path / "run/model").exists()


def test_a_sheet_from_excel_reads_like_a_clean_one(sheet):
    clean = read_samples(sheet)
    sheet.write_text(f'\ufeffName;Role;FASTA; annotation;\r\n;;;;\r\na;Train;"{FASTA}";{GFF};\r\n')
    assert read_samples(sheet) == clean


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "needs a header"),
        ("fasta,anotation\na,b\n", "line 1: the header"),
        (f"fasta\n{FASTA}", "line 2: .* needs a file under annotation"),
        (f"fasta,annotation\nnone.fa,{GFF}", "none.fa does not exist"),
        (f"fasta,annotation,missing\n{FASTA},{GFF},20%", "missing is '20%'"),
        (f"fasta,annotation\n{FASTA},{GFF}\n{FASTA},{GFF}", "line 3: .* used twice"),
        (f"fasta,annotation,role\n{FASTA},{GFF},validate", "no row has the role train"),
    ],
)
def test_a_bad_sheet_is_refused_with_its_place(sheet, text, message):
    sheet.write_text(text)
    with pytest.raises(GenecadError, match=message):
        read_samples(sheet)


def test_library_proteins_related_to_validation_genomes_are_left_out(tmp_path):
    random = np.random.default_rng(0)
    proteins = [orf(random, 100) for _ in range(3)]
    (tmp_path / "cds.fa").write_text("".join(f">{n}\n{cds}\n" for n, cds in enumerate(proteins)))
    held_out = [
        reverse_complement(encode(dna(random, 50) + proteins[0][100:140])),
        encode("N" + proteins[1][100:139] + "N"),
    ]
    material = gather_material([], [Sample("cds", tmp_path / "cds.fa", role="cds")], held_out)
    assert set(map(to_letters, material.proteins.reshape(2, -1))) == set(proteins[1:])


def test_batched_muon_follows_torchs():
    torch.manual_seed(0)
    ours = [torch.randn(shape) for shape in [(32, 16), (32, 16), (16, 48)]]
    start, theirs = ([matrix.clone() for matrix in ours] for _ in range(2))
    optimizers = (
        BatchedMuon(ours, lr=0.02, weight_decay=0.1),
        torch.optim.Muon(theirs, lr=0.02, weight_decay=0.1, adjust_lr_fn="match_rms_adamw"),
    )
    for _ in range(3):
        for one, other in zip(ours, theirs, strict=True):
            one.grad = torch.randn_like(one)
            other.grad = one.grad.clone()
        for optimizer in optimizers:
            optimizer.step()
    for one, other, first in zip(ours, theirs, start, strict=True):
        assert (one - other).norm() < 0.05 * (other - first).norm()
