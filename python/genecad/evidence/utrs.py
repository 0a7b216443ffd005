"""Lets UTRs follow transcripts. Positions count from the 5' end of the strand."""

from collections.abc import Sequence

from genecad.evidence.chains import Chain, clipped
from genecad.genes import Interval, Transcript
from genecad.intervals import merge

SHORTEST_EXON = 2


def follow_transcripts(mrna: Transcript, chains: Sequence[Chain]) -> None:
    """Takes each UTR from the transcript with most reads that has one, and is spliced like the
    CDS as far as it goes."""
    start, end = mrna.cds[0].start, mrna.cds[-1].end
    agreeing = [
        (exons, weight)
        for exons, weight, _ in chains
        if (coding := clipped(exons, start, end))
        and coding == clipped(mrna.cds, exons[0].start, exons[-1].end)
        and all(last - first >= SHORTEST_EXON for first, last in exons)
    ]
    # A read that stops short says little about an end, so ties go to the longer.
    before = [(weight, -exons[0].start, exons) for exons, weight in agreeing if exons[0][0] < start]
    after = [(weight, exons[-1].end, exons) for exons, weight in agreeing if exons[-1].end > end]
    five = max(before)[2] if before and not mrna.lacks_start else mrna.exons
    three = max(after)[2] if after and not mrna.lacks_stop else mrna.exons
    utrs: tuple[Interval, ...] = (*clipped(five, 0, start), *clipped(three, end, three[-1].end))
    mrna.exons = merge((*utrs, *mrna.cds))
