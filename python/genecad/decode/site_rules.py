"""Turns a network's opinion of each site alone into its weight within a whole gene."""

import numpy as np
from numba import njit

from genecad.schemes import FRAMED, NO_SITE, Scores
from genecad.tokens import BASE_BITS, A, G, T, Tokens, reverse_complement

START, DONORS, ACCEPTORS = map(FRAMED.channels.index, ("start", "donor0", "acceptor0"))
PHASES = 4
"""Three in coding sequence, and one for UTRs."""
INNER_START_COST = round(3.5 / FRAMED.site_step)
"""Ribosomes take the first ATG, so one with another in frame before it is seldom the start."""
SCANNED_BASES = 300
PHASE_SHARE = 0.6
"""The sites around an exon all repeat its frame, so each one's evidence for it counts only so."""


def apply_site_rules(tokens: Tokens, scores: Scores) -> None:
    """Changes a window's scores (2, bases, channels), which are in genome order."""
    bases = tokens & BASE_BITS
    _apply(bases, scores[0])
    _apply(reverse_complement(bases), scores[1, ::-1])


@njit(cache=True, nogil=True)
def _apply(bases: Tokens, scores: Scores) -> None:
    for position in range(len(bases)):
        row = scores[position]
        if row[START] != NO_SITE and _follows_a_start(bases, position):
            row[START] -= INNER_START_COST
        for first in (DONORS, ACCEPTORS):
            best = max(row[first], row[first + 1], row[first + 2], row[first + 3])
            for channel in range(first, first + PHASES * (best != NO_SITE)):
                if row[channel] != NO_SITE:
                    row[channel] = best + np.rint(PHASE_SHARE * (row[channel] - best))


@njit(inline="always")
def _follows_a_start(bases: Tokens, position: int) -> bool:
    """Whether an ATG lies upstream in the same frame, with no stop codon between."""
    for at in range(position - 3, max(0, position - SCANNED_BASES) - 1, -3):
        first, second, third = bases[at], bases[at + 1], bases[at + 2]
        if first == A and second == T and third == G:
            return True
        if first == T and ((second == A and third in (A, G)) or (second == G and third == A)):
            return False
    return False
