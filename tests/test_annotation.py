import gzip
import os
import random
import re
import threading

import pytest

from dialects import DIALECTS, gff3, random_genes, structure
from fuzz_annotation import survives
from fuzz_regions import REPEATMASKER
from fuzz_regions import survives as regions_survive
from genecad.errors import GenecadError
from genecad.evaluation import evaluate
from genecad.io.annotation import read_annotation
from genecad.io.bed import read_intervals
from genecad.io.gff import gff3_rows, gtf_rows

AWKWARD = ["ENA|X1|X1.1", "a:b;c,d=e", "50%41", "#x/y~z", ">é ü", 'say "x"', "Parent=p", "<b>&"]


@pytest.fixture
def read(tmp_path):
    def read(content, reader=read_annotation):
        path = tmp_path / "genes.txt"
        path.write_bytes(content if isinstance(content, bytes) else "".join(content).encode())
        return reader(path)

    return read


def rows(*lines):
    """Rows from 'sequence kind start end strand phase attributes'."""
    columns = (line.split(" ", 6) for line in lines)
    return ["\t".join([c[0], "src", *c[1:4], ".", *c[4:]]) + "\n" for c in columns]


@pytest.mark.parametrize("dialect", DIALECTS)
def test_each_dialect_gives_the_same_genes_in_any_row_order(dialect, read):
    for seed in range(5):
        genes = random_genes(seed)
        lines = DIALECTS[dialect](genes)
        assert structure(read(lines)) == structure(genes)
        random.Random(seed).shuffle(lines)
        found = read(lines)
        assert structure(found) == structure(genes)
        assert not any(isoform.partial for gene in found for isoform in gene.transcripts)


@pytest.mark.parametrize("dialect", DIALECTS)
def test_each_dialect_scores_one_against_itself(dialect, read):
    genes = read(DIALECTS[dialect](random_genes(0, count=40)))
    figures = evaluate(genes, genes)
    for section in ("cds", "sites", "structure", "gffcompare"):
        assert {level["f1"] for level in figures[section].values()} == {1.0}


@pytest.mark.parametrize("write", [gff3_rows, gtf_rows])
@pytest.mark.parametrize("seed", range(10))
def test_what_we_write_is_read_back_unchanged(write, seed, read):
    rng = random.Random(seed)
    genes = random_genes(seed, count=30)
    for gene in genes:
        gene.id, gene.sequence = rng.choice(AWKWARD) + gene.id, rng.choice(AWKWARD)
        gene.attributes = {"Note": rng.choice(AWKWARD)}
        for isoform in gene.transcripts:
            isoform.id += rng.choice(AWKWARD)
            isoform.attributes = {"masked_fraction": "0.25", "odd;key": rng.choice(AWKWARD)}
            isoform.lacks_start, isoform.lacks_stop = rng.random() < 0.3, rng.random() < 0.3
            isoform.phase = rng.randrange(3) * isoform.lacks_start
            if rng.random() < 0.8:
                isoform.confidence = rng.choice((0.0, 1.0, 1e-7, rng.random()))
                isoform.cds_confidence = tuple(rng.random() for _ in isoform.cds)
    assert read(map(write, genes)) == genes


SAVED_AS = {
    "crlf": lambda data: data.replace(b"\n", b"\r\n"),
    "cr": lambda data: data.replace(b"\n", b"\r"),
    "bom": lambda data: b"\xef\xbb\xbf" + data,
    "blank lines": lambda data: data.replace(b"\n", b"\n \n"),
    "trailing blanks": lambda data: data.replace(b"\n", b" \t\n"),
    "spreadsheet": lambda data: re.sub(
        rb"(?m)\t([^\t\n]*[;,][^\t\n]*)$",
        lambda cell: b'\t"%s"' % cell[1].replace(b'"', b'""'),
        data,
    ),
    "no final newline": bytes.rstrip,
    "column titles": lambda data: b"seqid\tsource\ttype\tstart\tend\ta\tb\tc\td\n" + data,
    "latin-1 comment": lambda data: b"# caf\xe9\n" + data,
    "gzip members": lambda data: gzip.compress(data[:500]) + gzip.compress(data[500:]),
    "fasta tail": lambda data: data + b"##FASTA\n>1\nACGT\n",
    "fasta between files": lambda data: b"##FASTA\n>1\nACGT\n" + data,
}


