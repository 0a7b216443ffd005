"""Command-line options made from the declarations in `genecad.options`."""

from collections.abc import Callable, Sequence
from dataclasses import Field, fields
from pathlib import Path
from typing import Any, TypeVar

import click

from genecad.declare import UNSET_COUNTS, flag_of, parse_bases, rule_of, type_of

Function = TypeVar("Function", bound=Callable[..., Any])

PATH = click.Path(path_type=Path, readable=False)

fasta_option = click.option(
    "-i",
    "--input",
    "--input-fasta",
    "fasta",
    type=PATH,
    required=True,
    help="The genome: FASTA, plain or gzipped. - reads standard input.",
    callback=lambda _, __, path: Path("/dev/stdin") if str(path) == "-" else path,
)
folder_option = click.option(
    "-o", "--output", "--output-dir", "folder", type=PATH, required=True, help="The output folder."
)
evidence_option = click.option("--evidence", type=PATH, help="A file from `genecad evidence`.")
files_argument = click.argument("files", type=PATH, nargs=-1, required=True)


def options_of(*kinds: Any) -> Callable[[Function], Function]:
    """Adds an option for each field with a help text."""

    def decorate(function: Function) -> Function:
        for kind in reversed(kinds):
            for declared in reversed(fields(kind)):
                if rule_of(declared).help:
                    function = _option(declared)(function)
        return function

    return decorate


def _option(declared: Field) -> Callable[[Function], Function]:
    flag, kind, rule = flag_of(declared), type_of(declared), rule_of(declared)
    settings: dict[str, Any] = {"type": kind}
    if kind is bool:
        flag += f"/--no-{flag[2:]}" if declared.default or rule.from_model else ""
        settings = {"is_flag": True}
    elif kind is Sequence:
        settings = {
            "multiple": True,
            "metavar": "TEXT" if declared.type == Sequence[str] else "FILE",
        }
    elif rule.choices:
        settings = {"type": click.Choice(rule.choices)}
    elif rule.bases:
        settings = {"type": parse_bases, "metavar": "BASES"}
    elif kind is int and declared.default is None:
        settings = {"type": count_or_unset, "metavar": "INTEGER"}
    return click.option(
        flag,
        *rule.flags,
        declared.name,
        help=f"{rule.help}  [default: the model's]" if rule.from_model else rule.help,
        default=None if rule.from_model else declared.default,
        **settings,
    )


def count_or_unset(text: str) -> int | None:
    if text not in UNSET_COUNTS and not text.removeprefix("-").isdecimal():
        raise ValueError(f"{text!r}: give all, or a whole number")
    return None if text in UNSET_COUNTS else int(text)
