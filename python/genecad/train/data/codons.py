"""How real genes spell their proteins at each GC content, for rewriting training genes."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from genecad.tokens import AMINO_ACIDS, BASE_BITS, C, G, N, Tokens

GC3_LEVELS = 10
CHUNK = 60
"""Codons over which the GC content of third positions is measured."""
SIMILAR = ("ILMV", "FWY", "HKQR", "DENQ", "AGST", "APS", "ACV", "EKR", "NST", "FL")
SIMILAR_WEIGHT, OTHER_WEIGHT = 0.04, 0.004
"""Against 1 for keeping the amino acid."""


def rewriting_table(coding_sequences: Sequence[Tokens]) -> NDArray[np.float32]:
    """Cumulative probabilities of new codons, indexed by GC3 level, previous base and old codon."""
    bases = np.concatenate([np.empty(0, np.uint8), *coding_sequences]) & BASE_BITS
    codons = bases.reshape(-1, 3)
    codons = codons[(codons != N).all(axis=1)]
    chunks = codons[: len(codons) // CHUNK * CHUNK].reshape(-1, CHUNK, 3).astype(np.int16)
    gc3 = np.isin(chunks[..., 2], (C, G)).mean(axis=1, keepdims=True)
    level = (gc3 * GC3_LEVELS).astype(np.int16).clip(max=GC3_LEVELS - 1)
    codon = chunks[..., 0] * 16 + chunks[..., 1] * 4 + chunks[..., 2]
    cells = (level * 4 + chunks[:, :-1, 2]) * 64 + codon[:, 1:]
    usage = 1 + np.bincount(cells.ravel(), minlength=GC3_LEVELS * 256).reshape(-1, 4, 1, 64)
    affinity = np.array([[_affinity(old, new) for new in AMINO_ACIDS] for old in AMINO_ACIDS])
    cumulative = (usage * affinity).cumsum(axis=-1)
    return (cumulative / cumulative[..., -1:]).astype(np.float32)


def _affinity(old: str, new: str) -> float:
    if old == new:
        return 1.0
    if "*" in (old, new):
        return 0.0
    similar = any(old in group and new in group for group in SIMILAR)
    return SIMILAR_WEIGHT if similar else OTHER_WEIGHT
