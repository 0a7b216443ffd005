"""Sorts the rows of a locus into its gene, its coding transcripts and its other RNAs."""

from collections import defaultdict
from typing import NamedTuple

from genecad.genes import Gene, Interval
from genecad.intervals import merge
from genecad.io.annotation_rows import EXON, role_of
from genecad.io.gff_row import Row

NCRNA_CLASSES = {
    name: name
    for name in (
        *("snoRNA", "snRNA", "miRNA", "pre_miRNA", "siRNA", "piRNA", "scRNA", "lncRNA"),
        *("antisense_RNA", "SRP_RNA", "RNase_P_RNA", "RNase_MRP_RNA", "telomerase_RNA"),
        *("guide_RNA", "ribozyme"),
    )
} | {"lnc_RNA": "lncRNA", "lincRNA": "lncRNA", "antisense_lncRNA": "lncRNA", "ncRNA": "other"}
RNA_KEYS = (
    dict.fromkeys(NCRNA_CLASSES, "ncRNA")
    | dict.fromkeys(("transcript", "misc_RNA", "mRNA"), "misc_RNA")
    | dict.fromkeys(("primary_transcript", "miRNA_primary_transcript"), "precursor_RNA")
    | {"tRNA": "tRNA", "rRNA": "rRNA"}
)
"""The archives' feature key for each type of row that has no CDS."""


class Rna(NamedTuple):
    row: Row
    exons: tuple[Interval, ...]


class Model(NamedTuple):
    top: Row
    """The gene's row, or that of an RNA which has none."""
    gene: Gene | None
    coding: dict[str, list[Row]]
    """For each coding transcript's ID: its first CDS row, its own row and the gene's."""
    rnas: list[Rna]
    rows: list[Row]

    @property
    def is_pseudogene(self) -> bool:
        top = self.top
        marks = top.kind, top.get("gene_biotype"), top.get("biotype")
        return "pseudogen" in " ".join(marks) or bool(top.get("pseudogene"))

    @property
    def is_gene(self) -> bool:
        return bool(self.gene or self.rnas) or self.top.kind.endswith("gene")


def model_of(rows: list[Row], gene: Gene | None) -> Model:
    coding: dict[str, list[Row]] = {each.id: [] for each in gene.transcripts} if gene else {}
    own: dict[str, Row] = {}
    rnas, with_cds = [], set()
    for row in rows:
        if row.kind == "CDS":
            for parent in row.parents:
                if parent not in with_cds:
                    with_cds.add(parent)
                    coding.get(parent, []).append(row)
        elif role_of(row.kind) < EXON:
            if (name := row.id) in coding:
                own[name] = row
            elif row.kind in RNA_KEYS:
                rnas.append(row)
    for name, found in coding.items():
        found += [own.get(name, rows[0]), rows[0]]
    # A transcript with a CDS that is not among the gene's is trans-spliced, or a pseudogene's.
    return Model(
        rows[0], gene, coding, _with_exons([r for r in rnas if r.id not in with_cds], rows), rows
    )


def _with_exons(rnas: list[Row], rows: list[Row]) -> list[Rna]:
    exons = defaultdict(list)
    for row in rows if rnas else ():
        for parent in row.parents if row.kind.endswith("exon") else ():
            exons[parent].append(Interval(row.start, row.end))
    return [Rna(row, merge(exons[row.id] or [Interval(row.start, row.end)])) for row in rnas]
