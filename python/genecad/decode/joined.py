"""A strand as the sweeps read it: one row for each base that may be in an exon, and for each break.

Paths branch and meet only at decision points: beside a site or a break, and where a UTR overtakes
intergenic sequence or falls behind it. In between, each keeps its kind.
"""

from collections import deque
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from genecad.decode.breaks import Breaks, JoinedTrack
from genecad.decode.gaps import assembly_gaps
from genecad.decode.graph import CONTEXT_AFTER, CONTEXT_BEFORE, Tables
from genecad.decode.site_rules import ACCEPTORS, DONORS, FLOOR, PHASES, rows_with_sites
from genecad.decode.strand import StrandView
from genecad.schemes import NO_SITE
from genecad.tokens import LETTERS, N, Tokens

POINT, BREAK, GAP = 1, 2, 4
HINT_REACH = 300
"""An exon may lie this far from a supported site, even if the first pass left it out."""
KEPT_BLOCKS = 3


class Block(NamedTuple):
    flanked: Tokens
    """The bases, with the flanks that edges may test."""
    scores: NDArray
    flags: NDArray[np.uint8]
    """For each row, which of `POINT`, `BREAK` and `GAP` it is."""
    skipped: NDArray[np.int64]
    """The bases beyond the first in each break after row 0."""
    introns: NDArray[np.void]
    """The hints that start after row 0, in the block's rows."""

    @property
    def bases(self) -> Tokens:
        return self.flanked[CONTEXT_BEFORE:-CONTEXT_AFTER]


class JoinedStrand:
    """Rows count from the 5' end."""

    def __init__(self, view: StrandView, tables: Tables) -> None:
        self.view, self._tables = view, tables
        on_genome = _breaks_of(view)
        self.breaks = breaks = on_genome if view.strand == "+" else on_genome.mirrored()
        bonuses, introns = view.bonuses, view.introns
        if len(bonuses):
            bonuses = bonuses[~breaks.cover(bonuses["position"])]
            bonuses["position"] = breaks.rows(bonuses["position"])
        if len(introns):
            introns = introns[~breaks.cover(introns["start"]) & ~breaks.cover(introns["end"] - 1)]
            introns["start"], introns["end"] = map(breaks.rows, (introns["start"], introns["end"]))
        self._introns = introns
        self._donors, self._acceptors = introns["start"].copy(), np.sort(introns["end"] - 1)
        blank = [0] * tables.first_site + [NO_SITE] * len(tables.choices)
        self._rows = replace(
            view,
            bases=JoinedTrack(view.bases, on_genome, N),
            scores=JoinedTrack(view.scores, on_genome, blank),
            bonuses=bonuses,
        )
        # Confidences need the rows that Viterbi has just been through.
        self._recent: deque[tuple[int, Tokens, NDArray, NDArray]] = deque(maxlen=KEPT_BLOCKS)

    def __len__(self) -> int:
        return self.breaks.row_count

    def read(self, start: int, end: int) -> Block:
        """Its arrays may be shared with other blocks, so do not change them."""
        holding = (
            each for each in self._recent if each[0] <= start < end <= each[0] + len(each[2])
        )
        origin, flanked, scores, flags = next(holding, None) or self._prepare(start, end)
        rows = slice(start - origin, end - origin)
        introns = self._introns[slice(*self._donors.searchsorted((start + 1, end)))].copy()
        introns["start"] -= start
        introns["end"] -= start
        return Block(
            flanked[rows.start : rows.stop + CONTEXT_BEFORE + CONTEXT_AFTER],
            scores[rows],
            flags[rows],
            self.breaks.skipped[self.breaks.within(start + 1, end)],
            introns,
        )

    def _prepare(self, start: int, end: int) -> tuple[int, Tokens, NDArray, NDArray]:
        _, flanked, scores = self._rows.read(start, end)
        if len(self._introns) and len(self._tables.choices):
            for rows, first in ((self._donors, DONORS), (self._acceptors, ACCEPTORS)):
                sites = rows[slice(*rows.searchsorted((start, end)))] - start
                phases = scores[:, first : first + PHASES]
                phases[sites] = np.maximum(phases[sites], FLOOR)
        flags = decision_points(self._tables, scores)
        inside = self.breaks.within(start, end)
        flags[self.breaks.at[inside] - start + 1] = POINT
        flags[self.breaks.at[inside] - start] = POINT | BREAK | GAP * self.breaks.is_gap[inside]
        self._recent.append((start, flanked, scores, flags))
        return self._recent[-1]


def decision_points(tables: Tables, scores: NDArray) -> NDArray[np.uint8]:
    """`POINT` or 0 for each row, and for one more."""
    if not tables.sparse or tables.beam == np.inf:
        return np.full(len(scores) + 1, POINT, np.uint8)
    points = np.zeros(len(scores) + 1, np.bool_)
    intergenic = scores[:, tables.contents[0]].copy()
    for state in tables.neighbours:
        weight = tables.extensions[state * len(LETTERS)]["weight"]
        least_lead = -round(weight / tables.content_scale, 3) if weight else 0
        leads = scores[:, tables.contents[state]] - intergenic > int(np.floor(least_lead))
        points[1:-1] |= leads[1:] != leads[:-1]
    rows = rows_with_sites(scores)
    here, after = ((scores[rows, tables.first_site :] != NO_SITE) @ tables.choices).T
    points[rows[here]] = points[rows[after] + 1] = True
    return points.view(np.uint8)


def _breaks_of(view: StrandView) -> Breaks:
    """In genome order."""
    islands = view.scores.islands() if hasattr(view.scores, "islands") else [(0, len(view))]
    favoured = view.bonuses["position"][view.bonuses["nats"] > 0]
    hinted = np.concatenate([favoured, view.introns["start"], view.introns["end"] - 1])
    if view.strand == "-":
        hinted = len(view) - 1 - hinted
    near_hints = hinted[:, None] + np.array([-HINT_REACH, HINT_REACH + 1])
    kept = np.concatenate([islands, near_hints])
    return Breaks.between(kept, assembly_gaps(view.bases), len(view))
