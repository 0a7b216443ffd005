"""`genecad download`"""

from pathlib import Path
from typing import Any

import click

from genecad.cli._options import PATH, options_of
from genecad.options import ModelChoice, build


@click.command("download")
@options_of(ModelChoice)
@click.option("-o", "--output", type=PATH, help="Also save the model as a folder, for --model.")
@click.option("--protein-screen", metavar="NAME|DIR|HUB_ID", help="Fetch this screen's files.")
def command(output: Path | None, protein_screen: str | None, **given: Any) -> None:
    """Fetch a model for machines without a network.

    The files go to the Hugging Face cache, which HF_HOME places. --base-model alone fetches a
    language model with its weights, for training or curation.
    """
    from genecad.errors import GenecadError, needing_extra
    from genecad.models import folder
    from genecad.models.choose import download_model

    choice = build(ModelChoice, given)
    names = choice.model, choice.mode, choice.model_checkpoint, choice.base_model
    if not any(names) and not protein_screen:
        raise click.UsageError("name a model, such as -m plant. The default one needs no download.")
    if output and not any(names[:3]):
        raise click.UsageError("-o saves a gene model: name one with -m or --model-checkpoint")
    if output and any((output / name).exists() for name in (folder.CONFIG, folder.WEIGHTS)):
        raise GenecadError(f"{output} already holds a model. Choose another folder.")
    snapshots = list(download_model(*names, choice.model_revision)) if any(names) else []
    if protein_screen:
        with needing_extra("protein"):
            from genecad.refine.ensemble import locate

        screen, _, encoder = locate(protein_screen)
        snapshots += [screen, encoder]
    for snapshot in snapshots:
        click.echo(f"{snapshot}\t{snapshot.folder}")
    if output:
        model = choice.load()
        folder.save(output, model.network, model.decoder, {"converted_from": model.name})
