"""genecad report"""

from pathlib import Path
from typing import Any

import click

from genecad.declare import build

FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
OUTPUT = click.Path(dir_okay=False, path_type=Path)
FILE_OR_FOLDER = click.Path(exists=True, path_type=Path)


@click.command("report")
@click.argument("annotation", type=FILE_OR_FOLDER)
@click.option(
    "--output", "-o", "page", type=OUTPUT, help="The page.  [default: NAME_GeneCAD_report.html]"
)
@click.option("--statistics", type=OUTPUT, help="Also write the table of statistics, as TSV.")
@click.option("--suspects", type=OUTPUT, help="Also write all the suspect genes, as TSV.")
@click.option("--fasta", "-i", type=FILE, help="The genome, for an annotation without a summary.")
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
def command(regions: tuple[str, ...], **given: Any) -> None:
    """Show an annotation as one HTML page.

    ANNOTATION is an output folder of `genecad predict`, or any GFF3 or GTF file.
    """
    from genecad.report.annotation_file import ReportInputs, ReportOutputs, report

    inputs, outputs = build(ReportInputs, given), build(ReportOutputs, given)
    for path in report(inputs, outputs, regions):
        click.echo(click.format_filename(path))