@pytest.mark.parametrize("form", SAVED_AS)
@pytest.mark.parametrize("dialect", ["ensembl", "braker_gtf"])
def test_the_way_a_file_was_saved_changes_nothing(form, dialect, read):
    data = "".join(DIALECTS[dialect](random_genes(1))).encode()
    assert read(SAVED_AS[form](data)) == read(data)


def test_a_pipe_is_read(tmp_path):
    genes, pipe = random_genes(2), tmp_path / "pipe"
    os.mkfifo(pipe)
    data = gzip.compress("".join(gff3(genes)).encode())
    threading.Thread(target=pipe.write_bytes, args=[data], daemon=True).start()
    assert read_annotation(pipe) == genes


def test_joined_files_may_repeat_ids_on_other_sequences(read):
    lines = [
        f"{name} {row}"
        for name in "ab"
        for row in ("mRNA 1 9 + . ID=t;Parent=g", "CDS 1 9 + 0 Parent=t")
    ]
    assert [gene.sequence for gene in read(rows(*lines))] == ["a", "b"]


def test_a_key_that_ends_in_parent_is_no_parent(read):
    lines = "c mRNA 1 9 + . ID=t", "c exon 1 9 + . Parent=t", "c CDS 21 29 + 0 ID=u;oldParent=t"
    assert [gene.transcripts[0].exons for gene in read(rows(*lines))] == [((20, 29),)]


def test_a_cds_needs_no_transcript_row(read):
    genes = read(rows("c gene 1 9 + . ID=g", "c CDS 1 9 + 0 Parent=g", "c CDS 21 29 - 0 ID=alone"))
    assert [(gene.id, gene.transcripts[0].cds) for gene in genes] == [
        ("g", ((0, 9),)),
        ("alone", ((20, 29),)),
    ]


def test_ncbi_marks_a_missing_end_on_the_cds_not_the_mrna(read):
    (gene,) = read(
        rows(
            "c mRNA 1 90 - . ID=t;gbkey=mRNA;partial=true;start_range=.,1;end_range=90,.",
            "c CDS 1 90 - 0 Parent=t;partial=true;start_range=.,1",
        )
    )
    assert (gene.transcripts[0].lacks_start, gene.transcripts[0].lacks_stop) == (False, True)


def test_trans_spliced_transcripts_are_left_out_with_a_warning(read, caplog):
    genes = read(
        rows(
            "c CDS 1 9 + 0 Parent=rps12", "c CDS 51 59 - 0 Parent=rps12", "c CDS 71 79 + 0 Parent=t"
        )
    )
    assert [gene.id for gene in genes] == ["t"]
    assert "1 trans-spliced transcripts, such as rps12" in caplog.text


def test_rows_without_parents_go_to_the_feature_before_them_with_a_warning(read, caplog):
    for seed in range(5):
        genes = random_genes(seed)
        assert structure(read(gff3(genes, tags="ID={t}", part_tags="ID={t}:part"))) == structure(
            genes
        )
    assert "rows have no Parent, and were given to the feature before them" in caplog.text
    assert "transcripts have no Parent, and were given to the gene before them" in caplog.text


@pytest.mark.parametrize(
    "lines",
    [
        ("c gene 1 90 + . ID=g", "c mRNA 1 90 + . ID=t;Parent=g", "c exon 1 90 + . Parent=t"),
        ('c exon 1 90 + . gene_id "g"; transcript_id "t";',),
    ],
)
def test_a_cds_that_names_the_gene_belongs_to_its_only_transcript(lines, read):
    naming = "Parent=g" if len(lines) > 1 else 'gene_id "g"; protein_id 7;'
    (gene,) = read(rows(*lines, f"c CDS 11 19 + 0 {naming}"))
    assert [(t.id, t.exons, t.cds) for t in gene.transcripts] == [("t", ((0, 90),), ((10, 19),))]


