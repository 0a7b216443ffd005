"""A stretch of a genome, and perhaps its scores, as one zipped Zarr group.

Positions count along all of a genome's sequences laid end to end. A store's arrays begin at the
position `origin`, and have the bases on their first axis. A sparse array holds only the rows of
its islands, and one background row for all other bases. docs/stages.md describes the format.
"""

import json
import math
import threading
from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path
from typing import NamedTuple
from zipfile import ZipFile

import numpy as np
from numpy.typing import DTypeLike, NDArray

from genecad.io.arrays import METADATA, ArrayReader, ArrayWriter, group_metadata
from genecad.io.atomic import atomic_path
from genecad.io.formats import Header, check_format, reading, stamped

CHUNK = 1 << 18
SMALL_CHUNK = 1 << 15
"""For sparse arrays. Their islands lie in the order of scoring, so a reader jumps about."""
CACHE_BYTES = 1 << 24
TOKENS, NUMERIC = "tokens", "tracks"
SCORES = {"+": "scores_plus", "-": "scores_minus"}
ROWS, ISLANDS, BACKGROUND = "_rows", "_islands", "_background"
"""The endings of the three arrays that make a sparse one."""

Intervals = NDArray[np.int64]
"""Starts and ends (n, 2), in order."""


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
        with reading(path, kind), ZipFile(path) as archive:
            header: Header = json.loads(archive.read(METADATA))["attributes"]
            check_format(path, kind, header)
            self.header, self.origin = header, int(header["origin"])

    def numeric_tracks(self) -> "Track | None":
        """The numbers (bases, columns) that came with the genome. Score stores leave them out."""
        return Track([self], NUMERIC) if self.header["genome"]["track_columns"] else None

    def sequences(self) -> Sequences:
        with reading(self.path, self.kind), ZipFile(self.path) as archive:
            names = ArrayReader(archive, "names").whole().tobytes().decode()
            return Sequences(names.split("\n")[:-1], ArrayReader(archive, "borders").whole())


class _StoredTrack:
    """One store's part of a track. A dense array is a sparse one with a single island."""

    def __init__(self, store: Store, name: str) -> None:
        with reading(store.path, store.kind):
            archive = ZipFile(store.path)
            if f"{name}{ISLANDS}/{METADATA}" in archive.namelist():
                self.rows = ArrayReader(archive, name + ROWS)
                self.background = ArrayReader(archive, name + BACKGROUND).whole()
                islands = ArrayReader(archive, name + ISLANDS).whole()
                self.end = int(store.header["shard"]["end"])
            else:
                self.rows = ArrayReader(archive, name)
                self.background = np.zeros((1, *self.rows.row), self.rows.dtype)
                islands = np.array([[0, self.rows.length, 0]])
                self.end = store.origin + self.rows.length
        self.islands: Intervals = islands[:, :2] + store.origin
        self.starts, self.ends = self.islands.T.tolist()
        self.first_rows = islands[:, 2].tolist()


