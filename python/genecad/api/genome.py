"""`genecad.predict`."""

from collections.abc import Iterator
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from genecad.api.signature import check_names, with_signature
from genecad.genes import Gene
from genecad.io.annotation import read_annotation
from genecad.io.parts import FINAL
from genecad.options import PredictOptions
from genecad.stages import predict as stages


@dataclass(frozen=True)
class _Arguments(PredictOptions):
    """Never made. Editors and type checkers read the signature of `predict` from it."""

    fasta: str | Path
    output: str | Path | None = None


@with_signature(_Arguments)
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
    check_names(PredictOptions, options)
    with TemporaryDirectory(prefix="genecad-") if output is None else nullcontext(output) as folder:
        results = stages.predict(Path(fasta), Path(folder), options | {"quiet": quiet})
        return iter(read_annotation(results.path(FINAL)))