@pytest.mark.parametrize("strand", "+-")
def test_cds_rows_that_overlap_at_a_frameshift_read_those_bases_twice(strand, read):
    lines = rows(f"c CDS 1 10 {strand} . Parent=t", f"c CDS 10 20 {strand} . Parent=t")
    (transcript,) = read(lines)[0].transcripts
    assert (transcript.cds, transcript.exons) == (((0, 10), (9, 20)), ((0, 20),))
    assert (transcript.cds_length, transcript.cautions) == (21, ("frameshift",))


def test_two_coding_sequences_under_one_parent_are_two_isoforms(read):
    (gene,) = read(
        rows(
            "c gene 1 90 + . ID=g",
            "c CDS 1 30 + 0 ID=long;Parent=g",
            "c CDS 61 90 + 0 ID=long;Parent=g",
            "c CDS 10 45 + 0 ID=short;Parent=g",
        )
    )
    assert [each.cds for each in gene.transcripts] == [((0, 30), (60, 90)), ((9, 45),)]


@pytest.mark.parametrize(
    ("lines", "warning"),
    [
        (("CDS 1 30 + 0 Parent=x", "CDS 10 45 + 0 Parent=x"), "whose CDS rows overlap"),
        (
            [f"CDS {span} + 0 ID={span[0]};Parent=x" for span in ("1 30", "20 49", "70 99")],
            "whose CDS rows overlap",
        ),
        (
            [f"{kind} + 0 Parent=x" for kind in ("CDS 1 9", "stop_codon 7 9", "stop_codon 97 99")],
            "with several stop codons",
        ),
        (("CDS 1 9 + 0 Parent=x;exception=trans-splicing",), "trans-spliced"),
    ],
)
def test_what_is_no_single_cds_is_left_out_with_a_warning(lines, warning, read, caplog):
    kept = "c CDS 201 209 + 0 Parent=t;product=trans-splicing factor"
    assert [gene.id for gene in read(rows(*(f"c {line}" for line in lines), kept))] == ["t"]
    assert warning in caplog.text and "such as x" in caplog.text


@pytest.mark.parametrize(
    ("marks", "phases", "phase"),
    [("", "..", 0), (";start_range=.,1", "..", 2), ("", ".2", 1), ("", "10", 1)],
)
def test_the_phase_comes_from_the_first_row_that_has_one(marks, phases, phase, read, caplog):
    first, second = (
        f"c CDS {at} + {own} Parent=t" for at, own in zip(("1 11", "21 29"), phases, strict=True)
    )
    (gene,) = read(rows(f"c mRNA 1 29 + . ID=t{marks}", first, second))
    assert gene.main.phase == phase
    assert ("do not fit their lengths" in caplog.text) == (phases == "10")


def test_stop_codon_rows_in_a_file_without_start_codon_rows_make_nothing_partial(read):
    (gene,) = read(rows("c CDS 1 9 + 0 Parent=t", "c stop_codon 7 9 + 0 Parent=t"))
    assert not gene.main.partial


def test_transcripts_without_a_cds_are_read_on_request(read, caplog):
    lines = rows(
        'c exon 1 9 + . gene_id "g"; transcript_id "t";',
        'c exon 21 29 + . gene_id "g"; transcript_id "t";',
        'c exon 51 59 . . gene_id "h"; transcript_id "u";',
    )
    (gene,) = read(lines, lambda path: read_annotation(path, noncoding=True))
    assert (gene.main.exons, gene.main.cds) == (((0, 9), (20, 29)), ())
    assert "1 transcripts without a strand, such as u" in caplog.text


