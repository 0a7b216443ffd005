"""The figures, against other programs' reports and against plain sets."""

import csv
import random
import re
from dataclasses import replace
from itertools import product

import numpy as np
import pytest

from dialects import random_genes
from genecad.errors import GenecadError
from genecad.evaluation import evaluate
from genecad.evaluation.class_codes import class_codes
from genecad.evaluation.spans import Spans
from genecad.evaluation.table import Axis, Table
from genecad.genes import Gene, Interval, Transcript
from genecad.intervals import merge
from genecad.io.annotation import read_annotation

PREDICTIONS = ["augustus", "perturbed"]


@pytest.fixture(scope="module")
def fixtures(shared):
    return shared / "fixtures" / "evaluation"


def gene(name, *isoforms, strand="+", sequence="c", confidence=None):
    runs = [tuple(map(Interval, edges[::2], edges[1::2])) for edges in isoforms]
    transcripts = [
        Transcript(f"{name}.{k}", run, run, confidence=confidence) for k, run in enumerate(runs)
    ]
    return Gene(name, sequence, strand, transcripts)


def counts(section):
    return {name: level["count"] for name, level in section.items() if level["count"]}


@pytest.mark.parametrize("mode", ["default", "strict"])
@pytest.mark.parametrize("name", PREDICTIONS)
def test_figures_and_class_codes_equal_those_of_gffcompare(name, mode, fixtures):
    reference, predicted = (
        read_annotation(fixtures / f"{stem}.gff3.gz") for stem in ("reference", name)
    )
    ours = evaluate(reference, predicted, strict=mode == "strict")["gffcompare"]
    stats = (fixtures / f"{name}.{mode}.stats").read_text()
    theirs = re.findall(r"(\w[\w ]+) level: +([\d.]+) +\| +([\d.]+)", stats)
    assert len(theirs) == len(ours)
    for level, sensitivity, precision in theirs:
        figures = ours[level.lower().replace(" ", "_")]
        assert 100 * figures["recall"] == pytest.approx(float(sensitivity), abs=0.05)
        assert 100 * figures["precision"] == pytest.approx(float(precision), abs=0.05)

    with (fixtures / f"{name}.{mode}.tmap").open() as lines:
        expected = {
            row["qry_id"]: row["class_code"] for row in csv.DictReader(lines, delimiter="\t")
        }
    axis = Axis()
    table = Table(predicted, axis)
    codes = class_codes(Table(reference, axis), table, mode == "strict")
    assert {t.id: code for t, (code, _) in zip(table.transcripts, codes, strict=True)} == expected


@pytest.mark.parametrize("name", PREDICTIONS)
def test_figures_equal_those_of_the_published_evaluator(name, fixtures):
    ours = evaluate(
        fixtures / "reference.gff3.gz", fixtures / f"{name}.gff3.gz", fixtures / "genome.fa.gz"
    )
    text = (fixtures / f"{name}.evaluate.txt").read_text()
    theirs = re.findall(r"TP: (\d+) +FP: (\d+) +FN: (\d+)", text)
    del theirs[3]  # Its base level ignores strand.
    theirs += re.findall(r"(?:TIS|TTS|Junc\S+) +\d+ +\d+ +(\d+) +(\d+) +(\d+)", text)
    levels = [
        *(ours["cds"][level] for level in ("exon", "locus", "transcript")),
        *(ours["structure"][level] for level in ("exon", "intron", "intron_chain", "locus")),
        *ours["sites"].values(),
    ]
    assert [tuple(map(int, numbers)) for numbers in theirs] == [
        (level["right"], level["predicted"] - level["right"], level["reference"] - level["found"])
        for level in levels
    ]
    motifs = re.findall(r"canonical\) +: (\d+)", text)
    assert list(map(int, motifs)) == [level["count"] for level in ours["splice_motifs"].values()]


@pytest.mark.parametrize("strict", [False, True])
def test_a_real_annotation_with_duplicate_isoforms_scores_one_against_itself(strict, fixtures):
    figures = evaluate(
        fixtures / "reference.gff3.gz", fixtures / "reference.gff3.gz", strict=strict
    )
    for section in ("cds", "sites", "structure", "gffcompare"):
        assert {level["f1"] for level in figures[section].values()} == {1.0}
    assert counts(figures["genes"]) == {"exact": 305}
    assert counts(figures["class_codes"]) == {"=": 604}


@pytest.mark.parametrize("strict", [False, True])
@pytest.mark.parametrize("seed", range(10))
def test_a_heap_of_repeated_alignments_scores_one_against_itself(seed, strict):
    rng = np.random.default_rng(seed)
    genes = []
    for start, end, intron in rng.integers(0, [5, 5, 3], (60, 3)).tolist():
        first, last = 20 * start, 300 - 20 * end
        exons = [(first, 120), (140 + intron, last)] if intron else [(first, last)]
        exons = tuple(map(Interval._make, exons))
        genes.append(Gene("g", "c", "+", [Transcript("t", exons, exons)]))
    figures = evaluate(genes, genes, strict=strict)
    for section in ("cds", "sites", "structure", "gffcompare"):
        assert {level["f1"] for level in figures[section].values()} == {1.0}


