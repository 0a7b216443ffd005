"""Reading an annotation whole, and that `genecad refine` loses nothing of it."""

import random
import subprocess

import numpy as np
import pytest

from decoding import build, intron, orf
from dialects import DIALECTS, gff3, random_genes, structure
from genecad.io.annotation import read_annotation
from genecad.io.gff_row import Row, rows_text
from genecad.io.loci import read_loci
from genecad.tokens import to_letters, translate
from staging import run, write_fasta


def written(folder, lines, name="in.gff"):
    (folder / name).write_text("".join(lines))
    return folder / name


def tabbed(text):
    return [
        "\t".join(line.split(maxsplit=8)) + "\n" if line[0] != "#" else f"{line}\n"
        for line in text.splitlines()
    ]


@pytest.mark.parametrize("dialect", DIALECTS)
def test_each_dialect_becomes_valid_gff3_with_the_same_genes(dialect, tmp_path, tool):
    genes = random_genes(3, count=30)
    lines = DIALECTS[dialect](genes)
    random.Random(0).shuffle(lines)
    annotation = read_loci(written(tmp_path, (line for line in lines if line[0] != "#")))
    assert structure(annotation.genes) == structure(genes)
    texts = [rows_text(locus.rows()) for locus in annotation.loci]
    output = written(tmp_path, annotation.gff3(texts), "out.gff")
    assert structure(read_annotation(output)) == structure(genes)
    assert "".join(texts).count("\n") >= sum(line[0] != "#" for line in lines)
    # These imitations repeat an ID on unlike rows, or have a tenth column.
    if dialect not in ("ncbi", "phytozome", "helixer", "stray_columns"):
        subprocess.run([tool("gt"), "gff3validator", output], check=True)


@pytest.mark.parametrize("dialect", ["ensembl", "ncbi", "gffread", "augustus", "shared_exons"])
def test_gff3_keeps_its_own_lines(dialect, tmp_path):
    lines = [*DIALECTS[dialect](random_genes(4)), "##FASTA\n", ">1\n", "ACGT\n"]
    annotation = read_loci(written(tmp_path, lines))
    again = "".join(
        annotation.gff3("".join([each.text, *each.comments]) for each in annotation.loci)
    )
    assert set(again.splitlines(keepends=True)) == {"##gff-version 3\n", *lines}
    assert again.endswith("".join(lines)) or dialect == "shared_exons"


def test_ids_that_joined_files_repeat_are_made_unique(tmp_path, tool, caplog):
    genes = random_genes(5, count=1) + random_genes(5, count=1)
    genes[1].sequence = "other"
    lines = gff3(genes, part_tags="ID={t}.cds;Parent={t}", exons=False, utrs=())
    annotation = read_loci(written(tmp_path, lines))
    assert [gene.id for gene in annotation.genes] == ["g0", "g0_2"]
    assert "whose ID was in use" in caplog.text
    output = written(tmp_path, annotation.gff3(locus.text for locus in annotation.loci), "out.gff")
    subprocess.run([tool("gt"), "gff3validator", output], check=True)


def test_a_row_keeps_text_as_text():
    row = Row.parse("c\ts\tCDS\t1\t9\t.\t+\t0\tID=a%3Bb;Note=one; two;Dbxref=x:1,y%2C2\n")
    assert (row.id, row.get("Note"), row.values("Dbxref")) == ("a;b", "one; two", ["x:1", "y,2"])
    row.set("product", "a=b;c,\td")
    assert Row.parse(str(row)).get("product") == "a=b;c,\td"