class Track:
    """One array, read across consecutive stores through a small cache of chunks."""

    def __init__(
        self, stores: Sequence[Store], name: str, check: Callable[[], None] = lambda: None
    ) -> None:
        """`check` is called before each read from disk, and may raise to end the reader's work."""
        self._origins = [store.origin for store in stores]
        self._part = part = lru_cache(maxsize=2)(lambda index: _StoredTrack(stores[index], name))
        first = part(0).rows
        self._row, self._dtype = first.row, first.dtype

        @lru_cache(maxsize=max(2, CACHE_BYTES // (first.chunk_length * math.prod(first.row))))
        def chunk(index: int, number: int) -> NDArray:
            check()
            with reading(stores[index].path, stores[index].kind):
                return part(index).rows.chunk(number)

        self._chunk = chunk

    def _runs(self, start: int, end: int) -> Iterator[tuple[int, NDArray]]:
        """Lengths, each with as many rows or with the one background row."""
        while start < end:
            index = bisect_right(self._origins, start) - 1
            part = self._part(max(index, 0))
            if index < 0 or start >= part.end:
                raise IndexError(f"position {start} is not in the store")
            island = bisect_right(part.ends, start)
            scored_from = part.starts[island] if island < len(part.starts) else part.end
            if start < scored_from:
                length, rows = min(end, scored_from) - start, part.background
            else:
                row = part.first_rows[island] + start - scored_from
                number, offset = divmod(row, part.rows.chunk_length)
                rows = self._chunk(index, number)[offset:][: min(end, part.ends[island]) - start]
                if not (length := len(rows)):
                    raise IndexError(f"position {start} is not in the store")
            yield length, rows
            start += length

    def _join(self, runs: Sequence[tuple[int, NDArray]]) -> NDArray:
        joined = np.empty((sum(length for length, _ in runs), *self._row), self._dtype)
        at = 0
        for length, rows in runs:
            joined[at : at + length] = rows if len(rows) == length else rows.repeat(length, axis=0)
            at += length
        return joined

    def read(self, start: int, end: int) -> NDArray:
        """The rows at these positions. They may be the cache's own, so do not change them."""
        runs = list(self._runs(start, end))
        return runs[0][1] if len(runs) == 1 and len(runs[0][1]) == end - start else self._join(runs)

    def rows(self, intervals: Intervals) -> NDArray:
        """The rows of the intervals, end to end, in a new array."""
        return self._join([run for each in intervals.tolist() for run in self._runs(*each)])

    def pieces(self, start: int, end: int) -> Iterator[NDArray]:
        return (self.read(first, min(first + CHUNK, end)) for first in range(start, end, CHUNK))

    @cached_property
    def _islands(self) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
        parts = map(self._part, range(len(self._origins)))
        starts, ends = np.concatenate([part.islands for part in parts]).T
        abutting = np.flatnonzero(starts[1:] == ends[:-1])
        return np.delete(starts, abutting + 1), np.delete(ends, abutting)

    def islands(self, start: int, end: int) -> Intervals:
        """The stretches between these positions that have rows of their own. None abut."""
        starts, ends = self._islands
        inside = slice(ends.searchsorted(start, side="right"), starts.searchsorted(end))
        return np.column_stack([starts[inside], ends[inside]]).clip(start, end)


@dataclass(frozen=True, slots=True)
class Span:
    """One sequence's part of a track, in the sequence's own coordinates."""

    track: Track
    start: int
    end: int

    def __len__(self) -> int:
        return self.end - self.start

    def __getitem__(self, span: slice, /) -> NDArray:
        first, last, _ = span.indices(self.end - self.start)
        return self.track.read(self.start + first, self.start + last)

    def islands(self) -> Intervals:
        return self.track.islands(self.start, self.end) - self.start

    def rows(self, intervals: Intervals) -> NDArray:
        return self.track.rows(intervals + self.start)


class SparseWriter:
    """Takes islands that do not overlap, in any order and from any thread."""

    def __init__(self, rows: ArrayWriter, islands: ArrayWriter) -> None:
        self._rows, self._table = rows, islands
        self._islands: list[tuple[int, int, int]] = []
        self._lock, self._length = threading.Lock(), 0

    def put(self, position: int, rows: NDArray) -> None:
        if len(rows):
            with self._lock:
                first_row, self._length = self._length, self._length + len(rows)
                self._islands.append((position, position + len(rows), first_row))
            self._rows.put(first_row, rows)

    def close(self) -> None:
        table = np.array(sorted(self._islands), dtype=np.int64).reshape(-1, 3)
        if (table[1:, 0] < table[:-1, 1]).any():
            raise ValueError("islands overlap")
        self._table.append(table)


class StoreWriter:
    def __init__(self, archive: ZipFile) -> None:
        self._archive, self._lock = archive, threading.Lock()
        self._arrays: list[ArrayWriter | SparseWriter] = []

    def _add(self, member: str, data: bytes) -> None:
        with self._lock:
            self._archive.writestr(member, data)

    def close(self) -> None:
        for array in reversed(self._arrays):  # A sparse array goes before its parts.
            array.close()

    def array(
        self, name: str, dtype: DTypeLike, row: tuple[int, ...] = (), chunk: int | None = None
    ) -> ArrayWriter:
        self._arrays.append(array := ArrayWriter(self._add, name, dtype, (chunk or CHUNK, *row)))
        return array

    def sparse_array(self, name: str, background: NDArray) -> SparseWriter:
        """An array as long as the header's shard, with `background` wherever nothing is put."""
        self.array(name + BACKGROUND, background.dtype, background.shape, 1).append(
            background[None]
        )
        rows = self.array(name + ROWS, background.dtype, background.shape, SMALL_CHUNK)
        islands = self.array(name + ISLANDS, np.int64, (3,), SMALL_CHUNK)
        self._arrays.append(array := SparseWriter(rows, islands))
        return array

    def describe(self, kind: str, header: Header, sequences: Sequences) -> None:
        self._add(METADATA, group_metadata(stamped(kind, header)))
        names = "".join(f"{name}\n" for name in sequences.names).encode()
        self.array("names", np.uint8).append(np.frombuffer(names, dtype=np.uint8))
        self.array("borders", np.int64, chunk=SMALL_CHUNK).append(sequences.borders)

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
