import io
import json
import re
from itertools import pairwise
from statistics import fmean, median_high

import numpy as np
import pytest

from dialects import random_genes
from genecad.genes import Gene, Interval, Transcript
from genecad.models.folder import DEFAULT_MODEL
from genecad.report import render_report
from genecad.report import tally as tallying
from genecad.report.statistics import statistics_tsv
from genecad.report.summary import summarize, summary_json
from genecad.report.tally import SequenceCounts, Tally
from genecad.report.verdict import all_warnings
from genecad.tokens import encode

RUN = {"name": "x", "model": {"name": DEFAULT_MODEL}}
GC_RICH = "ACGC" * 250_000


def usual_genes(count, confidence=0.8):
    genes = []
    for number in range(count):
        spans = [(0, 900)] if number % 5 == 0 else [(0, 400), (550, 1050)]
        cds = tuple(Interval(start + 1100 * number, end + 1100 * number) for start, end in spans)
        transcript = Transcript(f"t{number}", cds, cds, confidence=confidence)
        genes.append(Gene(f"g{number}", "c", "+-"[number % 2], [transcript]))
    return genes


def summary_of(genes, letters="ACGT" * 250_000, **run):
    tally = Tally()
    tally.add("c", encode(letters), genes)
    return summarize(tally, RUN | run)


def with_caution(genes, caution, every):
    for gene in genes[::every]:
        gene.transcripts[0].add_caution(caution)
    return genes


@pytest.mark.parametrize("seed", range(5))
def test_figures_equal_plain_ones_however_the_run_is_cut(seed, monkeypatch):
    monkeypatch.setattr(tallying, "BLOCK", 999)
    rng = np.random.default_rng(seed)
    records = []
    for number in range(40):
        genes = with_caution(random_genes(seed + number, count=3), "gap", 2)
        size = max(gene.end for gene in genes) + int(rng.integers(3))
        records.append((f"s{number}", "".join(rng.choice(list("ACgtNN"), size)), genes))

    def counted(cuts):
        total, rows = Tally(), io.StringIO()
        for first, last in pairwise([0, *cuts, len(records)]):
            part = Tally()
            for name, letters, genes in records[first:last]:
                part.add(name, encode(letters), genes, rows)
            total.update(Tally.from_json(json.loads(json.dumps(part.as_json()))))
        return summarize(total, RUN), total.longest, total.suspects, rows.getvalue()

    summary, *_, rows = whole = counted([])
    assert counted(sorted(rng.integers(40, size=6))) == whole
    genes = [gene for *_, own in records for gene in own]
    figures = summary["genes"]
    assert figures["mean_gene_length"] == round(fmean(g.end - g.start for g in genes), 3)
    assert figures["median_cds_length"] == median_high(g.main.cds_length for g in genes)
    assert figures["suspect"] == len(rows.splitlines())
    runs = sum(len(re.findall("N+", letters)) for _, letters, _ in records)
    assert summary["genome"]["n_runs"] == runs
    lengths = sorted((len(letters) for _, letters, _ in records), reverse=True)
    assert summary["genome"]["n50"] == lengths[np.argmax(2 * np.cumsum(lengths) >= sum(lengths))]


def test_a_tally_does_not_grow_with_the_genes():
    tally, sizes = Tally(), []
    genes = with_caution(usual_genes(100), "gap", 1)
    for _ in range(2):
        for _ in range(40):
            tally.add_genes("c", 200_000, genes)
        sizes.append(len(json.dumps(tally.as_json())))
    assert sizes[1] < 1.01 * sizes[0]


def test_usual_genes_get_a_clean_verdict():
    summary = summary_of(usual_genes(200))
    assert summary["warnings"] == []
    assert summary["verdict"]["single_exon"] == {"value": 0.2, "usual": True}


@pytest.mark.parametrize(
    ("summary", "cause"),
    [
        (
            lambda: summary_of(usual_genes(200, 0.2), ("ACGT" * 500 + "N" * 900) * 300),
            "hard-masked",
        ),
        (lambda: summary_of(with_caution(usual_genes(200, 0.2), "frameshift", 3)), "unpolished"),
        (lambda: summary_of(usual_genes(200, 0.2)), "model does not seem to suit"),
        (lambda: summary_of(with_caution(usual_genes(200), "transposon", 3)), "transposons"),
        (lambda: summary_of(usual_genes(200), GC_RICH), "model does not seem to suit"),
        (
            lambda: summary_of(usual_genes(200), GC_RICH, adaptation={"outcome": "adapted"}),
            "unlike",
        ),
        (lambda: summary_of(usual_genes(1)), "few genes"),
        (lambda: summary_of(usual_genes(400)[::2]), "oriented"),
        (lambda: summary_of(usual_genes(200), busco={"complete": 0.5}), "may be missing"),
    ],
)
def test_one_cause_is_named_and_not_its_effects(summary, cause):
    (warning,) = all_warnings(summary())
    assert cause in warning.split(". ")[0]


def test_a_long_sequence_with_few_genes_is_named():
    tally = Tally()
    for name, count in (("c0", 500), ("c1", 2)):
        tally.add(name, np.zeros(5_000_000, np.uint8), usual_genes(count))
    (warning,) = summarize(tally, RUN)["warnings"]
    assert "such as c1" in warning


def test_the_tables_give_the_figures_and_the_reasons():
    genes = with_caution(usual_genes(3), "inner_stop", 2)
    genes[2].main.lacks_start = True
    tally, rows = Tally(), io.StringIO()
    tally.add("c", encode("ACGT" * 5000), genes, rows)
    assert rows.getvalue() == (
        "g0\tc\t1\t900\t+\t0.8\tinner stop codon\n"
        "g1\tc\t1101\t2150\t-\t0.8\tno complete ORF\n"
        "g2\tc\t2201\t3250\t+\t0.8\tinner stop codon; no start codon\n"
    )
    assert [each.gene for each in tally.suspects] == ["g2", "g0", "g1"]
    summary = summarize(tally, RUN)
    table = {row.split("\t")[1]: row.split("\t")[2] for row in statistics_tsv(summary).splitlines()}
    assert table["statistic"] == "x"
    assert (table["GC (%)"], table["Mean intron length (bp)"]) == ("50.0", "150")
    assert table["Genes with an inner stop codon"] == "2"
    stored = json.loads("".join(summary_json(summary, iter([SequenceCounts("c", 10**6, 0, 0, 7)]))))
    assert stored.pop("sequences")[0]["genes_per_mb"] == 7
    assert stored == summary


def test_the_page_tells_of_adapting_and_of_the_evidence():
    counts = {"genes": 200, "spliced_genes": 160, "genes_with_rna": 40, "supported_genes": 40}
    counts |= {"strong_junctions": 500, "unexplained_junctions": 25}
    summary = summary_of(
        usual_genes(200),
        adaptation={"outcome": "adapted", "genes": 2100},
        evidence={"counts": counts, "warnings": ["Few reads."]},
    )
    assert summary["verdict"]["junctions"] == {"value": 0.05, "usual": True}
    assert "Evidence\tStrong junctions in no gene\t25\n" in statistics_tsv(summary)
    page = render_report(summary, Tally())
    for text in ("compact, which learned from 2,100", "RNA support: 25.0%", "Few reads."):
        assert text in page
