"""How well a language model recovers a transcript's start, stop, donors and acceptors."""

from collections.abc import Callable, Sequence
from itertools import chain, islice

import numpy as np
from numpy.typing import NDArray

from genecad.genes import Bases, Strand, Transcript
from genecad.scoring.windows import Window
from genecad.tokens import BASE_BITS, Tokens

FEATURES = ("start", "stop", "donor", "acceptor")
BATCH_BASES = 1 << 18

Site = tuple[int, ...]
"""The positions of a motif, from its outer base inwards."""
Recovery = Callable[[Tokens, NDArray[np.bool_]], NDArray[np.float32]]


def sites_of(transcript: Transcript, strand: Strand) -> list[list[Site]]:
    """The sites of each of `FEATURES`. A codon may be split by an intron."""
    upward = chain.from_iterable(range(*part) for part in transcript.cds)
    downward = chain.from_iterable(reversed(range(*part)) for part in transcript.cds[::-1])
    codons = [[tuple(islice(positions, 3))] for positions in (upward, downward)]
    borders: list[list[Site]] = [
        [(start, start + 1) for start, _ in transcript.introns],
        [(end - 1, end - 2) for _, end in transcript.introns],
    ]
    return codons + borders if strand == "+" else codons[::-1] + borders[::-1]


def transcript_features(
    bases: Bases,
    transcripts: Sequence[tuple[Transcript, Strand]],
    recover: Recovery,
    window: int,
    advance: Callable[[int], None] = lambda _: None,
) -> NDArray[np.float64]:
    """The mean recovery (transcripts, `FEATURES`), with NaN for the sites that one lacks.

    A site that isoforms share is scored once.
    """
    grouped = [sites_of(*each) for each in transcripts]
    sites = sorted({site for groups in grouped for group in groups for site in group})
    scores: dict[Site, float] = {}
    rows, reached = max(1, BATCH_BASES // window), 0
    for first in range(0, len(sites), rows):
        batch = sites[first : first + rows]
        tokens, hidden = zip(*(_window(bases, site, window) for site in batch), strict=True)
        scores.update(zip(batch, recover(np.stack(tokens), np.stack(hidden)).tolist(), strict=True))
        advance(batch[-1][0] - reached)
        reached = batch[-1][0]
    advance(len(bases) - reached)
    means = [
        sum(scores[site] for site in group) / len(group) if group else np.nan
        for groups in grouped
        for group in groups
    ]
    return np.array(means).reshape(-1, len(FEATURES))


def _window(bases: Bases, site: Site, length: int) -> tuple[Tokens, NDArray[np.bool_]]:
    """The plus strand around the site's outer base, and which of it to hide."""
    start = site[0] - length // 2
    hidden = np.zeros(length, dtype=bool)
    hidden[[position - start for position in site if 0 <= position - start < length]] = True
    return Window(start, start + length, 0, 0).tokens(bases) & BASE_BITS, hidden
