"""Plant gene models from DNA alone."""

import os
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

from genecad.errors import GenecadError
from genecad.version import __version__

if TYPE_CHECKING:
    from genecad.api.annotation import write_annotation
    from genecad.api.finder import GeneFinder
    from genecad.api.genome import predict
    from genecad.api.sequences import coding_sequence, protein, read_genome, spliced_sequence
    from genecad.evaluation import evaluate
    from genecad.genes import Gene, Interval, Transcript
    from genecad.io.annotation import read_annotation

# Imported on first use, so that the command line starts quickly.
_HOMES = {
    "Gene": "genecad.genes",
    "GeneFinder": "genecad.api.finder",
    "Interval": "genecad.genes",
    "Transcript": "genecad.genes",
    "coding_sequence": "genecad.api.sequences",
    "evaluate": "genecad.evaluation",
    "predict": "genecad.api.genome",
    "protein": "genecad.api.sequences",
    "read_annotation": "genecad.io.annotation",
    "read_genome": "genecad.api.sequences",
    "spliced_sequence": "genecad.api.sequences",
    "write_annotation": "genecad.api.annotation",
}

__all__ = [
    "Gene",
    "GeneFinder",
    "GenecadError",
    "Interval",
    "Transcript",
    "__version__",
    "coding_sequence",
    "evaluate",
    "predict",
    "protein",
    "read_annotation",
    "read_genome",
    "spliced_sequence",
    "write_annotation",
]

if not os.access(__path__[0], os.W_OK):
    # numba would ignore code that was compiled beforehand, and fail without a home folder.
    os.environ.setdefault(
        "NUMBA_CACHE_LOCATOR_CLASSES",
        "UserProvidedCacheLocator,InTreeCacheLocator,genecad.numba_cache.HomeLocator,"
        "IPythonCacheLocator,ZipCacheLocator,genecad.numba_cache.TemporaryLocator",
    )


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return resolve_name(f"{_HOMES[name]}:{name}")


def __dir__() -> list[str]:
    return __all__
