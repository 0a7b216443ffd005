"""`genecad export`"""

from pathlib import Path
from typing import Any

import click

from genecad.cli._options import PATH, fasta_option, folder_option, options_of
from genecad.declare import build
from genecad.export.options import ExportOptions


@click.command("export")
@click.argument("annotation", type=PATH)
@fasta_option
@folder_option
@options_of(ExportOptions)
def command(annotation: Path, fasta: Path, folder: Path, **given: Any) -> None:
    """Write the files for NCBI, ENA or a paper's supplement.

    ANNOTATION is a GFF3 or GTF file from any tool. Give the whole assembly that you submit.
    """
    from genecad.export.run import export

    for path in export(annotation, fasta, folder, build(ExportOptions, given)):
        click.echo(click.format_filename(path))
