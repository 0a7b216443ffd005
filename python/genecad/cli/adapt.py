from pathlib import Path
from typing import Any

import click

from genecad.cli._options import PATH, evidence_option, folder_option, options_of
from genecad.options import AdaptOptions, ModelChoice, RunOptions, ThreadOptions, build


@click.command("adapt")
@click.argument("genome", type=PATH)
@folder_option
@evidence_option
@options_of(AdaptOptions, ModelChoice, ThreadOptions, RunOptions)
def command(genome: Path, folder: Path, evidence: Path | None, quiet: bool, **given: Any) -> None:
    """Optional stage: fit the model to a genome, for `infer --adaptation`.

    GENOME is the file from `genecad tokenize`. The same command resumes an interrupted run.
    """
    from genecad.io.store import Store
    from genecad.progress import Progress
    from genecad.stages.adapt import adapt

    choice, mode = build(ModelChoice, given), build(AdaptOptions, given).adapt
    threads = build(ThreadOptions, given).count
    adapt(Store(genome, "genome"), folder, choice, mode, threads, Progress(quiet), evidence)
