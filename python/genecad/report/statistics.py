"""The table of annotation statistics that a genome paper prints."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from genecad.evaluation.display import tab_separated

# Each row's label and its place in the summary.
SECTIONS = {
    "Annotated sequence": {
        "Length (bp)": "genome.bases",
        "Sequences": "genome.sequences",
        "N50 (bp)": "genome.n50",
        "GC (%)": "genome.gc_share",
        "N (%)": "genome.n_share",
        "Soft-masked (%)": "genome.masked_share",
    },
    "Genes": {
        "Protein-coding genes": "genes.final",
        "Transcripts": "genes.transcripts",
        "Genes per Mb": "genes.per_mb",
        "Single-exon genes": "genes.single_exon",
        "Genes with a 5' UTR": "genes.with_utr5",
        "Genes with a 3' UTR": "genes.with_utr3",
        "Complete ORFs (%)": "genes.valid_orf_share",
        "Partial genes": "genes.partial",
    },
    "Structure": {
        "Mean gene length (bp)": "genes.mean_gene_length",
        "Mean transcript length (bp)": "genes.mean_transcript_length",
        "Mean coding length (bp)": "genes.mean_cds_length",
        "Mean coding exons per gene": "genes.mean_cds_exons",
        "Mean coding exon length (bp)": "genes.mean_coding_exon_length",
        "Mean intron length (bp)": "genes.mean_intron_length",
        "Mean 5' UTR length (bp)": "genes.mean_utr5_length",
        "Mean 3' UTR length (bp)": "genes.mean_utr3_length",
    },
    "Cautions": {
        "Genes that span a gap": "genes.cautions.gap",
        "Genes with a frameshift": "genes.cautions.frameshift",
        "Genes with an inner stop codon": "genes.cautions.inner_stop",
        "Genes with a transposon domain": "genes.cautions.transposon",
    },
    "Evidence": {
        "Supported genes": "evidence.counts.supported_genes",
        "Genes with reads for an intron": "evidence.counts.genes_with_rna",
        "Genes with reads for every intron": "evidence.counts.genes_fully_supported",
        "Genes with a homolog": "evidence.counts.genes_with_homolog",
        "Strong junctions": "evidence.counts.strong_junctions",
        "Strong junctions in no gene": "evidence.counts.unexplained_junctions",
    },
    "BUSCO": {
        "Complete (%)": "busco.complete",
        "Single-copy (%)": "busco.single",
        "Duplicated (%)": "busco.duplicated",
        "Fragmented (%)": "busco.fragmented",
        "Missing (%)": "busco.missing",
    },
}


class Statistic(NamedTuple):
    label: str
    value: float


def statistics(summary: Mapping[str, Any]) -> dict[str, list[Statistic]]:
    """The rows of each section, leaving out what the summary does not know."""
    sections: dict[str, list[Statistic]] = {}
    for section, rows in SECTIONS.items():
        for label, place in rows.items():
            value: Any = summary
            for key in place.split("."):
                value = (value or {}).get(key)
            if value is not None:
                value *= 100 if label.endswith("(%)") else 1
                rounded = round(value) if label.endswith("(bp)") else round(value, 1)
                sections.setdefault(section, []).append(Statistic(label, rounded))
    return sections


def statistics_tsv(summary: Mapping[str, Any]) -> str:
    rows = ((section, *row) for section, own in statistics(summary).items() for row in own)
    return tab_separated([("section", "statistic", summary["name"]), *rows])