CODING = orf(np.random.default_rng(0), 60)
INTRON = intron(np.random.default_rng(0), 100)
LETTERS = "C" * 100 + CODING + "C" * 120 + CODING[:61] + INTRON + CODING[61:] + "C" * 300
NCBI = """\
##sequence-region c 1 980
c RefSeq region 1 980 . + . ID=c:1..980;mol_type=genomic DNA
c tRNAscan gene 11 80 . + . ID=gene-t;gene_biotype=tRNA
c tRNAscan tRNA 11 80 71.2 + . ID=rna-t;Parent=gene-t;product=tRNA-Ala
c tRNAscan exon 11 80 . + . ID=exon-t-1;Parent=rna-t
c Gnomon gene 101 280 . + . ID=gene-a;Dbxref=GeneID:1,TAIR:2
c BestRefSeq mRNA 101 280 812 + . ID=rna-a;Parent=gene-a;product=kinase%2C putative
c BestRefSeq exon 101 280 . + . ID=exon-a-1;Parent=rna-a;rank=1
c BestRefSeq CDS 101 280 . + 0 ID=cds-a;Parent=rna-a;product=kinase;protein_id=NP_1.1
c SignalP signal_peptide 101 130 . + . ID=peptide-a;Parent=cds-a
c Gnomon lnc_RNA 101 200 . + . ID=rna-a2;Parent=gene-a
c Gnomon exon 101 200 . + . Parent=rna-a2
###
c Liftoff gene 401 461 . + . ID=head;Name=ABC1
c Liftoff mRNA 401 461 . + . ID=head.1;Parent=head;valid_ORF=False
c Liftoff CDS 401 461 . + 0 Parent=head.1;product=transporter
c Liftoff gene 562 680 . + . ID=tail;Name=ABC1b;Note=lifted
c Liftoff mRNA 562 680 . + . ID=tail.1;Parent=tail
c Liftoff CDS 562 680 . + . Parent=tail.1;product=transporter
c Gnomon pseudogene 801 890 . - . ID=gene-p;pseudo=true
c Gnomon CDS 801 890 . - 0 ID=cds-p;Parent=gene-p;pseudo=true
c RepeatMasker dispersed_repeat 900 950 . + . Target=Copia 1 51
"""


def test_refine_loses_nothing(tmp_path):
    lines = tabbed(NCBI)
    genome = write_fasta(tmp_path / "genome.fa", {"c": LETTERS})
    run("refine", written(tmp_path, lines), "-i", genome, "-o", tmp_path / "out.gff")
    output = (tmp_path / "out.gff").read_text().replace(";masked_fraction=0.0", "")
    after = output.splitlines(keepends=True)[3:]
    assert [line for line in after if "Liftoff" not in line] == [
        line for line in lines if "Liftoff" not in line
    ]
    gene, mrna, *parts = (Row.parse(line) for line in after if "\tLiftoff\t" in line)
    assert gene.tags == {
        "ID": "concat_head_tail",
        "Note": "concatenated,lifted",
        "Name": "ABC1,ABC1b",
    }
    assert not mrna.get("valid_ORF")
    assert [row.get("product") for row in parts if row.kind == "CDS"] == ["transporter"] * 2


@pytest.mark.parametrize("strand", "+-")
@pytest.mark.parametrize("marks", ["", ";partial=true;start_range=.,1;end_range=9,."])
@pytest.mark.parametrize(("cut", "short"), [(4, 0), (5, 0), (6, 0), (4, 7), (5, 8)])
def test_blank_phases_take_the_open_frame(strand, marks, cut, short, tmp_path):
    coding = "ATGCCC" + "CTAAATAACGTGAGCTTAGCA" * 4 + "TAA"
    piece = coding[cut : len(coding) - short]
    tokens, gene = build([("cds", piece[:40]), ("intron", INTRON), ("cds", piece[40:])], strand)
    gene.id, gene.main.id = "g", "t"
    rows = [Row.parse(line) for line in gff3([gene], tags="ID={t};Parent={g}" + marks)]
    for row in rows:
        row.phase = "."
    genome = write_fasta(tmp_path / "genome.fa", {"s": to_letters(tokens)})
    files = "-o", tmp_path / "out.gff", "--proteins", tmp_path / "out.faa"
    run("refine", written(tmp_path, rows_text(rows)), "-i", genome, *files)
    assert read_annotation(tmp_path / "out.gff")[0].main.phase == -cut % 3
    protein = (tmp_path / "out.faa").read_text().split()[1]
    assert protein == translate(build([("cds", piece[-cut % 3 :])])[0]).removesuffix("*")


@pytest.mark.parametrize("seed", range(5))
def test_a_row_comes_after_its_parent_in_any_order_of_the_file(seed, tmp_path):
    lines = [line for line in DIALECTS["ncbi"](random_genes(seed)) if line[0] != "#"]
    random.Random(seed).shuffle(lines)
    (path := tmp_path / "genes.gff3").write_text("".join(lines))
    for locus in read_loci(path).loci:
        seen = set()
        for row in locus.given_rows():
            assert seen.issuperset(row.parents)
            seen.add(row.id)
