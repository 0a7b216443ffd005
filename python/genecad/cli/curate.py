"""`genecad curate`"""

from pathlib import Path
from typing import Any

import click

from genecad.cli._options import PATH, folder_option
from genecad.cli._training import trust_option
from genecad.errors import needing_extra
from genecad.memory import keep_freed_memory

DEFAULT_MODEL = "kuleshov-group/PlantCAD2-Medium-l48-d1024"
FILE = click.Path(exists=True, dir_okay=False, path_type=Path)


@click.command("curate")
@click.option("--samples", "sheet", type=FILE, help="A sample sheet, as for `genecad train`.")
@click.option("-i", "--input", "fasta", type=FILE, help="Or one genome, as FASTA ...")
@click.option("--annotation", type=FILE, help="... and its genes, as GFF3 or GTF.")
@folder_option
@click.option("--model", default=DEFAULT_MODEL, metavar="DIR|HUB_ID", help="A masked DNA model.")
@click.option("--model-revision", help="A branch, tag or commit of its repository.")
@trust_option
@click.option("--coefficients", type=PATH, help="A JSON file.  [default: the published ones]")
@click.option("--positives", type=PATH, help="Refit from these trusted gene IDs, one a line.")
@click.option("--min-score", type=click.FloatRange(0, 1), default=0.5, help="Keep higher scores.")
@click.option(
    "--window",
    type=click.IntRange(16, 32_768),
    help="Bases seen around a site.  [default: the model's, 8192 at most]",
)
@click.option("--device", type=click.Choice(["auto", "cpu", "cuda"]), default="auto")
def command(
    sheet: Path | None, fasta: Path | None, annotation: Path | None, folder: Path, **given: Any
) -> None:
    """Keep the transcripts of annotations that are fit to train on."""
    from genecad.curate import mmlr, outputs
    from genecad.curate.run import curate
    from genecad.io.atomic import protect_input
    from genecad.progress import Progress
    from genecad.train.data.samples import Sample, read_samples

    if sheet and not (fasta or annotation):
        protect_input(sheet, [folder / outputs.SHEET, folder / outputs.SPECIES])
        samples = read_samples(sheet)
    elif fasta and annotation and not sheet:
        samples = [Sample(Path(fasta.name.removesuffix(".gz")).stem, fasta, annotation)]
    else:
        raise click.UsageError("give either --samples, or -i and --annotation")
    file, positives = given["coefficients"], given["positives"]
    if file and positives:
        raise click.UsageError("give either --coefficients or --positives")
    coefficients = mmlr.read_coefficients(file) if file else mmlr.PUBLISHED
    with needing_extra("foundation"):
        from genecad.models.foundation.masked import load_masked

    from genecad.scoring.devices import place

    keep_freed_memory()
    model = place(load_masked(given["model"], given["model_revision"]), given["device"])
    model.window = given["window"] or model.window
    progress = Progress()
    curated = curate(samples, folder, model, coefficients, positives, given["min_score"], progress)
    progress.say(f"Train on the result with: genecad train --samples {curated}")
