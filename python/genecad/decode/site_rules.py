"""Turns a network's opinion of each site alone into its weight within a whole gene."""

from typing import NamedTuple

import numpy as np
from numba import njit
from numpy.typing import NDArray

from genecad.decode.options import DecodeOptions
from genecad.schemes import FRAMED, NO_SITE, SITE_FLOOR, Scheme, Scores
from genecad.tokens import A, G, T, Tokens

START, STOP, DONORS, ACCEPTORS = map(
    FRAMED.channels.index, ("start", "stop", "donor0", "acceptor0")
)
PHASES = 4
"""Three in coding sequence, and one for UTRs."""
SCANNED_BASES = 300
"""How far upstream of a start codon another is looked for."""
FLOOR = round(SITE_FLOOR / FRAMED.site_step)

BONUS = np.dtype([("position", np.int64), ("channel", np.int16), ("nats", np.float32)], align=True)
"""What evidence adds to one site's score. Positions count from the strand's 5' end."""


class SiteRules(NamedTuple):
    inner_start_cost: int
    """In steps of a site's score."""
    phase_weight: float


def site_rules(scheme: Scheme, options: DecodeOptions) -> SiteRules | None:
    """None if they would change nothing."""
    rules = SiteRules(round(options.inner_start_cost / scheme.site_step), options.phase_weight)
    return rules if scheme.sites and rules != (0, 1) else None


@njit(cache=True, nogil=True)
def apply_site_rules(rules: SiteRules, bases: Tokens, positions: NDArray, scores: Scores) -> None:
    """Changes `scores`, whose row i belongs to `bases[positions[i]]`. Both run from 5' to 3'."""
    for number in range(len(scores)):
        row = scores[number]
        if row[START] != NO_SITE and _follows_a_start(bases, positions[number]):
            row[START] = max(row[START] - rules.inner_start_cost, NO_SITE + 1)
        for first in (DONORS, ACCEPTORS):
            best = max(row[first], row[first + 1], row[first + 2], row[first + 3])
            for channel in range(first, first + PHASES * (best != NO_SITE)):
                if row[channel] != NO_SITE:
                    row[channel] = best + np.rint(rules.phase_weight * (row[channel] - best))


def add_bonuses(scores: Scores, rows: NDArray, bonuses: NDArray) -> None:
    """A site that scored under the floor counts as being on it, so a bonus of 0 opens it."""
    sites = rows, bonuses["channel"]
    before = np.where(scores[sites] == NO_SITE, FLOOR, scores[sites])
    scores[sites] = np.rint(before + bonuses["nats"] / FRAMED.site_step).clip(NO_SITE + 1, 127)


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
