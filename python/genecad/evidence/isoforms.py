"""Further coding isoforms of a gene, from transcripts and from junctions that it does not use.

Positions count from the 5' end of the strand.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from genecad.decode.site_rules import ACCEPTORS, DONORS, PHASES, START
from genecad.decode.strand import StrandView
from genecad.evidence.chains import Chain, Exons, bases_in_frame, clipped, length_of, overlap
from genecad.evidence.junctions import Junctions
from genecad.evidence.orfs import frames_of, longest_orf, orf_from
from genecad.evidence.weights import Features, Weights, linear, logistic
from genecad.genes import Interval, Transcript, gaps
from genecad.schemes import FRAMED, SITE_FLOOR

LEAST_READS, LEAST_SHARE = 2, 0.02
"""Of a junction, or of a transcript, against the strongest rival. Less is noise of splicing."""
LONGEST_EXTENSION = 300
"""Junctions alone do not show an exon, so one may reach only this far into an intron."""
MOST_CHAINS, SHORTEST_EXON = 30, 2
SHORTEST_SHARE = 0.4
"""Of the main isoform's CDS."""
DECAY_DISTANCE = 50
"""An intron this far after the stop codon marks an mRNA for nonsense-mediated decay."""


@dataclass(slots=True)
class Candidate:
    exons: Exons
    cds: Exons
    chain_share: float = 0.0
    """Of the weight of the gene's transcripts, the share that gives this CDS."""
    is_longest: bool = False


