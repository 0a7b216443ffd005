"""Damaged annotations must give genes that can be used, or a GenecadError.

For a long run: python tests/fuzz_annotation.py SECONDS
"""

import random
from itertools import pairwise

from dialects import DIALECTS, random_genes, structure
from fuzzing import damage_rows, fuzz
from genecad.errors import GenecadError
from genecad.evaluation import evaluate
from genecad.io.annotation import read_annotation
from genecad.io.gff_row import rows_text
from genecad.io.loci import read_loci

FRAGMENTS = [
    *(bytes([byte]) for byte in b'\t\n\r ;=,"%#>.+-?012\0\xff'),
    *b"CDS exon gene mRNA stop_codon Parent= ID= gene_id transcript_id start_range= nan".split(),
    *b"geneID= locus_tag= pseudo=true protein g0 g0.t1 g1.t1".split(),
    *(
        b"",
        b"##FASTA\n",
        b"%zz",
        b"1e3",
        b"0.5",
        b"9" * 11,
        b"9" * 5000,
        "²\ufeff".encode(),
        b"\x1f\x8b",
    ),
]


def check_intervals(transcript):
    edges = [edge for interval in transcript.exons for edge in interval]
    assert edges[0] >= 0 and all(left < right for left, right in pairwise(edges))
    assert all(a.start < b.start and a.end < b.end for a, b in pairwise(transcript.cds))
    assert all(
        any(a <= start < end <= b for a, b in transcript.exons) for start, end in transcript.cds
    )
    assert len(transcript.cds_confidence) in (0, len(transcript.cds))


def check_loci(path, genes):
    """The whole file can be written again, and each gene's rows go by its IDs."""
    try:
        annotation = read_loci(path)
    except GenecadError as error:
        # These concern rows that reading the genes alone passes over.
        assert "whole numbers" in str(error) or "is already used" in str(error)
        return
    assert structure(annotation.genes) == structure(genes)
    ids = [each.id for gene in annotation.genes for each in (gene, *gene.transcripts)]
    assert len(set(ids)) == len(ids)
    for locus in annotation.loci:
        rows = locus.rows()
        rows_text(rows).encode()
        assert len(rows) >= locus.text.count("\n")
        for transcript in locus.gene.transcripts if locus.gene else ():
            assert any(row.id == locus.gene.id for row in rows)
            assert any(row.id == transcript.id and locus.gene.id in row.parents for row in rows)
            assert any(row.kind == "CDS" and transcript.id in row.parents for row in rows)


def survives(seed, path):
    """Whether the file was read. Any other failure than a clean refusal is raised."""
    rng = random.Random(seed)
    lines = rng.choice(list(DIALECTS.values()))(random_genes(rng.random(), count=2))
    path.write_bytes(damage_rows(lines, FRAGMENTS, rng))
    try:
        genes = read_annotation(path, noncoding=seed % 4 == 1)
    except GenecadError as error:
        assert str(path) in str(error)
        return False
    for gene in genes:
        for transcript in gene.transcripts:
            check_intervals(transcript)
    if genes and seed % 4 < 2:
        figures = evaluate(genes, genes)
        for section in figures.keys() & {"cds", "sites", "structure", "gffcompare"}:
            assert all(
                level["f1"] == 1 for level in figures[section].values() if level["predicted"]
            )
    if seed % 4 > 1:
        check_loci(path, genes)
    return True


if __name__ == "__main__":
    fuzz(survives)
