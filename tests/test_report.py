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
from genecad.report.summary import summarize
from genecad.report.tally import Tally
from genecad.report.tracks import Probabilities
from genecad.schemes import FRAMED
from genecad.tokens import encode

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
        gene.id, gene.transcripts[0].attributes["caution"] = "<i>g", "<link>"
    tally = Tally()
    tally.add(MARKUP, encode("AN" * 20_000), genes)
    view = view_region(Region(MARKUP, 0, 9000), {"Predicted": genes}, {})
    page = Page(render_report(summarize(tally, {"name": "<i>"}), tally, regions=[view]))
    assert not page.tags & {"b", "i", "script", "link"}
    assert not page.attributes & {"src", "href"}
    for text in (f"{MARKUP}:1-9,000", '"><script>', "<i>g", "<link>", "are N: 50.0%"):
        assert text in page.text


def test_the_page_stays_small_for_fifty_thousand_contigs():
    tally = Tally()
    tally.add_genes("first", 50_000, random_genes(0))
    for number in range(49_999):
        tally.add_genes(str(number), 50_000, [])
    html = render_report(summarize(tally, {"name": "x"}), tally)
    assert len(html) < 200_000
    assert "49,970 others" in html


def test_the_charts_count_every_gene():
    genes = random_genes(1, count=200)
    tally = Tally()
    for name, length in {"1": 700_000, "2": 610_000, "empty": 0}.items():
        tally.add_genes(name, length, [gene for gene in genes if gene.sequence == name])
    totals = {chart.title: sum(count for _, count in chart.bars) for chart in histograms(tally)}
    exons = sum(len(gene.main.cds) for gene in genes)
    assert list(totals.values())[:5] == [200, 200, 200, exons, exons - 200]
    for row in density(tally):
        drawn = sum((end - start) * per_mb / 1e6 for start, end, per_mb in row.bars)
        assert round(drawn) == row.genes == sum(gene.sequence == row.name for gene in genes)


def test_sequences_are_listed_as_people_sort_them():
    names = ["chr1", "Chr02", "chr10", "chrX", "Scaffold_2", "Scaffold_2b", "Scaffold_11"]
    tally = Tally()
    for length, name in enumerate(sorted(names), 100):
        tally.add_genes(name, length, [])
    assert [row.name for row in density(tally)] == names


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


def test_bases_that_were_not_scored_are_blank(predicted, monkeypatch):
    monkeypatch.setattr(Track, "islands", lambda _, start, end: np.array([[4100, 4200]]))
    stores = [Store(path, "scores") for path in sorted(predicted.glob("*_scores/group*"))]
    intron = Probabilities([stores]).within(parse_region("z:1:4001-5000"))["+"]["intron"]
    assert np.flatnonzero(intron).tolist() == list(range(100, 200))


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


@pytest.mark.parametrize("kind", ["model", "genome"])
@pytest.mark.parametrize("has_summary", [True, False])
def test_scores_of_another_run_are_never_drawn(kind, has_summary, predicted, tmp_path):
    folder = shutil.copytree(predicted, tmp_path / "out")
    digest = json.loads((folder / "tiny_GeneCAD_summary.json").read_text())[kind]["digest"]
    for path in (folder / "tiny_GeneCAD_summary.json", folder / "tiny_GeneCAD_final.gff"):
        path.write_text(path.read_text().replace(digest, "0" * len(digest)))
    if not has_summary:
        (folder / "tiny_GeneCAD_summary.json").unlink()
    for options in (["--region", "z:1:1-100"], ["--bigwig", tmp_path]):
        assert f"these scores are of another {kind}" in run("report", folder, *options).output


def test_a_summary_of_the_first_release_still_opens(predicted, tmp_path):
    shutil.copy(predicted / "tiny_GeneCAD_final.gff", tmp_path)
    summary = json.loads((predicted / "tiny_GeneCAD_summary.json").read_text())
    released = {
        "genome": "sequences bases masked_share n_share skipped digest",
        "genes": "final raw filtered partial single_exon plus_strand mostly_masked per_mb "
        "valid_orf_share mean_cds_length mean_cds_exons mean_confidence",
    }
    for section, keys in released.items():
        summary[section] = {key: summary[section][key] for key in keys.split()}
    del summary["verdict"]
    summary["warnings"] = ["An early warning."]
    (tmp_path / "tiny_GeneCAD_summary.json").write_text(json.dumps(summary))
    assert run("report", tmp_path, "--statistics", tmp_path / "table.tsv").exit_code == 0
    assert "An early warning." in (tmp_path / "tiny_GeneCAD_report.html").read_text("utf-8")
    assert "Length (bp)\t11000\n" in (tmp_path / "table.tsv").read_text()
