"""The one type that evidence from any file becomes. Coordinates are 0-based and half-open."""

from enum import IntEnum

import numpy as np
from numpy.typing import ArrayLike, NDArray

from genecad.genes import Strand

HINT = np.dtype(
    [
        ("sequence", np.int32),
        ("start", np.int64),
        ("end", np.int64),
        ("kind", np.uint8),
        ("strand", np.int8),
        ("weight", np.float32),
        ("chain", np.int32),
    ]
)
"""`sequence` counts the genome's sequences from 0. `strand` is 1, -1, or 0 where it is unknown.
`weight` is a number of reads for RNA, and a sum of identities for proteins. The exons of one
transcript or alignment share a `chain`, and follow each other in genome order."""
Hints = NDArray[np.void]

SIGNS: dict[Strand, int] = {"+": 1, "-": -1}
NO_CHAIN = -1


class Hint(IntEnum):
    JUNCTION = 0
    """An intron that reads or transcripts span."""
    EXON = 1
    """Of a transcript, or of long reads that have the same introns."""
    CODING = 2
    """An exon of a protein's alignment."""
    INTRON = 3
    """This and the codons are also those of aligned proteins."""
    START = 4
    STOP = 5


def of_kind(hints: Hints, kind: Hint) -> Hints:
    return hints[hints["kind"] == kind]


def new_hints(kind: Hint, sequence: ArrayLike, start: ArrayLike, end: ArrayLike) -> Hints:
    """Hints of weight 1, without a strand or a chain."""
    hints = np.zeros(np.size(start), dtype=HINT)
    hints["sequence"], hints["start"], hints["end"] = sequence, start, end
    hints["kind"], hints["weight"], hints["chain"] = kind, 1, NO_CHAIN
    return hints


def introns_of(exons: Hints, kind: Hint) -> Hints:
    """The gaps in each chain, with the strand of the chain and the lesser weight of two exons."""
    left, right = exons[:-1], exons[1:]
    introns = left.copy()
    introns["start"], introns["end"] = left["end"], right["start"]
    introns["weight"] = np.minimum(left["weight"], right["weight"])
    introns["kind"], introns["chain"] = kind, NO_CHAIN
    return introns[(left["chain"] == right["chain"]) & (left["end"] < right["start"])]


def pooled(hints: Hints) -> Hints:
    """Sorted by sequence, kind, chain and place, with the weights of equal hints added up."""
    keys = ("strand", "end", "start", "chain", "kind", "sequence")
    hints = hints[np.lexsort([hints[key] for key in keys])]
    is_first = np.arange(len(hints)) == 0
    for key in keys:
        is_first[1:] |= hints[key][1:] != hints[key][:-1]
    distinct = hints[is_first]
    distinct["weight"] = np.bincount(np.cumsum(is_first) - 1, hints["weight"])
    return distinct


def from_five_prime(hints: Hints, strand: Strand, length: int) -> Hints:
    """One strand's hints, with positions counted from its 5' end, as the decoder counts them."""
    if strand == "+":
        return hints
    mirrored = hints.copy()
    mirrored["start"], mirrored["end"] = length - hints["end"], length - hints["start"]
    return pooled(mirrored)
