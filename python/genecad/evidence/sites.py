"""Turns hints into bonuses and penalties on the decoder's sites.

Positions count from the 5' end of the strand, as in the decoder.
"""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike, NDArray

from genecad.decode.site_rules import ACCEPTORS, BONUS, DONORS, PHASES, START, STOP
from genecad.decode.strand import INTRON_HINT, StrandView
from genecad.evidence.chains import Chains, Exons
from genecad.evidence.checks import letters_at
from genecad.evidence.hints import Hint, Hints, of_kind
from genecad.evidence.junctions import Junctions
from genecad.evidence.orfs import leading_orfs
from genecad.evidence.weights import Terms, Weights, logistic
from genecad.genes import gaps
from genecad.schemes import NO_SITE, SITE_FLOOR
from genecad.tokens import A, T

CODING_PHASES = 3


def with_hints(
    view: StrandView, junctions: Junctions, hints: Hints, weights: Weights
) -> StrandView:
    """The view in which supported sites earn a bonus, and supported pairs of splice sites more."""
    rna = _junction_bonuses(view, junctions, weights["rna"])
    proteins = _alignment_bonuses(hints, weights["alignment"])
    sites, pairs = zip(rna, proteins, strict=True)
    orfs = _orf_bonuses(view, hints, weights["rna"])
    introns = np.concatenate(pairs)
    introns = introns[np.argsort(introns["start"], kind="stable")]
    return replace(view, bonuses=summed(*sites, orfs), introns=introns)


def _junction_bonuses(
    view: StrandView, junctions: Junctions, terms: Terms
) -> tuple[NDArray, NDArray]:
    nats = np.minimum(terms["scale"] * junctions.log_odds + terms["offset"], terms["most"])
    likely = nats > 0
    starts, ends, nats = junctions.starts[likely], junctions.ends[likely], nats[likely]
    # The network has seen too few AT-AC introns to find one, so its silence counts for nothing.
    lift = -SITE_FLOOR * logistic(junctions.log_odds[likely]) * _is_a(view, starts)
    sites = _intron_bonuses(starts, ends, nats + lift, PHASES)
    return _combined(sites, np.maximum), _pairs(starts, ends, terms["pair"] * nats)


def _is_a(view: StrandView, positions: NDArray[np.int64]) -> NDArray[np.bool_]:
    if view.strand == "+":
        return letters_at(view.bases, positions) == A
    return letters_at(view.bases, len(view) - 1 - positions) == T


def _orf_bonuses(view: StrandView, hints: Hints, terms: Terms) -> NDArray:
    """For the start and stop codons that transcripts of known strand suggest."""
    orfs = leading_orfs(Chains(hints[hints["strand"] != 0], Hint.EXON), view)
    ends = np.array([(cds[0].start, cds[-1].end - 1) for cds in orfs])
    return new_bonuses(ends.ravel(), [START, STOP] * len(ends), terms["orf"])


def _alignment_bonuses(hints: Hints, terms: Terms) -> tuple[NDArray, NDArray]:
    """For the introns, starts and stops of aligned proteins, more so where several agree."""

    def nats(kind: str, chosen: Hints) -> NDArray:
        return terms[kind] * chosen["weight"] / (chosen["weight"] + terms["half"])

    introns, starts, stops = (of_kind(hints, each) for each in (Hint.INTRON, Hint.START, Hint.STOP))
    sites = [
        _intron_bonuses(introns["start"], introns["end"], nats("intron", introns), CODING_PHASES),
        new_bonuses(starts["start"], START, nats("start", starts)),
        new_bonuses(stops["end"] - 1, STOP, nats("stop", stops)),
    ]
    pairs = _pairs(introns["start"], introns["end"], nats("pair", introns))
    return _combined(np.concatenate(sites), np.maximum), pairs


def _pairs(starts: NDArray, ends: NDArray, nats: NDArray) -> NDArray:
    pairs = np.empty(len(starts), INTRON_HINT)
    pairs["start"], pairs["end"], pairs["nats"] = starts, ends, nats
    return pairs


def penalties(
    view: StrandView, junctions: Junctions, genes: Iterable[Exons], terms: Terms
) -> NDArray:
    """For splice sites with few reads or none, in genes whose introns have many."""
    covered = [
        (exons[0].start, exons[-1].end, np.log1p(reads).mean())
        for exons in genes
        if any(reads := [junctions.reads_of(intron) for intron in gaps(exons)])
    ]
    if not covered:
        return np.empty(0, BONUS)
    starts, ends, depths = map(np.array, zip(*covered, strict=True))
    positions, channels = _open_splice_sites(view, starts, ends)
    own = np.where(
        channels < ACCEPTORS,
        _reads_at(positions, junctions.starts, junctions.reads),
        _reads_at(positions, junctions.ends - 1, junctions.reads),
    )
    lacking = depths[ends.searchsorted(positions, side="right")] - np.log1p(own) - terms["slack"]
    nats = -np.minimum(terms["penalty"] * lacking, terms["most_penalty"])
    return new_bonuses(positions, channels, nats)[nats < 0]


def new_bonuses(positions: ArrayLike, channels: ArrayLike, nats: ArrayLike) -> NDArray:
    bonuses = np.zeros(np.size(positions), dtype=BONUS)
    bonuses["position"], bonuses["channel"], bonuses["nats"] = positions, channels, nats
    return bonuses


def summed(*parts: NDArray) -> NDArray:
    """In the decoder's order, with one bonus for each site."""
    return _combined(np.concatenate(parts), np.add)


def _combined(bonuses: NDArray, combine: np.ufunc) -> NDArray:
    keys = bonuses["position"] << 8 | bonuses["channel"]
    order = np.argsort(keys, kind="stable")
    firsts = np.flatnonzero(np.diff(keys[order], prepend=-1))
    distinct = bonuses[order[firsts]]
    distinct["nats"] = combine.reduceat(bonuses["nats"][order], firsts)
    return distinct


def _intron_bonuses(starts: NDArray, ends: NDArray, nats: NDArray, phases: int) -> NDArray:
    sides = ((starts, DONORS), (ends - 1, ACCEPTORS))
    return np.concatenate(
        [new_bonuses(at, first + phase, nats) for at, first in sides for phase in range(phases)]
    )


def _open_splice_sites(view: StrandView, starts: NDArray, ends: NDArray) -> tuple[NDArray, NDArray]:
    positions, channels = [], []
    for start, end in zip(starts.tolist(), ends.tolist(), strict=True):
        scores = view.read(start, end).scores[:, DONORS : ACCEPTORS + PHASES]
        rows, columns = np.divmod(np.flatnonzero(scores != NO_SITE), 2 * PHASES)
        positions.append(rows + start)
        channels.append(columns + DONORS)
    return np.concatenate(positions), np.concatenate(channels)


def _reads_at(positions: NDArray, places: NDArray, reads: NDArray) -> NDArray:
    order = np.argsort(places)
    totals = np.concatenate([[0], reads[order].cumsum()])
    before, after = (places[order].searchsorted(positions, side) for side in ("left", "right"))  # type: ignore[call-overload]
    return totals[after] - totals[before]
