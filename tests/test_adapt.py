"""Adapting on its way through `predict` and the stages. Made-up rounds stand in for training."""

import copy
import json
import subprocess
import sys

import pytest

from genecad.models import folder
from genecad.stages import adapt, merge
from genecad.train.adapt import fit, rounds
from staging import SMALL_MODEL, Output, real_genome, refusal, run, write_fasta

GENOME = real_genome((0, 9000), (11_000, 14_000))
YES = ("--adapt", "yes")


class MadeUpTraining:
    """Two rounds, each of which changes the weights."""

    def __init__(self):
        self.trained, self.fail_in, self.error, self.problem = [], None, KeyboardInterrupt, ""

    def rounds(self, network, done):
        for number in range(done + 1, 3):
            if number == self.fail_in:
                self.fail_in = None
                raise self.error
            network = copy.deepcopy(network)
            network.body.output.bias.data -= 0.1
            self.trained.append(number)
            yield rounds.Round(
                network, {"beam": 9.0}, 100 * number, self.problem, is_last=number == 2
            )


@pytest.fixture(autouse=True)
def training(monkeypatch):
    made_up = MadeUpTraining()
    monkeypatch.setattr(rounds, "SelfTraining", lambda *_: made_up)
    return made_up


@pytest.fixture
def misfit(monkeypatch):
    monkeypatch.setattr(fit, "find_problem", lambda *_: "it misses genes")


@pytest.fixture
def fasta(tmp_path):
    return write_fasta(tmp_path / "genome.fa", GENOME)


@pytest.fixture
def command(fasta, tiny_model, tmp_path):
    return lambda out="out": ("predict", "-i", fasta, "-o", tmp_path / out, "--model", tiny_model)


@pytest.fixture
def output(tmp_path):
    return Output(tmp_path / "out")


@pytest.fixture
def tokenized(fasta, tmp_path):
    run("tokenize", "-i", fasta, "-o", tmp_path / "g.zip")
    run("plan", tmp_path / "g.zip", "-o", tmp_path / "shards", "--shard-size", 4000)
    return tmp_path / "g.zip"


def test_a_genome_that_fits_gets_the_files_of_no_and_loads_no_training_code(command, output):
    script = (
        "import sys; from genecad.cli import main; main(standalone_mode=False)\n"
        "assert not {'genecad.train.adapt.rounds', 'lightning'} & sys.modules.keys()\n"
        "import genecad.train.adapt.rounds; assert 'lightning' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", script, *map(str, command())], check=True)
    files = output.files
    assert all(path.is_file() for path in output.folder.iterdir())
    run(*command(), "--adapt", "no")
    assert output.files == files and "adaptation" not in output.summary


def test_the_adapted_model_is_recorded_saved_and_reusable(
    command, output, misfit, training, tiny_model
):
    assert "does not fit this genome: it misses genes. Adapting it." in run(*command())
    saved, start = folder.load(output.path("model")).digest, folder.load(tiny_model).digest
    assert saved != start and not output.path("work").exists()
    told = {"outcome": "adapted", "rounds": 2, "genes": 200, "start": start}
    assert output.summary["adaptation"] == told
    assert output.summary["options"]["beam"] == 9
    assert f"# model: tiny-adapted digest={saved} " in output.text()
    assert f"# adaptation: outcome=adapted rounds=2 genes=200 start={start}\n" in output.text()
    files = output.files
    run(*command())
    assert output.files == files
    run(*command(), "--model", output.path("model"))
    assert output.summary["model"]["digest"] == folder.load(output.path("model")).digest == saved
    assert training.trained == [1, 2]
    assert "it starts from" in refusal(*command(), "--model", output.path("model"), *YES)
    assert "adapted model of an earlier run was removed" in run(*command(), "--adapt", "no", "-q")
    assert not output.path("model").exists()


