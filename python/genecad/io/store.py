"""A stretch of a genome, and perhaps its scores, as one zipped Zarr group.

Positions count along all of a genome's sequences laid end to end. A store's arrays begin at the
position `origin`, and have the bases on their first axis. docs/stages.md describes the format.

Zarr handles the metadata. Chunks go to and from the zip here, in the thread that has them. Through
Zarr, all threads would wait for its one event loop.
"""

import threading
from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple
from zipfile import ZipFile

import numpy as np
import zarr
from numcodecs import Blosc
from numpy.typing import DTypeLike, NDArray
from zarr.codecs import BloscCodec
from zarr.storage import ZipStore

from genecad.io.atomic import atomic_path
from genecad.io.formats import Header, check_format, reading, stamped

CHUNK = 1 << 18
CACHE_BYTES = 1 << 24
TOKENS, NUMERIC = "tokens", "tracks"
SCORES = {"+": "scores_plus", "-": "scores_minus"}


class Sequences(NamedTuple):
    """Sequence i lies from `borders[i]` to `borders[i + 1]`."""

    names: list[str]
    borders: NDArray[np.int64]

    def spans(self) -> Iterator[tuple[str, int, int]]:
        borders = self.borders.tolist()
        return zip(self.names, borders[:-1], borders[1:], strict=True)

    def within(self, start: int, end: int) -> "Sequences":
        """Those that overlap the positions."""
        first = int(self.borders.searchsorted(start, side="right")) - 1
        last = int(self.borders.searchsorted(end))
        return Sequences(self.names[first:last], self.borders[first : last + 1])


class Store:
    """A store to read. It keeps no file open, as a chromosome may have hundreds of them."""

    def __init__(self, path: Path, kind: str) -> None:
        self.path, self.kind = path, kind
        with reading(path, kind):
            header: Header = {**self._group().attrs.asdict()}
            check_format(path, kind, header)
            self.header, self.origin = header, int(header["origin"])

    def _group(self) -> zarr.Group:
        return zarr.open_group(ZipStore(self.path), mode="r", zarr_format=3)

    def array(self, name: str) -> zarr.Array:
        with reading(self.path, self.kind):
            return zarr.open_array(ZipStore(self.path), path=name, mode="r", zarr_format=3)

    def numeric_tracks(self) -> "Track | None":
        """The numbers (bases, columns) that came with the genome. Score stores leave them out."""
        return Track([self], NUMERIC) if self.header["genome"]["track_columns"] else None

    def sequences(self) -> Sequences:
        with reading(self.path, self.kind):
            names = np.asarray(self.array("names")[:]).tobytes().decode()
            return Sequences(names.split("\n")[:-1], np.asarray(self.array("borders")[:]))


def _chunk_key(name: str, number: int, axes: int) -> str:
    return f"{name}/c/{number}" + "/0" * (axes - 1)


class _ArrayReader:
    def __init__(self, store: Store, name: str) -> None:
        self._store, self._name, self.array = store, name, store.array(name)
        self._archive = ZipFile(store.path)

    def chunk(self, number: int) -> NDArray:
        rows = np.empty(self.array.chunks, dtype=self.array.dtype)
        length = self.array.shape[0] - number * len(rows)
        if length > 0:
            with reading(self._store.path, self._store.kind):
                stored = self._archive.read(_chunk_key(self._name, number, rows.ndim))
                Blosc().decode(stored, rows)
        return rows[: max(0, length)]


