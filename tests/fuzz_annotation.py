"""Damaged annotations must give genes that can be used, or a GenecadError.

For a long run: python tests/fuzz_annotation.py SECONDS
"""

import gzip
import logging
import random
import sys
import time
from contextlib import suppress
from itertools import pairwise
from pathlib import Path
from tempfile import TemporaryDirectory

from dialects import DIALECTS, random_genes, structure
from genecad.errors import GenecadError
from genecad.evaluation import evaluate
from genecad.io.annotation import read_annotation
from genecad.io.bed import read_intervals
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

REPEATMASKER = """\
   SW   perc perc perc  query     position in query    matching  repeat        position in repeat
score   div. del. ins.  sequence  begin end   (left)   repeat    class/family  begin  end (left) ID

  463    1.3  0.6  1.7  c             1    10   (90) + Copia-1   LTR/Copia         1   10  (500)  1
   15   20.1  0.0  0.0  c            21    28   (72) + (TA)n     Simple_repeat     1    8    (0)  2
 1274   18.0  3.1  0.4  c             6    20   (80) C hAT-3     DNA/hAT       (310)   15     1 3 *
   12    9.9  0.0  0.0  c            51    70   (30) + A-rich    Low_complexity    1   20    (0)  4
  302    7.7  0.0  2.0  c            31    40   (60) C rnd-1     Unknown         (0)   10      1  5
"""


def damaged(rng):
    lines = rng.choice(list(DIALECTS.values()))(random_genes(rng.random(), count=2))
    if rng.random() < 0.05:
        lines = REPEATMASKER.splitlines(keepends=True)
    rows = [line.encode().split(b"\t") for line in lines]
    for _ in range(rng.choice((1, 2, 3, 10))):
        columns, other = rng.choice(rows), rng.choice(rows)
        at = rng.randrange(len(columns))
        cut = rng.randint(0, len(columns[at]))
        match rng.randrange(6):
            case 0:
                columns[at] = rng.choice(FRAGMENTS)
            case 1:
                columns[at] = columns[at][:cut] + rng.choice(FRAGMENTS) + columns[at][cut:]
            case 2:
                columns[at] = other[min(at, len(other) - 1)]
            case 3:
                rows.insert(rng.randrange(len(rows)), list(columns))
            case 4:
                columns[at] = columns[at][:cut] + columns[at][cut + rng.randint(1, 9) :]
            case 5:
                columns[:] = [b""]
    data = b"".join(b"\t".join(columns) for columns in rows)
    data = bytearray(gzip.compress(data) if rng.random() < 0.1 else data)
    if data and rng.random() < 0.1:
        data[rng.randrange(len(data))] = rng.randrange(256)
    return data[: rng.randint(0, len(data))] if rng.random() < 0.1 else data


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
        assert "whole numbers" in str(error)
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
    path.write_bytes(damaged(random.Random(seed)))
    with suppress(GenecadError):
        read_intervals(path)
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
    logging.disable()
    deadline, seed, read = time.monotonic() + float(sys.argv[1]), 0, 0
    with TemporaryDirectory() as folder:
        try:
            while time.monotonic() < deadline:
                seed += 1
                read += survives(seed, Path(folder, "damaged.gff"))
        finally:
            print(f"stopped at seed {seed}: {read} files were read, and the others refused")
