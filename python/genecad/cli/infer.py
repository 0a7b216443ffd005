from pathlib import Path
from typing import Any

import click

from genecad.cli._options import PATH, evidence_option, files_argument, folder_option, options_of
from genecad.options import ModelOptions, RunOptions, ThreadOptions, build


@click.command("infer")
@files_argument
@folder_option
@evidence_option
@click.option("--adaptation", type=PATH, help="A folder from `genecad adapt`.")
@options_of(ModelOptions, ThreadOptions, RunOptions)
def command(
    files: tuple[Path, ...],
    folder: Path,
    evidence: Path | None,
    adaptation: Path | None,
    quiet: bool,
    **given: Any,
) -> None:
    """Stage 3: score shards with a model.

    FILES are shards from `genecad plan`, or folders of them.
    """
    from genecad.io.stage_files import expand
    from genecad.progress import Progress
    from genecad.stages.infer import infer

    options, threads = build(ModelOptions, given), build(ThreadOptions, given).count
    infer(expand(files, "tokens"), folder, options, threads, Progress(quiet), evidence, adaptation)
