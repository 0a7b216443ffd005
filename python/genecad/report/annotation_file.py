"""From any annotation, and whatever else there is, to its report."""

import io
import json
import logging
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, TextIO

from genecad.errors import GenecadError
from genecad.evaluation import evaluate
from genecad.evaluation.agreement import examples
from genecad.evaluation.display import grids
from genecad.evaluation.figures import Figures
from genecad.evaluation.genome import genes_by_record
from genecad.genes import Gene
from genecad.io.annotation import read_annotation
from genecad.io.atomic import atomic_path, protect_input
from genecad.io.results import REPORT, SUMMARY, SUMMARY_VERSION, Results
from genecad.io.text import open_text
from genecad.report import provenance, render_report
from genecad.report.region import Region, parse_region, view_region
from genecad.report.statistics import statistics_tsv
from genecad.report.summary import Summary, gene_figures, summarize
from genecad.report.suspects import SUSPECTS_HEADER
from genecad.report.tally import Tally
from genecad.report.verdict import all_warnings

if TYPE_CHECKING:
    from genecad.report.tracks import Probabilities

log = logging.getLogger(__name__)

FINAL = "_GeneCAD_final.gff"
MAX_REGIONS = 10


@dataclass
class ReportInputs:
    annotation: Path
    """A GFF3 or GTF file, or a folder that `predict` wrote."""
    summary: Path | None = None
    fasta: Path | None = None
    reference: Path | None = None
    evaluation: Path | None = None
    scores: Path | None = None

    def complete(self) -> Results:
        """Add what `predict` left beside the annotation, and say where the report belongs."""
        if self.annotation.is_dir():
            found = sorted(self.annotation.glob(f"*{FINAL}"))
            if len(found) != 1:
                raise GenecadError(
                    f"{self.annotation}: holds {len(found)} *{FINAL} files; name the annotation"
                )
            self.annotation = found[0]
        if not self.annotation.name.endswith(FINAL):
            return Results(Path(), Path(self.annotation.name.removesuffix(".gz")).stem)
        results = Results(self.annotation.parent, self.annotation.name.removesuffix(FINAL))
        if not self.summary and not self.fasta and results.path(SUMMARY).is_file():
            self.summary = results.path(SUMMARY)
        is_traceable = self.summary or provenance.of_annotation(self.annotation)
        if not self.scores and is_traceable and results.path("scores").is_dir():
            self.scores = results.path("scores")
        return results


@dataclass
class ReportOutputs:
    page: Path | None = None
    statistics: Path | None = None
    suspects: Path | None = None
    bigwig: Path | None = None
    """A folder for the tracks."""


def report(inputs: ReportInputs, outputs: ReportOutputs, regions: Sequence[str]) -> list[Path]:
    """Write the page, and the other outputs that are asked for. Returns the files."""
    if len(regions) > MAX_REGIONS:
        raise GenecadError(f"a report holds {MAX_REGIONS} regions at most")
    parsed = [parse_region(text) for text in regions]
    results = inputs.complete()
    paths = [outputs.page or results.path(REPORT), outputs.statistics, outputs.suspects]
    for source in filter(None, vars(inputs).values()):
        protect_input(source, filter(None, paths))
    if outputs.bigwig and not inputs.scores:
        raise GenecadError("--bigwig needs --scores: run `genecad predict` with --keep-scores")

    genes = read_annotation(inputs.annotation)
    tally, suspects = Tally(), io.StringIO()
    summary, lengths = _count(inputs, genes, tally, suspects)
    summary = {"name": results.name} | summary
    annotations = {"Predicted genes": genes}
    evaluations = _read_evaluations(inputs.evaluation) if inputs.evaluation else {}
    if inputs.reference:
        annotations["Reference genes"] = reference = read_annotation(inputs.reference)
        evaluations = evaluations or {results.name: evaluate(reference, genes)}
    if len(evaluations) == 1 and (busco := next(iter(evaluations.values())).get("busco")):
        summary["busco"] = {status: level["share"] for status, level in busco.items()}
    for warning in all_warnings(summary):
        log.warning(f"Warning: {warning}")

    scores = None
    if inputs.scores and (parsed or outputs.bigwig):
        origin = provenance.of_header(summary) | provenance.of_annotation(inputs.annotation)
        scores = _open_scores(inputs.scores, origin, lengths)
    ends_unknown: Mapping[str, None] = {gene.sequence: None for gene in genes}
    known = scores.lengths if scores else lengths or ends_unknown
    views = [
        view_region(region, annotations, scores.within(region) if scores else {})
        for region in (_fit(region, known) for region in parsed)
    ]
    texts = (
        render_report(summary, tally, evaluations, views),
        statistics_tsv(summary),
        SUSPECTS_HEADER + suspects.getvalue(),
    )
    tracks = scores.write_bigwigs(outputs.bigwig, results.name) if scores and outputs.bigwig else []
    for path, text in zip(paths, texts, strict=True):
        if path:
            with atomic_path(path) as partial:
                partial.write_text(text, encoding="utf-8", errors="replace")
    return [*filter(None, paths), *tracks]


