from pathlib import Path
from typing import Any

import click

from genecad.cli._options import PATH, fasta_option, options_of
from genecad.options import GenomeOptions, RunOptions, build


@click.command("tokenize")
@fasta_option
@click.option("-o", "--output", type=PATH, required=True, help="The file to write: NAME.zarr.zip.")
@options_of(GenomeOptions, RunOptions)
def command(fasta: Path, output: Path, quiet: bool, **given: Any) -> None:
    """Stage 1: check a FASTA file and store its bases."""
    from genecad.progress import Progress
    from genecad.stages.tokenize import tokenize

    progress = Progress(quiet)
    genome = tokenize(fasta, output, build(GenomeOptions, given), progress).header["genome"]
    progress.say(
        f"{genome['bases']:,} bases in {genome['sequences']:,} sequences "
        f"({sum(genome['skipped'].values()):,} more skipped): {output}"
    )
