from pathlib import Path
from typing import Any

import click

from genecad.cli._options import fasta_option, folder_option, options_of
from genecad.options import PredictOptions


@click.command("predict")
@fasta_option
@folder_option
@options_of(PredictOptions)
def command(fasta: Path, folder: Path, **given: Any) -> None:
    """Annotate a genome.

    Writes GFF3, proteins, coding sequences, a summary and a report. If the run is interrupted,
    the same command resumes it.
    """
    from genecad.stages.predict import predict

    predict(fasta, folder, given)
