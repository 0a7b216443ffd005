"""Gives each gene its locus tag, and each transcript its product."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from genecad.export.product_names import HYPOTHETICAL, archive_text, name_from_homolog
from genecad.genes import Gene
from genecad.io.gff_row import Row
from genecad.io.loci import Locus

TAG_STEP = 10
TAG_DIGITS = 6


class LocusTags:
    """Numbers in steps of ten. Tags that the annotation has, with this prefix, are kept."""

    def __init__(self, prefix: str, loci: Iterable[Locus]) -> None:
        self.prefix = prefix
        self._own = re.compile(f"{prefix}_[A-Za-z0-9]+")
        numbers = re.compile(f"locus_tag={prefix}_([0-9]{{1,18}})\\b")
        highest = max((int(n) for locus in loci for n in numbers.findall(locus.text)), default=0)
        self._number = highest // TAG_STEP * TAG_STEP
        self._given: set[str] = set()

    def tag(self, gene: Row) -> str:
        tag = gene.get("locus_tag")
        if tag in self._given or not self._own.fullmatch(tag):
            self._number += TAG_STEP
            tag = f"{self.prefix}_{self._number:0{TAG_DIGITS}}"
        self._given.add(tag)
        return tag


class Product(NamedTuple):
    name: str
    source: str


@dataclass(frozen=True)
class Products:
    table: Mapping[str, str]

    def given(self, ids: Sequence[str], rows: Iterable[Row]) -> Product | None:
        """From the table, or else from the first row that has one."""
        if name := next(filter(None, map(self.table.get, ids)), None):
            return Product(name, "table")
        names = (archive_text(row.get("product")) for row in rows)
        name = next((name for name in names if name.lower() not in ("", HYPOTHETICAL)), None)
        return Product(name, "annotation") if name else None

    def of_gene(self, gene: Gene, rows: Mapping[str, Sequence[Row]]) -> dict[str, Product]:
        """By transcript ID. `rows` has each one's CDS row, its own and its gene's.

        An isoform without a name takes that of the main one.
        """
        found = {}
        for transcript in gene.transcripts:
            product = self.given((transcript.id, gene.id), rows[transcript.id])
            if not product and (header := transcript.attributes.get("homolog_description")):
                name = name_from_homolog(header)
                product = Product(name, "homolog") if name else None
            found[transcript.id] = product
        fallback = found[gene.main.id] or Product(HYPOTHETICAL, "")
        return {name: product or fallback for name, product in found.items()}
