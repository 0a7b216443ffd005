"""Says what supports each mRNA, and counts it for the summary."""

from collections.abc import Sequence

import numpy as np

from genecad.evidence.homologs import Homologs
from genecad.evidence.junctions import Junctions
from genecad.evidence.store import Evidence
from genecad.evidence.weights import shipped_weights
from genecad.genes import LONGEST_BRIDGE, STRANDS, Gene, Transcript

GOOD_IDENTITY, GOOD_COVERAGE = 0.5, 0.8
"""Enough to name a gene after its homolog."""
STRONG_READS = 10
"""A strong junction has this many, and is likelier than not an intron of a main isoform."""


def add_support(mrna: Transcript, junctions: Junctions | None, homologs: Homologs) -> None:
    introns = [each for each in mrna.introns if each.end - each.start > LONGEST_BRIDGE]
    if junctions is not None and introns:
        share = sum(junctions.reads_of(each) > 0 for each in introns) / len(introns)
        mrna.attributes["supported_introns"] = _share(share)
    if homologs and (hit := homologs.best_hit(mrna.cds, mrna.phase)):
        name, _, description = hit.title.partition(" ")
        mrna.attributes["homolog"] = name
        mrna.attributes["homolog_identity"] = _share(hit.identity)
        mrna.attributes["homolog_coverage"] = _share(hit.coverage)
        coverage = min(hit.coverage, hit.homolog_coverage or 0)
        if description and hit.identity >= GOOD_IDENTITY and coverage >= GOOD_COVERAGE:
            mrna.attributes["homolog_description"] = description


def _share(share: float) -> str:
    return f"{round(share, 2):g}"


def count_support(evidence: Evidence, name: str, genes: Sequence[Gene]) -> dict[str, int]:
    """Counts for one sequence, to be summed. A gene goes by its main isoform."""
    mains = [gene.transcripts[0] for gene in genes]
    shares = [float(main.attributes.get("supported_introns", 0)) for main in mains]
    with_homolog = ["homolog" in main.attributes for main in mains]
    strong = unexplained = 0
    for strand in STRANDS:
        if not len(hints := evidence.hints(name, strand)):
            continue
        junctions = Junctions(hints, shipped_weights())
        is_strong = (junctions.reads >= STRONG_READS) & (junctions.log_odds > 0)
        mrnas = (mrna for gene in genes if gene.strand == strand for mrna in gene.transcripts)
        introns = {intron for mrna in mrnas for intron in mrna.introns}
        is_used = np.array([place in introns for place in junctions.numbers], dtype=bool)
        strong += int(is_strong.sum())
        unexplained += int((is_strong & ~is_used).sum())
    return {
        "genes": len(genes),
        "spliced_genes": sum(len(main.exons) > 1 for main in mains),
        "genes_with_rna": sum(share > 0 for share in shares),
        "genes_fully_supported": shares.count(1),
        "genes_with_homolog": sum(with_homolog),
        "supported_genes": sum(map(any, zip(shares, with_homolog, strict=True))),
        "isoforms": sum(len(gene.transcripts) - 1 for gene in genes),
        "strong_junctions": strong,
        "unexplained_junctions": unexplained,
    }
