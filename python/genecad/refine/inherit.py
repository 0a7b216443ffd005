"""The rows of a gene that takes the place of others, with what was known of those."""

from collections.abc import Iterable, Sequence

from genecad.genes import Gene
from genecad.io.annotation_rows import TRANSCRIPT_KINDS
from genecad.io.attributes import END_MARKS, escape
from genecad.io.gff_row import Row
from genecad.io.loci import Locus

OF_THE_MODEL = {
    *("ID", "Parent", *END_MARKS, "caution", "masked_fraction", "protein_score"),
    *("supported_introns", "homolog_identity", "homolog_coverage", "exon_number", "Target"),
    *("_AED", "_eAED", "_QI", "valid_orf", "valid_ORF", "valid_ORFs", "matches_ref_protein"),
    *("missing_start_codon", "missing_stop_codon", "inframe_stop_codon"),
}
"""Attributes of ours, MAKER's and Liftoff's that describe a structure, and go with it."""
END_TAGS = ("cds_start_NF", "cds_end_NF", "mRNA_start_NF", "mRNA_end_NF")


def inherit(rows: list[Row], gene: Gene, predecessors: Sequence[Locus]) -> list[Row]:
    """The gene's rows with the attributes, and the non-coding transcripts, of its predecessors."""
    of_genes, of_transcripts, of_cds, kept = [], [], [], []
    for locus in predecessors:
        assert locus.gene
        old, own = locus.gene, locus.rows()
        transcripts = sorted(old.transcripts, key=lambda each: each is not old.main)
        of_genes += [row.tags for row in own if row.id == old.id]
        of_transcripts += [row.tags for row in own if row.id == transcripts[0].id]
        of_cds += [
            row.tags for row in own if row.kind == "CDS" and transcripts[0].id in row.parents
        ]
        kept += _other_transcripts(own, old, gene.id)
    for row in rows:
        if row.id == gene.id:
            row.tags |= _combined(of_genes)
            row.start = min([row.start, *(each.start for each in kept)])
            row.end = max([row.end, *(each.end for each in kept)])
        elif row.id == gene.main.id:
            row.tags |= _combined(of_transcripts)
        elif row.kind == "CDS" and gene.main.id in row.parents:
            row.tags |= _combined(of_cds)
    return rows + kept


def _combined(tags: Iterable[dict[str, str]]) -> dict[str, str]:
    """Values that differ become a list."""
    values: dict[str, dict[str, None]] = {}
    for key, value in (pair for own in tags for pair in own.items()):
        if key == "tag":
            value = ",".join(tag for tag in value.split(",") if tag not in END_TAGS)
        if value and key not in OF_THE_MODEL:
            values.setdefault(key, {})[value] = None
    return {key: ",".join(own) for key, own in values.items()}


def _other_transcripts(rows: list[Row], old: Gene, gene_id: str) -> list[Row]:
    """The rows below the gene that are of none of its coding transcripts."""
    gone = {transcript.id for transcript in old.transcripts}
    staying, kept = {old.id}, []
    for row in rows:
        parents = [name for name in row.parents if name in staying]
        is_part = old.id in parents and not row.kind.endswith(("RNA", *TRANSCRIPT_KINDS))
        if parents and row.id not in gone and not (is_part and _is_structure(row)):
            names = (gene_id if name == old.id else name for name in parents)
            row.tags |= {"Parent": ",".join(map(escape, names))}
            staying.add(row.id)
            kept.append(row)
    return kept


def _is_structure(row: Row) -> bool:
    return row.kind.endswith(("exon", "intron", "codon", "UTR"))
