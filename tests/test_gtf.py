"""The tools that count reads take our GTF, also with PanSN's # in sequence names."""

import subprocess
from dataclasses import replace

import pytest

from genecad.cli.example import GENOME, REFERENCE
from genecad.io.annotation import read_annotation
from genecad.io.fasta import read_fasta
from genecad.io.gff import gtf_rows
from genecad.io.products import protein, spliced_sequence
from genecad.tokens import to_letters
from staging import write_fasta

NAME, LENGTH = "B73#1#chr1", 20_000


@pytest.fixture
def genes(tmp_path, monkeypatch):
    """Their sequence, GTF and one read across each gene's first intron are in the folder."""
    monkeypatch.chdir(tmp_path)
    ((_, bases),) = read_fasta(GENOME)
    genes = [
        replace(gene, id=f"{NAME}_{gene.id}", sequence=NAME, attributes={})
        for gene in read_annotation(REFERENCE)
        if gene.end < LENGTH and gene.main.introns
    ]
    write_fasta(tmp_path / "genome.fa", {NAME: to_letters(bases[:LENGTH])})
    (tmp_path / "genes.gtf").write_text("".join(map(gtf_rows, genes)))
    reads = {gene.id: spliced_sequence(gene.main, gene.strand, bases)[:500] for gene in genes}
    write_fasta(tmp_path / "reads.fa", reads)
    return genes, bases


def call(program, arguments):
    subprocess.run([program, *arguments.split()], check=True, capture_output=True)


def test_star_and_featurecounts_count_each_genes_read(genes, tmp_path, tool):
    genes, _ = genes
    star, counter = tool("STAR"), tool("featureCounts")
    call(star, "--runMode genomeGenerate --genomeDir index --genomeFastaFiles genome.fa "
         "--sjdbGTFfile genes.gtf --genomeSAindexNbases 5 --genomeChrBinNbits 12")  # fmt: skip
    known = (tmp_path / "index/geneInfo.tab").read_text().splitlines()[1:]
    assert known == [f"{gene.id}\t{gene.id}\tprotein_coding" for gene in genes]
    call(star, "--genomeDir index --readFilesIn reads.fa")
    call(counter, "-a genes.gtf -g gene_biotype -o counts.tsv Aligned.out.sam")
    counts = (tmp_path / "counts.tsv").read_text().splitlines()[-1].split("\t")
    assert (counts[0], counts[-1]) == ("protein_coding", str(len(genes)))


def test_gffread_finds_the_sequence_and_gives_our_proteins(genes, tmp_path, tool):
    genes, bases = genes
    call(tool("gffread"), "-g genome.fa -y proteins.faa genes.gtf")
    records = (record.split() for record in (tmp_path / "proteins.faa").read_text().split(">")[1:])
    assert {name: "".join(lines) for name, *lines in records} == {
        each.id: protein(each, gene.strand, bases) for gene in genes for each in gene.transcripts
    }
