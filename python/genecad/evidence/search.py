"""Finds a protein's homologs: shared words pick a few, and alignment ranks those."""

from typing import Any, NamedTuple

import numpy as np
import pyhmmer
from numba import njit
from numpy.typing import NDArray

from genecad.evidence.align import LANES, alignment_scores
from genecad.evidence.proteins import RESIDUES, UNKNOWN, Proteins, Residues

WORD = 5
WORDS = UNKNOWN**WORD
COMMON = 50
"""A word this many times commoner than the mean is of low complexity, and is not looked up."""
REACH, DRIFT = 200, 16
"""Two shared words count as a pair when they are this near, and this nearly on one diagonal."""
LEAST_SCORE = 100
"""In half bits. Chance reaches it about once in a thousand searches of a proteome."""
LEAST_BITS, DOMAIN_BITS = 40, 15
"""For HMMER's scores, which also discount biased composition."""
BRIEF_CALIBRATION: dict[str, Any] = {"EmN": 8, "EvN": 8, "EfN": 25, "EmL": 25, "EvL": 25, "EfL": 25}
"""It takes most of HMMER's time, and serves only filters and E-values, which are not used."""


class Hit(NamedTuple):
    title: str
    identity: float
    coverage: float
    """Of the query."""
    homolog_coverage: float | None


class ProteinIndex:
    def __init__(self, proteins: Proteins) -> None:
        self.proteins = proteins
        self._firsts, self._places = _index(proteins.residues)
        self._most = COMMON * (1 + len(proteins.residues) // WORDS)

    def search(self, query: Residues) -> list[tuple[int, int]]:
        """The numbers and scores of homologs, the best first."""
        paired = _paired_words(query, self._firsts, self._places, self._most)
        owners = self.proteins.borders.searchsorted(paired, side="right") - 1
        numbers, pairs = np.unique(owners, return_counts=True)
        chosen = np.argsort(-pairs, kind="stable")[:LANES]
        numbers = numbers[chosen[4 * pairs[chosen] >= pairs.max(initial=0)]].tolist()
        scores = alignment_scores(query, [self.proteins.sequence(each) for each in numbers])
        ranked = sorted(zip(numbers, scores.tolist(), strict=True), key=lambda hit: -hit[1])
        return [hit for hit in ranked if hit[1] >= LEAST_SCORE]

    def describe(self, query: Residues, number: int) -> Hit | None:
        """HMMER's view of a homolog, or None if it sees none."""
        amino, target = pyhmmer.easel.Alphabet.amino(), self.proteins.sequence(number)
        ours, theirs = (
            pyhmmer.easel.TextSequence(name="protein", sequence=_letters(each)).digitize(amino)
            for each in (query, target)
        )
        targets = pyhmmer.easel.DigitalSequenceBlock(amino, [theirs])
        pipeline = pyhmmer.plan7.Pipeline(amino, F1=1, F2=1, F3=1, T=LEAST_BITS, domT=DOMAIN_BITS)
        builder = pyhmmer.plan7.Builder(amino, **BRIEF_CALIBRATION)
        hits = pipeline.search_seq(ours, targets, builder)  # type: ignore[arg-type]
        if not len(hits):
            return None
        same = columns = 0
        in_query, in_target = np.zeros(len(query), bool), np.zeros(len(target), bool)
        for domain in sorted(hits[0].domains.reported, key=lambda domain: -domain.score):
            pair = domain.alignment
            here = in_query[pair.hmm_from - 1 : pair.hmm_to]
            there = in_target[pair.target_from - 1 : pair.target_to]
            if max(here.mean(), there.mean()) < 0.5:  # Or it is another copy of a repeat.
                here[:] = there[:] = True
                columns += len(pair.identity_sequence)
                same += sum(map(str.isalpha, pair.identity_sequence))
        if not columns:
            return None
        title = self.proteins.titles[number]
        return Hit(title, same / columns, float(in_query.mean()), float(in_target.mean()))


def _letters(residues: Residues) -> str:
    return np.frombuffer(RESIDUES.encode(), dtype=np.uint8)[residues].tobytes().decode()


@njit(inline="always")
def _word(residues: Residues, at: int) -> int:
    """WORDS if the word has an unknown residue."""
    word, highest = 0, 0
    for index in range(at, at + WORD):
        word, highest = word * UNKNOWN + residues[index], max(highest, residues[index])
    return WORDS if highest == UNKNOWN else word


@njit(cache=True, nogil=True)
def _index(residues: Residues) -> tuple[NDArray, NDArray]:
    """The places of word w are `places[firsts[w] : firsts[w + 1]]`."""
    firsts = np.zeros(WORDS + 2, dtype=np.int32)
    for at in range(len(residues) - WORD + 1):
        firsts[_word(residues, at)] += 1
    for word in range(1, len(firsts)):
        firsts[word] += firsts[word - 1]
    places = np.empty(firsts[-1], dtype=np.int32)
    for at in range(len(residues) - WORD, -1, -1):
        word = _word(residues, at)
        firsts[word] -= 1
        places[firsts[word]] = at
    return firsts, places


def _paired_words(query: Residues, firsts: NDArray, places: NDArray, most: int) -> NDArray:
    """The places of the shared words that follow another on about the same diagonal."""
    hits = np.sort(_shared_words(query, firsts, places, most))
    there, here = np.diff(hits >> 32), np.diff(hits & 0xFFFFFFFF)
    return hits[1:][(there > 0) & (there <= REACH) & (np.abs(there - here) <= DRIFT)] >> 32


@njit(cache=True, nogil=True)
def _shared_words(query: Residues, firsts: NDArray, places: NDArray, most: int) -> NDArray:
    """Each has its place among the proteins in the high 32 bits, and in the query in the low."""
    hits = [np.int64(0)][:0]
    for at in range(len(query) - WORD + 1):
        word = _word(query, at)
        if word < WORDS and firsts[word + 1] - firsts[word] <= most:
            for place in places[firsts[word] : firsts[word + 1]]:
                hits.append(np.int64(place) << 32 | at)
    return np.array(hits)
