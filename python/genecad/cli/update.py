"""`genecad update`"""

from pathlib import Path
from typing import Any

import click

from genecad.cli._options import PATH, fasta_option, options_of
from genecad.declare import build
from genecad.options import RunOptions, UpdateOptions


@click.command("update")
@click.argument("old", type=PATH)
@click.argument("new", type=PATH)
@fasta_option
@click.option("-o", "--output", type=PATH, required=True, help="The updated annotation, as GFF3.")
@click.option(
    "--changes", type=PATH, help="The table of changes.  [default: beside it, as .changes.tsv]"
)
@options_of(UpdateOptions, RunOptions)
def command(
    old: Path, new: Path, fasta: Path, output: Path, changes: Path | None, quiet: bool, **given: Any
) -> None:
    """Improve an existing annotation with a new one.

    OLD and NEW are GFF3 or GTF files of the same assembly; NEW is usually the final.gff of
    `predict`. Genes that OLD lacks are added, and its broken or beaten models are replaced under
    their own IDs. The table lists each change.
    """
    from genecad.io.atomic import DEVICE_FOLDERS, refuse_folder
    from genecad.progress import Progress
    from genecad.refine.update import update

    refuse_folder(output)
    if not changes and output.parent not in DEVICE_FOLDERS:
        changes = output.with_suffix(".changes.tsv")
    update(old, new, fasta, output, changes, build(UpdateOptions, given), Progress(quiet))
