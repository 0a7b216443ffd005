"""All the evidence for a genome as one NumPy archive, which passes between the stages."""

import hashlib
import json
import threading
from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from genecad.evidence.collector import Alignment
from genecad.evidence.hints import SIGNS, Hint, Hints
from genecad.evidence.proteins import Proteins
from genecad.evidence.search import ProteinIndex
from genecad.evidence.spans import spans_to_score
from genecad.genes import Strand
from genecad.io.atomic import atomic_path
from genecad.io.formats import Header, check_format, reading, stamped

KIND = "evidence"


def write_evidence(
    path: Path,
    header: Header,
    names: Sequence[str],
    lengths: Sequence[int],
    hints: Hints,
    alignments: Mapping[int, Alignment],
    proteins: Proteins,
) -> None:
    numbers, firsts, counts = np.unique(hints["sequence"], return_index=True, return_counts=True)
    places = zip(numbers.tolist(), firsts.tolist(), (firsts + counts).tolist(), strict=True)
    arrays = {
        "sequences": _packed({names[each]: (lengths[each], *span) for each, *span in places}),
        "hints": hints,
        "alignments": _packed([(chain, *each) for chain, each in sorted(alignments.items())]),
        "titles": _packed(proteins.titles),
        "residues": proteins.residues,
        "borders": proteins.borders,
    }
    header = header | {
        "digest": _digest(*arrays.values()),
        "spans": _digest(hints) if len(hints) else None,
        "has_rna": bool(np.isin(hints["kind"], (Hint.JUNCTION, Hint.EXON)).any()),
    }
    with atomic_path(path) as partial, partial.open("wb") as file:
        np.savez(file, allow_pickle=False, header=_packed(stamped(KIND, header)), **arrays)


def _packed(value: Any) -> NDArray[np.uint8]:
    return np.frombuffer(json.dumps(value).encode(), dtype=np.uint8)


def _digest(*arrays: NDArray) -> str:
    digest = hashlib.sha256()
    for array in arrays:
        digest.update(array.view(np.uint8).data)
    return digest.hexdigest()[:16]


class Evidence:
    """Reads each part of the file when it is first needed."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.header: Header = self._unpacked("header")
        check_format(path, KIND, self.header)
        self._index: ProteinIndex | None = None
        self._indexing = threading.Lock()

    def __reduce__(self) -> tuple[type, tuple[Path]]:
        return Evidence, (self.path,)

    def hints(self, name: str, strand: Strand) -> Hints:
        """Those of one strand of a sequence, with the unspliced transcripts of unknown strand."""
        _, first, last = self._sequences.get(name, (0, 0, 0))
        hints = self._hints[first:last]
        return hints[hints["strand"] != -SIGNS[strand]]

    def spans(self, name: str, strand: Strand) -> NDArray[np.int64]:
        """The stretches (start, end) where the evidence expects exons, in order and apart."""
        if name not in self._sequences:
            return np.empty((0, 2), dtype=np.int64)
        return spans_to_score(self.hints(name, strand), self._sequences[name][0])

    def protein_index(self) -> ProteinIndex | None:
        """None without proteins."""
        with self._indexing:
            if self._index is None and self.proteins.titles:
                self._index = ProteinIndex(self.proteins)
            return self._index

    @cached_property
    def alignments(self) -> dict[int, Alignment]:
        """By chain."""
        return {chain: Alignment(*rest) for chain, *rest in self._unpacked("alignments")}

    @cached_property
    def proteins(self) -> Proteins:
        return Proteins(self._unpacked("titles"), self._array("residues"), self._array("borders"))

    @cached_property
    def _sequences(self) -> dict[str, tuple[int, int, int]]:
        """The length of each sequence that has hints, and where they begin and end."""
        return self._unpacked("sequences")

    @cached_property
    def _hints(self) -> Hints:
        return self._array("hints")

    def _array(self, name: str) -> NDArray:
        with reading(self.path, KIND), self.path.open("rb") as file:
            return np.lib.npyio.NpzFile(file)[name]

    def _unpacked(self, name: str) -> Any:
        with reading(self.path, KIND):
            return json.loads(self._array(name).tobytes())
