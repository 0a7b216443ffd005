"""Read a text file's lines without ever holding an endless one."""

from collections.abc import Iterator
from pathlib import Path
from typing import TextIO

from genecad.errors import GenecadError
from genecad.io.text import excerpt

MAX_LINE = 100_000


def limited_lines(text: TextIO, path: str | Path) -> Iterator[str]:
    for number, line in enumerate(iter(lambda: text.readline(MAX_LINE + 1), ""), 1):
        if "\0" in line:
            raise GenecadError(f"{path}, line {number}: not a table, but {excerpt(line)}")
        if len(line) > MAX_LINE:
            raise GenecadError(f"{path}, line {number}: a line of over {MAX_LINE:,} characters")
        yield line
