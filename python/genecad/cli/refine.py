"""`genecad refine`"""

from pathlib import Path
from typing import Any

import click

from genecad.cli._options import PATH, fasta_option, options_of
from genecad.options import GeneFilter, RefineOptions, RunOptions, ThreadOptions, build


@click.command("refine")
@click.argument("annotation", type=PATH)
@fasta_option
@click.option("-o", "--output", type=PATH, required=True, help="The refined genes, as GFF3.")
@click.option("--proteins", type=PATH, help="Also write their proteins, as FASTA.")
@click.option("--rejected", type=PATH, help="Also write the genes that were dropped, as GFF3.")
@options_of(RefineOptions, GeneFilter, ThreadOptions, RunOptions)
@click.option(
    "--device",
    type=click.Choice(["auto", "cpu", "cuda"]),
    default="auto",
    help="Where the protein screen runs.",
)
def command(annotation: Path, fasta: Path, device: str, quiet: bool, **given: Any) -> None:
    """Join split genes, and drop those with unlikely proteins.

    ANNOTATION is a GFF3 or GTF file from any tool. `predict` and `decode` do the same by
    themselves, with the same options.
    """
    from genecad.progress import Progress
    from genecad.refine.annotation_file import refine
    from genecad.refine.settings import Refinement

    refinement = Refinement(build(RefineOptions, given), device=device)
    outputs = {
        "genes": given["output"],
        "proteins": given["proteins"],
        "rejected": given["rejected"],
    }
    rules, threads = build(GeneFilter, given), build(ThreadOptions, given).count
    refine(annotation, fasta, outputs, rules, refinement, threads, Progress(quiet))
