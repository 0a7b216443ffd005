"""Time and memory of `genecad export`, beside gffread writing the proteins of the same genes.

python benchmarks/export.py ANNOTATION GENOME [--genes 100000]

The annotation and its genome are repeated under new names until there are enough genes.
"""

import argparse
import subprocess
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from measuring import GENECAD, measure

from genecad.io.annotation import read_annotation
from genecad.io.fasta import read_fasta
from genecad.io.gff import gff3_rows
from genecad.io.products import fasta_record
from genecad.tokens import to_letters


def repeat(annotation: Path, genome: Path, wanted: int, gff: Path, fasta: Path) -> str:
    genes = read_annotation(annotation)
    records = "".join(fasta_record(f"@{name}", to_letters(own)) for name, own in read_fasta(genome))
    rows = "".join(
        gff3_rows(
            replace(
                gene,
                id=f"@{gene.id}",
                sequence=f"@{gene.sequence}",
                transcripts=[replace(each, id=f"@{each.id}") for each in gene.transcripts],
            )
        )
        for gene in genes
    )
    copies = -(-wanted // len(genes))
    for path, text in ((gff, rows), (fasta, records)):
        with path.open("w") as output:
            output.writelines(text.replace("@", f"c{copy}_") for copy in range(copies))
    return f"{copies * len(genes):,} genes, {fasta.stat().st_size / 1e6:,.0f} MB of FASTA"


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("annotation", type=Path)
    parser.add_argument("genome", type=Path)
    parser.add_argument("--genes", type=int, default=100_000)
    given = parser.parse_args()
    with TemporaryDirectory() as work:
        gff, fasta = Path(work, "genes.gff3"), Path(work, "genome.fa")
        print(repeat(given.annotation, given.genome, given.genes, gff, fasta))
        quiet = {"stderr": subprocess.DEVNULL}
        peer = measure("gffread", "-g", fasta, "-y", Path(work, "proteins.faa"), gff, **quiet)
        print("| Format | CPU s | Times gffread's | Peak MB |\n|---|---|---|---|")
        for kind in ("ncbi", "ena", "gff3"):
            options = ("--format", kind, "--locus-tag", "ABC", "-o", Path(work, "out"))
            cost = measure(*GENECAD, "export", gff, "-i", fasta, *options, **quiet)
            print(f"| `{kind}` | {cost.cpu:.0f} | {cost.cpu / peer.cpu:.1f} | {cost.peak_mb:,} |")


if __name__ == "__main__":
    main()
