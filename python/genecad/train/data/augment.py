"""Turns a training window into one from a related species, keeping its labels true.

Introns and the space between genes grow and shrink, proteins are swapped for those of other
species, codons are respelled, and non-coding bases drift. Some windows take on the GC-rich
5' ends that grasses have, because few annotated grass genes may be at hand.
"""

from typing import NamedTuple

import numpy as np
from numba import njit
from numpy.random import Generator
from numpy.typing import NDArray

from genecad import labels as label
from genecad.labels import CDS0, CDS2, CONTENT_BITS, INTERGENIC, INTRON, UTR5, UTR_INTRON, Labels
from genecad.tokens import BASE_BITS, COMPLEMENT, SOFT_MASKED, A, C, G, N, T, Tokens
from genecad.train.data.codons import GC3_LEVELS

FREE, BRANCH, FIXED = range(3)
"""How far a base may change: at will, only by substitution, or not at all."""
BRANCH_REACH, DONOR_REACH = 40, 14
FIVE_PRIME_REACH = 600.0
GRASS_SHARE = 0.3
GRASS_GRAFT_SHARE = 0.5
GRASS_LIKE = 0.12
"""The share of the proteins, from the first, that windows with a grass's traits draw on."""


class Material(NamedTuple):
    """What is put into windows. Any of the sequences may be empty."""

    transposons: Tokens
    introns: Tokens
    proteins: Tokens
    """Complete coding sequences end to end, those with the GC-richest 5' ends first."""
    protein_borders: NDArray[np.int64]
    rewriting: NDArray[np.float32]


class Drift(NamedTuple):
    indel_rate: float
    graft_share: float
    codon_rate: float
    base_rate: float
    gc: float
    grass: bool


def draw_drift(random: Generator, strength: float) -> Drift:
    grass = random.random() < GRASS_SHARE
    return Drift(
        indel_rate=strength * random.uniform(0, 1.5e-3),
        graft_share=GRASS_GRAFT_SHARE if grass else min(0.9, 0.3 * strength),
        codon_rate=random.uniform(0.6, 1) if grass else strength * random.uniform(0, 0.7),
        base_rate=strength * random.uniform(0, 0.12) + 0.08 * grass,
        gc=random.uniform(0.5, 0.9) if grass else random.uniform(0.1, 0.6),
        grass=grass,
    )


@njit(cache=True, nogil=True)
def augment(
    tokens: Tokens, labels: Labels, material: Material, drift: Drift, random: Generator
) -> tuple[Tokens, Labels]:
    """A changed copy, of another length. `labels` has both strands in genome order.

    A token's bits above `SOFT_MASKED` are the caller's, and a base that has any is not deleted.
    """
    tokens, labels = _resize(tokens, labels, material, drift.indel_rate, random)
    freedom = _freedom(labels)
    for strand in range(2):
        step = 1 - 2 * strand
        main, opposite = labels[strand, ::step, 0].copy(), labels[1 - strand, ::step, 0].copy()
        bases = (tokens & BASE_BITS).astype(np.uint8)
        flags = tokens ^ bases
        bases = bases if strand == 0 else COMPLEMENT[bases[::-1]]
        free = freedom[::step].copy()
        _rewrite_genes(bases, main, opposite, free, material, drift, random)
        _mutate(bases, main, opposite, free, drift, random)
        tokens = (bases if strand == 0 else COMPLEMENT[bases[::-1]]) | flags
    return tokens, labels


