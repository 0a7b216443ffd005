from pathlib import Path
from typing import Any

import click

from genecad.cli._options import folder_option, options_of
from genecad.options import PredictOptions

EXAMPLE = Path(__file__).parents[1] / "data" / "example"
GENOME, REFERENCE = EXAMPLE / "arabidopsis.fa.gz", EXAMPLE / "arabidopsis.gff3.gz"


@click.command("example")
@folder_option
@options_of(PredictOptions)
def command(folder: Path, **given: Any) -> None:
    """Annotate the bundled 300 kb of Arabidopsis.

    The genes are then compared with the Araport11 reference.
    """
    from genecad.evaluation import evaluate
    from genecad.io.parts import FINAL
    from genecad.progress import Progress
    from genecad.stages.predict import predict

    results = predict(GENOME, folder, given)
    figures = evaluate(REFERENCE, results.path(FINAL))["cds"]["locus"]
    Progress(given["quiet"]).say(
        f"{figures['precision']:.0%} of them have exactly the coding sequence of an Araport11 gene "
        f"(F1 {figures['f1']:.2f}). The reference is {REFERENCE}"
    )
