"""Long open reading frames, which betray genes whatever a model thinks of them."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from genecad.genes import STRANDS, Interval
from genecad.orfs import open_frames
from genecad.tokens import Tokens

LONG_ORF, MIDDLING_ORF = 900, 450

Mask = NDArray[np.bool_]


def mask_of(spans: Iterable[Interval] | NDArray[np.int64], length: int) -> Mask:
    mask = np.zeros(length, dtype=np.bool_)
    for start, end in spans:
        mask[max(0, start) : end] = True
    return mask


def unexplained_orfs(tokens: Tokens, explained: Mask, shortest: int = LONG_ORF) -> Mask:
    """The bases of the ORFs, on either strand, that lie mostly outside what is `explained`."""
    orfs = np.concatenate([open_frames(tokens, strand, shortest) for strand in STRANDS]).tolist()
    left = (Interval(start, end) for start, end in orfs if explained[start:end].mean() < 0.5)
    return mask_of(left, len(tokens)) & ~explained


def surplus_orf_bases(tokens: Tokens, explained: Mask) -> int:
    """Unexplained bases in long ORFs, less those that chance puts there in the reversed DNA."""
    real, chance = (unexplained_orfs(tokens[::step], explained[::step]) for step in (1, -1))
    return int(real.sum() - chance.sum())
