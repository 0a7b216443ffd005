"""The best path along a strand of any length, found block by block.

Each active path has a history: a chain of backpointers to where it changed kind. What all histories
share is final and is handed on (online Viterbi), so memory does not grow with the strand.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from genecad.decode.graph import Tables
from genecad.decode.joined import JoinedStrand
from genecad.decode.strand import StrandView
from genecad.decode.sweep import decision_rows, final_scores, first_paths, sweep

BLOCK = 1 << 17


class Run(NamedTuple):
    start: int
    end: int
    kind: int
    first_state: int


class Path(NamedTuple):
    """Runs of one kind. Run i covers the positions from `borders[i]` to `borders[i + 1]`."""

    borders: NDArray[np.int64]
    first_states: NDArray[np.int64]


@dataclass(slots=True, eq=False)
class _Backpointer:
    row: int
    state: int
    parent: "_Backpointer | None"


def best_path(tables: Tables, view: StrandView, block: int = BLOCK) -> Path:
    strand = JoinedStrand(view, tables)
    starts, _, _, states = zip(*best_runs(tables, strand, block), strict=True)
    return Path(strand.breaks.positions((*starts, len(strand))), np.array(states))


def best_runs(tables: Tables, strand: JoinedStrand, block: int = BLOCK) -> Iterator[Run]:
    """In the strand's rows."""
    kinds = tables.kinds.tolist()
    pointers = chain(_traceback(tables, strand, block), [_Backpointer(len(strand), 0, None)])
    return (Run(a.row, b.row, kinds[a.state], a.state) for a, b in pairwise(pointers))


def _traceback(tables: Tables, strand: JoinedStrand, size: int) -> Iterator[_Backpointer]:
    for start in range(0, len(strand), size):
        # Blocks overlap by a row, because an edge may score a site on the base that it leaves.
        offset, end = max(0, start - 1), min(len(strand), start + size)
        block = strand.read(offset, end)
        if start == 0:
            paths, root = first_paths(tables, block, between_genes=False), _Backpointer(-1, 0, None)
            histories = [_Backpointer(0, state, root) for state in paths["state"].tolist()]
        paths, record = sweep(tables, block, decision_rows(block), paths, temperature=None)
        paths = paths[paths["score"] > -np.inf]
        paths["until"] = np.maximum(paths["until"] - (end - 1 - offset), 0)
        histories = _extended(histories, record.pointers, paths["source"].tolist(), offset)
        if end == len(strand):
            histories = [histories[final_scores(tables, paths, between_genes=False).argmax()]]
        yield from _take_shared(histories)


def _extended(
    histories: list[_Backpointer], pointers: NDArray, ends: list[int], offset: int
) -> list[_Backpointer]:
    known = dict(enumerate(histories))
    for number in ends:
        unknown = []
        while number not in known:
            row, state, parent = pointers.item(number)
            unknown.append((number, offset + row, state, parent))
            number = parent
        for later, row, state, parent in reversed(unknown):
            known[later] = _Backpointer(row, state, known[parent])
    return [known[number] for number in ends]


def _take_shared(histories: list[_Backpointer]) -> list[_Backpointer]:
    """The part of all histories up to their common ancestor, which becomes the new root."""
    heads = set(histories)
    while len(heads) > 1:
        latest = max(each.row for each in heads)
        heads = {each.parent if each.parent and each.row == latest else each for each in heads}
    shared, pointer = [], heads.pop()
    while parent := pointer.parent:
        shared.append(pointer)
        pointer.parent, pointer = None, parent
    return shared[::-1]
