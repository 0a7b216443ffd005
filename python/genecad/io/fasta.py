"""Reads a genome's FASTA file, and checks it on the way."""

import os
import re
import string
from codecs import BOM_UTF8, BOM_UTF16_BE, BOM_UTF16_LE
from collections.abc import Callable, Iterator
from itertools import groupby
from operator import itemgetter
from pathlib import Path
from typing import BinaryIO

import numpy as np
import pysam

from genecad.errors import GenecadError
from genecad.io.annotation_rows import MAX_POSITION
from genecad.tokens import INVALID, Tokens, encode

STDIN = Path("/dev/stdin")
BLOCK = 1 << 22
MAX_HEADER_BYTES = 1 << 20
MAX_NAME_BYTES = 1000
MAX_SEQUENCES = 50_000_000
MAX_BASES = 10**12

WHITESPACE = string.whitespace.encode()
LINE_END = re.compile(rb"[\r\n]")
AMINO_ACIDS_ONLY = b"EFILPQefilpq*"
BGZF_START = re.compile(rb"\x1f\x8b\x08\x04.{8}BC..(?P<size>..)", re.DOTALL)
BGZF_HEADER_BYTES = 18
BGZF_END = bytes.fromhex("1f8b08040000000000ff0600424302001b0003000000000000000000")
OTHER_FORMATS: dict[bytes | tuple[bytes, ...], str] = {
    b"@": "FASTQ reads; genecad needs an assembled genome",
    b"<": "an HTML or XML page; the download may have failed",
    b"##gff": "a GFF annotation",
    b"LOCUS": "a GenBank record",
    (BOM_UTF16_LE, BOM_UTF16_BE): "UTF-16 text; save it as UTF-8",
    (b"PK\x03\x04", b"BZh", b"\xfd7zXZ", b"\x28\xb5\x2f\xfd"): (
        "a zip, bzip2, xz or zstd file; unpack it first"
    ),
}

Listener = Callable[[bytes], object]


def read_fasta(path: str | Path) -> Iterator[tuple[str, Tokens]]:
    """Each record's name and all of its tokens."""
    for name, pieces in groupby(read_pieces(path), key=itemgetter(0)):
        yield name, np.concatenate([tokens for _, tokens in pieces])


def read_pieces(
    path: str | Path,
    block: int = BLOCK,
    on_header: Listener = lambda _: None,
    on_letters: Listener = lambda _: None,
) -> Iterator[tuple[str, Tokens]]:
    """Each record as one or more pieces of bounded size, which may be empty.

    `on_header` gets each header line without its '>', and `on_letters` each piece as it is written.
    """
    parser = _Parser(Path(path), on_header, on_letters)
    for index, data in enumerate(_blocks(Path(path), block)):
        yield from parser.feed(data if index else data.removeprefix(BOM_UTF8))
    yield from parser.feed(b"\n")
    if not parser.bases:
        raise GenecadError(f"{path}: the file {'holds no bases' if parser.name else 'is empty'}")


def _blocks(path: Path, size: int) -> Iterator[bytes]:
    damaged = GenecadError(f"{path}: the gzip data is truncated or damaged")
    # pysam crashes on a path that it cannot open, but a pipe must be opened only once.
    if path != STDIN and not (path.is_fifo() and os.access(path, os.R_OK)):
        try:
            with path.open("rb") as handle:
                if _is_cut_bgzip(handle):
                    raise damaged
        except OSError as error:
            raise GenecadError(f"{path}: cannot be read ({error.strerror})") from None
    # pysam's record readers hold a whole chromosome, so only its decompression is used.
    try:
        with pysam.BGZFile("-" if path == STDIN else str(path.absolute()), "rb", None) as stream:
            while data := stream.read(size):
                yield data
    except OSError:
        raise damaged from None


