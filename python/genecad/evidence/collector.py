"""Takes the hints of one file as they are read, in memory that follows the distinct ones."""

from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np

from genecad.errors import GenecadError
from genecad.evidence.hints import HINT, NO_CHAIN, Hint, Hints, pooled

MAX_HINTS = 20_000_000
BATCH = 100_000
ELSEWHERE = -1
"""The number of a sequence that the genome lacks."""


class Alignment(NamedTuple):
    """Of a protein to the genome, as a file gave it."""

    protein: str
    score: float
    identity: float


class Collector:
    def __init__(self, path: Path, numbers: Mapping[str, int]) -> None:
        self.path, self._numbers = path, numbers
        self.alignments: dict[int, Alignment] = {}
        """By chain."""
        self.chains = 0
        self.strange_name: str | None = None
        """The first sequence that the file names and the genome lacks."""
        self.weight_elsewhere = 0.0
        self._rows: list[tuple] = []
        self._batches = [np.empty(0, dtype=HINT)]
        self._unpooled = 0

    def sequence(self, name: str) -> int:
        number = self._numbers.get(name, ELSEWHERE)
        if number == ELSEWHERE and self.strange_name is None:
            self.strange_name = name
        return number

    def new_chain(self) -> int:
        self.chains += 1
        if self.chains > MAX_HINTS:
            raise self._too_many()
        return self.chains - 1

    def add(
        self,
        kind: Hint,
        sequence: int,
        start: int,
        end: int,
        weight: float,
        strand: int = 0,
        chain: int = NO_CHAIN,
    ) -> None:
        self._rows.append((sequence, start, end, kind, strand, weight, chain))
        if len(self._rows) == BATCH:
            self._flush()

    def extend(self, hints: Hints) -> None:
        known = hints["sequence"] != ELSEWHERE
        self.weight_elsewhere += float(hints["weight"][~known].sum())
        self._batches.append(hints[known])
        self._unpooled += len(hints)
        if self._unpooled > BATCH + len(self._batches[0]):
            self._pool()

    def replace(self, hints: Hints) -> None:
        self._batches = [hints]

    def hints(self) -> Hints:
        self._flush()
        self._pool()
        return self._batches[0]

    def foreign_names(self) -> GenecadError:
        return GenecadError(
            f"{self.path}: made for another assembly: none of its sequences is in the genome. "
            f"It has names such as {(self.strange_name or '')[:60]!r}, and the genome such as "
            f"{next(iter(self._numbers), '')!r}."
        )

    def _flush(self) -> None:
        rows, self._rows = self._rows, []
        self.extend(np.array(rows, dtype=HINT))

    def _pool(self) -> None:
        self._batches, self._unpooled = [pooled(np.concatenate(self._batches))], 0
        if len(self._batches[0]) > MAX_HINTS:
            raise self._too_many()

    def _too_many(self) -> GenecadError:
        return GenecadError(
            f"{self.path}: over {MAX_HINTS:,} different junctions and exons, which is the limit"
        )
