import json
import re
import shutil
from html.parser import HTMLParser
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner

from dialects import random_genes
from genecad.cli import main
from genecad.genes import Interval
from genecad.io.gff import gff3_rows
from genecad.io.store import SCORES, Store, Track
from genecad.report import render_report
from genecad.report.charts import density, histograms
from genecad.report.region import Region, parse_region, view_region
from genecad.report.summary import SequenceCounts, summarize
from genecad.schemes import FRAMED

MARKUP = "<b>x</b>"


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.attributes, self.text = set(), set(), ""
        self.feed(html)

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)
        self.attributes.update(dict(attrs))

    def handle_data(self, data):
        self.text += data


def run(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)


@pytest.fixture(scope="module")
def predicted(tmp_path_factory, tiny_model):
    """A folder of `predict`, with a sequence in two shards."""
    folder = tmp_path_factory.mktemp("predicted")
    rng = np.random.default_rng(0)
    records = {"z:1": 9000, MARKUP: 2000}
    (folder / "tiny.fa").write_text(
        "".join(
            f">{name}\n{''.join(rng.choice(list('ACGT'), size))}\n"
            for name, size in records.items()
        )
    )
    result = run(
        "predict",
        "-i",
        folder / "tiny.fa",
        "-o",
        folder / "out",
        "--model",
        tiny_model,
        "--keep-scores",
        "--shard-size",
        5000,
    )
    assert result.exit_code == 0, result.output
    return folder / "out"


def test_names_stay_text_and_nothing_is_loaded():
    genes = random_genes(0)
    for gene in genes:
        gene.sequence, gene.transcripts[0].id = MARKUP, '"><script>'
    summary = summarize(genes, [SequenceCounts(MARKUP, 40_000, 0, 20_000, 12, 12)])
    view = view_region(Region(MARKUP, 0, 9000), {"Predicted": genes}, {})
    page = Page(render_report(summary | {"name": "<i>"}, genes, regions=[view]))
    assert not page.tags & {"b", "i", "script", "link"}
    assert not page.attributes & {"src", "href"}
    for text in (f"{MARKUP}:1-9,000", '"><script>', "<i>", "50% of the bases are N"):
        assert text in page.text


def test_the_page_stays_small_for_fifty_thousand_contigs():
    counts = [SequenceCounts(str(number), 50_000, 0, 0, 0, 0) for number in range(50_000)]
    genes = random_genes(0)
    html = render_report(summarize(genes, counts) | {"name": "x"}, genes)
    assert len(html) < 200_000
    assert "49,970 others" in html


def test_the_charts_count_every_gene():
    genes = random_genes(1, count=200)
    transcripts = [gene.transcripts[0] for gene in genes]
    totals = {
        chart.title: sum(count for _, count in chart.bars) for chart in histograms(transcripts)
    }
    exons = sum(len(transcript.cds) for transcript in transcripts)
    assert list(totals.values()) == [200, 200, exons, exons - 200]
    for row in density(genes, {"1": 700_000, "2": 610_000, "empty": 0}):
        drawn = sum((end - start) * per_mb / 1e6 for start, end, per_mb in row.bars)
        assert round(drawn) == row.genes == sum(gene.sequence == row.name for gene in genes)


def test_probabilities_and_genes_share_one_scale():
    region = parse_region("a:b:1,001-3,000")
    assert region == ("a:b", 1000, 3000)
    coding = (np.arange(1000, 3000) >= 2000) * 0.75
    view = view_region(region, {}, {"+": {"cds": coding, "intron": 1 - coding}})
    assert view.areas["+"] == {"intron": "M0 100H0V0H1000V100Z", "cds": "M0 100H500V25H1000V100Z"}
    assert region.boxes([Interval(0, 900), Interval(2000, 4000)]) == [(500, 500)]


def test_another_tools_annotation_is_shown_with_its_evaluation(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    genes = random_genes(0)
    Path("all.gff").write_text("".join(map(gff3_rows, genes)))
    Path("half.gff").write_text("".join(map(gff3_rows, genes[:6])))
    Path("genome.fa").write_text("".join(f">{name}\n{'N' * 40_000}\n" for name in "12"))
    run("evaluate", "--ref", "all.gff", "--pred", "half.gff", "--json", "figures.json")
    for options in (["--ref", "all.gff"], ["--evaluation", "figures.json", "--fasta", "genome.fa"]):
        assert run("report", "half.gff", *options).exit_code == 0
        text = Page(Path("half_GeneCAD_report.html").read_text(encoding="utf-8")).text
        assert "0.67gene F1" in text
        assert ("hard-masked" in text) == ("--fasta" in options)


def test_predict_writes_the_page_that_report_does(predicted, tmp_path):
    assert run("report", predicted, "-o", tmp_path / "again.html").exit_code == 0
    assert (tmp_path / "again.html").read_bytes() == (
        predicted / "tiny_GeneCAD_report.html"
    ).read_bytes()


def test_a_region_is_drawn_from_the_kept_scores(predicted, tmp_path):
    page = tmp_path / "page.html"
    run("report", predicted, "--region", "z:1:4001-99000", "--region", f"{MARKUP}:5-5", "-o", page)
    html = page.read_text(encoding="utf-8")
    assert "z:1:4,001-9,000" in html
    assert len(re.findall("Probability on the (plus|minus) strand", html)) == 4


def test_bigwig_tracks_hold_the_stored_probabilities(predicted, tmp_path):
    bigwig = pytest.importorskip("pyBigWig")
    run("report", predicted, "--bigwig", tmp_path, "-o", tmp_path / "page.html")
    assert len(list(tmp_path.glob("*.bw"))) == 6
    shards = sorted((predicted / "tiny_GeneCAD_scores").glob("group*"))
    scores = Track(stores := [Store(path, "scores") for path in shards], SCORES["-"])
    scores = scores.read(0, stores[-1].header["shard"]["end"])
    odds = np.exp(scores[:, : len(FRAMED.content)] * FRAMED.content_step)
    expected = sum(odds[:, FRAMED.channel(f"cds{phase}")] for phase in range(3)) / odds.sum(axis=1)
    track = bigwig.open(str(tmp_path / "tiny_GeneCAD_cds_minus.bw"))
    assert np.concatenate(
        [track.values("z:1", 0, 9000), track.values(MARKUP, 0, 2000)]
    ) == pytest.approx(expected, abs=0.0251)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--region z:1", "NAME:FIRST-LAST"),
        ("--region Chr1:1-100", "no such sequence"),
        ("--region z:1:9001-9002", "only 9,000 bases"),
        ("--region z:1:1-2000000", "the limit is"),
        ("--evaluation {}/tiny_GeneCAD_summary.json", "not a file of `genecad evaluate"),
        ("--summary {}/tiny_GeneCAD_final.gff", "not a summary"),
        ("-o {}/tiny_GeneCAD_final.gff", "would be overwritten"),
    ],
)
def test_mistakes_are_refused(options, message, predicted):
    result = run("report", predicted, *(word.format(predicted) for word in options.split()))
    assert result.exit_code and message in result.output


def test_a_summary_of_other_genes_is_refused(predicted, tmp_path):
    shutil.copy(predicted / "tiny_GeneCAD_final.gff", tmp_path)
    summary = json.loads((predicted / "tiny_GeneCAD_summary.json").read_text())
    summary["genes"]["final"] += 1
    (tmp_path / "tiny_GeneCAD_summary.json").write_text(json.dumps(summary))
    assert "Give --fasta instead" in run("report", tmp_path).output
