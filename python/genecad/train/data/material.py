"""Gathers what augmentation puts into windows."""

from collections.abc import Iterable, Sequence

import numpy as np
from numba import njit
from numpy.typing import NDArray

from genecad.genes import is_complete_orf
from genecad.io.fasta import read_fasta
from genecad.tokens import BASE_BITS, SOFT_MASKED, C, G, N, Tokens, reverse_complement
from genecad.train.data.augment import Material
from genecad.train.data.codons import rewriting_table
from genecad.train.data.prepare import Prepared
from genecad.train.data.samples import Sample

INTRON_POOL = 2_000_000
"""Bases from each genome, so that small genomes count too."""
SHARED_WORD = 40


def gather_material(
    genomes: Sequence[Prepared], samples: Sequence[Sample], held_out: Iterable[Tokens]
) -> Material:
    """Library proteins that share a long word with a held-out sequence are left out."""

    def library(role: str) -> list[Tokens]:
        files = (sample.fasta for sample in samples if sample.role == role)
        return [tokens & BASE_BITS for file in files for _, tokens in read_fasta(file)]

    proteins = [cds for cds in library("cds") if cds.max(initial=0) < N and is_complete_orf(cds)]
    proteins = sorted(_unrelated(proteins, held_out), key=_five_prime_gc3, reverse=True)
    return Material(
        transposons=_joined(library("transposons")) | SOFT_MASKED,
        introns=_joined([genome.introns[:INTRON_POOL] for genome in genomes]),
        proteins=_joined(proteins),
        protein_borders=np.cumsum([0, *map(len, proteins)]),
        rewriting=rewriting_table([*proteins, *(genome.coding for genome in genomes)]),
    )


def _five_prime_gc3(cds: Tokens) -> float:
    thirds = cds[2:450:3]
    return np.count_nonzero((thirds == C) | (thirds == G)) / len(thirds)


def _joined(sequences: Iterable[Tokens]) -> Tokens:
    return np.concatenate([np.empty(0, np.uint8), *sequences])


def _unrelated(proteins: list[Tokens], held_out: Iterable[Tokens]) -> list[Tokens]:
    if not proteins:
        return proteins
    words = _word_hashes(_joined(proteins))
    bases = _joined(held_out) & BASE_BITS
    known = np.sort(_word_hashes(_joined([bases, reverse_complement(bases)])))
    if not len(known):
        return proteins
    order = np.argsort(words)  # Sorted look-ups stay in the cache.
    related = np.empty(len(words), dtype=bool)
    related[order] = known.take(np.searchsorted(known, words[order]), mode="clip") == words[order]
    starts = np.cumsum([0, *map(len, proteins[:-1])])
    shares = np.logical_or.reduceat(related, starts)
    return [cds for cds, shared in zip(proteins, shares, strict=True) if not shared]


@njit(cache=True)
def _word_hashes(bases: Tokens) -> NDArray[np.uint64]:
    """A rolling hash of the word that ends at each base."""
    factor, oldest = np.uint64(0x9E3779B97F4A7C15), np.uint64(1)
    for _ in range(SHARED_WORD):
        oldest *= factor
    hashes, value = np.empty(len(bases), dtype=np.uint64), np.uint64(0)
    for index in range(len(bases)):
        value = value * factor + np.uint64(bases[index] + 1)
        if index >= SHARED_WORD:
            value -= oldest * np.uint64(bases[index - SHARED_WORD] + 1)
        hashes[index] = value
    return hashes
