"""Turns a network's opinion of each site alone into its weight within a whole gene."""

from typing import NamedTuple

import numpy as np
from numba import njit
from numpy.typing import NDArray

from genecad.decode.options import DecodeOptions
from genecad.schemes import FRAMED, NO_SITE, SITE_FLOOR, Scheme, Scores
from genecad.tokens import AMINO_ACIDS, A, G, N, T, Tokens

START, STOP, DONORS, ACCEPTORS = map(
    FRAMED.channels.index, ("start", "stop", "donor0", "acceptor0")
)
PHASES = 4
"""Three in coding sequence, and one for UTRs."""
SCANNED_BASES = 300
"""How far upstream of a start codon another is looked for."""
IS_STOP = np.array([amino_acid == "*" for amino_acid in AMINO_ACIDS])
FLOOR = round(SITE_FLOOR / FRAMED.site_step)

BONUS = np.dtype([("position", np.int64), ("channel", np.int16), ("nats", np.float32)], align=True)
"""What evidence adds to one site's score. Positions count from the strand's 5' end."""


class SiteRules(NamedTuple):
    inner_start_cost: int
    """In steps of a site's score."""
    phase_weight: float
    damage: bool
    """Whether the reading frames open sites for damage."""


def site_rules(scheme: Scheme, options: DecodeOptions) -> SiteRules | None:
    """None if they would change nothing."""
    inner_start_cost = round(options.inner_start_cost / scheme.site_step)
    rules = SiteRules(inner_start_cost, float(options.phase_weight), "deletion" in scheme.sites)
    return rules if scheme.sites and rules != (0, 1, False) else None


def rows_with_sites(scores: Scores) -> NDArray[np.int64]:
    """The rows of a framed scheme's scores at which any site is open."""
    # Two words of eight bytes cover a row's sites, and are many times faster to compare.
    closed, width = np.full(8, NO_SITE, np.int8).view(np.int64)[0], scores.shape[1]
    first, last = (scores[:, at : at + 8].view(np.int64)[:, 0] for at in (START, width - 8))
    return np.flatnonzero((first != closed) | (last != closed))


def apply_site_rules(rules: SiteRules, bases: Tokens, scores: Scores) -> None:
    """Changes `scores`. Both run from 5' to 3', and `bases` begin `SCANNED_BASES` earlier."""
    _apply(rules.inner_start_cost, rules.phase_weight, bases, rows_with_sites(scores), scores)


@njit(cache=True, nogil=True)
def _apply(
    inner_start_cost: int, phase_weight: float, bases: Tokens, rows: NDArray, scores: Scores
) -> None:
    for row in rows:
        if scores[row, START] != NO_SITE and _follows_a_start(bases, row + SCANNED_BASES):
            scores[row, START] = max(scores[row, START] - inner_start_cost, NO_SITE + 1)
        for first in range(DONORS, ACCEPTORS + 1, PHASES):
            best = NO_SITE
            for channel in range(first, first + PHASES):
                best = max(best, scores[row, channel])
            for channel in range(first, first + PHASES):
                if scores[row, channel] != NO_SITE:
                    scores[row, channel] = best + round(
                        phase_weight * (scores[row, channel] - best)
                    )


def add_bonuses(scores: Scores, rows: NDArray, bonuses: NDArray) -> None:
    """A site that scored under the floor counts as being on it, so a bonus of 0 opens it."""
    sites = rows, bonuses["channel"]
    before = np.where(scores[sites] == NO_SITE, FLOOR, scores[sites])
    scores[sites] = np.rint(before + bonuses["nats"] / FRAMED.site_step).clip(NO_SITE + 1, 127)


@njit(inline="always")
def _follows_a_start(bases: Tokens, position: int) -> bool:
    """Whether an ATG lies upstream in the same frame, with no stop codon or N between."""
    for at in range(position - 3, position - SCANNED_BASES - 1, -3):
        first, second, third = bases[at], bases[at + 1], bases[at + 2]
        if first == A and second == T and third == G:
            return True
        if (first | second | third) >= N or is_stop(first, second, third):
            return False
    return False


@njit(inline="always")
def is_stop(first: int, second: int, third: int) -> bool:
    return (first | second | third) < N and IS_STOP[16 * first + 4 * second + third]
