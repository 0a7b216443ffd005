"""Prints the tables of docs/evidence.md.

DATA has the development sets in dev/, the training sets in train/, and real files in evidence/.
The part `formats` needs STAR and samtools, and `reading` samtools.
"""

import gzip
import subprocess
import time
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import click
import numpy as np
from measuring import GENECAD, measure

import genecad
from genecad.cli.example import GENOME as EXAMPLE
from genecad.cli.example import REFERENCE
from genecad.evaluation.cds import cds_figures
from genecad.genes import Gene
from genecad.io.products import fasta_record

RELATIVES_OF_JUJUBE = ("arabidopsis_chr1", "arabidopsis_chr5", "cacao", "medicago", "moringa")
BAM_BASES, BAM_READS = 110_000, 10_000_000
COLUMNS = "Set | Evidence | Gene F1 | Main isoforms alone | Transcript F1 | Further isoforms right"
Row = list[str]


def read_rows(path: Path) -> list[Row]:
    with gzip.open(path, "rt") as lines:
        return [line.rstrip().split("\t") for line in lines]


def write_rows(path: Path, rows: Iterable[Sequence[Any]]) -> Path:
    path.write_text("".join("\t".join(map(str, row)) + "\n" for row in rows))
    return path


def hint(name: str, first: int | str, last: int | str, reads: int | str) -> tuple:
    return name, "b2h", "intron", first, last, 0, ".", ".", f"mult={reads};src=E"


def chains(genes: Iterable[Gene], isoforms: slice = slice(None)) -> set[tuple]:
    return {(gene.sequence, mrna.cds) for gene in genes for mrna in gene.transcripts[isoforms]}


