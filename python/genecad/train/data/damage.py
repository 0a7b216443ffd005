"""Gives one strand of a training window what few trusted genes have.

That is very long introns, assembly gaps, and the errors of an unpolished assembly. Each call takes
tokens and their labels (bases, 2), and gives changed ones.
"""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator

from genecad import labels as label
from genecad.islands import CUT_MARKS
from genecad.labels import CDS0, CONTENT_BITS, SITE_SHIFT, Labels
from genecad.tokens import STOP_CODONS, N, Tokens, encode
from genecad.train.data.cutting import MARK_SHIFT

LONG_INTRON_SHARE = 0.012
"""Of introns, which is about one gene in twenty."""
DONOR_REACH, BRANCH_REACH = 20, 45
GAPPED_SHARE, UNPOLISHED_SHARE = 0.15, 0.2
"""Of windows."""
ERROR_RATE = 5e-4
"""For each coding base of an unpolished window."""
EXON_BORDER = 12


def lengthen_introns(
    tokens: Tokens, labels: Labels, draw_filler: Callable[[], Tokens], random: Generator
) -> tuple[Tokens, Labels]:
    intronic = labels[:, 0] & CONTENT_BITS == label.INTRON
    introns = np.flatnonzero(np.diff(intronic, prepend=False, append=False)).reshape(-1, 2)
    for start, end in introns[random.random(len(introns)) < LONG_INTRON_SHARE][::-1]:
        if end - start > DONOR_REACH + BRANCH_REACH:
            place = int(random.integers(start + DONOR_REACH, end - BRANCH_REACH))
            plain = (label.INTRON, labels[place, 1])
            tokens, labels = _replace(tokens, labels, place, place, draw_filler(), plain)
    return tokens, labels


def add_gap(tokens: Tokens, labels: Labels, cut: bool, random: Generator) -> tuple[Tokens, Labels]:
    """A run of N takes the place of up to 3 kb. If `cut`, a long run's middle may be left out."""
    if random.random() >= GAPPED_SHARE:
        return tokens, labels
    start = int(random.integers(len(tokens)))
    end = start + int(3000 ** random.random())
    gap = np.full(random.choice([100, int(10 * 60 ** random.random())]), N, dtype=np.uint8)
    if cut and len(gap) > 200:
        gap[len(gap) // 2] |= np.uint8(random.choice(CUT_MARKS) << MARK_SHIFT)
    return _replace(tokens, labels, start, end, gap, (label.INTERGENIC, label.ANY_CONTENT))


def add_errors(tokens: Tokens, labels: Labels, random: Generator) -> tuple[Tokens, Labels]:
    """Deletes and inserts single bases in codons, and makes stops. The true frame runs on."""
    if random.random() >= UNPOLISHED_SHARE:
        return tokens, labels
    codons = np.flatnonzero(labels[EXON_BORDER : -EXON_BORDER - 3, 0] == CDS0) + EXON_BORDER
    count = random.binomial(len(codons), 3 * ERROR_RATE)
    for codon in np.sort(random.choice(codons, count, replace=False))[::-1].tolist():
        nearby = labels[codon - EXON_BORDER : codon + EXON_BORDER + 3, 0]
        if nearby.min() < CDS0 or nearby.max() > CONTENT_BITS:
            continue
        place, kind = codon + int(random.integers(3)), random.random()
        if kind < 0.45:
            labels[place + 1, 0] |= label.DELETION << SITE_SHIFT
            tokens, labels = np.delete(tokens, place), np.delete(labels, place, axis=0)
        elif kind < 0.8:
            # Sequencing errors mostly lengthen a run of one base.
            base = tokens[place] if random.random() < 0.6 else random.integers(N)
            main = labels[place, 0] | label.INSERTION << SITE_SHIFT
            surplus = np.array([base], dtype=np.uint8)
            tokens, labels = _replace(
                tokens, labels, place, place, surplus, (main, label.ANY_CODING)
            )
        else:
            tokens[codon : codon + 3] = encode(STOP_CODONS[random.integers(3)])
            labels[codon + 2, 0] |= label.INNER_STOP << SITE_SHIFT
    return tokens, labels


def _replace(
    tokens: Tokens, labels: Labels, start: int, end: int, piece: Tokens, pair: tuple[int, int]
) -> tuple[Tokens, Labels]:
    alike = np.tile(np.array(pair, dtype=np.uint8), (len(piece), 1))
    return (
        np.concatenate([tokens[:start], piece, tokens[end:]]),
        np.concatenate([labels[:start], alike, labels[end:]]),
    )