class Track:
    """One array, read across consecutive stores through a small cache of chunks."""

    def __init__(
        self, stores: Sequence[Store], name: str, check: Callable[[], None] = lambda: None
    ) -> None:
        """`check` is called before each read from disk, and may raise to end the reader's work."""
        self._origins = [store.origin for store in stores]
        reader = lru_cache(maxsize=2)(lambda index: _ArrayReader(stores[index], name))
        first = reader(0).array
        self._chunk_length, *row = first.chunks
        self._nothing = np.empty((0, *row), dtype=first.dtype)

        @lru_cache(maxsize=max(2, CACHE_BYTES // int(np.prod(first.chunks))))
        def chunk(index: int, number: int) -> NDArray:
            check()
            return reader(index).chunk(number)

        self._chunk = chunk

    def read(self, start: int, end: int) -> NDArray:
        """The rows at these positions. They may be the cache's own, so do not change them."""
        pieces = []
        while start < end:
            index = bisect_right(self._origins, start) - 1
            number, offset = divmod(start - self._origins[index], self._chunk_length)
            piece = self._chunk(index, number)[offset : offset + end - start]
            if index < 0 or not len(piece):
                raise IndexError(f"position {start} is not in the store")
            pieces.append(piece)
            start += len(piece)
        return pieces[0] if len(pieces) == 1 else np.concatenate([self._nothing, *pieces])

    def pieces(self, start: int, end: int) -> Iterator[NDArray]:
        return (self.read(first, min(first + CHUNK, end)) for first in range(start, end, CHUNK))


@dataclass(frozen=True, slots=True)
class Span:
    """One sequence's part of a track, sliced in the sequence's own coordinates."""

    track: Track
    start: int
    end: int

    def __len__(self) -> int:
        return self.end - self.start

    def __getitem__(self, span: slice, /) -> NDArray:
        first, last, _ = span.indices(self.end - self.start)
        return self.track.read(self.start + first, self.start + last)


class ArrayWriter:
    """Takes rows in any order and from any thread, and writes each chunk when it is full."""

    def __init__(
        self, store: "StoreWriter", name: str, dtype: DTypeLike, row: tuple[int, ...]
    ) -> None:
        self._store, self._name = store, name
        self._dtype, self._row = np.dtype(dtype), row
        # Shuffling rows puts each channel's bytes together, and most channels are flat.
        size = self._dtype.itemsize * int(np.prod(row))
        self._codec: dict[str, Any] = {
            "cname": "zstd",
            "clevel": 1,
            "typesize": size,
            "blocksize": size << 16,
        }
        self._lock = threading.Lock()
        self._open: dict[int, NDArray] = {}
        self._filled: dict[int, int] = {}
        self.length = 0

    def append(self, rows: NDArray) -> None:
        self.put(self.length, rows)

    def put(self, position: int, rows: NDArray) -> None:
        while len(rows):
            number, offset = divmod(position, CHUNK)
            count = min(len(rows), CHUNK - offset)
            with self._lock:
                if number not in self._open:
                    self._open[number] = np.empty((CHUNK, *self._row), dtype=self._dtype)
                    self._filled[number] = 0
                chunk = self._open[number]
            chunk[offset : offset + count] = rows[:count]
            with self._lock:
                self.length += count
                self._filled[number] += count
                full = self._filled[number] == CHUNK
            if full:
                self._write(number)
            position, rows = position + count, rows[count:]

    def _write(self, number: int) -> None:
        chunk = self._open.pop(number)
        chunk[self._filled.pop(number) :] = 0
        stored = Blosc(**self._codec, shuffle=Blosc.SHUFFLE).encode(chunk)
        self._store.add(_chunk_key(self._name, number, chunk.ndim), stored)

    def close(self) -> None:
        if self._open:
            (last,) = self._open
            self._write(last)
        zarr.create_array(
            self._store.metadata,
            name=self._name,
            shape=(self.length, *self._row),
            chunks=(CHUNK, *self._row),
            dtype=self._dtype,
            compressors=BloscCodec(**self._codec, shuffle="shuffle"),
        )


class StoreWriter:
    def __init__(self, archive: ZipFile) -> None:
        self._archive, self._lock = archive, threading.Lock()
        self._arrays: list[ArrayWriter] = []
        self.metadata: dict[str, Any] = {}
        """A zip's members cannot be rewritten, so this waits until the lengths are known."""

    def add(self, member: str, data: bytes) -> None:
        with self._lock:
            self._archive.writestr(member, data)

    def close(self) -> None:
        for array in self._arrays:
            array.close()
        for member, buffer in self.metadata.items():
            self.add(member, buffer.to_bytes())

    def array(self, name: str, dtype: DTypeLike, row: tuple[int, ...] = ()) -> ArrayWriter:
        self._arrays.append(ArrayWriter(self, name, dtype, row))
        return self._arrays[-1]

    def describe(self, kind: str, header: Header, sequences: Sequences) -> None:
        zarr.create_group(self.metadata, attributes=stamped(kind, header))
        names = "".join(f"{name}\n" for name in sequences.names).encode()
        self.array("names", np.uint8).append(np.frombuffer(names, dtype=np.uint8))
        self.array("borders", np.int64).append(sequences.borders)

    def copy_tokens(self, tokens: Track, start: int, end: int) -> None:
        array = self.array(TOKENS, np.uint8)
        for piece in tokens.pieces(start, end):
            array.append(piece)


@contextmanager
def write_store(path: Path) -> Iterator[StoreWriter]:
    """The store appears at `path` only if the block succeeds."""
    with atomic_path(path) as partial, ZipFile(partial, "w") as archive:
        writer = StoreWriter(archive)
        yield writer
        writer.close()
