"""The UTRs of genes that evidence shaped. Positions count from the 5' end of the strand."""

from collections.abc import Sequence

from genecad.evidence.chains import Chain, clipped
from genecad.genes import Interval, Transcript
from genecad.intervals import merge


def rooms(mrnas: Sequence[Transcript], length: int) -> list[Interval]:
    """For genes in order, how far each may reach: to the coding sequences of its neighbours."""
    starts = [0, *(mrna.cds[-1].end for mrna in mrnas)][: len(mrnas)]
    ends = [*(mrna.cds[0].start for mrna in mrnas), length][1:]
    return list(map(Interval, starts, ends))


def inherit_utrs(mrna: Transcript, drafts: Sequence[Transcript]) -> None:
    """Takes each UTR from a draft that has this end of the CDS in the same exon, or in its UTR."""
    start, end = mrna.cds[0].start, mrna.cds[-1].end
    utrs: list[Interval] = []
    for draft in drafts:
        if start < draft.cds[0].end and clipped(draft.exons, start, start + 1):
            utrs += clipped(draft.exons, 0, start)
        if end > draft.cds[-1].start and clipped(draft.exons, end - 1, end):
            utrs += clipped(draft.exons, end, draft.end)
    mrna.exons = merge((*utrs, *mrna.cds))


def drop_crowded_utrs(mrna: Transcript, room: Interval) -> None:
    """A UTR that holds part of another gene's CDS was a misreading of that gene."""
    start = mrna.start if mrna.start >= room.start else mrna.cds[0].start
    end = mrna.end if mrna.end <= room.end else mrna.cds[-1].end
    mrna.exons = clipped(mrna.exons, start, end)


def follow_transcripts(mrna: Transcript, chains: Sequence[Chain]) -> None:
    """Takes each UTR from the transcript with most reads that has one, and is spliced like the
    CDS as far as it goes."""
    start, end = mrna.cds[0].start, mrna.cds[-1].end
    agreeing = [
        (exons, weight)
        for exons, weight, _ in chains
        if (coding := clipped(exons, start, end))
        and coding == clipped(mrna.cds, exons[0].start, exons[-1].end)
    ]
    # A read that stops short says little about an end, so ties go to the longer.
    before = [(weight, -exons[0].start, exons) for exons, weight in agreeing if exons[0][0] < start]
    after = [(weight, exons[-1].end, exons) for exons, weight in agreeing if exons[-1].end > end]
    five = max(before)[2] if before else mrna.exons
    three = max(after)[2] if after else mrna.exons
    utrs: tuple[Interval, ...] = (*clipped(five, 0, start), *clipped(three, end, three[-1].end))
    mrna.exons = merge((*utrs, *mrna.cds))
