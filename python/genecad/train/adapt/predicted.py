"""A piece of a genome with its predicted genes, and which of those deserve trust."""

from typing import NamedTuple

import numpy as np

from genecad.genes import Gene, Transcript
from genecad.labels import is_trusted
from genecad.train.adapt.orfs import Mask, mask_of
from genecad.train.adapt.sample import Piece

LEAST_CONFIDENCE = 0.4
SHORTEST_CDS = 240
"""Chance makes most of the shorter ones."""
MOST_OVERLAP = 60
"""A gene's other strand often has an ORF too, which is hardly ever a gene."""


class Predicted(NamedTuple):
    piece: Piece
    repeats: Mask
    genes: list[Gene]

    def coding(self) -> Mask:
        return mask_of((exon for gene in self.genes for exon in gene.main.cds), len(self.repeats))

    def plausible(self) -> list[Gene]:
        """The genes that lie neither in repeats nor opposite a better gene."""
        taken, kept = np.zeros_like(self.repeats), []
        for gene in sorted(self.genes, key=lambda gene: -expected_bases(gene.main)):
            exons = np.concatenate([np.arange(*exon) for exon in gene.main.cds])
            is_repeat = "transposon" in gene.main.cautions or self.repeats[exons].mean() > 0.5
            if not is_repeat and taken[exons].sum() <= MOST_OVERLAP:
                kept.append(gene)
                taken[exons] = True
        return kept

    def trusted(self) -> list[Gene]:
        """The genes to learn from."""
        return [
            gene
            for gene in self.plausible()
            if _is_likely(main := gene.main)
            and main.cds_length >= SHORTEST_CDS
            and not main.cautions
            and is_trusted(self.piece.tokens, gene, main)
        ]


def expected_bases(main: Transcript) -> float:
    """The coding length, times the chance that the gene is right."""
    return main.cds_length * (main.confidence or 0)


def _is_likely(main: Transcript) -> bool:
    """Reads vouch for a gene that has them at every intron, and against one with only some."""
    if supported := float(main.attributes.get("supported_introns", 0)):
        return supported == 1
    return (main.confidence or 0) >= LEAST_CONFIDENCE
