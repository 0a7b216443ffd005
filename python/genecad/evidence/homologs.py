"""The homologs of coding sequences on one strand. Positions count from its 5' end."""

from functools import cache
from itertools import compress
from typing import NamedTuple

from genecad.decode.strand import StrandView
from genecad.evidence.align import alignment_scores
from genecad.evidence.chains import Chain, Chains, Exons, bases_in_frame, length_of
from genecad.evidence.proteins import Residues, encode_protein
from genecad.evidence.search import LEAST_SCORE, Hit
from genecad.evidence.store import Evidence
from genecad.genes import splice
from genecad.tokens import translate

MOST_ALIGNMENTS = 8


class Relative(NamedTuple):
    residues: Residues
    weight: float
    """1 for a protein. For the translation of an alignment, that alignment's identity."""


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

    def relatives(self, cds: Exons, protein: str) -> list[Relative]:
        """The best first. Whole proteins say more than the parts of them that miniprot aligned."""
        numbers = [number for number, _ in self._search(protein)]
        found = [Relative(self._evidence.proteins.sequence(each), 1.0) for each in numbers]
        return found or self._aligned(cds, protein)

    def _aligned(self, cds: Exons, protein: str) -> list[Relative]:
        """What the genome encodes where miniprot aligned proteins."""
        found = [
            Relative(encode_protein(translation), self._evidence.alignments[each.number].identity)
            for each in self._ranked(cds)[:MOST_ALIGNMENTS]
            if (translation := self.protein(each.exons)) and "*" not in translation
        ]
        scores = alignment_scores(encode_protein(protein), [each.residues for each in found])
        return list(compress(found, scores >= LEAST_SCORE))

    def best_hit(self, cds: Exons, phase: int) -> Hit | None:
        protein = self.protein(cds, phase)
        if self._index and (hits := self._search(protein)):
            return self._index.describe(encode_protein(protein), hits[0][0])
        for chain in self._ranked(cds):
            if shared := bases_in_frame(cds, chain.exons, phase):
                name, _, identity = self._evidence.alignments[chain.number]
                return Hit(name, identity, shared / length_of(cds), None)
        return None

    def _uncached_search(self, protein: str) -> list[tuple[int, int]]:
        return self._index.search(encode_protein(protein)) if self._index else []

    def _ranked(self, cds: Exons) -> list[Chain]:
        known = self._evidence.alignments
        chains = [each for each in self._alignments.overlapping(cds) if each.number in known]
        return sorted(chains, key=lambda each: (-known[each.number].score, known[each.number]))