@njit(cache=True, nogil=True)
def _freedom(labels: Labels) -> NDArray[np.uint8]:
    length = labels.shape[1]
    freedom = np.zeros(length, dtype=np.uint8)
    for strand in range(2):
        step = 1 - 2 * strand
        for position in range(length):
            site = labels[strand, position, 0] >> label.SITE_SHIFT & label.SITE_BITS
            if site == 0:
                continue
            if site >= label.ACCEPTOR0:
                reach = (-BRANCH_REACH, -3, 1, 1)
            elif site >= label.DONOR0:
                reach = (-3, -3, 5, DONOR_REACH)
            else:
                reach = (-3, -3, 3, 3) if site == label.START else (-2, -2, 0, 0)
            for offset in range(reach[0], reach[3] + 1):
                near = position + step * offset
                if 0 <= near < length:
                    limit = FIXED if reach[1] <= offset <= reach[2] else BRANCH
                    freedom[near] = max(freedom[near], limit)
    return freedom


@njit(cache=True, nogil=True)
def _resize(
    tokens: Tokens, labels: Labels, material: Material, rate: float, random: Generator
) -> tuple[Tokens, Labels]:
    """Inserts and deletes pieces inside introns and between genes."""
    loose = (_freedom(labels) == FREE) & (tokens < 2 * SOFT_MASKED)
    for position in range(len(tokens)):
        for strand in range(2):
            content = labels[strand, position, 0] & CONTENT_BITS
            if content != INTERGENIC and content != INTRON and content != UTR_INTRON:
                loose[position] = False
    changed, origins = np.empty(2 * len(tokens), np.uint8), np.empty(2 * len(tokens), np.int32)
    position = size = 0
    event = int(random.exponential(1 / (rate + 1e-9)))
    while position < len(tokens) and size < len(changed):
        changed[size], origins[size] = tokens[position], position
        size += 1
        if position >= event:
            event = position + int(random.exponential(1 / (rate + 1e-9)))
            plus, minus = labels[0, position, 0], labels[1, position, 0]
            span = int(10 * 200 ** random.random())
            if loose[position] and random.random() < 0.4:
                end = min(len(tokens) - 1, position + span)
                while position < end and loose[position + 1]:
                    position += 1
            elif loose[position]:
                piece = _filler(material, span, plus != 0, minus != 0, random)
                piece = piece[: len(changed) - size]
                changed[size : size + len(piece)] = piece
                origins[size : size + len(piece)] = position
                size += len(piece)
        position += 1
    moved = np.empty((2, size, 2), dtype=np.uint8)
    for strand in range(2):
        for index in range(size):
            moved[strand, index, 0] = labels[strand, origins[index], 0]
            moved[strand, index, 1] = labels[strand, origins[index], 1]
    return changed[:size], moved


@njit(cache=True, nogil=True)
def _filler(material: Material, span: int, plus: bool, minus: bool, random: Generator) -> Tokens:
    """A piece to insert, given which strands are in an intron there."""
    if (plus or minus) and random.random() < 0.8:
        pool, flip = material.introns, minus
    elif random.random() < 0.03:
        return np.full(min(span, 500), N, dtype=np.uint8)
    else:
        pool, flip, span = material.transposons, random.random() < 0.5, 2 * span
    start = int(random.random() * len(pool))
    piece = pool[start : start + span].copy()
    return COMPLEMENT[piece[::-1]] if flip else piece


