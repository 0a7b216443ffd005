"""Runs that are killed, fail, meet each other or find changed input."""

import errno
import os
import subprocess
import sys

import pytest

from genecad.io.annotation import read_annotation
from genecad.io.atomic import locked
from genecad.io.store import ArrayWriter
from genecad.stages import decode, decode_queue, infer, merge
from genecad.stages import predict as predict_stage
from kill_and_resume import CPU, in_stages, kill_and_resume, whole
from staging import SMALL_MODEL, Output, predict, real_genome, refusal, run, write_fasta

GENOME = real_genome((2000, 11_000), (3400, 6000), (11_000, 14_000), (10_000, 15_000))
SHARDS, MODEL = ("--shard-size", 4000), ("--model", SMALL_MODEL)


@pytest.fixture(scope="module")
def expected(tmp_path_factory):
    output = predict(tmp_path_factory.mktemp("expected"), GENOME, *MODEL, *CPU)
    assert output.genes
    return output.files


@pytest.fixture
def command(tmp_path):
    fasta = write_fasta(tmp_path / "genome.fa", GENOME)
    return "predict", "-i", fasta, "-o", tmp_path / "out", *SHARDS, *MODEL, *CPU


@pytest.fixture
def output(tmp_path):
    return Output(tmp_path / "out")


def fail_once(monkeypatch, owner, name, error, after=0):
    original, calls = getattr(owner, name), iter(range(10**9))

    def failing(*arguments):
        if next(calls) == after:
            raise error
        return original(*arguments)

    monkeypatch.setattr(owner, name, failing)


@pytest.mark.filterwarnings("ignore:.*fork")
@pytest.mark.parametrize("route", [whole, in_stages])
def test_kills_at_random_moments_resume_to_the_same_files(expected, tmp_path, route):
    fasta = write_fasta(tmp_path / "genome.fa", GENOME)
    assert kill_and_resume(route, fasta, tmp_path, 4000, *MODEL, kills=8) == expected


def test_a_real_interrupt_and_a_real_full_disk_end_cleanly_and_resume(command, output, expected):
    def genecad(setup):
        script = f"{setup}\nfrom genecad.cli import main\nmain()"
        arguments = [sys.executable, "-c", script, *map(str, command)]
        return subprocess.run(arguments, capture_output=True, text=True)

    # The scores outgrow the limit, and the genome does not.
    full = genecad("import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (15000, 15000))")
    assert full.returncode == 1 and "scores.zarr.zip" in full.stderr
    assert full.stderr.endswith("File too large\n") and "Traceback" not in full.stderr
    interrupted = genecad(
        "import os, signal; from genecad.stages.decode_queue import DecodeQueue as queue\n"
        "signal.signal(signal.SIGINT, signal.default_int_handler)\n"
        "queue.collect = lambda _: os.kill(os.getpid(), signal.SIGINT)"
    )
    assert interrupted.returncode == 130
    assert interrupted.stderr.endswith("Interrupted.\n") and "Traceback" not in interrupted.stderr
    assert output.files == {}
    assert "Resuming" in run(*command)
    assert output.files == expected


@pytest.mark.parametrize(
    ("owner", "name", "error", "after", "message"),
    [
        (infer.Runner, "run", MemoryError(), 5, "out of memory"),
        (decode_queue.DecodeQueue, "collect", KeyboardInterrupt(), 3, "Interrupted"),
        (ArrayWriter, "_write", OSError(errno.ENOSPC, "No space left"), 20, "No space left"),
        (merge, "summary_json", OSError(errno.ENOSPC, "No space left"), 0, "No space left"),
    ],
)
def test_a_failure_leaves_no_result_and_the_same_command_resumes(
    command, output, expected, monkeypatch, owner, name, error, after, message
):
    fail_once(monkeypatch, owner, name, error, after)
    assert message in refusal(*command)
    assert output.files == {}
    assert "Resuming" in run(*command)
    assert output.files == expected
    assert not output.path("work").exists()


def test_decoding_processes_give_the_same_files_and_a_dead_one_is_an_error(
    command, output, expected, monkeypatch
):
    monkeypatch.setattr(
        predict_stage,
        "DecodeQueue",
        lambda settings, workers, processes: decode_queue.DecodeQueue(settings, workers, True),
    )
    with monkeypatch.context() as patch:
        patch.setattr(decode_queue, "_decode_apart", lambda *_: os._exit(1))
        assert "process died" in refusal(*command, "-c", 2)
    assert output.files == {}
    run(*command, "-c", 2)
    assert output.files == expected