class Locus:
    """A gene with its evidence. `room` reaches to the coding sequences of its neighbours."""

    def __init__(
        self, main: Transcript, room: Interval, junctions: Junctions, chains: Sequence[Chain]
    ) -> None:
        self.main, self.room, self.junctions = main, room, junctions
        inside = [
            each
            for each in chains
            if _within(each.exons, room) and all(b - a >= SHORTEST_EXON for a, b in each.exons)
        ]
        self.chains = sorted(inside, key=lambda chain: -chain.weight)[:MOST_CHAINS]

    @property
    def is_sound(self) -> bool:
        return not (self.main.partial or self.main.cautions)

    def isoforms(self, view: StrandView, weights: Weights) -> list[Transcript]:
        """The likeliest first."""
        candidates, features = self.candidates(view)
        if not candidates:
            return []
        chances = logistic(linear(weights["isoform"], features)).tolist()
        ranked = sorted(zip(chances, candidates, strict=True), key=lambda pair: -pair[0])
        found: dict[Exons, Transcript] = {}  # One ORF for each mRNA.
        for chance, each in ranked:
            if chance >= weights["choice"]["least_isoform"]:
                mrna = Transcript("", each.exons, each.cds, confidence=round(chance, 3))
                found.setdefault(each.exons, mrna)
        return list(found.values())

    def candidates(self, view: StrandView) -> tuple[list[Candidate], Features]:
        if not self.is_sound or not (self.junctions or self.chains):
            return [], {}
        shares = dict.fromkeys(self._respliced(), 0.0)
        total = sum(chain.weight for chain in self.chains)
        for chain in self.chains:
            if chain.weight >= LEAST_SHARE * self.chains[0].weight:
                exons = self._completed(chain.exons)
                shares[exons] = shares.get(exons, 0) + chain.weight / total
        ends = self.main.cds[0].start, self.main.cds[-1].end
        shares = {
            exons: share
            for exons, share in shares.items()
            if clipped(exons, *ends) != self.main.cds and _within(exons, self.room)
        }
        if not shares:
            return [], {}
        offset = min(exons[0].start for exons in (*shares, self.main.exons))
        stretch = view.read(offset, max(exons[-1].end for exons in (*shares, self.main.exons)))
        found: dict[Exons, Candidate] = {}
        for exons, share in sorted(shares.items(), key=lambda item: -item[1]):
            mrna = np.concatenate([stretch.bases[a - offset : b - offset] for a, b in exons])
            for cds, is_longest in self._orfs(exons, mrna):
                candidate = found.setdefault(cds, Candidate(exons, cds))
                candidate.chain_share += share
                candidate.is_longest |= is_longest
        rows = [self._features(each, stretch.scores, offset) for each in found.values()]
        names = rows[0] if rows else ()
        return list(found.values()), {name: np.array([row[name] for row in rows]) for name in names}

    def _respliced(self) -> Iterator[Exons]:
        """The main mRNA with one other junction, or with two that make a new exon."""
        junctions, main = self.junctions, self.main
        introns = set(main.introns)
        others = [
            intron
            for number in junctions.starting_in(main.start + 1, main.cds[-1].end)
            if junctions.reads[number] >= max(LEAST_READS, LEAST_SHARE * junctions.rivals[number])
            and (intron := Interval(int(junctions.starts[number]), int(junctions.ends[number])))
            not in introns
            and main.cds[0].start < intron.end < main.end
        ][:MOST_CHAINS]
        for first in others:
            pairs = [
                (first, second)
                for second in others
                if 0 < second.start - first.end <= LONGEST_EXTENSION
                and (first.start, second.end) in introns
            ]
            for new in ((first,), *pairs):
                span = Interval(new[0].start, new[-1].end)
                lost = [
                    each for each in introns if each.start <= span.end and each.end >= span.start
                ]
                if all(_reaches(each, span) for each in lost):
                    borders = sorted({*introns.difference(lost), *new})
                    yield gaps([Interval(0, main.start), *borders, Interval(main.end, 0)])

    def _completed(self, exons: Exons) -> Exons:
        """A transcript that ends within an exon of the main mRNA goes on as that does."""
        first, last = exons[0].start, exons[-1].end
        main = self.main
        if first > main.cds[0].start and overlap([Interval(first, first + 1)], main.exons):
            *before, joint = clipped(main.exons, 0, first + 1)
            exons = (*before, Interval(joint.start, exons[0].end), *exons[1:])
        if last < main.cds[-1].end and overlap([Interval(last - 1, last)], main.exons):
            joint, *after = clipped(main.exons, last - 1, main.end)
            exons = (*exons[:-1], Interval(exons[-1].start, joint.end), *after)
        return exons

    def _orfs(self, exons: Exons, mrna: np.ndarray) -> Iterator[tuple[Exons, bool]]:
        """The longest ORF, and the one from the main isoform's start codon."""
        frames, main = frames_of(mrna), self.main
        longest = longest_orf(exons, frames)
        for cds in dict.fromkeys([longest, orf_from(main.cds[0].start, exons, frames)]):
            is_long = length_of(cds) >= SHORTEST_SHARE * main.cds_length
            if is_long and cds != main.cds and bases_in_frame(cds, main.cds):
                yield cds, cds == longest

    def _features(self, candidate: Candidate, scores: np.ndarray, offset: int) -> dict[str, float]:
        main, cds, reads_of = self.main, candidate.cds, self.junctions.reads_of
        ours, theirs = set(gaps(candidate.exons)), set(main.introns)
        span = min(cds[0].start, main.cds[0].start), max(cds[-1].end, main.cds[-1].end)
        new = [each for each in ours - theirs if each.end > span[0] and each.start < span[1]]
        lost = [each for each in theirs - ours if each.end > span[0] and each.start < span[1]]
        retained = [each for each in lost if clipped(candidate.exons, *each) == (each,)]
        typical = float(np.median([reads_of(each) for each in theirs])) if theirs else 0.0
        new_reads = min(map(reads_of, new), default=0.0)
        lost_reads = max(map(reads_of, lost), default=0.0)

        def site(position: int, first: int, count: int = PHASES) -> float:
            best = scores[position - offset, first : first + count].max()
            return max(SITE_FLOOR, FRAMED.site_step * float(best))

        sites = [min(site(start, DONORS), site(end - 1, ACCEPTORS)) for start, end in new]
        same_start, same_stop = cds[0].start == main.cds[0].start, cds[-1].end == main.cds[-1].end
        tail = length_of(clipped(candidate.exons[:-1], cds[-1].end, self.room.end))
        ratio = math.log(length_of(cds) / main.cds_length)
        return {
            "changes": len(new) + len(retained),
            "new_junction": bool(new),
            "reads": math.log1p(new_reads),
            "share": math.log((new_reads + 1) / (new_reads + max(lost_reads, typical) + 2))
            * bool(new),
            "site": min(sites, default=0.0),
            "retention": bool(retained),
            "retention_reads": math.log((lost_reads + 1) / (typical + 1)) * bool(retained),
            "in_transcripts": candidate.chain_share > 0,
            "transcript_share": math.log(candidate.chain_share or 1),
            "not_in_transcripts": bool(self.chains) and not candidate.chain_share,
            "same_start": same_start,
            "same_stop": same_stop,
            "same_ends": same_start and same_stop,
            "start_site": 0.0 if same_start else site(cds[0].start, START, 1),
            "longest": candidate.is_longest,
            "shorter": min(ratio, 0.0),
            "decay": tail > DECAY_DISTANCE,
            "main_confidence": main.confidence or 0.0,
        }


def _within(exons: Exons, room: Interval) -> bool:
    return room.start <= exons[0].start and exons[-1].end <= room.end


def _reaches(lost: Interval, new: Interval) -> bool:
    """Whether the exons beside a replaced intron stay plausible."""
    return max(new.start - lost.start, lost.end - new.end) <= LONGEST_EXTENSION