@njit(cache=True, nogil=True)
def _rewrite_genes(
    bases: Tokens,
    main: Labels,
    opposite: Labels,
    freedom: NDArray[np.uint8],
    material: Material,
    drift: Drift,
    random: Generator,
) -> None:
    position = 0
    while position < len(bases):
        if main[position] & CONTENT_BITS < INTRON:
            position += 1
            continue
        first, codons, exons = position, [0][:0], 0
        while position < len(bases) and main[position] & CONTENT_BITS >= INTRON:
            exons += main[position] >> label.SITE_SHIFT >= label.ACCEPTOR0
            if (
                main[position] & CONTENT_BITS == CDS0
                and position + 2 < len(bases)
                and main[position + 2] & CONTENT_BITS == CDS2
                and max(freedom[position], freedom[position + 2]) != FIXED
                and max(opposite[position] & CONTENT_BITS, opposite[position + 2] & CONTENT_BITS)
                < CDS0
            ):
                codons.append(position)
            position += 1
        position += 1
        if len(codons) == 0:
            continue
        rate = drift.codon_rate
        if len(material.proteins) and random.random() < drift.graft_share:
            grafted = _graft(bases, codons, material, GRASS_LIKE if drift.grass else 1.0, random)
            if grafted and drift.grass:
                rate /= 5  # A real grass gene needs no imitating.
        head = body = min(0.75, max(0.2, random.normal(0.3 + 0.35 * drift.gc, 0.07)))
        if drift.grass:
            head = random.uniform(0.65, 1.0) if first > 0 else 0.5
            body = random.uniform(0.55, 1.0) if exons < 3 else random.uniform(0.3, 0.55)
        for codon in codons:
            if random.random() < rate:
                nearness = np.exp(-(((codon - first) / FIVE_PRIME_REACH) ** 2))
                level = min(GC3_LEVELS - 1, int(GC3_LEVELS * (body + (head - body) * nearness)))
                _respell(bases, codon, material.rewriting[level], random)


@njit(cache=True, nogil=True)
def _graft(
    bases: Tokens, codons: list[int], material: Material, share: float, random: Generator
) -> bool:
    """Writes another protein's two ends over the codons, unless none of a few is long enough."""
    for _ in range(8):
        choice = int(random.random() * share * (len(material.protein_borders) - 1))
        start, end = material.protein_borders[choice] + 6, material.protein_borders[choice + 1] - 3
        spare = (end - start) // 3 - len(codons)
        if 0 <= spare <= 2 * len(codons):
            for index, codon in enumerate(codons):
                source = start + 3 * (index + spare * (2 * index > len(codons)))
                for place in range(3):
                    bases[codon + place] = material.proteins[source + place]
            return True
    return False


@njit(inline="always")
def _respell(bases: Tokens, codon: int, rewriting: NDArray, random: Generator) -> None:
    if max(bases[codon], bases[codon + 1], bases[codon + 2]) != N:
        old = bases[codon] * 16 + bases[codon + 1] * 4 + bases[codon + 2]
        new = np.searchsorted(rewriting[bases[codon - 1] & 3, old], random.random(), side="right")
        bases[codon], bases[codon + 1], bases[codon + 2] = new >> 4, new >> 2 & 3, new & 3


@njit(cache=True, nogil=True)
def _mutate(
    bases: Tokens,
    main: Labels,
    opposite: Labels,
    freedom: NDArray[np.uint8],
    drift: Drift,
    random: Generator,
) -> None:
    """Substitutes non-coding bases, but adds no ATG to a 5' UTR and no AG before an acceptor."""
    ranges = [(2, len(bases) - 2, drift.base_rate, drift.gc)]
    if drift.grass:
        for start in np.flatnonzero(main >> label.SITE_SHIFT == label.START):
            reach = int(random.uniform(50, 400))
            low, high = int(start - reach), int(start + reach)
            ranges.append((max(2, low), min(high, len(bases) - 2), 0.4, 0.9))
    for position, end, rate, gc in ranges:
        while True:
            position += 1 + int(random.exponential(1 / (rate + 1e-9)))
            if position >= end:
                break
            content, old = main[position] & CONTENT_BITS, bases[position]
            if content >= CDS0 or freedom[position] == FIXED or old == N:
                continue
            # Each base belongs to one strand's pass: its gene's, or either's half of the time.
            if opposite[position] != 0 or (content == INTERGENIC and random.random() < 0.5):
                continue
            strong, pick = random.random() < gc, random.random()
            bases[position] = (C if pick < 0.55 else G) if strong else (A if pick < 0.5 else T)
            if pick < 0.001:
                bases[position] = N
            for first in range(position - 2, position + 1):
                if bases[first] == A and (
                    (content == UTR5 and bases[first + 1] == T and bases[first + 2] == G)
                    or (freedom[position] == BRANCH and bases[first + 1] == G)
                ):
                    bases[position] = old
