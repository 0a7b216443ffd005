"""Junctions and transcripts from aligned reads: BAM, CRAM or SAM, in any order, with no index."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, redirect_stderr
from io import StringIO
from itertools import islice
from operator import attrgetter

import numpy as np
import pysam
from numba import njit
from numpy.typing import NDArray

from genecad.errors import GenecadError
from genecad.evidence.collector import ELSEWHERE, Collector
from genecad.evidence.hints import Hint, new_hints

LONG_READ = 320
"""A read with more bases in exons than any Illumina read stands for a transcript."""
END_BIN = 100
"""Unspliced long reads count as one transcript when their ends share bins of this size."""
MAX_TRANSCRIPTS = 400_000
"""Past this many different ones in a file, those with the fewest reads are forgotten."""
BATCH = 10_000
OPTIONS = [
    # htslib itself passes over unmapped, secondary, failed and plainly unspliced short reads.
    f"filter=(ncigar > 2 || rlen > {LONG_READ}) && !(flag & 0x304)",
    # Flag, sequence, position and CIGAR. Without the bases, a CRAM file needs no reference.
    "required_fields=0x2e",
]
CRAM_END_BYTES = 38
GAP, DELETION, MATCH, EQUAL, UNEQUAL, ZERO, NINE, COMMA = b"NDM=X09,"


def read_alignments(found: Collector, lengths: Sequence[int]) -> str:
    """Returns the name of the format. `lengths` are those of the genome's sequences."""
    transcripts = _LongReads()
    with _opened(found) as reads:
        numbers = np.array([*_check_header(reads, found, lengths), ELSEWHERE])
        fields = map(attrgetter("reference_id", "reference_start", "cigarstring"), reads)
        while batch := list(islice(fields, BATCH)):
            references, positions, cigars = zip(*batch, strict=True)
            text = np.frombuffer(",".join([*cigars, ""]).encode(), dtype=np.uint8)
            sequences, starts = numbers[np.array(references)], np.array(positions)
            if starts.min() < 0:
                raise ValueError("an aligned read has no position")
            introns, firsts, ends, exonic = _introns(text, starts)
            owners = sequences.repeat(np.diff(firsts))
            found.extend(new_hints(Hint.JUNCTION, owners, introns[:, 0], introns[:, 1]))
            for read in np.flatnonzero((exonic > LONG_READ) & (sequences != ELSEWHERE)).tolist():
                own = introns[firsts[read] : firsts[read + 1]]
                transcripts.add(int(sequences[read]), int(starts[read]), int(ends[read]), own)
        transcripts.give_to(found)
        return reads.format


@contextmanager
def _opened(found: Collector) -> Iterator[pysam.AlignmentFile]:
    path = found.path
    if not path.is_file():
        raise GenecadError(f"{path}: alignments must be in a file, not in a pipe")
    # htslib would warn of a missing index or reference, and neither is needed.
    verbosity = pysam.set_verbosity(0)
    try:
        options: list = [option.encode() for option in OPTIONS]  # Its stubs wrongly ask for str.
        # After a damaged header, pysam prints a traceback of its own about closing the file.
        with redirect_stderr(StringIO()):
            reads = pysam.AlignmentFile(
                str(path.absolute()), check_sq=False, format_options=options
            )
        with reads:
            if reads.is_cram:  # Cut between two containers, it would just seem shorter.
                with path.open("rb") as raw:
                    raw.seek(max(0, raw.seek(0, os.SEEK_END) - CRAM_END_BYTES))
                    if b"EOF" not in raw.read():
                        raise OSError("no EOF marker")
            yield reads
    except (OSError, ValueError, TypeError, NotImplementedError) as error:
        raise GenecadError(f"{path}: the alignments are truncated or damaged ({error})") from None
    finally:
        pysam.set_verbosity(verbosity)


def _check_header(
    reads: pysam.AlignmentFile, found: Collector, lengths: Sequence[int]
) -> list[int]:
    """The genome's number for each of the file's sequences."""
    if not reads.nreferences:
        raise GenecadError(f"{found.path}: the reads are not aligned. Align them to this genome.")
    numbers = []
    for name, length in zip(reads.references, reads.lengths, strict=True):
        numbers.append(number := found.sequence(name))
        if number != ELSEWHERE and length != lengths[number]:
            raise GenecadError(
                f"{found.path}: aligned to another assembly: {name} has {length:,} bases there, "
                f"and {lengths[number]:,} in the genome"
            )
    if max(numbers) == ELSEWHERE:
        raise found.foreign_names()
    return numbers


@njit(cache=True, nogil=True)
def _introns(cigars: NDArray, starts: NDArray) -> tuple[NDArray, NDArray, NDArray, NDArray]:
    """From CIGAR strings that each end in a comma: all introns (start, end), and for each read
    the index of its first intron, its end, and its number of bases in exons."""
    introns = np.empty(((cigars == GAP).sum(), 2), dtype=np.int64)
    firsts = np.zeros(len(starts) + 1, dtype=np.int64)
    ends, exonic = starts.copy(), np.zeros_like(starts)
    read = count = length = 0
    for letter in cigars:
        if ZERO <= letter <= NINE:
            length = 10 * length + letter - ZERO
            continue
        if letter == COMMA:
            read += 1
            firsts[read] = count
        elif letter == GAP and length:
            introns[count, 0], introns[count, 1] = ends[read], ends[read] + length
            ends[read] += length
            count += 1
        elif letter in (MATCH, EQUAL, UNEQUAL, DELETION):
            ends[read] += length
            exonic[read] += length
        length = 0
    return introns[:count], firsts, ends, exonic


class _LongReads:
    """Reads with the same introns make one transcript, which has their mean ends."""

    def __init__(self) -> None:
        self._sums: dict[tuple, tuple[int, int, int]] = {}

    def add(self, sequence: int, start: int, end: int, introns: NDArray[np.int64]) -> None:
        bins = () if len(introns) else (start // END_BIN, end // END_BIN)
        key = (sequence, introns.tobytes(), *bins)
        reads, starts, ends = self._sums.get(key, (0, 0, 0))
        self._sums[key] = reads + 1, starts + start, ends + end
        if len(self._sums) > MAX_TRANSCRIPTS:
            ranked = sorted(self._sums.items(), key=lambda item: -item[1][0])
            self._sums = dict(ranked[: MAX_TRANSCRIPTS // 2])

    def give_to(self, found: Collector) -> None:
        for (sequence, introns, *_), (reads, starts, ends) in sorted(self._sums.items()):
            borders = [starts // reads, *np.frombuffer(introns, np.int64).tolist(), ends // reads]
            chain = found.new_chain()
            for start, end in zip(borders[::2], borders[1::2], strict=True):
                if start < end:
                    found.add(Hint.EXON, sequence, start, end, reads, chain=chain)
