"""The homologs of coding sequences on one strand. Positions count from its 5' end."""

from functools import cache
from typing import NamedTuple

import numpy as np

from genecad.decode.strand import StrandView
from genecad.evidence.align import alignment_scores
from genecad.evidence.chains import Chain, Chains, Exons, bases_in_frame
from genecad.evidence.proteins import Residues, encode_protein
from genecad.evidence.search import LEAST_SCORE, Hit
from genecad.evidence.store import Evidence
from genecad.genes import splice
from genecad.tokens import translate

MOST_ALIGNMENTS = 8


class Relative(NamedTuple):
    residues: Residues
    score: int
    """Against the protein that found it."""


class Homologs:
    def __init__(self, evidence: Evidence, alignments: Chains, view: StrandView) -> None:
        self._evidence, self._alignments, self._view = evidence, alignments, view
        self._index = evidence.protein_index()
        self._search = cache(self._uncached_search)

    def __bool__(self) -> bool:
        return bool(self._index or self._alignments)

    def protein(self, cds: Exons, phase: int = 0) -> str:
        on_genome = sorted(self._view.on_genome(*exon) for exon in cds)
        coding = splice(self._view.bases, on_genome, self._view.strand)
        return translate(coding[phase:]).removesuffix("*")

    def searched(self, protein: str) -> list[Relative]:
        """From FASTA files, the best first."""
        return [
            Relative(self._evidence.proteins.sequence(number), score)
            for number, score in self._search(protein)
        ]

    def aligned(self, cds: Exons, protein: str) -> list[Relative]:
        """What the genome encodes where miniprot aligned proteins, the best first."""
        translations = [self.protein(chain.exons) for chain in self._ranked(cds)[:MOST_ALIGNMENTS]]
        sound = [encode_protein(each) for each in translations if each and "*" not in each]
        scores = alignment_scores(encode_protein(protein), sound).tolist()
        return [
            Relative(*each) for each in zip(sound, scores, strict=True) if each[1] >= LEAST_SCORE
        ]

    def best_hit(self, cds: Exons, phase: int) -> Hit | None:
        protein = self.protein(cds, phase)
        if self._index and (hits := self._search(protein)):
            return self._index.describe(encode_protein(protein), hits[0][0])
        for chain in self._ranked(cds):
            if shared := bases_in_frame(cds, chain.exons, phase):
                name, _, identity = self._evidence.alignments[chain.number]
                return Hit(name, identity, shared / np.diff(cds).sum(), None)
        return None

    def _uncached_search(self, protein: str) -> list[tuple[int, int]]:
        return self._index.search(encode_protein(protein)) if self._index else []

    def _ranked(self, cds: Exons) -> list[Chain]:
        known = self._evidence.alignments
        chains = [each for each in self._alignments.overlapping(cds) if each.number in known]
        return sorted(chains, key=lambda each: (-known[each.number].score, known[each.number]))
