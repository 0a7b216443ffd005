from pathlib import Path

import click

from genecad.cli._options import files_argument, folder_option, options_of
from genecad.options import OutputOptions, RunOptions


@click.command("merge")
@files_argument
@folder_option
@options_of(OutputOptions, RunOptions)
def command(
    files: tuple[Path, ...], folder: Path, name: str | None, gtf: bool, quiet: bool
) -> None:
    """Stage 5: join the decoded genes into the result files.

    FILES are all the files from `genecad decode`, or folders of them.
    """
    from genecad.io.results import Results
    from genecad.io.stage_files import expand
    from genecad.progress import Progress
    from genecad.stages.merge import merge, open_parts

    groups = open_parts(expand(files, "genes"))
    merge(groups, Results(folder, name or groups[0].header["name"]), gtf, Progress(quiet))
