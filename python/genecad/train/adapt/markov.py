"""A genome's own Markov chains for coding and non-coding DNA, as in the classic gene finders.

They are a second opinion. A network that is taught only its own genes keeps its own mistakes.
"""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from genecad.genes import splice
from genecad.labels import CDS0
from genecad.schemes import FRAMED, Scores
from genecad.tokens import N, Tokens, reverse_complement
from genecad.train.adapt.orfs import MIDDLING_ORF, unexplained_orfs
from genecad.train.adapt.predicted import Predicted

WORD = 5
"""A base and those before it."""
PSEUDOCOUNT = 2
MAGNIFIED = 8
"""One base's log-odds are too small for the steps of a content score."""


class MarkovChains:
    def __init__(self, predictions: Iterable[Predicted]) -> None:
        counts = np.full((4, 4**WORD), PSEUDOCOUNT)  # Each place in a codon, then non-coding.
        for predicted in predictions:
            tokens = predicted.piece.tokens
            for gene in predicted.trusted():
                words = _words(splice(tokens, gene.main.cds, gene.strand))
                np.add.at(counts, (np.arange(len(words)) % 3, words), 1)
            coding = predicted.coding()
            rest = ~(coding | unexplained_orfs(tokens, coding, MIDDLING_ORF)) & (tokens < N)
            np.add.at(counts[3], _words(tokens)[rest], 1)
            np.add.at(counts[3], _words(reverse_complement(tokens))[rest[::-1]], 1)
        by_context = counts.reshape(4, -1, 4)
        logs = np.log(by_context / by_context.sum(axis=2, keepdims=True)).reshape(4, -1)
        table = np.zeros((4**WORD, len(FRAMED.content)))
        table[:, CDS0:] = (logs[:3] - logs[3]).T * MAGNIFIED / FRAMED.content_step
        self._table = (table - table.max(axis=1, keepdims=True)).round().clip(-127).astype(np.int8)

    def rescore(self, tokens: Tokens, scores: Scores) -> None:
        """Puts theirs in place of the content scores of both strands."""
        scores[0, :, : len(FRAMED.content)] = self._table[_words(tokens)]
        scores[1, ::-1, : len(FRAMED.content)] = self._table[_words(reverse_complement(tokens))]


def _words(tokens: Tokens) -> NDArray[np.int16]:
    """The number of the word that ends at each base."""
    return np.convolve(tokens & 3, 4 ** np.arange(WORD, dtype=np.int16))[: len(tokens)]
