"""Decides by the score of their proteins which joins and genes stay."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from genecad.genes import Bases, Gene, splice
from genecad.refine.join import Join, is_incomplete
from genecad.tokens import translate

Scorer = Callable[[Sequence[str]], Sequence[float]]
"""For proteins without their stop, the probability that each is that of a real gene."""

PROTEIN_SCORE = "protein_score"
JOIN_SCORE = 0.5


def needed_score(min_score: float, confidence: float | None, trusted: float | None) -> float:
    """Falls from twice `min_score` at no confidence to 0 at the trusted one."""
    if confidence is None or not trusted:
        return min_score
    return 2 * min_score * max(0, 1 - confidence / trusted)


@dataclass(frozen=True)
class Screen:
    scorer: Scorer
    min_score: float = 0.5
    trusted_confidence: float | None = None
    """A gene with at least this confidence stays unscored."""

    def good_joins(self, joins: Sequence[Join], bases: Bases) -> list[Join]:
        scores = self._scores([join.gene for join in joins], bases)
        return [join for join, score in zip(joins, scores, strict=True) if score >= JOIN_SCORE]

    def rejected(self, genes: Sequence[Gene], bases: Bases) -> list[Gene]:
        """The genes none of whose complete isoforms scores well. Incomplete ones are not judged."""
        judged = [(gene, self._needed(gene)) for gene in genes if not is_incomplete(gene)]
        hopeless = [gene for gene, needed in judged if needed > 1]
        doubtful = [gene for gene, needed in judged if 0 < needed <= 1]
        scored = zip(doubtful, self._scores(doubtful, bases), strict=True)
        return hopeless + [gene for gene, score in scored if score < self._needed(gene)]

    def _needed(self, gene: Gene) -> float:
        return min(
            needed_score(self.min_score, transcript.confidence, self.trusted_confidence)
            for transcript in gene.transcripts
        )

    def _scores(self, genes: Sequence[Gene], bases: Bases) -> list[float]:
        """Each gene's best score. Every complete transcript gets its own as an attribute."""
        isoforms = [
            [
                (transcript, translate(splice(bases, transcript.cds, gene.strand))[:-1])
                for transcript in gene.transcripts
                if transcript.is_intact
            ]
            for gene in genes
        ]
        proteins = sorted({protein for own in isoforms for _, protein in own})
        scores = dict(zip(proteins, self.scorer(proteins), strict=True)) if proteins else {}
        for own in isoforms:
            for transcript, protein in own:
                transcript.attributes[PROTEIN_SCORE] = f"{scores[protein]:.3f}"
        return [max(scores[protein] for _, protein in own) for own in isoforms]
