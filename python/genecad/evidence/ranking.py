"""Ranks each gene's rival structures by their probability and by how well they match homologs.

The winner may join two genes, or be part of one. Structures that no gene then overlaps may become
new genes. Positions count from the 5' end of the strand.
"""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import chain, compress, pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from genecad.decode.decoder import DAMAGE_DISCOUNT, Decoder
from genecad.decode.gaps import assembly_gaps
from genecad.decode.rivals import rival_structures
from genecad.decode.strand import StrandView
from genecad.evidence.align import LANES, LONGEST, alignment_scores
from genecad.evidence.chains import Exons, length_of
from genecad.evidence.homologs import Homologs, Relative
from genecad.evidence.proteins import encode_protein
from genecad.evidence.utrs import drop_crowded_utrs, inherit_utrs, rooms
from genecad.evidence.weights import Features, Terms, Weights, linear, logistic
from genecad.genes import Interval, Transcript, gaps, splice
from genecad.tokens import Tokens, translate

REGION = 200_000
"""About this many bases are taken at a time."""
MARGIN = 11.0
"""How many nats less likely than certain a rival may be."""
RIVALS_PER_STOP, MOST_RIVALS = 24, 2 * LANES
MOST_RELATIVES = 4
MOST_BEHIND = 0.75
"""A relative is of another gene if it loses this share of its score on the best one's choice."""
SHORTEST_NEW_CDS, LEAST_NEW_CHANCE = 240, 0.001
END_COSTS = np.rint(6 * np.log2(1 + np.arange(LONGEST + 1) / 4)).astype(np.int16)
"""By the number of residues that an alignment leaves out at one end of a protein."""
MEAN_SELF_SCORE, SMALL_SCORE = 5.2, 4
"""In half bits: of a residue against itself, and a difference that means little."""


class Contest(NamedTuple):
    rivals: list[Exons]
    log_chances: NDArray[np.float64]
    relatives: list[Relative]
    scores: NDArray[np.int64]
    """(relatives, rivals)"""

    def features(self) -> Features:
        """A rival pays for each relative that another matches better, and more for a close one."""
        best = self.scores.max(axis=1)
        similarities = self.similarities(best, 0).clip(0, 1)
        behind = np.log1p((best[:, None] - self.scores) / SMALL_SCORE)
        return {"network": self.log_chances, "behind": similarities @ behind / len(best)}

    def similarities(self, scores: NDArray, codons: int) -> NDArray[np.float64]:
        """For each relative: 1 for the score of an equal protein, of at least this many codons."""
        lengths = np.maximum([len(each.residues) for each in self.relatives], codons)
        return scores * [each.weight for each in self.relatives] / (MEAN_SELF_SCORE * lengths)


class Winner(NamedTuple):
    cds: Exons
    draft: Transcript | None
    """The decoder's gene, or None for a new one."""
    features: dict[str, float]


def regions_of(
    decoder: Decoder, view: StrandView, drafts: Sequence[Transcript], homologs: Homologs
) -> Iterator["Region"]:
    strand = decoder.joined(view)
    starts = np.array([draft.start for draft in drafts])
    for start, end in pairwise(region_borders(drafts, len(view))):
        lattice = decoder.lattice(strand, start, end, decoder.options.temperature)
        chances = rival_structures(lattice, decoder.summed.kinds, RIVALS_PER_STOP, MARGIN)
        bases = splice(view.bases, [view.on_genome(start, end)], view.strand)
        inside = drafts[slice(*starts.searchsorted((start, end)))]
        yield Region(start, bases, inside, chances, homologs)