@pytest.mark.parametrize("change", ["genome", "model", "option", "arithmetic", "version"])
def test_work_done_with_other_input_is_not_reused(
    command, output, expected, tiny_model, tmp_path, monkeypatch, change
):
    fail_once(monkeypatch, merge, "summary_json", KeyboardInterrupt())
    other = write_fasta(tmp_path / "other.fa", {name: GENOME[name][::-1] for name in GENOME})
    changes = {
        "genome": ("-i", other, "-s", "genome"),
        "model": ("--model", tiny_model),
        "option": ("-l", 900),
        "arithmetic": ("--precision", "bfloat16"),
        "version": (),
    }
    with monkeypatch.context() as patch:
        if change == "version":
            patch.setattr(decode, "__version__", "0")
        refusal(*command, *changes[change])
    assert "changed" in run(*command)
    assert output.files == expected


def test_kept_scores_are_reused_and_stay(command, output, monkeypatch):
    run(*command, "--keep-scores")
    kept, genes = sorted(output.path("scores").iterdir()), output.genes
    monkeypatch.setattr(infer.Runner, "run", None)
    run(*command, "--min-cds-length", 1200)
    assert 0 < len(output.genes) < len(genes)
    assert sorted(output.path("scores").iterdir()) == kept


@pytest.mark.parametrize("change", ["genome", "model"])
def test_results_never_lie_beside_the_scores_of_another_run(
    command, output, tiny_model, tmp_path, monkeypatch, change
):
    other = write_fasta(tmp_path / "other.fa", {"c0": GENOME["c1"]})
    again = ("-i", other, "-s", "genome") if change == "genome" else ("--model", tiny_model)
    run(*command, "--keep-scores")
    before = output.files, Output(output.path("scores")).files
    fail_once(monkeypatch, merge, "summary_json", KeyboardInterrupt())
    message = refusal(*command, *again, "--keep-scores")
    assert ("of another genome, and will be replaced" in message) == (change == "genome")
    assert (output.files, Output(output.path("scores")).files) == before
    message = run(*command, *again, "--quiet")
    assert "were removed" in message and ("were replaced" in message) == (change == "genome")
    assert not output.path("scores").exists()


def test_a_second_run_of_one_name_is_refused_and_another_name_goes_on(command, output):
    with locked(output.path("work")):
        assert "another run" in refusal(*command)
        run(*command, "-s", "other")
    assert Output(output.folder, "other").genes
    assert not output.path("final.gff").exists()


def test_the_users_files_are_kept_and_no_input_is_overwritten(command, output):
    notes = output.path("work") / "group notes.txt"
    notes.parent.mkdir(parents=True)
    notes.write_text("mine")
    run(*command)
    assert list(notes.parent.iterdir()) == [notes]
    coding = output.text("cds.fna")
    assert "overwritten" in refusal(*command, "-i", output.path("cds.fna"), "-s", "genome")
    assert "overwritten" in refusal(
        "tokenize", "-i", output.path("cds.fna"), "-o", output.path("cds.fna")
    )
    assert output.text("cds.fna") == coding


def test_what_a_killed_run_of_another_plan_left_is_removed(command, output):
    output.path("work").mkdir(parents=True)
    for name in (
        ".group000099.shard000001of000001.scores.zarr.zip.partial",
        ".group000099.genes.zip.lock",
    ):
        (output.path("work") / name).touch()
    run(*command)
    assert not output.path("work").exists()


def test_an_earlier_runs_gtf_is_renewed_and_a_users_own_is_not(command, output):
    run(*command, "--gtf")
    run(*command, "--min-cds-length", 1200)
    assert read_annotation(output.path("final.gtf")) == output.genes
    output.path("final.gtf").write_text("mine")
    run(*command)
    assert output.text("final.gtf") == "mine"


def test_a_folder_in_the_way_of_a_result_is_refused_before_any_work(command, output):
    output.path("proteins.faa").mkdir(parents=True)
    assert refusal(*command).startswith(f"Error: {output.path('proteins.faa')}: this is a folder")
