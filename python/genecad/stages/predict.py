"""All the stages in one run, which resumes from the shards and groups that are finished."""

import shutil
from collections import Counter
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from genecad.errors import GenecadError
from genecad.evidence.store import Evidence
from genecad.io import parts
from genecad.io.adaptation import copy_adaptation, record_in, remove_adaptation
from genecad.io.atomic import locked, protect_input, refuse_folder, remove_leftovers
from genecad.io.formats import Header
from genecad.io.results import MODEL, Results
from genecad.io.stage_files import FILE_NAME, files_in
from genecad.io.store import Store
from genecad.options import (
    AdaptOptions,
    EvidenceOptions,
    GenomeOptions,
    ModelOptions,
    OutputOptions,
    PredictOptions,
    RunOptions,
    ThreadOptions,
    WorkOptions,
    build,
)
from genecad.progress import Progress
from genecad.stages.decode import GeneSettings
from genecad.stages.decode_queue import DecodeQueue
from genecad.stages.evidence import resume_evidence
from genecad.stages.merge import merge, open_parts
from genecad.stages.plan import ShardInput, plan
from genecad.stages.shards import genes_file_name
from genecad.stages.tokenize import genome_name, tokenize
from genecad.workers import Workers

if TYPE_CHECKING:
    from genecad.models.folder import Model
    from genecad.stages.infer import Scorer

GENOME, EVIDENCE, ADAPTATION = "genome.zarr.zip", "evidence.npz", "adaptation"


def predict(fasta: Path, folder: Path, given: dict[str, Any]) -> Results:
    """Annotates a genome into a folder. `given` has fields of `PredictOptions`."""
    build(PredictOptions, given)  # A bad value fails before any work.
    output = build(OutputOptions, given)
    results = Results(folder, output.name or genome_name(fasta))
    sources = build(EvidenceOptions, given).files
    for path in sources:
        if not path.exists():
            raise GenecadError(f"{path}: no such file")
    for path in (fasta, *sources):
        protect_input(path, [*results.files(), results.path("work") / GENOME])
    for path in results.files():
        refuse_folder(path)
    progress = Progress(build(RunOptions, given).quiet)
    work = results.path("work")
    with locked(work):
        for each in (work, results.path("scores")):
            remove_leftovers(each, FILE_NAME.fullmatch)
        try:
            genome = tokenize(fasta, work / GENOME, build(GenomeOptions, given), progress)
            if results.genome_digest() not in (None, genome.header["genome"]["digest"]):
                progress.say(
                    f"Warning: {results.path(parts.FINAL)} is of another genome, and will be "
                    "replaced. To keep it, stop now and give another name with -s."
                )
            genes, scores = _annotate(genome, results, given, progress)
            groups = open_parts(genes)
            merge(groups, results, output.gtf, progress)
            if record_in(work / ADAPTATION).get("digest") == groups[0].header["model"]["digest"]:
                copy_adaptation(work / ADAPTATION, results.path(MODEL))
                progress.say(f"The adapted model, for --model: {results.path(MODEL)}")
            remove_adaptation(work / ADAPTATION)
            if build(WorkOptions, given).keep_scores:
                _keep(scores, results.path("scores"))
            for path in (*files_in(work, "scores"), *files_in(work, "genes")):
                path.unlink()
            for ending in (".npz", ".json"):
                (work / EVIDENCE).with_suffix(ending).unlink(missing_ok=True)
        finally:
            # A resumed run reads the FASTA file again, to see whether it has changed.
            (work / GENOME).unlink(missing_ok=True)
            with suppress(OSError):
                work.rmdir()
    return results


def _keep(scores: list[Path], folder: Path) -> None:
    """Scores join the results only now, so that none ever lie beside those of another run."""
    folder.mkdir(exist_ok=True)
    for stale in set(files_in(folder, "scores")).difference(scores):
        stale.unlink()
    for path in scores:
        if path.parent != folder:
            shutil.move(path, folder / path.name)


