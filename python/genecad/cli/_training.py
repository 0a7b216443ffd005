"""What the commands that train have in common."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click
from loky import cpu_count

from genecad.errors import needing_extra
from genecad.models.hub import trusting_remote_code

COUNT, AMOUNT = click.IntRange(min=1), click.FloatRange(min=0, min_open=True)
DEFAULT_MINUTES = 60.0
RECIPE_OPTIONS = ("window", "batch_size", "windows_per_step", "learning_rate", "weight_decay")


def _settings(_: click.Context, __: click.Parameter, pairs: tuple[str, ...]) -> dict[str, Any]:
    settings = {}
    for pair in pairs:
        key, equals, value = pair.partition("=")
        if not equals:
            raise click.BadParameter(f"{pair!r} is not KEY=VALUE")
        try:
            settings[key] = json.loads(value)
        except ValueError:
            settings[key] = value
    return settings


trust_option = click.option(
    "--trust-remote-code",
    is_flag=True,
    expose_value=False,
    callback=lambda context, _, trusted: context.with_resource(trusting_remote_code(trusted)),
    help="Let a language model run the Python code that comes with it.",
)
OPTIONS = [
    click.option(
        "-o",
        "--output",
        required=True,
        type=click.Path(file_okay=False, path_type=Path),
        help="The run's folder. The same command resumes it.",
    ),
    click.option(
        "--set",
        "architecture",
        multiple=True,
        metavar="KEY=VALUE",
        callback=_settings,
        help="A setting of the architecture, as in a model's config.json.",
    ),
    click.option("--minutes", type=AMOUNT, help="Training time, over all restarts.  [default: 60]"),
    click.option("--steps", type=COUNT, help="Stop after this many steps."),
    click.option("--reviews", type=COUNT, default=10, help="Times to validate and save."),
    click.option("--window", type=COUNT, help="Bases in a training window."),
    click.option("--batch-size", type=COUNT, help="Windows in one pass on one device."),
    click.option("--windows-per-step", type=COUNT, help="Accumulate passes up to this many."),
    click.option("--learning-rate", type=AMOUNT, help="The peak rate."),
    click.option("--weight-decay", type=click.FloatRange(min=0), help="Decoupled, as in AdamW."),
    click.option("--seed", type=click.IntRange(min=0), default=0),
    click.option("--device", type=click.Choice(["auto", "cpu", "cuda"]), default="auto"),
    click.option("--devices", type=COUNT, help="How many GPUs to use.  [default: all]"),
    click.option("-c", "--threads", type=COUNT, help="CPU cores to use.  [default: all]"),
    click.option("--workers", type=click.IntRange(min=0), help="Processes that make windows."),
    click.option("--compile", is_flag=True, help="Faster steps. Needs a C++ compiler."),
]


def training_options(command: Callable[..., None]) -> Callable[..., None]:
    for option in reversed(OPTIONS):
        command = option(command)
    return command


def say(message: str) -> None:
    click.echo(message, err=True)


def run_settings(options: dict[str, Any]) -> tuple[dict[str, Any], Any, Any]:
    """The recipe's overrides, the budget and the hardware that the options give."""
    with needing_extra("train"):
        from genecad.train.hardware import Hardware
        from genecad.train.loop import Budget

    threads = options["threads"] or cpu_count()
    minutes = options["minutes"] or (None if options["steps"] else DEFAULT_MINUTES)
    return (
        {key: options[key] for key in RECIPE_OPTIONS if options[key] is not None},
        Budget(options["steps"], minutes, options["reviews"]),
        Hardware(threads, *(options[key] for key in ("device", "devices", "workers", "compile"))),
    )
