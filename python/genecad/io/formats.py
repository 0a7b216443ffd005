"""The header that each file between two stages carries, and the check of its kind and version."""

import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from genecad.errors import GenecadError

FORMAT_VERSIONS = {
    "genome": 1,
    "tokens": 1,
    "scores": 2,
    "genes": 2,
    "evidence": 1,
    "adaptation": 1,
}
Header = dict[str, Any]

WRITTEN_BY = {
    "genome": "tokenize",
    "tokens": "plan",
    "scores": "infer",
    "genes": "decode",
    "evidence": "evidence",
    "adaptation": "adapt",
}


def stamped(kind: str, header: Header) -> Header:
    return header | {"format": f"genecad-{kind}", "format_version": FORMAT_VERSIONS[kind]}


def check_format(path: Path, kind: str, header: Header) -> None:
    if header.get("format") != f"genecad-{kind}":
        found = header.get("format", "something else")
        raise GenecadError(f"{path}: this is {found}, not a file of `genecad {WRITTEN_BY[kind]}`")
    if header["format_version"] > FORMAT_VERSIONS[kind]:
        raise GenecadError(
            f"{path}: the file has format {header['format_version']}, and this genecad reads up "
            f"to {FORMAT_VERSIONS[kind]}. Upgrade genecad."
        )


@contextmanager
def reading(path: Path, kind: str) -> Iterator[None]:
    """Names the file when its archive, checksums or metadata turn out to be broken."""
    if not path.is_file():
        raise GenecadError(f"{path}: no such file")
    try:
        yield
    except (zipfile.BadZipFile, zlib.error, EOFError, KeyError, ValueError, RuntimeError) as error:
        raise GenecadError(
            f"{path}: damaged, or not a file of `genecad {WRITTEN_BY[kind]}` ({error})"
        ) from error
