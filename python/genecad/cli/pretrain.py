"""`genecad pretrain`"""

from pathlib import Path
from typing import Any

import click

from genecad.cli._training import run_settings, say, training_options
from genecad.errors import needing_extra


@click.command("pretrain")
@click.argument("fastas", nargs=-1, required=True, type=click.Path(path_type=Path))
@training_options
def command(fastas: tuple[Path, ...], output: Path, **options: Any) -> None:
    """Train a DNA language model on genomes without annotation.

    The model can be the base of `genecad train --family foundation`, and can score transcripts
    for `genecad curate`.
    """
    recipe, budget, hardware = run_settings(options)
    with needing_extra("foundation"):
        from genecad.train.pretrain import pretrain

    sizes, seed = options["architecture"], options["seed"]
    model = pretrain(fastas, output, sizes, recipe, seed, budget, hardware, say)
    say(f"The model is in {model}")
