"""A small genome with known transcripts, and their evidence in each format that users bring."""

from collections import Counter

import numpy as np
import pysam

from decoding import random_gene
from genecad.evidence.gather import gather
from genecad.evidence.hints import Hint, of_kind
from genecad.genes import STRANDS, gaps


class Case:
    """One spliced gene on each sequence. `junctions` has reads by (name, strand, start, end)."""

    def __init__(self, seed, sequences=6):
        self.random = random = np.random.default_rng(seed)
        self.genome, self.genes, self.junctions = {}, {}, Counter()
        while len(self.genome) < sequences:
            tokens, gene = random_gene(random)
            mrna, name = gene.transcripts[0], f"seq|{len(self.genome)}"
            if len(mrna.exons) > 2:
                self.genome[name], self.genes[name] = tokens, (gene.strand, mrna)
                for intron in mrna.introns:
                    self.junctions[name, gene.strand, *intron] = int(random.integers(1, 9))

    def gather(self, folder, rna=(), homologs=()):
        return gather(rna, homologs, self.genome, folder / "evidence.npz", "digest")

    def found(self, evidence, kind=Hint.JUNCTION):
        return {
            (name, strand, start, end): weight
            for name in self.genome
            for strand in STRANDS
            for start, end, weight in of_kind(evidence.hints(name, strand), kind)[
                ["start", "end", "weight"]
            ].tolist()
        }


def table(rows):
    return "".join("\t".join(map(str, row)) + "\n" for row in rows)


def star(case):
    return table(
        (name, start + 1, end, 0, 0, 0, reads, 0, 30)
        for (name, _, start, end), reads in case.junctions.items()
    )


def intron_bed(case):
    return table(
        (name, start, end, ".", reads, strand)
        for (name, strand, start, end), reads in case.junctions.items()
    )


def bed12(name, strand, exons, score):
    start, end = exons[0][0], exons[-1][1]
    sizes = "".join(f"{last - first}," for first, last in exons)
    offsets = ",".join(str(first - start) for first, _ in exons)
    return name, start, end, "x", score, strand, start, end, "255,0,0", len(exons), sizes, offsets


def junction_bed(case):
    return "track name=junctions\n" + table(
        bed12(name, "?", [(start - 20, start), (end, end + 31)], reads)
        for (name, _, start, end), reads in case.junctions.items()
    )


def augustus(case):
    return table(
        (
            name,
            "b2h",
            "intron",
            start + 1,
            end,
            0,
            ".",
            ".",
            f"mult={reads};" * (reads > 1) + "src=E",
        )
        for (name, _, start, end), reads in case.junctions.items()
    )


def sam(case):
    rows = [("@SQ", f"SN:{name}", f"LN:{len(tokens)}") for name, tokens in case.genome.items()]
    reads = []
    for (name, _, start, end), count in case.junctions.items():
        for flag in [*case.random.choice([0, 16, 1024], count), 256, 512]:
            cigar = f"3S10M2I3D4=1X{end - start}N20M5H"
            reads.append(("read", flag, name, start - 17, 60, cigar, "*", 0, 0, "*", "*"))
        reads.append(("read", 0, name, start, 60, "50M", "*", 0, 0, "*", "*"))
    return table([*rows, *reads, ("read", 4, "*", 0, 0, "*", "*", 0, 0, "ACGT", "*")])


def packed(text, path, mode="wb"):
    """SAM text as a BAM or CRAM file."""
    source = path.with_suffix(".source")
    source.write_text(text)
    options = [b"no_ref=1"] if mode == "wc" else []
    with (
        pysam.AlignmentFile(source, check_sq=False) as reads,
        pysam.AlignmentFile(path, mode, template=reads, format_options=options) as output,
    ):
        for read in reads:
            output.write(read)
    return path


def transcript_bed(case):
    return table(bed12(name, ".", mrna.exons, 7) for name, (_, mrna) in case.genes.items())


def gtf(case):
    rows = []
    for name, (strand, mrna) in case.genes.items():
        ids = 'gene_id "g"; transcript_id "g.1"; cov "7.0";'
        for kind, (start, end) in [("transcript", (mrna.start, mrna.end))] + [
            ("exon", exon) for exon in mrna.exons
        ]:
            rows.append((name, "StringTie", kind, start + 1, end, 1000, strand, ".", ids))
    return table(rows[index] for index in case.random.permutation(len(rows)))


def long_reads(case):
    rows = [("@SQ", f"SN:{name}", f"LN:{len(tokens)}") for name, tokens in case.genome.items()]
    for name, (_, mrna) in case.genes.items():
        for shift in range(-3, 4):
            sizes = [end - start for start, end in mrna.exons]
            sizes[0] += 150 + shift
            sizes[-1] += 150
            introns = [f"{end - start}N" for start, end in gaps(mrna.exons)]
            cigar = "".join(
                f"{size}M{gap}" for size, gap in zip(sizes, [*introns, ""], strict=True)
            )
            rows.append(("r", 0, name, mrna.start - 149 - shift, 60, cigar, "*", 0, 0, "*", "*"))
    return table(rows)


def miniprot(case):
    rows = []
    for number, (name, (strand, mrna)) in enumerate(case.genes.items()):
        tail = f"Rank=1;Identity=0.7500;Target=protein{number}"
        whole = (mrna.cds[0].start + 1, mrna.cds[-1].end, 500, strand)
        rows.append((name, "miniprot", "mRNA", *whole, ".", f"ID=MP1;{tail} 1 90"))
        for index, (start, end) in enumerate(mrna.cds[:: 1 if strand == "+" else -1]):
            text = f"Parent=MP1;{tail} {1 + 10 * index} 90"
            rows.append((name, "miniprot", "CDS", start + 1, end, 100, strand, 0, text))
    return "##gff-version 3\n##PAF\tprotein0\t90\n" + table(rows)


def fasta(case):
    letters = list("ACDEFGHIKLMNPQRSTVWY")
    return "".join(
        f">p{number} a protein\n{''.join(case.random.choice(letters, 60))}\nMKV*\n"
        for number in range(3)
    )


JUNCTION_FORMATS = [star, intron_bed, junction_bed, augustus, sam]
RNA_FORMATS = [*JUNCTION_FORMATS, transcript_bed, gtf, long_reads]
