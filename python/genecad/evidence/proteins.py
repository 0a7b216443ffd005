"""Proteins of relatives, read from FASTA."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from genecad.errors import GenecadError

RESIDUES = "ARNDCQEGHILKMFPSTWYVX"
UNKNOWN = RESIDUES.index("X")
MAX_RESIDUES = 250_000_000
"""In all files together: about twenty plant proteomes."""
MAX_TITLE = 300
LONGEST_PROTEIN = 30_000
"""Longer ones are left out. No plant has one."""
NOT_A_RESIDUE = re.compile(r"[^A-Za-z*.\-\s]")
ENCODING = bytes(RESIDUES.find(chr(byte).upper()[:1]) % len(RESIDUES) for byte in range(256))
Residues = NDArray[np.uint8]


class Proteins(NamedTuple):
    """Protein i has the residues from `borders[i]` to `borders[i + 1]`."""

    titles: list[str]
    residues: Residues
    borders: NDArray[np.int64]

    def sequence(self, number: int) -> Residues:
        return self.residues[self.borders[number] : self.borders[number + 1]]


def encode_protein(letters: str) -> Residues:
    return np.frombuffer(bytearray(letters.encode().translate(ENCODING)), dtype=np.uint8)


class ProteinCollector:
    """Keeps each sequence once, under the first of its titles in the alphabet."""

    def __init__(self) -> None:
        self._titles: dict[bytes, str] = {}
        self._residues = 0

    def read(self, path: Path, lines: Iterable[str]) -> int:
        """Returns the number of proteins in the file."""
        count = letters = bases = 0
        for title, text in _records(path, lines):
            count += 1
            letters, bases = letters + len(text), bases + sum(map(text.count, "ACGTUN"))
            self._residues += len(text)
            if bases > 0.95 * letters and letters > LONGEST_PROTEIN:
                break
            if self._residues > MAX_RESIDUES:
                raise GenecadError(
                    f"{path}: over {MAX_RESIDUES:,} residues of proteins, which is the limit. "
                    "Give the closest relatives, or align the proteins with miniprot."
                )
            if len(text) <= LONGEST_PROTEIN:
                residues = text.encode().translate(ENCODING)
                self._titles[residues] = min(title, self._titles.get(residues, title))
        if not count:
            raise GenecadError(f"{path}: the file holds no proteins")
        if bases > 0.95 * letters:
            raise GenecadError(f"{path}: these are DNA sequences, and --homologs takes proteins")
        return count

    def proteins(self) -> Proteins:
        """In an order that does not depend on that of the files."""
        sequences = sorted(self._titles)
        residues = np.frombuffer(b"".join(sequences), dtype=np.uint8)
        borders = np.cumsum([0, *map(len, sequences)], dtype=np.int64)
        return Proteins([self._titles[each] for each in sequences], residues, borders)


def _records(path: Path, lines: Iterable[str]) -> Iterator[tuple[str, str]]:
    """Each title with its residues. Of an overlong sequence, only enough to tell that it is."""
    title, text = "", ""
    for number, line in enumerate(lines, 1):
        line = line.strip().lstrip("\ufeff")
        if line.startswith(">"):
            if text := text.rstrip("*."):
                yield title, text
            title, text = " ".join(line[1:].split())[:MAX_TITLE], ""
            if not title:
                raise GenecadError(f"{path}, line {number}: a record without a name")
        elif line.startswith(("#", ";")):
            continue
        elif odd := NOT_A_RESIDUE.search(line):
            raise GenecadError(f"{path}, line {number}: {odd[0]!a} is not an amino acid")
        elif len(text) <= LONGEST_PROTEIN + 1:
            text += "".join(line.split()).replace("-", "").upper()
    if text := text.rstrip("*."):
        yield title, text
