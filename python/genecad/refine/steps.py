"""The steps of refinement, in their order."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from genecad.genes import Bases, Gene
from genecad.refine.join import Join, Joiner, is_incomplete
from genecad.refine.screen import Screen


class Refined(NamedTuple):
    genes: list[Gene]
    joins: list[Join]


@dataclass(frozen=True)
class Refiner:
    joiner: Joiner
    screen: Screen | None = None
    drop_partial: bool = False

    def refine(self, genes: Sequence[Gene], bases: Bases) -> Refined:
        """Refines one sequence's genes. A joined gene takes the place of its leftmost piece."""
        joins = list(self.joiner.joins(genes, bases))
        if self.screen:
            joins = self.screen.good_joins(joins, bases)
        gone = {id(piece) for join in joins for piece in join.pieces}
        alone = [gene for gene in genes if id(gene) not in gone]
        rejected = list(filter(is_incomplete, alone)) if self.drop_partial else []
        if self.screen:
            rejected += self.screen.rejected(alone, bases)
        gone.update(map(id, rejected))
        places = {id(min(pieces, key=lambda piece: piece.start)): gene for pieces, gene in joins}
        kept = [places.get(id(gene), gene) for gene in genes]
        return Refined([gene for gene in kept if id(gene) not in gone], joins)
