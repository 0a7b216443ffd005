"""From the runs of one gene to its transcript."""

from collections.abc import Callable, Iterable, Sequence

import numpy as np

from genecad.decode.graph import INTRONS, Graph, Kind
from genecad.decode.joined import JoinedStrand
from genecad.decode.viterbi import Run
from genecad.genes import Interval, Transcript
from genecad.tokens import Tokens, translate

SHORTEST_UTR_EXON = 10
"""A shorter one is made up of two likely splice sites, and hardly ever real."""

Span = tuple[int, int]


def coding_exons(locus: Sequence[Run]) -> list[Span]:
    """Damage does not split them."""
    return _joined(run for run in locus if run.kind >= Kind.CDS)


def transcript_of(
    graph: Graph, strand: JoinedStrand, locus: Sequence[Run], read: Callable[[int, int], Tokens]
) -> tuple[Transcript, list[int]] | None:
    """The transcript, and which of the coding exons holds each interval of its CDS.

    It skips damage with an intron of 1 to 3 bases, so its CDS reads as the intact gene's would.
    None if that leaves no whole codon. `read` gives the bases of some rows.
    """
    cds = coding = coding_exons(locus)
    exons = _without_tiny_ends(_joined(run for run in locus if run.kind not in INTRONS), coding)
    first_state = next(run.first_state for run in locus if run.kind == Kind.CDS)
    phase, cautions = -graph.states[first_state].codon_place % 3, set()
    for run in locus:
        if run.kind > Kind.CDS:
            skip = _skip(run, graph.states[run.first_state].codon_place)
            phase *= skip[0] > cds[0][0]
            cds, exons = _without(cds, skip), _without(exons, skip)
            cautions.add("inner_stop" if run.kind == Kind.INNER_STOP else "frameshift")
    codons, spare = divmod(sum(end - start for start, end in cds) - phase, 3)
    if codons < 1:
        return None
    if strand.breaks.is_gap[strand.breaks.within(exons[0][0], exons[-1][1])].any():
        cautions.add("gap")
    # A graph that knows no frame can run through a stop, and that is no complete gene.
    protein = translate(np.concatenate([read(*span) for span in cds])[phase:])
    placed = strand.breaks.positions(np.array(exons + cds))
    exon_numbers = (
        [next(index for index, exon in enumerate(coding) if start < exon[1]) for start, _ in cds]
        if cautions
        else list(range(len(cds)))
    )
    order = 1 if strand.view.strand == "+" else -1
    if order < 0:
        placed = len(strand.view) - placed[:, ::-1]
    intervals = [Interval(*each) for each in placed.tolist()]
    transcript = Transcript(
        id="",
        exons=tuple(intervals[: len(exons)][::order]),
        cds=tuple(intervals[len(exons) :][::order]),
        phase=phase,
        lacks_start=phase > 0 or not protein.startswith("M"),
        lacks_stop=spare > 0 or protein.find("*") != codons - 1,
    )
    for caution in cautions:
        transcript.add_caution(caution)
    return transcript, exon_numbers[::order]


def _joined(runs: Iterable[Run]) -> list[Span]:
    spans: list[Span] = []
    for start, end, _, _ in runs:
        spans.append((spans.pop()[0] if spans and spans[-1][1] == start else start, end))
    return spans


def _without_tiny_ends(exons: list[Span], coding: list[Span]) -> list[Span]:
    """Each UTR stops short of its first tiny exon."""
    first, last = 0, len(exons)
    for index, (start, end) in enumerate(exons):
        if end - start < SHORTEST_UTR_EXON and end <= coding[0][0]:
            first = index + 1
        elif end - start < SHORTEST_UTR_EXON and start >= coding[-1][1]:
            last = min(last, index)
    return exons[first:last]


def _skip(damage: Run, codon_place: int) -> Span:
    """The surplus base, the stop codon, or the two bases that are left of a codon."""
    if damage.kind == Kind.INSERTION:
        return damage.start, damage.end
    if damage.kind == Kind.INNER_STOP:
        return damage.end - 3, damage.end
    start = damage.start - (codon_place - 1) % 3
    return start, start + 2


def _without(spans: list[Span], skip: Span) -> list[Span]:
    parts = (
        part
        for start, end in spans
        for part in ((start, min(end, skip[0])), (max(start, skip[1]), end))
    )
    return [(start, end) for start, end in parts if start < end]