class Bench:
    def __init__(self, data: Path, work: Path, model: str) -> None:
        self.data, self.work, self.model = data, work, model
        self.random, self.has_rows = np.random.default_rng(0), False

    def predict(self, genome: Path, folder: Path | None = None, **evidence: Any) -> list[Gene]:
        options = {"model": self.model, "adapt": "no", "threads": 1, "keep_scores": bool(folder)}
        return list(genecad.predict(genome, folder, **options, **evidence))

    def row(self, name: str, label: str, kept: bool = False, **evidence: Any) -> None:
        """With `kept`, a set is scored only the first time."""
        if not self.has_rows:
            self.has_rows = True
            self.predict(EXAMPLE, rna=[REFERENCE])  # So that no row pays for start-up.
            print(f"\n| {COLUMNS} | CPU s |\n{'|---' * 7}|")
        folder, started = self.data / "dev" / name, time.process_time()
        try:
            output = self.work / name if kept else None
            genes = self.predict(folder / "genome.fa.gz", output, **evidence)
        except genecad.GenecadError as error:
            print(f"| {name} | {label} | Refused: {str(error).partition(': ')[2]} |", flush=True)
            return
        seconds = time.process_time() - started
        reference = genecad.read_annotation(folder / "annotation.gff3.gz")
        mains = [replace(gene, transcripts=gene.transcripts[:1]) for gene in genes]
        known, made, further = chains(reference), chains(genes), chains(genes, slice(1, None))
        figures = [100 * cds_figures(reference, each)["locus"]["f1"] for each in (genes, mains)]
        figures.append(200 * len(known & made) / (len(known) + len(made)))
        cells = [f"{each:.1f}" for each in figures] + [f"{len(known & further)} of {len(further)}"]
        print(f"| {name} | {label} | {' | '.join(cells)} | {seconds:.1f} |", flush=True)

    def rna(self) -> None:
        folder = self.data / "dev/arabidopsis"
        introns, transcripts = folder / "rna_introns.gff.gz", folder / "rna_transcripts.bed.gz"
        self.row("arabidopsis", "None")
        self.row("arabidopsis", "Junctions", rna=[introns])
        self.row("arabidopsis", "Junctions and transcripts", rna=[introns, transcripts])
        places, reads = self._junctions()
        fewer = zip(places, np.random.default_rng(0).binomial(reads, 0.1), strict=True)
        tenth = write_rows(self.work / "tenth.gff", (hint(*place, n) for place, n in fewer if n))
        self.row("arabidopsis", "Junctions of a tenth of the reads", rna=[tenth])

    def _junctions(self) -> tuple[list[tuple[str, int, int]], list[int]]:
        rows = read_rows(self.data / "dev/arabidopsis/rna_introns.gff.gz")
        attributes = (dict(each.split("=") for each in row[8].split(";")) for row in rows)
        places = [(row[0], int(row[3]), int(row[4])) for row in rows]
        return places, [int(each.get("mult", 1)) for each in attributes]

    def wrong(self) -> None:
        places, reads = self._junctions()
        ((name, letters),) = genecad.read_genome(self.data / "dev/arabidopsis/genome.fa.gz").items()
        starts = self.random.integers(1, len(letters) - 5000, len(places)).tolist()
        donors = [letters.find("GT", start) for start in starts]
        kinds = {
            "Junctions with their counts shuffled": self.random.permutation(places),
            "Junctions moved at random": [(name, start, start + 99) for start in starts],
            "Junctions moved to a random GT and AG": [
                (name, donor + 1, letters.find("AG", donor + 80) + 2) for donor in donors
            ],
        }
        for label, moved in kinds.items():
            rows = (hint(*place, count) for place, count in zip(moved, reads, strict=True))
            self.row("arabidopsis", label, rna=[write_rows(self.work / "wrong.gff", rows)])
        foreign = self.data / "evidence/chr1_nanopore.bam"
        self.row("arabidopsis", "Reads aligned to another assembly", rna=[foreign])
        rice = self.data / "evidence/oryza_brachyantha_proteins.faa.gz"
        self.row("arabidopsis", "Proteins of a grass", homologs=[rice])

    def homologs(self) -> None:
        files, proteins = self.data / "evidence", self.work / "relatives.faa"
        if not proteins.exists():
            proteins.write_text("".join(map(self._proteins, RELATIVES_OF_JUJUBE)))
        for name, label, fasta in (
            ("jujube", "42,000 proteins", [files / "eudicot_proteins.faa.gz", proteins]),
            ("rice", "Proteins of *O. brachyantha*", [files / "oryza_brachyantha_proteins.faa.gz"]),
        ):
            self.row(name, "None", kept=True)
            self.row(name, f"{label}, on kept scores", kept=True, homologs=fasta)
        self.row("jujube", "miniprot's alignments", homologs=[files / "jujube_miniprot.gff.gz"])

    def _proteins(self, name: str) -> str:
        genome = genecad.read_genome(self.data / "train" / name / "genome.fa.gz")
        return "".join(
            fasta_record(gene.id, genecad.protein(gene, genome, gene.transcripts.index(gene.main)))
            for gene in genecad.read_annotation(self.data / "train" / name / "annotation.gff3.gz")
        )

    def formats(self) -> None:
        """STAR aligns real reads again, and its junctions are given in four formats."""
        work, reads = self.work / "star", self.data / "evidence/chr1_illumina.bam"
        work.mkdir(exist_ok=True)
        ((name, letters),) = genecad.read_genome(self.data / "dev/arabidopsis/genome.fa.gz").items()
        (work / "genome.fa").write_text(fasta_record(name, letters[:BAM_BASES]))
        measure("samtools", "fastq", "-o", work / "reads.fq", "-0", work / "single.fq", reads)
        index = "--runMode genomeGenerate --genomeFastaFiles genome.fa --genomeSAindexNbases 7"
        align = "--outSAMtype BAM Unsorted --outFilterMultimapNmax 1 --outFilterType BySJout"
        for options in (index, f"--readFilesIn reads.fq,single.fq {align}"):
            measure("STAR", "--genomeDir", "index", *options.split(), cwd=work)
        rows = [line.split() for line in (work / "SJ.out.tab").read_text().splitlines()]
        paths = [
            work / "Aligned.out.bam",
            work / "SJ.out.tab",
            write_rows(work / "a.bed", ((name, int(r[1]) - 1, r[2], ".", r[6]) for r in rows)),
            write_rows(work / "hints.gff", (hint(name, r[1], r[2], r[6]) for r in rows)),
        ]
        first, *others = (self.predict(work / "genome.fa", rna=[path]) for path in paths)
        same = all(each == first for each in others)
        print(f"\n{len(rows)} junctions and {len(first)} genes. The same in all formats: {same}")

    def reading(self) -> None:
        small, large = self.data / "evidence/chr1_illumina.bam", self.work / "large.bam"
        count = int(subprocess.check_output(["samtools", "view", "-c", small]))
        measure("samtools", "cat", "-o", large, *[small] * -(-BAM_READS // count))
        genome = self.work / "genome.zarr.zip"
        measure(
            *GENECAD, "tokenize", "-i", self.data / "dev/arabidopsis/genome.fa.gz", "-o", genome
        )
        command = *GENECAD, "evidence", genome, "-o", self.work / "evidence.npz", "--rna"
        measure(*command, small)  # Numba compiles on a first run.
        peer, ours = measure("samtools", "view", "-c", large), measure(*command, large)
        large.unlink()
        print(f"\n{BAM_READS:,} reads: samtools view -c {peer.cpu:.1f} CPU s, ", end="")
        print(f"genecad evidence {ours.cpu:.1f} CPU s and {ours.peak_mb} MB")


PARTS = ("reading", "formats", "rna", "homologs", "wrong")
"""`reading` is first, because a child process starts with the peak memory of its parent."""


@click.command(help=__doc__)
@click.argument("data", type=click.Path(exists=True, resolve_path=True, path_type=Path))
@click.argument("work", type=click.Path(file_okay=False, resolve_path=True, path_type=Path))
@click.argument("parts", type=click.Choice(PARTS), nargs=-1)
@click.option("--model", default="compact", show_default=True)
def main(data: Path, work: Path, parts: Sequence[str], model: str) -> None:
    work.mkdir(parents=True, exist_ok=True)
    bench = Bench(data, work, model)
    for part in PARTS:
        if part in (parts or PARTS):
            getattr(bench, part)()


if __name__ == "__main__":
    main()
