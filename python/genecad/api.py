"""`genecad.predict`."""

from collections.abc import Iterator
from dataclasses import fields
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from genecad.genes import Gene
from genecad.options import PREDICT_OPTIONS
from genecad.stages import predict as stages


def predict(fasta: str | Path, output: str | Path | None = None, **options: Any) -> Iterator[Gene]:
    """Annotates a genome, and returns an iterator over its genes in the order of the GFF3 file.

    Args:
        fasta: The genome, plain or gzipped.
        output: A folder for the files of `genecad predict`, in which an interrupted call
            resumes. Without one, no files are left behind.
        options: The long options of `genecad predict` with underscores, such as `model`,
            `threads` or `min_confidence`. `quiet` is True unless given.

    Raises:
        GenecadError: The genome, the model or an option's value is unusable.
        TypeError: An option is unknown.
    """
    known = {field.name for kind in PREDICT_OPTIONS for field in fields(kind)}
    if unknown := options.keys() - known:
        raise TypeError(f"predict() got unknown options: {', '.join(sorted(unknown))}")
    given = {"quiet": True} | options
    if output is not None:
        return iter(stages.predict(Path(fasta), Path(output), given))
    with TemporaryDirectory(prefix="genecad-") as folder:
        return iter(stages.predict(Path(fasta), Path(folder), given))
