"""genecad report"""

from pathlib import Path
from typing import Any

import click

FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
FILE_OR_FOLDER = click.Path(exists=True, path_type=Path)


@click.command("report")
@click.argument("annotation", type=FILE_OR_FOLDER)
@click.option(
    "--output",
    "-o",
    type=click.Path(dir_okay=False, path_type=Path),
    help="The page.  [default: NAME_GeneCAD_report.html]",
)
@click.option("--fasta", type=FILE, help="The genome, for an annotation without a summary.")
@click.option("--summary", type=FILE, help="The run's summary.  [default: beside the annotation]")
@click.option("--ref", "reference", type=FILE, help="A reference, to compare with and to draw.")
@click.option(
    "--evaluation", type=FILE, help="Show this JSON of `genecad evaluate`, BUSCO included."
)
@click.option(
    "--region",
    "regions",
    multiple=True,
    metavar="NAME:FIRST-LAST",
    help="Draw this region. Repeat it for several.",
)
@click.option(
    "--scores",
    type=FILE_OR_FOLDER,
    help="Scores kept by --keep-scores.  [default: beside the annotation]",
)
@click.option(
    "--bigwig",
    type=click.Path(file_okay=False, path_type=Path),
    help="Write the class probabilities into this folder as bigWig tracks.",
)
def command(
    output: Path | None, regions: tuple[str, ...], bigwig: Path | None, **inputs: Any
) -> None:
    """Show an annotation as one HTML page.

    ANNOTATION is an output folder of `genecad predict`, or any GFF3 or GTF file.
    """
    from genecad.report.annotation_file import ReportInputs, report

    for path in report(ReportInputs(**inputs), output, regions, bigwig):
        click.echo(click.format_filename(path))
