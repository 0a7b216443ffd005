"""Plant gene models from DNA alone."""

from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

from genecad.errors import GenecadError
from genecad.version import __version__

if TYPE_CHECKING:
    from genecad.api import predict
    from genecad.evaluation import evaluate
    from genecad.genes import Gene, Interval, Transcript

# Imported on first use, so that the command line starts quickly.
_HOMES = {
    "Gene": "genecad.genes",
    "Interval": "genecad.genes",
    "Transcript": "genecad.genes",
    "evaluate": "genecad.evaluation",
    "predict": "genecad.api",
}

__all__ = ["Gene", "GenecadError", "Interval", "Transcript", "__version__", "evaluate", "predict"]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return resolve_name(f"{_HOMES[name]}:{name}")
