"""Holds a file's hints against the genome: refuses those of another assembly, and gives each
intron the strand that its ends spell."""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from genecad.errors import GenecadError
from genecad.evidence.collector import Collector
from genecad.evidence.hints import Hint, Hints, introns_of, pooled
from genecad.genes import Bases
from genecad.tokens import BASE_BITS, STOP_CODONS, encode, reverse_complement

SPLICE_ENDS = ("GTAG", "GCAG", "ATAC")
MOTIFS = {
    Hint.JUNCTION: ((0, 1, -2, -1), SPLICE_ENDS),
    Hint.INTRON: ((0, 1, -2, -1), SPLICE_ENDS),
    Hint.START: ((0, 1, -1), ("ATG",)),
    Hint.STOP: ((0, 1, -1), STOP_CODONS),
}
"""The places of the letters that a hint must have, from its start or its end, and those letters."""
LEAST_CANONICAL = 0.5
"""Of the introns, by weight. Chance gives 0.02, and noisy long reads 0.8."""
FEW_INTRONS = 5
"""Fewer say nothing about the assembly."""
BLOCK = 1 << 20


def fitted(found: Collector, names: Sequence[str], genome: Sequence[Bases]) -> Hints:
    """The hints that fit the genome's letters."""
    hints = found.hints()
    if not len(hints) and found.weight_elsewhere:
        raise found.foreign_names()
    hints = hints[hints["weight"] > 0]
    spelled = np.zeros(len(hints), dtype=np.int8)
    for number, span in by_sequence(hints):
        bases, here = genome[number], hints[span]
        if (end := here["end"].max()) > len(bases):
            raise GenecadError(
                f"{found.path}: made for another assembly: it reaches base {end:,} of "
                f"{names[number]}, which has {len(bases):,} in the genome"
            )
        for kind, (places, words) in MOTIFS.items():
            chosen = (here["kind"] == kind) & (here["end"] - here["start"] >= len(places))
            if chosen.any():
                spelled[span][chosen] = _spelled_strand(bases, here[chosen], places, words)
    _check_introns(found, hints, spelled)
    is_junction = hints["kind"] == Hint.JUNCTION
    hints["strand"][is_junction] = spelled[is_junction]
    fits = (spelled != 0) & (spelled == hints["strand"])
    hints = hints[fits | ~np.isin(hints["kind"], list(MOTIFS))]
    return pooled(_with_sound_transcripts(hints, found.chains))


def by_sequence(hints: Hints) -> Iterator[tuple[int, slice]]:
    numbers, firsts, counts = np.unique(hints["sequence"], return_index=True, return_counts=True)
    for number, first, count in zip(numbers.tolist(), firsts, counts, strict=True):
        yield number, slice(first, first + count)


def _spelled_strand(
    bases: Bases, hints: Hints, places: Sequence[int], words: Sequence[str]
) -> NDArray[np.int8]:
    positions = np.stack([hints["end" if at < 0 else "start"] + at for at in places], axis=1)
    letters = letters_at(bases, positions.ravel()).reshape(positions.shape)
    strands = np.zeros(len(hints), dtype=np.int8)
    for word in map(encode, words):
        strands[(letters == word).all(axis=1)] = 1
        strands[(letters == reverse_complement(word)).all(axis=1)] = -1
    return strands


def letters_at(bases: Bases, positions: NDArray[np.int64]) -> NDArray[np.uint8]:
    letters = np.empty(len(positions), dtype=np.uint8)
    order = np.argsort(positions)
    firsts = np.flatnonzero(np.diff(positions[order] // BLOCK, prepend=-1))
    for group in np.split(order, firsts)[1:]:
        first, last = int(positions[group[0]]), int(positions[group[-1]])
        letters[group] = bases[first : last + 1][positions[group] - first]
    return letters & BASE_BITS


def _check_introns(found: Collector, hints: Hints, spelled: NDArray[np.int8]) -> None:
    is_intron = np.isin(hints["kind"], (Hint.JUNCTION, Hint.INTRON))
    # The root keeps one artefact with a million reads from speaking for the file.
    weights, canonical = np.sqrt(hints["weight"][is_intron]), spelled[is_intron] != 0
    is_judged = len(weights) >= FEW_INTRONS or (len(weights) and not canonical.any())
    if is_judged and weights[canonical].sum() < LEAST_CANONICAL * weights.sum():
        raise GenecadError(
            f"{found.path}: made for another assembly, or its coordinates are shifted: only "
            f"{canonical.sum():,} of its {len(weights):,} introns are GT-AG, GC-AG or AT-AC "
            "in this genome"
        )


def _with_sound_transcripts(hints: Hints, chains: int) -> Hints:
    """A transcript takes the strand of its introns, and goes if they have none in common."""
    is_exon = hints["kind"] == Hint.EXON
    exons, junctions = hints[is_exon], hints[hints["kind"] == Hint.JUNCTION]
    if not len(exons):
        return hints
    is_inner = exons["chain"][1:] == exons["chain"][:-1]
    is_spaced = is_inner & (exons["end"][:-1] < exons["start"][1:])
    introns = introns_of(exons, Hint.JUNCTION)
    place = ["sequence", "start", "end"]
    _, same = np.unique(np.concatenate([junctions[place], introns[place]]), return_inverse=True)
    strands = np.zeros(len(same), dtype=np.int8)
    strands[same[: len(junctions)]] = junctions["strand"]
    votes = np.bincount(exons["chain"][1:][is_spaced], strands[same[len(junctions) :]], chains)
    gaps = np.bincount(exons["chain"][1:][is_inner], minlength=chains)
    spliced = gaps[exons["chain"]] > 0
    exons["strand"][spliced] = np.sign(votes)[exons["chain"][spliced]]
    return np.concatenate([hints[~is_exon], exons[(np.abs(votes) == gaps)[exons["chain"]]]])
