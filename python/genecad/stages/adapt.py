"""From a genome store and a model to a model that fits the genome. It resumes after each round."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from genecad.declare import build
from genecad.decode.options import DecodeOptions
from genecad.errors import GenecadError
from genecad.evidence.store import Evidence
from genecad.io import adaptation
from genecad.io.adaptation import ADAPTED, NO_GAIN, RECORD, TOO_FEW_GENES, UNNEEDED
from genecad.io.atomic import locked
from genecad.io.formats import Header
from genecad.io.store import Store
from genecad.models import folder as models
from genecad.models.compact import CompactNetwork
from genecad.models.folder import Model
from genecad.options import ModelChoice
from genecad.progress import Progress
from genecad.scoring.devices import one_thread_each
from genecad.stages.evidence import check_genome
from genecad.version import __version__
from genecad.workers import Workers

ADVICE = "Evidence (--rna, --homologs) or training on a relative's genes (genecad train) may help."


class Adapter:
    def __init__(
        self, genome: Store, model: Model, choice: ModelChoice, mode: str, evidence: Evidence | None
    ) -> None:
        """`model` is that of `choice`, and `mode` a value of `--adapt`."""
        if not isinstance(model.network, CompactNetwork):
            if mode == "yes":
                raise GenecadError(
                    f"--adapt yes needs a compact model with a first pass, and {model.name} is none"
                )
            mode = "no"
        self.source = Path(str(choice.model or models.SHIPPED))
        if mode == "auto" and (self.source / RECORD).is_file():
            mode = "no"  # A model that was adapted before is to give the same genes again.
        self.genome, self.model, self.mode, self.evidence = genome, model, mode, evidence
        self.inputs: Header = {
            "genecad": __version__,
            "genome": genome.header["genome"]["digest"],
            "start": model.digest,
            "evidence": evidence and evidence.header["digest"],
            "mode": mode,
        }

    def check_output(self, folder: Path) -> None:
        if folder.resolve() == self.source.resolve():
            raise GenecadError(
                f"{folder}: the adapted model would replace the one that it starts from. "
                "Choose another output."
            )
        adaptation.refuse_other_model(folder)

    def has_adapted(self, folder: Path) -> bool:
        record = self._earlier(folder)
        return bool(record and record["finished"] and record["outcome"] == ADAPTED)

    def needs_training(self, folder: Path, threads: int, progress: Progress) -> bool:
        """Checks the fit and starts the folder, unless an earlier run has done so."""
        if record := self._earlier(folder):
            if not record["finished"]:
                progress.say(f"Resuming: adapting goes on with round {record['rounds'] + 1}")
            return not record["finished"]
        from genecad.train.adapt.fit import find_problem  # `infer` needs none of it.

        problem = ""
        if self.mode != "no":
            with one_thread_each(), Workers(threads) as workers:
                problem = find_problem(self.genome, *_compact(self.model), workers.pool)
        if problem:
            progress.say(f"The model does not fit this genome: {problem}. Adapting it.")
        needed = bool(problem) or self.mode == "yes"
        record = {"inputs": self.inputs, "outcome": UNNEEDED, "finished": not needed}
        record |= {"rounds": 0, "genes": 0, "problem": problem, "digest": None}
        adaptation.remove_adaptation(folder)
        adaptation.write_record(folder, record)
        return needed

    def train(self, folder: Path, threads: int, progress: Progress) -> None:
        from genecad.train.adapt.rounds import SelfTraining, TooFewGenes  # Slow to import.

        record, failure = adaptation.read_record(folder), NO_GAIN
        latest, _ = _compact(_model_in(folder, record, self.model))
        try:
            with one_thread_each(), Workers(threads) as workers:
                training = SelfTraining(
                    self.genome, *_compact(self.model), self.evidence, workers.pool, progress
                )
                for done in training.rounds(latest, record["rounds"]):
                    decoder = self.model.decoder | done.decoder
                    models.save(folder, done.network, decoder, {"adapted": self.inputs})
                    record["rounds"] += 1
                    record |= {"outcome": ADAPTED, "finished": done.is_last, "genes": done.genes}
                    record |= {"problem": done.problem, "digest": _load(folder).digest}
                    adaptation.write_record(folder, record)
                    progress.say(f"Round {record['rounds']} learned from {done.genes:,} genes")
        except TooFewGenes:
            failure = TOO_FEW_GENES
        outcome = ADAPTED if record["rounds"] else failure
        adaptation.write_record(folder, record | {"outcome": outcome, "finished": True})

    def _earlier(self, folder: Path) -> Header:
        """The record of work on the same inputs, unless a kill came between it and its model."""
        if (record := adaptation.record_in(folder)).get("inputs") == self.inputs:
            with suppress(GenecadError):
                _model_in(folder, record, self.model)
                return record
        return {}


def adapt(
    genome: Store,
    folder: Path,
    choice: ModelChoice,
    mode: str,
    threads: int,
    progress: Progress,
    evidence: Path | None = None,
) -> None:
    hints = Evidence(evidence) if evidence else None
    check_genome(hints, genome)
    adapter = Adapter(genome, choice.load(), choice, mode, hints)
    adapter.check_output(folder)
    folder.mkdir(parents=True, exist_ok=True)
    with locked(folder / "adapting"):
        if adapter.needs_training(folder, threads, progress):
            adapter.train(folder, threads, progress)
    _, told = open_adaptation(folder, [genome], adapter.model)
    if told.get("warning"):
        progress.say(f"Warning: {told['warning']}")
    adapted = told.get("outcome") == ADAPTED
    progress.say(f"The model {'is adapted' if adapted else 'stays as it is'}: {folder}")


def open_adaptation(folder: Path, stores: Sequence[Store], start: Model) -> tuple[Model, Header]:
    """The model to score with, and what the results are to say of it: nothing if it just fits."""
    record = adaptation.read_record(folder)
    if not record["finished"]:
        raise GenecadError(f"{folder}: adapting is not finished. Give its command again.")
    for store in stores:
        if record["inputs"]["genome"] != store.header["genome"]["digest"]:
            raise GenecadError(f"{folder}: this adaptation is for another genome than {store.path}")
    if record["inputs"]["start"] != start.digest:
        raise GenecadError(f"{folder}: this was adapted from another model than {start.name}")
    if record["outcome"] == UNNEEDED:
        return start, {}
    told = {key: record[key] for key in ("outcome", "rounds", "genes")}
    told |= {"start": start.digest, "warning": _warning(record["outcome"], record["problem"])}
    return _model_in(folder, record, start), told


def _model_in(folder: Path, record: Header, start: Model) -> Model:
    if not record["digest"]:
        return start
    if (model := _load(folder)).digest != record["digest"]:
        raise GenecadError(f"{folder}: the model is not the one that {RECORD} describes")
    return replace(model, name=f"{start.name}-adapted")


def _compact(model: Model) -> tuple[CompactNetwork, DecodeOptions]:
    assert isinstance(model.network, CompactNetwork)
    return model.network, build(DecodeOptions, model.decoder)


def _load(folder: Path) -> Model:
    return models.load(folder.absolute())  # A relative path might be a shipped model's name.


def _warning(outcome: str, problem: str) -> str:
    if outcome == ADAPTED:
        return problem and f"Even adapted, the model does not fit this genome: {problem}. {ADVICE}"
    why = (
        "there are too few genes to learn from"
        if outcome == TOO_FEW_GENES
        else "it brought no gain"
    )
    if not problem:
        return f"The model was not adapted, as {why}."
    return f"The model does not fit this genome: {problem}. It was not adapted, as {why}. {ADVICE}"
