"""The genes of one group of sequences: a zip of the text that `genecad merge` joins."""

import json
import shutil
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any, BinaryIO, TextIO, cast
from zipfile import ZipFile

from genecad.errors import GenecadError
from genecad.io.atomic import atomic_path
from genecad.io.formats import Header, check_format, reading, stamped

HEADER, SEQUENCES, TOTALS = "header.json", "sequences.json", "totals.json"
RAW, FINAL, SUSPECTS = "raw.gff", "final.gff", "suspects.tsv"
PROTEINS, ISOFORMS, CDS, TRANSCRIPTS = "proteins.faa", "isoforms.faa", "cds.fna", "transcripts.fna"
TEXTS = (FINAL, RAW, PROTEINS, ISOFORMS, CDS, TRANSCRIPTS, SUSPECTS)
Texts = Mapping[str, TextIO]


@contextmanager
def write_part(path: Path, header: Header) -> Iterator[tuple[Texts, dict[str, Any]]]:
    """Yields a file for each of `TEXTS`, and a dictionary for the members that are JSON."""
    with atomic_path(path) as partial, ExitStack() as stack:
        # A zip takes one member at a time, so the texts wait on disk.
        texts = {
            member: stack.enter_context(TemporaryFile("w+", encoding="utf-8", dir=path.parent))
            for member in TEXTS
        }
        figures = {HEADER: stamped("genes", header)}
        yield texts, figures
        part = stack.enter_context(ZipFile(partial, "w"))
        for member, value in figures.items():
            part.writestr(member, json.dumps(value))
        for member, text in texts.items():
            text.seek(0)
            with part.open(member, "w", force_zip64=True) as packed:
                shutil.copyfileobj(cast(BinaryIO, text.buffer), packed)


class Part:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.header: Header = self.load(HEADER)
        check_format(path, "genes", self.header)
        if self.header["format_version"] == 1:
            raise GenecadError(f"{path}: an earlier release wrote this. Decode the scores again.")

    def load(self, member: str) -> Any:
        with reading(self.path, "genes"), ZipFile(self.path) as part:
            return json.loads(part.read(member))

    def copy(self, member: str, output: BinaryIO) -> None:
        with reading(self.path, "genes"), ZipFile(self.path) as part, part.open(member) as text:
            shutil.copyfileobj(text, output)
