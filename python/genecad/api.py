"""`genecad.predict`."""

import inspect
from collections.abc import Callable, Iterator
from dataclasses import dataclass, fields
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from genecad.declare import rule_of
from genecad.genes import Gene
from genecad.options import PredictOptions
from genecad.stages import predict as stages


@dataclass(frozen=True)
class _Arguments(PredictOptions):
    """Never made. Editors and type checkers read the signature of `predict` from it."""

    fasta: str | Path
    output: str | Path | None = None


def _with_signature[**Fields, Result](
    kind: Callable[Fields, object],
) -> Callable[[Callable[..., Result]], Callable[Fields, Result]]:
    """Shows a dataclass's fields in place of a function's `**options`."""

    def decorate(function: Any) -> Any:
        own, declared = inspect.signature(function), inspect.signature(kind).parameters
        unset = {each.name: None for each in fields(PredictOptions) if rule_of(each).from_model}
        defaults = unset | function.__kwdefaults__
        parameters = [
            each.replace(default=defaults.get(name, each.default))
            for name, each in declared.items()
        ]
        function.__signature__ = own.replace(parameters=parameters)
        return function

    return decorate


@_with_signature(_Arguments)
def predict(
    fasta: str | Path, output: str | Path | None = None, *, quiet: bool = True, **options: Any
) -> Iterator[Gene]:
    """Annotates a genome, and returns an iterator over its genes in the order of the GFF3 file.

    The keyword arguments are the long options of `genecad predict` with underscores, such as
    `model`, `threads` or `min_confidence`. `quiet` is True unless given.

    Args:
        fasta: The genome, plain or gzipped.
        output: A folder for the files of `genecad predict`, in which an interrupted call
            resumes. Without one, no files are left behind.

    Raises:
        GenecadError: The genome, the model or an option's value is unusable.
        TypeError: An option is unknown.
    """
    if unknown := options.keys() - {each.name for each in fields(PredictOptions)}:
        raise TypeError(f"predict() got unknown options: {', '.join(sorted(unknown))}")
    given = options | {"quiet": quiet}
    if output is not None:
        return iter(stages.predict(Path(fasta), Path(output), given))
    with TemporaryDirectory(prefix="genecad-") as folder:
        return iter(stages.predict(Path(fasta), Path(folder), given))
