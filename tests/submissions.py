"""A small assembly whose genes have each fault that export deals with, and NCBI's validator."""

import random
import subprocess

from genecad.genes import Gene, Interval, Transcript, splice
from genecad.intervals import merge
from genecad.io.gff import gff3_rows
from genecad.tokens import encode, translate

CODONS = [a + b + c for a in "ACGT" for b in "ACGT" for c in "ACGT"]
CODONS = [codon for codon in CODONS if translate(encode(codon)) != "*"]
COMPLEMENTS = str.maketrans("ACGT", "TGCA")


def letters(rng, count):
    return "".join(rng.choices("ACGT", k=count))


def parts_of(fault, rng):
    """A gene as pairs of a kind and letters. Its second coding exon begins on a codon."""
    first, second, third = ("".join(rng.choices(CODONS, k=count)) for count in (40, 60, 30))
    utr5, utr3 = [("utr", letters(rng, 50))], [("utr", letters(rng, 80))]
    start, stop, middle = "ATG", "TAA", [("cds", second)]
    introns = [("intron", f"GT{letters(rng, 60)}AG") for _ in range(2)]

    def interrupted(kind, text):
        return [("cds", second[:90]), (kind, text), ("cds", second[90:])]

    match fault:
        case "no_utrs":
            utr5 = utr3 = []
        case "no_start":
            start = "GCT"
        case "no_stop":
            stop, utr3 = "GC", []
        case "stop_left_out":
            stop, utr3 = "", [("utr", "TAG" + letters(rng, 40))]
        case "frameshift":
            middle = interrupted("intron", "C")
        case "stepped_over_stop":
            middle = interrupted("intron", "TGA")
        case "inner_stop":
            middle = interrupted("cds", "TGA")
        case "gap_in_intron":
            introns[0] = ("intron", f"GTAAGT{'N' * 100}TTGCAG")
        case "known_gap_in_exon":
            middle = interrupted("cds", "N" * 30)
        case "unknown_gap_in_exon":
            middle = interrupted("cds", "N" * 100)
        case "mostly_gap":
            middle = interrupted("cds", "N" * 900)
        case "exon_ends_in_gap":
            middle = [("cds", "N" * 21 + second)]
            introns[0] = ("intron", f"GT{letters(rng, 60)}NNNNN")
        case "utr_in_gap":
            utr3 = [("utr", letters(rng, 30) + "N" * 20), ("gap", "N" * 20)]
        case "short_utr_intron":
            utr5 = [*utr5, ("intron", "GTAG"), ("utr", letters(rng, 20))]
    coding = [("cds", start + first), introns[0], *middle, introns[1], ("cds", third + stop)]
    return [("gap", letters(rng, 200)), *utr5, *coding, *utr3, ("gap", letters(rng, 200))]


FAULTS = [
    "sound",
    "no_utrs",
    "isoforms",
    "no_start",
    "no_stop",
    "stop_left_out",
    "frameshift",
    "stepped_over_stop",
    "inner_stop",
    "gap_in_intron",
    "known_gap_in_exon",
    "unknown_gap_in_exon",
    "mostly_gap",
    "exon_ends_in_gap",
    "utr_in_gap",
    "short_utr_intron",
]


def write_assembly(folder, seed=0):
    """Writes genome.fa and genes.gff3, with a gene `FAULT+` and `FAULT-` for each fault.

    Returns the protein of each transcript, as its coding rows spell it.
    """
    rng, text, genes = random.Random(seed), "", []
    for fault in FAULTS:
        for strand in "+-":
            parts = parts_of(fault, rng)
            if strand == "-":
                parts = [(kind, own.translate(COMPLEMENTS)[::-1]) for kind, own in parts[::-1]]
            spans = []
            for kind, own in parts:
                spans.append((kind, Interval(len(text), len(text := text + own))))
            cds = merge(span for kind, span in spans if kind == "cds")
            exons = merge(span for kind, span in spans if kind in ("cds", "utr"))
            transcripts = [Transcript(f"{fault}{strand}.1", exons, cds)]
            if fault == "isoforms":
                transcripts += [
                    Transcript(f"{fault}{strand}.2", exons[::2], cds[::2]),
                    Transcript(f"{fault}{strand}.3", cds, cds),
                    Transcript(f"{fault}{strand}.4", exons, cds),
                ]
            if caution := {"frameshift": fault, "stepped_over_stop": "inner_stop"}.get(fault):
                transcripts[0].add_caution(caution)
            genes.append(Gene(fault + strand, "chr#1", strand, transcripts))
    others = [
        ("tRNA", 10, 82, "ID=trna;product=tRNA-Phe"),
        ("gene", 100, 190, "ID=lnc"),
        ("lnc_RNA", 100, 190, "ID=lnc.1;Parent=lnc"),
        ("pseudogene", 200, 260, "ID=dead"),
        ("rRNA", 300, 420, "ID=rrna;product=5S ribosomal RNA"),
        ("repeat_region", 1, 500, "ID=repeat"),
    ]
    rows = [f"ENA|b\tx\t{kind}\t{a}\t{b}\t.\t+\t.\t{tags}\n" for kind, a, b, tags in others]
    (folder / "genes.gff3").write_text("".join([*map(gff3_rows, genes), *rows]))
    (folder / "genome.fa").write_text(
        f">chr#1 a title [chromosome=1]\n{text}\n>ENA|b\n{letters(rng, 500)}acgtRYKMacgt\n"
        f">no_genes\n{letters(rng, 300)}\n"
    )
    bases = encode(text)
    return {
        each.id: translate(splice(bases, each.cds, gene.strand)).removesuffix("*")
        for gene in genes
        for each in gene.transcripts
    }


def validate(tbl2asn, folder):
    """The messages of NCBI's validator, which also leaves a GenBank file in the folder."""
    # Without -s, only the first sequence is read.
    options = ["-s", "-a", "r10u", "-l", "paired-ends", "-V", "vb", "-j", "[organism=Zea mays]"]
    done = subprocess.run([tbl2asn, "-p", folder, *options], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "do not match" not in done.stderr
    (messages,) = (path for path in folder.glob("*.val") if path.name != "errorsummary.val")
    return messages.read_text().splitlines()