def test_a_file_without_cds_gets_the_figures_that_need_none(fixtures, tmp_path):
    reference, predicted = fixtures / "reference.gff3.gz", fixtures / "perturbed.gff3.gz"
    genes = read_annotation(predicted)
    exons = [
        f"{gene.sequence}\tStringTie\texon\t{start + 1}\t{end}\t1000\t{gene.strand}\t.\t"
        f'gene_id "{gene.id}"; transcript_id "{transcript.id}";\n'
        for gene in genes
        for transcript in gene.transcripts
        for start, end in transcript.exons
    ]
    (path := tmp_path / "exons.gtf").write_text("".join(exons))
    whole, bare = (evaluate(reference, each, fixtures / "genome.fa.gz") for each in (genes, path))
    same = ("counts", "structure", "gffcompare", "class_codes", "splice_motifs")
    sites = {site: whole["sites"][site] for site in ("donor", "acceptor")}
    assert bare == {section: whole[section] for section in same} | {"sites": sites}
    assert evaluate(path, genes)["structure"]["exon"]["f1"] == 1


@pytest.mark.parametrize("seed", range(20))
def test_span_arithmetic_equals_that_of_sets(seed):
    rng = np.random.default_rng(seed)
    first, second = (
        Spans(starts := rng.integers(0, 60, size), starts + rng.integers(1, 9, size))
        for size in rng.integers(0, 25, 2)
    )
    own, others = (list(zip(*spans, strict=True)) for spans in (first, second))
    bases = {base for span in others for base in range(*span)}
    assert first.covered_by(second.merged()).tolist() == [
        len(bases & {*range(*span)}) for span in own
    ]
    assert first.distinct().count_common(second.distinct()) == len({*own} & {*others})
    assert sorted(zip(*first.overlaps(second), strict=True)) == [
        (i, j)
        for (i, a), (j, b) in product(enumerate(own), enumerate(others))
        if a[0] < b[1] and b[0] < a[1]
    ]


@pytest.mark.parametrize("seed", range(5))
def test_figures_equal_those_of_sets_in_any_order_of_genes(seed):
    reference = random_genes(seed, count=40, spacing=300)
    predicted = reference[::3] + random_genes(seed + 100, count=40, spacing=300)
    figures = evaluate(reference, predicted)
    items = {
        ("cds", "exon"): lambda t: t.cds,
        ("cds", "base"): lambda t: [base for exon in t.cds for base in range(*exon)],
        ("structure", "intron"): lambda t: t.introns,
        ("structure", "intron_chain"): lambda t: [t.introns] * bool(t.introns),
    }
    for (section, level), of in items.items():
        known, made = (
            {(g.sequence, g.strand, item) for g in genes for t in g.transcripts for item in of(t)}
            for genes in (reference, predicted)
        )
        found = [figures[section][level][name] for name in ("right", "predicted", "reference")]
        assert found == [len(known & made), len(made), len(known)]
    for genes in (reference, predicted):
        random.Random(seed).shuffle(genes)
    assert evaluate(reference, predicted) == figures


def test_any_isoform_of_the_reference_makes_a_gene_right():
    reference = [gene("a", (0, 90, 200, 290), (0, 90, 400, 430))]
    cds = evaluate(reference, [gene("p", (0, 90, 400, 430))])["cds"]
    assert cds["locus"]["f1"] == cds["main_exon"]["precision"] == 1
    assert cds["transcript"]["recall"] == cds["main_exon"]["recall"] == 0.5


def test_strand_sequence_and_far_positions_are_told_apart():
    far = (2**33, 2**33 + 90)
    predicted = [
        gene("a", far),
        gene("b", far, strand="-"),
        gene("c", far, sequence="d"),
        gene("d", (0, 90)),
    ]
    figures = evaluate([gene("r", far)], predicted)
    assert figures["cds"]["locus"]["precision"] == figures["cds"]["base"]["precision"] == 0.25


def test_split_fused_missed_and_novel_genes():
    reference = [
        gene("long", (0, 90, 200, 290)),
        gene("a", (1000, 1090)),
        gene("b", (1200, 1290)),
        gene("lost", (2000, 2090)),
    ]
    predicted = [
        gene("p", (0, 90)),
        gene("q", (200, 290)),
        gene("r", (1000, 1090, 1200, 1290)),
        gene("s", (2000, 2090), strand="-"),
    ]
    assert counts(evaluate(reference, predicted)["genes"]) == dict.fromkeys(
        ("split", "missed", "fused", "novel"), 1
    )


def test_a_reference_within_an_intron_has_the_code_y():
    figures = evaluate([gene("a", (300, 390))], [gene("p", (0, 90, 900, 990))])
    assert counts(figures["class_codes"]) == {"y": 1}


def test_stop_codons_left_out_without_a_word_are_added(caplog):
    def without_stop(isoform, strand):
        bases = [Interval(base, base + 1) for exon in isoform.cds for base in range(*exon)]
        return replace(isoform, cds=merge(bases[:-3] if strand == "+" else bases[3:]))

    genes = random_genes(0, count=40)
    short = [
        replace(g, transcripts=[without_stop(t, g.strand) for t in g.transcripts]) for g in genes
    ]
    assert evaluate(genes, short) == evaluate(short, genes) == evaluate(genes, genes)
    assert caplog.text.count("leave out the stop codon") == 2