def _is_cut_bgzip(handle: BinaryIO) -> bool:
    """Cut between two blocks, a bgzip file is still valid gzip, and htslib only warns."""
    if not BGZF_START.match(handle.read(BGZF_HEADER_BYTES)):
        return False
    handle.seek(max(0, handle.seek(0, os.SEEK_END) - len(BGZF_END)))
    if handle.read() == BGZF_END:
        return False
    handle.seek(0)
    start = 0
    while block := BGZF_START.match(rest := handle.read(BGZF_HEADER_BYTES)):
        start = handle.seek(start + int.from_bytes(block["size"], "little") + 1)
    return not rest  # Or a plain gzip file was appended, whose end htslib checks.


class _Parser:
    """Splits blocks of bytes into records, wherever the blocks are cut."""

    def __init__(self, path: Path, on_header: Listener, on_letters: Listener) -> None:
        self.path, self.on_header, self.on_letters = path, on_header, on_letters
        self.names: set[str] = set()
        self.name = ""
        self.bases = self.bases_before = 0
        """In the file so far, and before the current record."""
        self.lines_before = 0
        self.held = b"\n"
        """The last byte of the block before, and any header that it left unfinished."""

    def feed(self, block: bytes) -> Iterator[tuple[str, Tokens]]:
        self.data = data = self.held + block
        at = 1
        while True:
            mark = data.find(b">", at)
            end = len(data) if mark < 0 else mark
            if letters := data[at:end].translate(None, WHITESPACE):
                self.on_letters(letters)
                yield self.name, self._tokens(letters, at)
            if mark < 0:
                break
            if data[mark - 1] not in b"\r\n \t":
                raise self._error(mark, "a '>' in the middle of a line; a line break is missing")
            line_end = LINE_END.search(data, mark)
            at = line_end.start() if line_end else len(data)
            if at - mark > MAX_HEADER_BYTES:
                raise self._error(mark, f"a header of over {MAX_HEADER_BYTES:,} bytes")
            if not line_end:
                break
            self.name, self.bases_before = self._name(data[mark + 1 : at], mark), self.bases
            self.on_header(data[mark + 1 : at])
            yield self.name, np.empty(0, dtype=np.uint8)
        self.lines_before += data.count(b"\n", 0, end - 1)
        self.held = data[end - 1 :]

    def _name(self, header: bytes, at: int) -> str:
        words = header.split(maxsplit=1)
        if not words:
            raise self._error(at, "a record without a name")
        if len(words[0]) > MAX_NAME_BYTES:
            raise self._error(at, f"a sequence name of over {MAX_NAME_BYTES:,} bytes")
        try:
            name = words[0].decode()
        except UnicodeDecodeError:
            raise self._error(at, "the sequence name is not UTF-8 text") from None
        if name in self.names:
            raise self._error(
                at, f"duplicate sequence name {name!r} (a name is the header's first word)"
            )
        self.names.add(name)
        if len(self.names) > MAX_SEQUENCES:
            raise self._error(at, f"over {MAX_SEQUENCES:,} sequences, which is the limit")
        return name

    def _tokens(self, letters: bytes, at: int) -> Tokens:
        if not self.name:
            kinds = (kind for start, kind in OTHER_FORMATS.items() if letters.startswith(start))
            cause = f"it looks like {kind}" if (kind := next(kinds, "")) else "no '>' starts it"
            raise GenecadError(f"{self.path}: not a FASTA file: {cause}")
        tokens = encode(letters)
        if tokens.max() == INVALID:
            bad = letters[int(tokens.argmax())]
            hint = "; this looks like protein, not DNA" if bad in AMINO_ACIDS_ONLY else ""
            cause = f"{chr(bad)!a} in sequence {self.name!r} is not a base or IUPAC code{hint}"
            raise self._error(self.data.index(bad, at), cause)
        self.bases += len(tokens)
        if self.bases > MAX_BASES:
            raise self._error(at, f"over {MAX_BASES:,} bases, which is the limit")
        if self.bases - self.bases_before > MAX_POSITION:
            raise self._error(at, f"a sequence of over {MAX_POSITION:,} bases, which is the limit")
        return tokens

    def _error(self, at: int, cause: str) -> GenecadError:
        line = self.lines_before + self.data.count(b"\n", 0, at)
        return GenecadError(f"{self.path}, line {line}: {cause}")
