"""Which bases of a sample are repeats, by counts of words and by transposons' domains."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numba import njit
from numpy.typing import NDArray

from genecad.genes import STRANDS, Interval, splice
from genecad.io.store import Store
from genecad.orfs import open_frames
from genecad.refine.transposons import domains
from genecad.tokens import N, Tokens, translate
from genecad.train.adapt.orfs import MIDDLING_ORF, Mask, mask_of
from genecad.train.adapt.sample import Piece, draw_pieces

WORD = 21
SPACING = 16
"""One word in so many is counted, chosen by its own letters."""
HIGHEST_HASH = np.uint64(2**64 // SPACING)
MANY_COPIES = 10
"""More than the genes of an octoploid have."""
COUNTED_BASES = 100_000_000
"""The families that make up most of a larger genome have many copies in this much of it."""
TRANSPOSON_REACH = 4000
"""A transposon's other ORFs lie this near to the one with a known domain."""


def find_repeats(pieces: Sequence[Piece], genome: Store) -> list[Mask]:
    sample = [piece.tokens for piece in pieces]
    copied = copied_bases(sample, (piece.tokens for piece in draw_pieces(genome, COUNTED_BASES)))
    return [mask | _near_transposons(tokens) for mask, tokens in zip(copied, sample, strict=True)]


def copied_bases(sample: Sequence[Tokens], genome: Iterable[Tokens]) -> list[Mask]:
    """A mask for each piece of the sample. Memory grows with the sample alone."""
    words = [_words(tokens) for tokens in sample]
    known = np.unique(np.concatenate([np.zeros(1, np.uint64), *(hashes for hashes, _ in words)]))
    counts = np.zeros(len(known), dtype=np.int64)
    for tokens in genome:
        hashes = np.sort(_words(tokens)[0])  # Sorted look-ups stay in the cache.
        places = known.searchsorted(hashes).clip(max=len(known) - 1)
        np.add.at(counts, places[known[places] == hashes], 1)
    masks = []
    for tokens, (hashes, starts) in zip(sample, words, strict=True):
        common = np.r_[False, counts[known.searchsorted(hashes)] >= MANY_COPIES]
        masks.append(common.repeat(np.diff(starts, prepend=0, append=len(tokens))))
    return masks


def _near_transposons(tokens: Tokens) -> Mask:
    frames = [
        (Interval(*span), strand)
        for strand in STRANDS
        for span in open_frames(tokens, strand, MIDDLING_ORF).tolist()
    ]
    found = domains().search(translate(splice(tokens, [span], strand)) for span, strand in frames)
    spans = np.array([frames[number][0] for number in found], dtype=np.int64).reshape(-1, 2)
    return mask_of(spans + np.array([-TRANSPOSON_REACH, TRANSPOSON_REACH]), len(tokens))


@njit(cache=True, nogil=True)
def _words(bases: Tokens) -> tuple[NDArray[np.uint64], NDArray[np.int64]]:
    """The hashes and starts of the counted words. A word and its reverse complement are one."""
    hashes, starts = np.empty(len(bases), np.uint64), np.empty(len(bases), np.int64)
    forward = backward = known = count = 0
    for end in range(len(bases)):
        base: Any = np.int64(bases[end] & 3)
        known = known + 1 if bases[end] < N else 0
        forward = (forward << 2 | base) & (4**WORD - 1)
        backward = backward >> 2 | (3 - base) << 2 * (WORD - 1)
        mixed = np.uint64(min(forward, backward)) * np.uint64(0x9E3779B97F4A7C15)
        if known >= WORD and mixed < HIGHEST_HASH:
            hashes[count], starts[count] = mixed, end + 1 - WORD
            count += 1
    return hashes[:count].copy(), starts[:count].copy()
