"""The open reading frames of transcripts. Positions count from the 5' end of the strand."""

import re
from collections.abc import Iterator, Sequence

from genecad.decode.strand import StrandView
from genecad.evidence.chains import Chains, Exons, clipped, length_of
from genecad.genes import splice
from genecad.tokens import Tokens, translate

ORF = re.compile(r"M[^*X]*\*")
SHORTEST_ORF = 180
"""Shorter ones are common in RNA that does not code."""


def leading_orfs(transcripts: Chains, view: StrandView) -> Iterator[Exons]:
    """The longest ORF of each locus's transcript with most reads."""
    for chain in transcripts.leading():
        on_genome = sorted(view.on_genome(*exon) for exon in chain.exons)
        cds = longest_orf(chain.exons, frames_of(splice(view.bases, on_genome, view.strand)))
        if length_of(cds) >= SHORTEST_ORF:
            yield cds


def frames_of(mrna: Tokens) -> list[str]:
    return [translate(mrna[frame:]) for frame in range(3)]


def longest_orf(exons: Exons, frames: Sequence[str]) -> Exons:
    """Empty if there is none."""
    matches = [(each, frame) for frame in range(3) for each in ORF.finditer(frames[frame])]
    return _placed(exons, *max(matches, key=lambda pair: len(pair[0][0]))) if matches else ()


def orf_from(codon: int, exons: Exons, frames: Sequence[str]) -> Exons:
    """Empty unless a start codon of the transcript begins there, and a stop follows."""
    residue, frame = divmod(length_of(clipped(exons, 0, codon)), 3)
    match = ORF.match(frames[frame], residue) if clipped(exons, codon, codon + 1) else None
    return _placed(exons, match, frame) if match else ()


def _placed(exons: Exons, orf: re.Match, frame: int) -> Exons:
    first, last = 3 * orf.start() + frame, 3 * orf.end() + frame - 1
    return clipped(exons, _on_strand(exons, first), _on_strand(exons, last) + 1)


def _on_strand(exons: Exons, place: int) -> int:
    """The position of a base of the mRNA."""
    for start, end in exons:
        if place < end - start:
            break
        place -= end - start
    return start + place
