"""The transcripts or the protein alignments of one strand, found by place."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Sequence
from itertools import accumulate
from typing import NamedTuple

from genecad.evidence.hints import Hint, Hints, of_kind
from genecad.genes import Interval

Exons = tuple[Interval, ...]
BIN = 1 << 12


class Chain(NamedTuple):
    exons: Exons
    weight: float
    number: int


class Chains:
    def __init__(self, hints: Hints, kind: Hint) -> None:
        exons: dict[int, list[Interval]] = defaultdict(list)
        weights = {}
        rows = of_kind(hints, kind)[["chain", "start", "end", "weight"]].tolist()
        for number, start, end, weights[number] in rows:
            exons[number].append(Interval(start, end))
        self._chains = sorted(Chain(tuple(exons[each]), weights[each], each) for each in exons)
        self._bins: dict[int, list[int]] = defaultdict(list)
        for index, chain in enumerate(self._chains):
            for each in {place // BIN for exon in chain.exons for place in _stations(exon)}:
                self._bins[each].append(index)

    def __len__(self) -> int:
        return len(self._chains)

    def leading(self) -> list[Chain]:
        """In order. The heaviest is taken first, and rules out those that overlap it."""
        taken, beaten = [], set[int]()
        for chain in sorted(self._chains, key=lambda chain: -chain.weight):
            if chain.number not in beaten:
                taken.append(chain)
                beaten.update(each.number for each in self.overlapping(chain.exons))
        return sorted(taken)

    def overlapping(self, exons: Exons) -> list[Chain]:
        """Those that share a base with the exons, in order."""
        bins = {place // BIN for exon in exons for place in _stations(exon)}
        near = sorted({index for each in bins for index in self._bins.get(each, ())})
        return [self._chains[each] for each in near if overlap(self._chains[each].exons, exons)]


def _stations(exon: Interval) -> list[int]:
    return [*range(exon.start, exon.end, BIN), exon.end - 1]


def overlap(these: Sequence[Interval], those: Sequence[Interval]) -> bool:
    for start, end in these:
        index = bisect_left(those, (end,))
        if index and those[index - 1].end > start:
            return True
    return False


def length_of(exons: Exons) -> int:
    return sum(end - start for start, end in exons)


def clipped(exons: Sequence[Interval], start: int, end: int) -> Exons:
    return tuple(
        Interval(max(first, start), min(last, end))
        for first, last in exons
        if first < end and last > start
    )


def bases_in_frame(cds: Exons, other: Exons, phase: int = 0) -> int:
    """How many bases two coding sequences share in the same frame. `phase` is the first one's."""

    def framed(exons: Exons, skipped: int) -> list[tuple[Interval, int]]:
        before = accumulate((end - start for start, end in exons), initial=-skipped)
        return [(exon, (exon.start - n) % 3) for exon, n in zip(exons, before, strict=False)]

    others = framed(other, 0)
    return sum(
        min(ours.end, theirs.end) - max(ours.start, theirs.start)
        for ours, frame in framed(cds, phase)
        for theirs, their_frame in others
        if frame == their_frame and ours.start < theirs.end and theirs.start < ours.end
    )
