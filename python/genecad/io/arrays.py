"""Zarr 3 arrays in a zip file, cut into chunks along their first axis.

Chunks go to and from the zip in the thread that has them. Through the zarr library, all threads
would wait for its one event loop, and every command would start later.
"""

import json
import math
import threading
from collections.abc import Callable
from typing import Any
from zipfile import ZipFile

import numpy as np
from numcodecs import Blosc
from numpy.typing import DTypeLike, NDArray

METADATA = "zarr.json"
SHUFFLES = {"shuffle": Blosc.SHUFFLE, "bitshuffle": Blosc.BITSHUFFLE}
AddMember = Callable[[str, bytes], None]


def group_metadata(attributes: dict[str, Any]) -> bytes:
    return json.dumps({"zarr_format": 3, "node_type": "group", "attributes": attributes}).encode()


def _chunk_key(name: str, number: int, axes: int) -> str:
    return f"{name}/c/{number}" + "/0" * (axes - 1)


class ArrayReader:
    def __init__(self, archive: ZipFile, name: str) -> None:
        self._archive, self._name = archive, name
        metadata = json.loads(archive.read(f"{name}/{METADATA}"))
        self.length: int = metadata["shape"][0]
        self.chunk_length, *self.row = metadata["chunk_grid"]["configuration"]["chunk_shape"]
        self.dtype = np.dtype(metadata["data_type"])

    def chunk(self, number: int) -> NDArray:
        rows = np.empty((self.chunk_length, *self.row), dtype=self.dtype)
        length = self.length - number * len(rows)
        if length > 0:
            Blosc().decode(self._archive.read(_chunk_key(self._name, number, rows.ndim)), rows)
        return rows[: max(0, length)]

    def whole(self) -> NDArray:
        count = max(1, -(-self.length // self.chunk_length))
        return np.concatenate([self.chunk(number) for number in range(count)])


class ArrayWriter:
    """Takes rows in any order and from any thread, and writes each chunk when it is full."""

    def __init__(
        self, add: AddMember, name: str, dtype: DTypeLike, chunk_shape: tuple[int, ...]
    ) -> None:
        self._add, self._name = add, name
        self._dtype, self._shape = np.dtype(dtype), chunk_shape
        # Shuffling rows puts each channel's bytes together, and most channels are flat. Shuffling
        # the bits of tokens does the same for their unused bits.
        size = self._dtype.itemsize * math.prod(chunk_shape[1:])
        self._shuffle = "shuffle" if size > 1 else "bitshuffle"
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
        size = self._shape[0]
        while len(rows):
            number, offset = divmod(position, size)
            count = min(len(rows), size - offset)
            with self._lock:
                if number not in self._open:
                    self._open[number] = np.empty(self._shape, dtype=self._dtype)
                    self._filled[number] = 0
                chunk = self._open[number]
            chunk[offset : offset + count] = rows[:count]
            with self._lock:
                self.length += count
                self._filled[number] += count
                full = self._filled[number] == size
            if full:
                self._write(number)
            position, rows = position + count, rows[count:]

    def _write(self, number: int) -> None:
        chunk = self._open.pop(number)
        chunk[self._filled.pop(number) :] = 0
        stored = Blosc(**self._codec, shuffle=SHUFFLES[self._shuffle]).encode(chunk)
        self._add(_chunk_key(self._name, number, chunk.ndim), stored)

    def close(self) -> None:
        if self._open:
            (last,) = self._open
            self._write(last)
        metadata = {
            "zarr_format": 3,
            "node_type": "array",
            "shape": [self.length, *self._shape[1:]],
            "data_type": self._dtype.name,
            "chunk_grid": {"name": "regular", "configuration": {"chunk_shape": self._shape}},
            "chunk_key_encoding": {"name": "default"},
            "fill_value": 0,
            "codecs": [
                {"name": "bytes", "configuration": {"endian": "little"}},
                {"name": "blosc", "configuration": self._codec | {"shuffle": self._shuffle}},
            ],
        }
        self._add(f"{self._name}/{METADATA}", json.dumps(metadata).encode())
