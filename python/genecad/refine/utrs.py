"""Moves the outer ends of predicted UTRs off the places where archives refuse them."""

from collections.abc import Sequence

import numpy as np

from genecad.genes import Bases, Gene, Interval, Transcript
from genecad.tokens import BASE_BITS, N

SHORTEST_UTR_EXON = 10
"""An exon without CDS goes altogether rather than be cut shorter."""


def trim_utrs(genes: Sequence[Gene], bases: Bases) -> None:
    """Shortens one sequence's UTRs until none ends on an N or next to another exon.

    Where a UTR ends is uncertain by tens of bases, so nothing that is known is lost.
    """
    transcripts = [transcript for gene in genes for transcript in gene.transcripts]
    for transcript in transcripts:
        _leave_gaps(transcript, bases)
    # A shortened UTR may meet yet another exon, so this repeats.
    while _part_neighbours(transcripts, bases):
        pass


def _leave_gaps(transcript: Transcript, bases: Bases) -> None:
    while transcript.start < transcript.cds[0].start:
        start, end = transcript.exons[0]
        known = bases[start : min(end, transcript.cds[0].start)] & BASE_BITS != N
        if known[0]:
            break
        _cut_left(transcript, _first(known))
    while transcript.end > transcript.cds[-1].end:
        start, end = transcript.exons[-1]
        known = bases[max(start, transcript.cds[-1].end) : end] & BASE_BITS != N
        if known[-1]:
            break
        _cut_right(transcript, _first(known[::-1]))


def _first(flags: np.ndarray) -> int:
    return int(flags.argmax()) if flags.any() else len(flags)


def _part_neighbours(transcripts: Sequence[Transcript], bases: Bases) -> bool:
    """Takes a base off one UTR of each pair that meets, and tells whether there was any."""
    starts = {start for transcript in transcripts for start, _ in transcript.exons}
    changed = [t for t in transcripts if t.end in starts and t.end > t.cds[-1].end]
    for transcript in changed:
        _cut_right(transcript, 1)
    ends = {end for transcript in transcripts for _, end in transcript.exons}
    for transcript in transcripts:
        if transcript.start in ends and transcript.start < transcript.cds[0].start:
            _cut_left(transcript, 1)
            changed.append(transcript)
    for transcript in changed:
        _leave_gaps(transcript, bases)
    return bool(changed)


def _cut_left(transcript: Transcript, count: int) -> None:
    (start, end), *others = transcript.exons
    stays = end > transcript.cds[0].start or end - start - count >= SHORTEST_UTR_EXON
    transcript.exons = (Interval(start + count, end), *others) if stays else tuple(others)


def _cut_right(transcript: Transcript, count: int) -> None:
    *others, (start, end) = transcript.exons
    stays = start < transcript.cds[-1].end or end - start - count >= SHORTEST_UTR_EXON
    transcript.exons = (*others, Interval(start, end - count)) if stays else tuple(others)
