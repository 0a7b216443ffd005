from pathlib import Path
from typing import Any

import click

from genecad.cli._options import evidence_option, files_argument, folder_option, options_of
from genecad.options import GENE_OPTIONS, RunOptions, ThreadOptions, build


@click.command("decode")
@files_argument
@folder_option
@evidence_option
@options_of(*GENE_OPTIONS, ThreadOptions, RunOptions)
def command(
    files: tuple[Path, ...], folder: Path, evidence: Path | None, quiet: bool, **given: Any
) -> None:
    """Stage 4: decode scores into genes, without the model.

    FILES are scores from `genecad infer` or `genecad predict --keep-scores`, or folders of them.
    Give all the shards of each group.
    """
    from genecad.io.stage_files import expand
    from genecad.progress import Progress
    from genecad.stages.decode_queue import decode

    threads = build(ThreadOptions, given).count
    decode(expand(files, "scores"), folder, given, threads, Progress(quiet), evidence)