def _scorer(
    genome: Store,
    evidence: Evidence | None,
    results: Results,
    given: dict[str, Any],
    progress: Progress,
) -> "Scorer":
    """With the model adapted, where that is wanted."""
    # Bad input is refused before PyTorch is loaded.
    from genecad.stages.adapt import Adapter, open_adaptation
    from genecad.stages.infer import Scorer, describe

    options, mode = build(ModelOptions, given), build(AdaptOptions, given).adapt
    threads = build(ThreadOptions, given).count

    def adapt(model: "Model") -> tuple["Model", Header]:
        adapter = Adapter(genome, model, options, mode, evidence)
        folder, saved = results.path("work") / ADAPTATION, results.path(MODEL)
        if adapter.mode == "no":
            return model, {}
        adapter.check_output(saved)
        if adapter.has_adapted(saved):
            folder = saved
        elif adapter.needs_training(folder, threads, progress):
            GeneSettings.resolve(describe(model), given, evidence)  # Bad options fail first.
            adapter.train(folder, threads, progress)
        model, adaptation = open_adaptation(folder, [genome], model)
        if not adaptation:
            remove_adaptation(folder)  # The check alone is no work worth keeping.
        return model, adaptation

    return Scorer(options, adapt)


def _annotate(
    genome: Store, results: Results, given: dict[str, Any], progress: Progress
) -> tuple[list[Path], list[Path]]:
    """Scores and decodes what is not done yet. Returns the files of genes, and of their scores."""
    work, kept = results.path("work"), results.path("scores")
    options, sources = build(WorkOptions, given), build(EvidenceOptions, given)
    evidence = (
        resume_evidence(genome, sources, work / EVIDENCE, progress) if sources.files else None
    )
    groups = plan(genome, options.shard_size, evidence)

    scorer = _scorer(genome, evidence, results, given, progress)
    settings = GeneSettings.resolve(scorer.model, given, evidence)

    def scores_path(task: ShardInput) -> Path:
        name = task.shard.file_name("scores")
        return (kept if scorer.has_scored(task, kept / name) else work) / name

    outputs = [work / genes_file_name(group[0].shard.group) for group in groups]
    undecoded = {
        group[0].shard.group: [scores_path(task) for task in group]
        for group, output in zip(groups, outputs, strict=True)
        if options.keep_scores or not settings.has_decoded(group[0].header, output)
    }
    tasks = [
        (task, path)
        for number, paths in undecoded.items()
        for task, path in zip(groups[number - 1], paths, strict=True)
        if not scorer.has_scored(task, path)
    ]
    if done := sum(map(len, groups)) - len(tasks):
        progress.say(f"Resuming: {done} of {done + len(tasks)} shards are done")
    stale_genes = (outputs[number - 1].exists() for number in undecoded if not options.keep_scores)
    if any(path.exists() for _, path in tasks) or any(stale_genes):
        progress.say("The genome, model or options have changed, so earlier work is redone")
    unscored = Counter(task.shard.group for task, _ in tasks)

    with (
        Workers(build(ThreadOptions, given).count) as workers,
        DecodeQueue(settings, workers, processes=scorer.runner.on_gpu) as queue,
    ):

        def decode_if_ready(number: int) -> None:
            if not unscored[number]:
                paths = undecoded[number]
                stores = [Store(path, "scores") for path in paths]
                unwanted = [p for p in paths if p.parent == work and not options.keep_scores]
                queue.add(stores, outputs[number - 1], unwanted)

        def finished(task: ShardInput) -> None:
            unscored[task.shard.group] -= 1
            queue.collect()
            decode_if_ready(task.shard.group)

        for number in undecoded:
            decode_if_ready(number)
        scorer.score(tasks, workers, progress, finished)
        queue.finish(progress)
    return outputs, [path for paths in undecoded.values() for path in paths]