def _count(
    inputs: ReportInputs, genes: list[Gene], tally: Tally, suspects: TextIO
) -> tuple[Summary, dict[str, int]]:
    """Fills the tally. Returns the summary, and the sequences' lengths if they are known."""
    if inputs.fasta and not inputs.summary:
        records = genes_by_record(genes, str(inputs.annotation), inputs.fasta)
        rows = (tally.add(*record, suspects) for record in records)
        lengths = {row.name: row.bases for row in rows}
        return summarize(tally, {}), lengths
    summary, lengths = _read_summary(inputs, genes) if inputs.summary else ({}, {})
    by_sequence = defaultdict(list)
    for gene in genes:
        by_sequence[gene.sequence].append(gene)
    for name in lengths or by_sequence:
        own = by_sequence.get(name, [])
        tally.add_genes(name, lengths[name] if lengths else max(g.end for g in own), own, suspects)
    # The first summaries have fewer figures.
    return summary | {"genes": gene_figures(tally) | summary.get("genes", {})}, lengths


def _read_summary(inputs: ReportInputs, genes: list[Gene]) -> tuple[Summary, dict[str, int]]:
    path, advice = inputs.summary, "Give --fasta instead, to count afresh."
    try:
        with open_text(str(path)) as text:
            summary = json.load(text)
        if summary["format_version"] > SUMMARY_VERSION:
            raise GenecadError(f"{path}: its format is newer. Upgrade genecad.")
        lengths = {each["name"]: int(each["bases"]) for each in summary.pop("sequences")}
        counted, origin = int(summary["genes"]["final"]), provenance.of_header(summary)
    except (ValueError, KeyError, TypeError):
        raise GenecadError(f"{path}: not a summary of `genecad predict`") from None
    if counted != len(genes):
        raise GenecadError(
            f"{path} counts {counted} genes, but {inputs.annotation} has {len(genes)}. {advice}"
        )
    ours = provenance.of_annotation(inputs.annotation)
    provenance.require_same(ours, origin, f"{path}: this summary is", advice)
    if outside := next((gene for gene in genes if gene.end > lengths.get(gene.sequence, 0)), None):
        raise GenecadError(f"{path}: the gene {outside.id!r} is on none of its sequences. {advice}")
    return summary, lengths


def _read_evaluations(path: Path) -> dict[str, Figures]:
    try:
        with open_text(path) as text:
            content = json.load(text)
        evaluations = {path.name: content} if "counts" in content else content
        if list(grids(evaluations)):
            return evaluations
    except (ValueError, KeyError, TypeError, AttributeError):
        pass
    raise GenecadError(f"{path}: not a file of `genecad evaluate --json`")


def _open_scores(
    path: Path, origin: provenance.Digests, lengths: Mapping[str, int]
) -> "Probabilities":
    # These load zarr and numba, which a report without scores does not need.
    from genecad.io.stage_files import expand, group_scores
    from genecad.report.tracks import Probabilities

    scores = Probabilities(group_scores(expand([path], "scores")).values())
    advice = "Run `genecad predict` with --keep-scores again."
    found = provenance.of_header(scores.header)
    provenance.require_same(origin, found, f"{path}: these scores are", advice)
    if any(lengths.get(name, length) != length for name, length in scores.lengths.items()):
        raise GenecadError(f"{path}: these scores are of another genome. {advice}")
    return scores


def _fit(region: Region, lengths: Mapping[str, int | None]) -> Region:
    if region.sequence not in lengths:
        raise GenecadError(f"--region {region}: no such sequence; there are {examples(lengths)}")
    length = lengths[region.sequence]
    if length is not None and region.start >= length:
        raise GenecadError(f"--region {region}: the sequence has only {length:,} bases")
    return region._replace(end=min(region.end, length or region.end))
