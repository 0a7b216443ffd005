"""Which model and genome a file came from, so that a report never mixes two runs."""

import re
from collections.abc import Mapping
from itertools import takewhile
from pathlib import Path
from typing import Any

from genecad.errors import GenecadError
from genecad.io.text import open_text

KINDS = ("genome", "model")
COMMENT = re.compile(r"# (genome|model):.*\bdigest=(\S+)")

Digests = dict[str, str]


def of_annotation(path: Path) -> Digests:
    """What genecad wrote in the file's first comments. Empty for another tool's."""
    if not path.is_file():  # A pipe can be read only once.
        return {}
    with open_text(path) as lines:
        comments = takewhile(lambda line: line.startswith("#"), lines)
        return {match[1]: match[2] for line in comments if (match := COMMENT.match(line))}


def of_header(header: Mapping[str, Any]) -> Digests:
    """The same from a summary, or from the header of stored scores."""
    return {kind: header[kind]["digest"] for kind in KINDS if "digest" in header.get(kind, {})}


def require_same(annotation: Digests, other: Digests, what: str, advice: str) -> None:
    for kind in KINDS:
        if kind in annotation and kind in other and annotation[kind] != other[kind]:
            raise GenecadError(f"{what} of another {kind} than the annotation. {advice}")