def region_borders(drafts: Sequence[Transcript], length: int) -> Iterator[int]:
    """Each lies in the widest stretch between genes that is near, as a gene may be split."""
    spans = [Interval(0, 0), *(Interval(each.start, each.end) for each in drafts)]
    starts, ends = np.array(gaps([*spans, Interval(length, length)])).T
    border = 0
    yield border
    while border + REGION < length:
        low = border + REGION // 2
        near = slice(ends.searchsorted(low), starts.searchsorted(border + REGION) + 1)
        firsts = np.maximum(starts[near], low)
        widths = np.minimum(ends[near], firsts + REGION // 2) - firsts
        border = int((firsts + widths // 2)[widths.argmax()])
        if border < length:
            yield border
    yield length


class Region:
    def __init__(
        self,
        start: int,
        bases: Tokens,
        drafts: Sequence[Transcript],
        chances: dict[Exons, float],
        homologs: Homologs,
    ) -> None:
        self.start, self.bases, self.drafts, self.homologs = start, bases, drafts, homologs
        self.chances = chances
        self._damaged = {
            each.cds: (each.confidence or 0) / DAMAGE_DISCOUNT for each in drafts if each.is_damaged
        }
        """Damaged drafts are no rivals of others, but must beat intact structures to stay."""
        self._rivals = sorted(chances, key=lambda cds: -chances[cds])
        self._numbers: dict[int, list[int]] = defaultdict(list)
        """Of the rivals that have a border."""
        for number, cds in enumerate(self._rivals):
            for border in chain.from_iterable(cds):
                self._numbers[border].append(number)
        self._contests: dict[Exons, Contest | None] = {}

    def genes(self, weights: Weights) -> list[Transcript]:
        """In order."""
        kept, winners = self.winners(weights["ranking"])
        for winner in winners:
            confidence = round(float(logistic(linear(weights["ranked"], winner.features))), 3)
            if winner.draft or confidence >= weights["choice"]["least_new_gene"]:
                kept.append(self._transcript(winner, confidence))
        kept.sort(key=lambda mrna: mrna.cds[0].start)
        for mrna, room in zip(kept, rooms(kept, self.start + len(self.bases)), strict=True):
            drop_crowded_utrs(mrna, room)
            if len(assembly_gaps(self.bases[mrna.start - self.start : mrna.end - self.start])):
                mrna.add_caution("gap")
        return kept

    def winners(self, terms: Terms) -> tuple[list[Transcript], list[Winner]]:
        """The drafts that homologs say nothing about, and what takes the others' place."""
        taken = np.zeros(len(self.bases), dtype=np.bool_)
        winners: list[Winner] = []
        kept: list[Transcript] = []

        def span(cds: Exons) -> NDArray[np.bool_]:
            return taken[cds[0].start - self.start : cds[-1].end - self.start]

        def decide(contest: Contest, draft: Transcript | None) -> None:
            is_free = np.array([not span(cds).any() for cds in contest.rivals])
            if is_free.any():
                winner = _winner(contest, is_free, draft, terms)
                if draft and winner.cds in self._damaged:
                    kept.append(draft)
                else:
                    winners.append(winner)
                span(winner.cds)[:] = True

        contests, unmatched = [], []
        for draft in self.drafts:
            if not draft.partial and (contest := self.contest(draft.cds)):
                contests.append((contest, draft))
            else:
                unmatched.append(draft)
        for contest, draft in sorted(contests, key=lambda each: -each[0].scores.max()):
            decide(contest, None if span(draft.cds).any() else draft)
        for draft in unmatched:
            if not span(draft.cds).any():
                kept.append(draft)
                span(draft.cds)[:] = True
        tried: set[int] = set()
        for cds in self._rivals:
            if (
                self.chances[cds] >= LEAST_NEW_CHANCE
                and tried.isdisjoint((cds[0].start, cds[-1].end))
                and not span(cds).any()
                and length_of(cds) >= SHORTEST_NEW_CDS
            ):
                tried.update(*cds)
                if contest := self.contest(cds):
                    decide(contest, None)
        return kept, winners

    def contest(self, seed: Exons) -> Contest | None:
        """Among the structures that share a border with one, for that one's homologs."""
        if seed not in self._contests:
            self._contests[seed] = self._new_contest(seed)
        return self._contests[seed]

    def _new_contest(self, seed: Exons) -> Contest | None:
        protein = self._protein(seed)
        relatives = self.homologs.relatives(seed, protein)[:MOST_RELATIVES] if protein else []
        if not relatives:
            return None
        numbers = {number for each in chain.from_iterable(seed) for number in self._numbers[each]}
        near = dict.fromkeys([seed, *(self._rivals[each] for each in sorted(numbers))])
        proteins = {cds: self._protein(cds) for cds in list(near)[:MOST_RIVALS]}
        rivals = [cds for cds, each in proteins.items() if each]
        residues = [encode_protein(proteins[cds]) for cds in rivals]
        scores = np.array([alignment_scores(r.residues, residues, END_COSTS) for r in relatives])
        # Of two fused genes, only the best relative's is judged here. The other is a new gene.
        best = scores.max(axis=1)
        agrees = best - scores[:, scores[0].argmax()] <= MOST_BEHIND * np.abs(best)
        least = math.exp(-MARGIN)
        chances = [self.chances.get(cds) or self._damaged.get(cds) or least for cds in rivals]
        return Contest(rivals, np.log(chances), list(compress(relatives, agrees)), scores[agrees])

    def _protein(self, cds: Exons) -> str:
        """Empty unless it is a complete ORF of known codons."""
        coding = np.concatenate([self.bases[a - self.start : b - self.start] for a, b in cds])
        protein, stop, rest = translate(coding).partition("*")
        is_complete = (
            protein[:1] == "M" and stop and not rest and "X" not in protein and len(coding) % 3 == 0
        )
        return protein if is_complete else ""

    def _transcript(self, winner: Winner, confidence: float) -> Transcript:
        cds, known = winner.cds, dict[Interval, float]()
        drafts = [each for each in self.drafts if each.start < cds[-1].end and cds[0][0] < each.end]
        for draft in drafts:
            known.update(zip(draft.cds, draft.cds_confidence, strict=True))
        by_exon = tuple(max(confidence, known.get(exon, 0)) for exon in cds)
        mrna = Transcript("", cds, cds, confidence=confidence, cds_confidence=by_exon)
        inherit_utrs(mrna, drafts)
        return mrna


def _winner(
    contest: Contest, is_free: NDArray[np.bool_], draft: Transcript | None, terms: Terms
) -> Winner:
    merits = linear(terms, contest.features())
    best = int(np.where(is_free, merits, -np.inf).argmax())
    share = 1 / np.exp(merits - merits[best]).sum()
    cds = contest.rivals[best]
    is_draft = draft is not None and draft.cds == cds
    codons = length_of(cds) // 3 - 1
    unequal = min(abs(len(each.residues) - codons) for each in contest.relatives)
    return Winner(
        cds,
        draft,
        {
            "share": _log_odds(share),
            "network": contest.log_chances[best],
            "decoder": _log_odds(draft.confidence or 0) if draft and is_draft else 0.0,
            "changed": not is_draft,
            "new": draft is None,
            "similarity": contest.similarities(contest.scores[:, best], codons).max(),
            "unequal_length": math.log1p(unequal),
        },
    )


def _log_odds(chance: float) -> float:
    """Kept finite."""
    return math.log((chance + 0.005) / (1.005 - chance))