def test_sequence_names_that_differ_are_refused():
    with pytest.raises(GenecadError, match=r"names do not match.*'Chr1'.*'1'"):
        evaluate([gene("a", (0, 90), sequence="Chr1")], [gene("a", (0, 90), sequence="1")])


def test_sequences_of_only_one_side_are_reported_and_can_be_left_out(caplog):
    reference = [gene("a", (0, 90)), gene("b", (0, 90), sequence="other")]
    assert evaluate(reference, reference[:1])["cds"]["locus"]["recall"] == 0.5
    assert "1 of 2 genes are on sequences" in caplog.text
    assert evaluate(reference, reference[:1], shared_sequences=True)["cds"]["locus"]["recall"] == 1


def test_an_empty_prediction_scores_zero_and_an_empty_reference_is_refused(tmp_path):
    (repeats := tmp_path / "repeats.bed").write_text("c\t0\t9\n")
    assert evaluate([gene("a", (0, 90))], [], repeats=repeats)["cds"]["locus"]["f1"] == 0
    with pytest.raises(GenecadError, match="no genes to compare with"):
        evaluate([], [gene("a", (0, 90))])


def test_listed_genes_are_counted_by_class_code(tmp_path, caplog):
    def at(number, *edges):
        return gene(f"gene:g{number}", [10_000 * number + edge for edge in edges])

    reference = [at(number, 0, 90, 200, 290, 400, 490) for number in range(6)]
    predicted = [
        reference[0],
        at(1, 0, 90, 200, 290),
        at(2, 0, 90, 400, 490),
        at(3, 0, 290, 400, 490),
        reference[5],
    ]
    (names := tmp_path / "names.csv").write_text(
        '\ufeffGene,Note\r\ng0,x\r\n"g1"\r\ngene:g2\r\ng3.0\r\ng4\r\n\r\n'
    )
    curated = evaluate(reference, predicted, genes=names)["curated"]
    assert counts(curated) == {"recovered": 2, "j": 1, "m": 1, "other": 1, "exact_cds": 1}
    assert "1 of 6 names" in caplog.text
    names.write_text("unknown\n")
    with pytest.raises(GenecadError, match="none of its names"):
        evaluate(reference, predicted, genes=names)


def test_transposon_burden_ignores_strand_and_needs_no_reference(tmp_path):
    (repeats := tmp_path / "repeats.bed").write_text("c\t0\t40\nc\t30\t60\nc\t100\t200\nd\t0\t90\n")
    predicted = [gene("a", (0, 90), strand="-"), gene("b", (50, 80, 200, 230))]
    section = evaluate(None, predicted, repeats=repeats)["repeats"]
    assert [(level["count"], level["total"]) for level in section.values()] == [
        (60, 120),
        (1, 3),
        (1, 2),
    ]
    with pytest.raises(GenecadError, match="names do not match"):
        evaluate(None, [gene("a", (0, 90), sequence="1")], repeats=repeats)


def test_confidence_is_scored_against_exact_matches():
    values = (1.0, 0.5, 0.5, 0.1)
    predicted = [
        gene(f"g{n}", (1000 * n, 1000 * n + 90), confidence=p) for n, p in enumerate(values)
    ]
    figures = evaluate(predicted[:2], predicted)
    assert figures["confidence"]["transcript"]["auroc"] == 3.5 / 4
    assert [level["share"] for level in figures["calibration"].values()] == [0, 0, 0.5, 0, 1]


@pytest.mark.parametrize(
    ("predicted", "message"),
    [
        ([gene("a", (0, 90), sequence="1")], "names do not match"),
        ([gene("a", (0, 90)), gene("b", (0, 90), sequence="d")], "genes on 'd', which"),
        ([gene("a", (0, 1001))], "ends at 1,001, but 'c' has 1,000"),
        ([gene("a", (0, 90, 200, 290))] * 100, "only 0 of 100 introns"),
    ],
)
def test_an_annotation_that_does_not_fit_its_genome_is_refused(predicted, message, tmp_path):
    (fasta := tmp_path / "genome.fa").write_text(f">c\n{'A' * 1000}\n")
    with pytest.raises(GenecadError, match=message):
        evaluate(None, predicted, fasta)


def test_a_gene_that_bridges_damage_has_no_complete_frame(tmp_path):
    (fasta := tmp_path / "genome.fa").write_text(">c\nATGGCCTGAGCCTAA\n")
    cds = (Interval(0, 6), Interval(9, 15))
    gene = Gene("g", "c", "+", [Transcript("t", cds, cds, attributes={"caution": "inner_stop"})])
    assert counts(evaluate(None, [gene], fasta)["reading_frames"]) == {"broken": 1}


def test_a_pile_of_thousands_of_transcripts_is_refused():
    pile = [gene("a", (0, 90))] * 6000
    with pytest.raises(GenecadError, match="which is the limit"):
        evaluate(pile, pile)
