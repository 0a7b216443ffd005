"""`genecad train`"""

from pathlib import Path
from typing import Any

import click

from genecad.cli._training import run_settings, say, training_options, trust_option
from genecad.errors import needing_extra
from genecad.train.recipe import RECIPES


@click.command("train")
@click.option(
    "--samples",
    required=True,
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="A sample sheet with the columns fasta and annotation.",
)
@click.option("--family", type=click.Choice(list(RECIPES)), default="compact")
@click.option("--from", "start_from", metavar="NAME|DIR", help="Fine-tune this model.")
@click.option("--teacher", multiple=True, metavar="NAME|DIR", help="A model to learn from too.")
@click.option(
    "--augmentation",
    type=click.FloatRange(0, 3),
    help="How strongly windows are mutated; 0 for not at all.",
)
@click.option(
    "--gene-loss",
    type=click.FloatRange(min=0),
    help="The weight of the loss on whole genes, through the decoder.  [default: 0]",
)
@click.option(
    "--cache",
    type=click.Path(file_okay=False, path_type=Path),
    help="Where labelled genomes are kept, at 5 bytes a base.  [default: OUTPUT/prepared]",
)
@click.option("--prepare-only", is_flag=True, help="Check and label the genomes, then stop.")
@trust_option
@training_options
def command(samples: Path, output: Path, **options: Any) -> None:
    """Train a model on annotated genomes."""
    recipe, budget, hardware = run_settings(options)
    from genecad.train.run import Plan, prepare_samples, train

    cache = options["cache"] or output / "prepared"
    if options["prepare_only"]:
        prepare_samples(samples, cache, hardware.threads, say)
        return
    recipe |= {
        key: options[key] for key in ("augmentation", "gene_loss") if options[key] is not None
    }
    plan = Plan(
        family=options["family"],
        architecture=options["architecture"],
        recipe=recipe,
        start_from=options["start_from"],
        teachers=options["teacher"],
        seed=options["seed"],
    )
    with needing_extra("foundation"):
        model = train(samples, output, plan, budget, hardware, cache, say)
    say(f"The model is in {model}. Use it with: genecad predict --model")