def test_a_header_alone_is_an_annotation_without_genes(read):
    assert read("##gff-version 3\n") == []


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "is empty"),
        (b">Chr1\nACGT\n", "line 1: this is a FASTA file"),
        (b"<!doctype html>\n", "line 1: expected the 9"),
        ("##gff-version 3\n".encode("utf-16"), "UTF-16"),
        (gzip.compress(b"##gff-version 3\n")[:-6], "truncated"),
        (["c src CDS 1 9 . + 0 Parent=t\n"], "tab-separated"),
        (['"c"\t"src"\t"CDS"\t1\t9\t"."\t"+"\t0\t"Parent=t"\n'], "line 1: .* in quotes"),
        (rows("c exon 1 9 + . Parent=t"), "no CDS rows"),
        (rows("c CDS 9 1 + 0 Parent=t"), "line 1: 9-1"),
        (rows("c CDS 0 9 + 0 Parent=t"), "line 1: 0-9"),
        (rows("c CDS 1 1e3 + 0 Parent=t"), "whole numbers"),
        (rows(f"c CDS 1 {10**12} + 0 Parent=t"), "100,000,000,000"),
        (rows("c CDS 1 9 . 0 Parent=t"), "strand must be"),
        (rows("c CDS 1 9 + 3 Parent=t"), "phase must be"),
        (rows("c CDS 1 9 + 0 Name=t"), "no Parent"),
        ([row.strip() for row in rows("c CDS 1 9 + 0 Parent=t") * 2], "line 1: two rows"),
        (rows("c CDS 1 9 + 0 Parent=t##gff-version 3"), "line 1: another file begins"),
        (rows("c CDS 1 9 + 0 Parent=t;Note=" + "x" * 10**6), "line 1: .* 1,000,000 characters"),
        (
            rows("c mRNA 1 9 + . ID=t", "c CDS 1 9 + 0 Parent=t", "c mRNA 21 29 + . ID=t"),
            "line 3: the ID 't' is already used on line 1",
        ),
    ],
)
def test_bad_files_are_refused_with_the_place_and_cause(content, message, read):
    with pytest.raises(GenecadError, match=f"genes.txt.*{message}"):
        read(content)


def test_damaged_files_give_usable_genes_or_a_clean_error(tmp_path):
    assert 100 < sum(survives(seed, tmp_path / "damaged.gff") for seed in range(600)) < 500


def test_regions_are_read_from_bed_and_gff(read):
    bed = "track name=te\nc\t30\t40\tx\t0\t+\t30\t40\t0\nc 0 10\nc\t5\t20\n"
    gff = rows(
        "c region 1 99 . . ID=c", "c LTR 31 40 + . ID=a", "c TIR 1 10 . . .", "c TIR 6 20 . . ."
    )
    assert read(bed, read_intervals) == read(gff, read_intervals) == {"c": [(0, 20), (30, 40)]}
    with pytest.raises(GenecadError, match="line 2: expected a row of BED"):
        read("c\t1\t5\nc\t9\t2\n", read_intervals)
    with pytest.raises(GenecadError, match="line 1: a line of over 100,000"):
        read("c\t1\t5\t" + "x" * 100_000, read_intervals)


def test_damaged_files_give_sorted_regions_or_a_clean_error(tmp_path):
    assert 30 < sum(regions_survive(seed, tmp_path / "damaged.out") for seed in range(300)) < 270


def test_repeatmaskers_table_and_gff_give_the_same_transposons(read):
    gff = rows(
        'c similarity 1 20 + . Target "Motif:Copia-1" 1 10',
        'c similarity 21 28 + . Target "Motif:(TA)n" 1 8',
        'c similarity 31 40 - . Target "Motif:rnd-1" 1 10',
        'c similarity 51 70 + . Target "Motif:A-rich" 1 20',
    )
    expected = {"c": [(0, 20), (30, 40)]}
    assert read(REPEATMASKER, read_intervals) == read(gff, read_intervals) == expected
    assert read(REPEATMASKER * 2, read_intervals) == expected
    assert read("There were no repetitive sequences detected in g.fa\n", read_intervals) == {}


@pytest.mark.parametrize("seed", range(5))
def test_repeatmaskers_rows_give_the_regions_of_their_bed_file(seed, read):
    rng = random.Random(seed)
    starts = [(rng.choice(("1", "B73#1#chr1", "track1")), rng.randrange(10**9)) for _ in range(50)]
    regions = [(name, start, start + rng.randint(1, 10**8)) for name, start in starts]
    table = [
        f"{rng.randint(9, 99999):5} 1.0 0.0 0.0 {name} {start + 1} {end} (0) C a L1 (1) 9 1 7\n"
        for name, start, end in regions
    ]
    bed = ["\t".join(map(str, region)) + "\n" for region in regions]
    assert read(table, read_intervals) == read(bed, read_intervals)
