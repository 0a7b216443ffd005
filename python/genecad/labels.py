"""Per-base training labels, two bytes for each base of each strand.

The first byte describes the gene's main isoform: its content class in the low three bits, and
above them its site class (0 for none, else one more than the index in `FRAMED.sites`). With
`OPTIONAL` set, the site belongs to another isoform, so that "none" is right too.

The second byte has one bit for each content class that counts as right. It has several where
isoforms differ or a UTR is unknown, and all where the reference gene is broken.
"""

from collections.abc import Iterable, Iterator

import numpy as np
from numpy.typing import NDArray

from genecad.genes import Bases, Gene, Interval, Transcript, gaps, is_complete_orf, splice
from genecad.schemes import FRAMED
from genecad.tokens import to_letters

Labels = NDArray[np.uint8]

INTERGENIC, UTR5, UTR3, UTR_INTRON, INTRON, CDS0, CDS1, CDS2 = range(len(FRAMED.content))
START, STOP, DONOR0, _, _, UTR_DONOR, ACCEPTOR0, _, _, UTR_ACCEPTOR = range(
    1, len(FRAMED.sites) + 1
)
DELETION, INSERTION, INNER_STOP = range(UTR_ACCEPTOR + 1, UTR_ACCEPTOR + 4)
"""The further sites of `FRAMED_WITH_DAMAGE`, which only training windows have."""
CONTENT_BITS, SITE_SHIFT, SITE_BITS, OPTIONAL = 7, 3, 15, 128
ANY_CONTENT = 255
ANY_CODING = 1 << CDS0 | 1 << CDS1 | 1 << CDS2
ANY_EXON = ANY_CODING | 1 << UTR5 | 1 << UTR3
ANY_NONCODING = 1 << INTERGENIC | 1 << UTR5 | 1 << UTR3 | 1 << UTR_INTRON

UNKNOWN_UTR_REACH = 1000
"""How far from its CDS a UTR that is not annotated may lie."""
SHORTEST_TRUSTED_INTRON = 20
"""Annotators bridge frameshifts in an assembly with shorter ones."""


def label_sequence(bases: Bases, genes: Iterable[Gene], out: Labels | None = None) -> Labels:
    """Labels (2, bases, 2) for one sequence's genes, with both strands in genome order."""
    labels = np.empty((2, len(bases), 2), dtype=np.uint8) if out is None else out
    labels[..., 0], labels[..., 1] = INTERGENIC, 1 << INTERGENIC
    doubts: list[tuple[Labels, int]] = []
    taken = [0, 0]
    for gene in sorted(genes, key=lambda gene: gene.start):
        coding = [transcript for transcript in gene.transcripts if transcript.cds]
        if not coding:
            continue
        strand = int(gene.strand == "-")
        track = labels[strand]
        trusted = [transcript for transcript in coding if is_trusted(bases, gene, transcript)]
        if not trusted:
            doubts.append((track[gene.start : gene.end, 1], ANY_CONTENT))
            doubts += [(flank, ANY_NONCODING) for flank in _flanks(track, gene)]
            continue
        main = max(trusted, key=lambda transcript: transcript.cds_length)
        _set_main_isoform(*_paint(gene, main, track))
        if main.cds[0].start < taken[strand]:
            clash = track[main.cds[0].start : min(taken[strand], main.cds[-1].end), 1]
            doubts.append((clash, ANY_CONTENT))
        taken[strand] = max(taken[strand], main.cds[-1].end)
        for transcript in trusted:
            if transcript is not main:
                _allow_isoform(*_paint(gene, transcript, track))
        left, right = _flanks(track, main)
        if main.start == main.cds[0].start:
            doubts.append((left, ANY_NONCODING))
        if main.end == main.cds[-1].end:
            doubts.append((right, ANY_NONCODING))
    for allowed, classes in doubts:
        doubtful = slice(None) if classes == ANY_CONTENT else (allowed & ANY_NONCODING) > 0
        allowed[doubtful] |= classes
    return labels


def is_trusted(bases: Bases, gene: Gene, transcript: Transcript) -> bool:
    """Whether the CDS is a complete ORF whose introns the decoder could find."""
    if not is_complete_orf(splice(bases, transcript.cds, gene.strand)):
        return False
    for start, end in gaps(transcript.cds):
        if end - start < SHORTEST_TRUSTED_INTRON:
            return False
        borders = (Interval(start, start + 2), Interval(end - 2, end))
        if to_letters(splice(bases, borders, gene.strand)) not in ("GTAG", "GCAG"):
            return False
    return True


def _flanks(track: Labels, feature: Gene | Transcript) -> Iterator[Labels]:
    yield track[max(0, feature.start - UNKNOWN_UTR_REACH) : feature.start, 1]
    yield track[feature.end : feature.end + UNKNOWN_UTR_REACH, 1]


def _paint(gene: Gene, transcript: Transcript, track: Labels) -> tuple[Labels, Labels, Labels]:
    """The transcript's span of `track`, its content classes and its sites, all from 5' to 3'."""
    span = track[transcript.start : transcript.end]
    exonic, coding = np.zeros((2, len(span)), dtype=bool)
    for mask, intervals in ((exonic, transcript.exons), (coding, transcript.cds)):
        for start, end in intervals:
            mask[start - transcript.start : end - transcript.start] = True
    if gene.strand == "-":
        span, exonic, coding = span[::-1], exonic[::-1], coding[::-1]
    coded = np.cumsum(coding)
    first, last = np.flatnonzero(coding)[[0, -1]]
    content = np.where(exonic, np.where(coded == 0, UTR5, UTR3), UTR_INTRON).astype(np.uint8)
    content[first : last + 1] = np.where(coding, CDS0 + (coded - 1) % 3, INTRON)[first : last + 1]
    sites = np.zeros_like(content)
    kind = np.where(content == INTRON, coded % 3, UTR_DONOR - DONOR0)
    intronic = (content == INTRON) | (content == UTR_INTRON)
    borders = np.flatnonzero(intronic[1:] != intronic[:-1])
    donors, acceptors = borders[::2] + 1, borders[1::2]
    sites[donors], sites[acceptors] = DONOR0 + kind[donors], ACCEPTOR0 + kind[acceptors]
    sites[first], sites[last] = START, STOP
    return span, content, sites


def _set_main_isoform(span: Labels, content: Labels, sites: Labels) -> None:
    # A UTR may reach into a neighbour's CDS, which then keeps its labels.
    wins = ((span[:, 0] & CONTENT_BITS) < INTRON) | (content >= INTRON)
    span[wins, 0] = (content | sites << SITE_SHIFT)[wins]
    span[wins, 1] = (1 << content)[wins]


def _allow_isoform(span: Labels, content: Labels, sites: Labels) -> None:
    span[:, 1] |= 1 << content
    extra = (sites > 0) & (span[:, 0] >> SITE_SHIFT == 0)
    span[extra, 0] |= sites[extra] << SITE_SHIFT | OPTIONAL
