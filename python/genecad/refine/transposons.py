"""Mark the genes whose protein has one of Pfam's transposon domains.

HMMER decides, at Pfam's gathering thresholds. To spare it nearly all proteins, a protein first has
to show a good ungapped match to the model, found from short words as in BLAST.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cache
from importlib.resources import as_file, files

import numpy as np
from numba import njit
from numpy.typing import NDArray
from pyhmmer.easel import Alphabet, TextSequence, TextSequenceBlock
from pyhmmer.plan7 import HMM, Background, HMMFile, OptimizedProfile, Pipeline

from genecad.genes import Bases, Gene, splice
from genecad.tokens import translate

ALPHABET = Alphabet.amino()
RESIDUES = ALPHABET.K
WORD = 4
WORD_BITS = 7.5
FLANK = 8
FLANKED_BITS = 2.0
"""What a word and its two flanks must score, for it to be extended."""
MATCH_BITS = 21.0
DROP_BITS = 12.0
"""A match is extended until its score has fallen by this much."""
STEPS_PER_BIT = 8
"""Scores are single bytes, so that all the models fit into the processor's cache."""
LONGEST_PROTEIN = 100_000
"""HMMER's limit."""
# An unknown residue, or an inner stop, gets the code after the twenty known ones.
_CODES = bytes(ALPHABET.symbols[:RESIDUES].find(chr(byte)) % (RESIDUES + 1) for byte in range(256))
_MARGIN = "X" * FLANK


def mark_transposons(genes: Sequence[Gene], bases: Bases) -> None:
    """Adds caution=transposon to each isoform of the genes that have a domain in any."""
    isoforms = [(gene, each) for gene in genes for each in gene.transcripts]
    proteins = (
        translate(splice(bases, each.cds, gene.strand)[each.phase :]) for gene, each in isoforms
    )
    for number in domains().search(proteins) if genes else ():
        for transcript in isoforms[number][0].transcripts:
            transcript.add_caution("transposon")


class Domains:
    def __init__(self, models: Sequence[HMM]) -> None:
        self.models = models
        self._profiles: list[OptimizedProfile] = [
            each.to_profile().to_optimized() for each in models
        ]
        background = np.array(Background(ALPHABET).residue_frequencies)
        # All models stand in one matrix, each between rows that score nothing.
        margin = np.zeros((FLANK, RESIDUES))
        emissions = (each.match_emissions for each in models)  # type: ignore[attr-defined]
        rows = [np.log2(np.array(each)[1:] / background) for each in emissions]
        bits = np.vstack([margin, *(part for own in rows for part in (own, margin))])
        scores = np.rint(STEPS_PER_BIT * bits).clip(-128, 127).astype(np.int8)
        self._scores = np.pad(scores, ((0, 0), (0, 1)))
        self._owners = np.repeat(np.arange(len(models)), [each.M + FLANK for each in models])
        self._offsets, self._places = _index_words(bits)

    def search(self, proteins: Iterable[str]) -> set[int]:
        """The numbers of the proteins that have a domain."""
        waiting = defaultdict(list)
        for number, protein in enumerate(proteins):
            for model in self._candidates(protein):
                letters = protein.removesuffix("*").replace("*", "X")[:LONGEST_PROTEIN]
                waiting[model].append(TextSequence(name=str(number), sequence=letters))
        found: set[int] = set()
        for model, own in waiting.items():
            targets = TextSequenceBlock(each for each in own if int(each.name) not in found)
            # A search changes its pipeline and its profile, and threads share this object.
            hits = Pipeline(ALPHABET, bit_cutoffs="gathering").search_hmm(
                self._profiles[model].copy(), targets.digitize(ALPHABET)
            )
            found.update(int(hit.name) for hit in hits.included)
        return found

    def _candidates(self, protein: str) -> list[int]:
        codes = np.frombuffer(f"{_MARGIN}{protein}{_MARGIN}".encode().translate(_CODES), np.uint8)
        return _matches(codes, self._scores, self._owners, self._offsets, self._places)


@cache
def domains() -> Domains:
    with as_file(files("genecad") / "data/transposons/pfam.hmm.gz") as path, HMMFile(path) as file:
        models = list(file)
    return Domains(models)


def _index_words(bits: NDArray) -> tuple[NDArray, NDArray]:
    """For each word, the rows at which it scores WORD_BITS: places[offsets[w] : offsets[w + 1]]."""
    places = np.arange(FLANK, len(bits) - FLANK - WORD + 1)
    words, scores = np.zeros_like(places), np.zeros(len(places))
    best = bits.max(axis=1)
    for step in range(WORD):
        grown = scores[:, None] + bits[places + step]
        at_most = sum((best[places + later] for later in range(step + 1, WORD)), 0 * places)
        kept, residues = np.nonzero(grown + at_most[:, None] >= WORD_BITS)
        places, scores = places[kept], grown[kept, residues]
        words = words[kept] * RESIDUES + residues
    offsets = np.cumsum(np.bincount(words + 1, minlength=RESIDUES**WORD + 1))
    return offsets.astype(np.int32), places[np.argsort(words)].astype(np.int32)


@njit(cache=True, nogil=True)
def _matches(
    codes: NDArray, scores: NDArray, owners: NDArray, offsets: NDArray, places: NDArray
) -> list[int]:
    """The models that have an ungapped match of MATCH_BITS around one of their words."""
    found = np.zeros(owners[-1] + 1, np.bool_)
    word = known = 0
    for end in range(len(codes)):
        known = known + 1 if codes[end] < RESIDUES else 0
        word = (word * RESIDUES + codes[end]) % RESIDUES**WORD
        if known >= WORD:
            start = end + 1 - WORD
            for at in range(offsets[word], offsets[word + 1]):
                place, flanked = places[np.uintp(at)], 0
                for step in range(-FLANK, WORD + FLANK):
                    flanked += scores[np.uintp(place + step), codes[np.uintp(start + step)]]
                if flanked >= FLANKED_BITS * STEPS_PER_BIT and not found[owners[place]]:
                    score = _extend(codes, scores, start, place, 1)
                    score += _extend(codes, scores, start - 1, place - 1, -1)
                    found[owners[place]] = score >= MATCH_BITS * STEPS_PER_BIT
    return [model for model in range(len(found)) if found[model]]


@njit(inline="always")
def _extend(codes: NDArray, scores: NDArray, at: int, place: int, step: int) -> int:
    score = best = 0
    while 0 <= at < len(codes) and 0 <= place < len(scores):
        score += scores[place, codes[at]]
        if score <= best - DROP_BITS * STEPS_PER_BIT:
            break
        best = max(best, score)
        at, place = at + step, place + step
    return best
