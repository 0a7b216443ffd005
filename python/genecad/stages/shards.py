"""How a genome is divided into work, and how finished work is recognised."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from genecad.errors import GenecadError
from genecad.io.formats import Header

MAX_SHARDS = 999_999


@dataclass(frozen=True)
class Shard:
    """A range of positions that is scored in one go.

    A group is a run of whole sequences that is decoded in one go: either short sequences packed
    into one shard, or one long sequence cut into several.
    """

    group: int
    number: int
    """Counts from 1 to `count` within the group."""
    count: int
    start: int
    end: int
    sequences_before: int | None = None
    """How many the earlier groups hold. The files of format 1 do not say."""

    def file_name(self, kind: str) -> str:
        return f"group{self.group:06}.shard{self.number:06}of{self.count:06}.{kind}.zarr.zip"


def genes_file_name(group: int) -> str:
    return f"group{group:06}.genes.zip"


def divide(borders: NDArray[np.int64], shard_size: int) -> list[list[Shard]]:
    """The groups of shards for sequences with these borders. No shard is over `shard_size`."""
    bases = int(borders[-1])
    smallest = 2 * bases // MAX_SHARDS + 1
    if shard_size < smallest:
        raise GenecadError(f"--shard-size is {shard_size}: give {smallest} or more for this genome")
    groups: list[list[Shard]] = []
    first = 0
    while first < len(borders) - 1:
        before, start = first, int(borders[first])
        limit = min(start + shard_size, bases)
        first = max(first + 1, int(borders.searchsorted(limit, side="right")) - 1)
        length = int(borders[first]) - start
        count = -(-length // shard_size)
        cuts = [start + length * number // count for number in range(count + 1)]
        group = len(groups) + 1
        groups.append(
            [
                Shard(group, number, count, *span, before)
                for number, span in enumerate(pairwise(cuts), 1)
            ]
        )
    return groups or [[Shard(1, 1, 1, 0, 0, 0)]]


def has_header(read: Callable[[], Header], expected: Header) -> bool:
    """Whether a file is finished work that was made from the same input and options."""
    try:
        header = read()
    except GenecadError:
        return False
    return all(header.get(key) == value for key, value in json.loads(json.dumps(expected)).items())