@pytest.mark.parametrize(("stop", "trained"), [(1, 2), (2, 2), ("merge", 2), ("saving", 3)])
def test_an_interrupted_run_resumes_to_the_same_files(
    command, output, training, tmp_path, monkeypatch, stop, trained
):
    def interrupt(*_):
        raise KeyboardInterrupt

    run(*command("whole"), *YES)
    whole, training.trained, training.fail_in = Output(tmp_path / "whole"), [], stop
    with monkeypatch.context() as patch:
        patch.setattr(merge, "summary_json", interrupt)
        if stop == "saving":  # Between the weights and their record.
            patch.setattr(adapt, "_load", interrupt)
        assert "Interrupted" in refusal(*command(), *YES)
    assert not output.path("model").exists()
    assert "Resuming" in run(*command(), *YES)
    assert len(training.trained) == trained and output.files == whole.files
    assert Output(output.path("model")).files == Output(whole.path("model")).files


def test_the_stages_give_the_files_of_predict(command, output, tokenized, tiny_model, tmp_path):
    for mode in ("auto", "yes"):
        model, work = ("--model", tiny_model), tmp_path / mode
        run(*command(), "--adapt", mode)
        run("adapt", tokenized, "-o", work / "a", *model, "--adapt", mode)
        run("infer", tmp_path / "shards", "-o", work / "s", *model, "--adaptation", work / "a")
        run("decode", work / "s", "-o", work / "genes")
        run("merge", work / "genes", "-o", work / "out")
        assert Output(work / "out").files == output.files
    assert Output(work / "a").files == Output(output.path("model")).files


def test_infer_refuses_a_foreign_unfinished_or_damaged_adaptation(
    tokenized, training, tiny_model, tmp_path
):
    model, made = ("--model", tiny_model), tmp_path / "a"
    infer = ("infer", tmp_path / "shards", "-o", tmp_path / "scores", "--adaptation", made)
    assert "no such file" in refusal(*infer, *model)
    training.fail_in = 2
    refusal("adapt", tokenized, "-o", made, *model, *YES)
    assert "not finished" in refusal(*infer, *model)
    run("adapt", tokenized, "-o", made, *model, *YES)
    assert "from another model" in refusal(*infer, "--model", SMALL_MODEL)
    (made / folder.WEIGHTS).write_bytes((tiny_model / folder.WEIGHTS).read_bytes())
    assert "not the one that" in refusal(*infer, *model)
    record = json.loads((made / "adaptation.json").read_text())
    for damaged in ([], {key: record[key] for key in record if key != "inputs"}):
        (made / "adaptation.json").write_text(json.dumps(damaged))
        assert "damaged" in refusal(*infer, *model)
    other = write_fasta(tmp_path / "other.fa", {"c0": GENOME["c1"]})
    run("tokenize", "-i", other, "-o", tokenized)
    run("adapt", tokenized, "-o", tmp_path / "b", *model)
    assert "for another genome" in refusal(*infer[:-1], tmp_path / "b", *model)


@pytest.mark.parametrize(
    ("outcome", "warning"),
    [
        ("too_few_genes", "It was not adapted, as there are too few genes"),
        ("no_gain", "It was not adapted, as it brought no gain"),
        ("adapted", "Even adapted, the model does not fit this genome: it is unsure"),
    ],
)
def test_a_model_that_still_does_not_fit_is_warned_of(
    command, output, misfit, training, outcome, warning
):
    training.problem = "it is unsure"
    if outcome == "too_few_genes":
        training.fail_in, training.error = 1, rounds.TooFewGenes
    elif outcome == "no_gain":
        training.rounds = lambda *_: ()
    assert warning in run(*command())
    assert any(warning in each for each in output.summary["warnings"])
    assert output.summary["adaptation"]["outcome"] == outcome
    assert output.path("model").exists() == (outcome == "adapted")


def test_auto_leaves_other_families_alone_and_yes_refuses_them(command, output, misfit, training):
    run(*command(), "--model", SMALL_MODEL)
    assert "adaptation" not in output.summary
    assert "needs a compact model" in refusal(*command(), "--model", SMALL_MODEL, *YES)
    assert not training.trained


def test_bad_options_and_a_users_model_in_the_way_are_refused_before_training(
    command, output, training
):
    assert "needs --graph five-state" in refusal(*command(), *YES, "--transitions", "animal")
    output.path("model").mkdir()
    (output.path("model") / "config.json").write_text("mine")
    assert "would replace this" in refusal(*command(), *YES)
    assert not training.trained
