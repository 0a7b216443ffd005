"""The model's class probabilities, read from saved scores and exported as bigWig."""

import os
import sys
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from genecad.errors import GenecadError
from genecad.genes import STRANDS, Strand
from genecad.io.atomic import atomic_path
from genecad.io.store import CHUNK, SCORES, Span, Store, Track
from genecad.report.region import Region

BIGWIG_MAX_BASES = 2**32 - 1
BIGWIG_STEPS = 20
BIGWIG_MARK = (0x888FFC26).to_bytes(4, sys.byteorder)
STRAND_NAMES = {"+": "plus", "-": "minus"}

Runs = Iterator[tuple[list[str], list[int], list[int], list[float]]]
"""Batches of sequence names, starts, ends and values."""


def _class_of(channel: str) -> str | None:
    if channel == "intergenic":
        return None
    return "intron" if "intron" in channel else "utr" if channel.startswith("utr") else "cds"


class Probabilities:
    """The network's output before decoding, summed into CDS, UTR and intron."""

    def __init__(self, groups: Iterable[Sequence[Store]]) -> None:
        self._groups = list(groups)
        self.header = self._groups[0][0].header
        scheme = self.header["model"]["scheme"]
        self._step = scheme["content_step"]
        classes = [_class_of(channel) for channel in scheme["content"]]
        self.classes = [name for name in ("cds", "utr", "intron") if name in classes]
        self._members = np.array([[own == name for name in self.classes] for own in classes], "f4")
        self.lengths = {
            name: end - start
            for stores in self._groups
            for name, start, end in stores[0].sequences().spans()
        }

    def _sequences(self, strand: Strand) -> Iterator[tuple[str, Span]]:
        for stores in self._groups:
            track = Track(stores, SCORES[strand])
            for name, start, end in stores[0].sequences().spans():
                yield name, Span(track, start, end)

    def _of(self, sequence: Span, start: int, end: int) -> NDArray:
        """Bases that the first pass left out get 0, as their stored scores are no estimate."""
        part = Span(sequence.track, sequence.start + start, min(sequence.start + end, sequence.end))
        odds = np.exp(part[:][:, : len(self._members)] * np.float32(self._step))
        is_scored = part.islands().ravel().searchsorted(np.arange(len(part)), side="right") % 2 == 1
        return np.where(is_scored[:, None], odds @ self._members / odds.sum(1, keepdims=True), 0)

    def within(self, region: Region) -> dict[Strand, dict[str, NDArray]]:
        found = {}
        for strand in STRANDS:
            scores = next(span for name, span in self._sequences(strand) if name == region.sequence)
            columns = self._of(scores, region.start, region.end).T
            found[strand] = dict(zip(self.classes, columns, strict=True))
        return found

    def write_bigwigs(self, folder: Path, name: str) -> list[Path]:
        for sequence, length in self.lengths.items():
            if length > BIGWIG_MAX_BASES:
                raise GenecadError(f"bigWig cannot hold {sequence!r}, which is over 4.29 Gb long")
        paths = []
        for strand in STRANDS:
            for column, kind in enumerate(self.classes):
                paths.append(folder / f"{name}_GeneCAD_{kind}_{STRAND_NAMES[strand]}.bw")
                _write_bigwig(paths[-1], self.lengths, self._runs(strand, column))
        return paths

    def _runs(self, strand: Strand, column: int) -> Runs:
        for name, scores in self._sequences(strand):
            for start in range(0, len(scores), CHUNK):
                values = np.rint(BIGWIG_STEPS * self._of(scores, start, start + CHUNK)[:, column])
                firsts = np.flatnonzero(np.diff(values, prepend=-1))
                edges = (start + np.append(firsts, len(values))).tolist()
                levels = (values[firsts] / BIGWIG_STEPS).tolist()
                yield [name] * len(levels), edges[:-1], edges[1:], levels


def _write_bigwig(path: Path, lengths: dict[str, int], runs: Runs) -> None:
    try:
        import pyBigWig
    except ImportError:
        raise GenecadError("--bigwig needs: pip install 'genecad[bigwig]'") from None
    with atomic_path(path) as partial:
        try:
            with pyBigWig.open(str(partial), "w") as track:
                track.addHeader(list(lengths.items()))
                for names, starts, ends, values in runs:
                    track.addEntries(names, starts, ends=ends, values=values)
        except RuntimeError as error:
            raise GenecadError(f"{path}: cannot be written ({error})") from None
        # The library ignores errors while it closes, and writes this mark last.
        with partial.open("rb") as written:
            written.seek(-len(BIGWIG_MARK), os.SEEK_END)
            if written.read() != BIGWIG_MARK:
                raise GenecadError(f"{path}: cut short; the disk may be full")
