"""From any annotation, and whatever else there is, to its report."""

import json
import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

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
from genecad.report import render_report
from genecad.report.region import Region, parse_region, view_region
from genecad.report.summary import count_sequence, summarize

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
        if not self.scores and results.path("scores").is_dir():
            self.scores = results.path("scores")
        return results


def report(
    inputs: ReportInputs, output: Path | None, regions: Sequence[str], bigwig: Path | None
) -> list[Path]:
    """Write the report, and the bigWig tracks if a folder is given. Returns the files."""
    if len(regions) > MAX_REGIONS:
        raise GenecadError(f"a report holds {MAX_REGIONS} regions at most")
    parsed = [parse_region(text) for text in regions]
    results = inputs.complete()
    output = output or results.path(REPORT)
    for source in filter(None, vars(inputs).values()):
        protect_input(source, [output])
    if bigwig and not inputs.scores:
        raise GenecadError("--bigwig needs --scores: run `genecad predict` with --keep-scores")

    genes = read_annotation(inputs.annotation)
    summary: dict[str, Any] = {"name": results.name} | _summary(inputs, genes)
    for warning in summary.get("warnings", ()):
        log.warning(f"Warning: {warning}")
    annotations = {"Predicted genes": genes}
    evaluations = _read_evaluations(inputs.evaluation) if inputs.evaluation else {}
    if inputs.reference:
        annotations["Reference genes"] = reference = read_annotation(inputs.reference)
        evaluations = evaluations or {results.name: evaluate(reference, genes)}
    scores = _open_scores(inputs.scores, summary) if inputs.scores and (parsed or bigwig) else None
    lengths = {each["name"]: each["bases"] for each in summary.get("sequences", ())}
    known = scores.lengths if scores else lengths or {gene.sequence: None for gene in genes}
    views = [
        view_region(region, annotations, scores.within(region) if scores else {})
        for region in (_fit(region, known) for region in parsed)
    ]
    page = render_report(summary, genes, evaluations, views)
    tracks = scores.write_bigwigs(bigwig, results.name) if scores and bigwig else []
    with atomic_path(output) as partial:
        partial.write_text(page, encoding="utf-8", errors="replace")
    return [output, *tracks]


def _summary(inputs: ReportInputs, genes: list[Gene]) -> dict[str, Any]:
    if inputs.summary:
        try:
            with open_text(inputs.summary) as text:
                summary = json.load(text)
            if summary["format_version"] > SUMMARY_VERSION:
                raise GenecadError(f"{inputs.summary}: its format is newer. Upgrade genecad.")
            counted = summary["genes"]["final"]
        except (ValueError, KeyError, TypeError):
            raise GenecadError(f"{inputs.summary}: not a summary of `genecad predict`") from None
        if counted != len(genes):
            raise GenecadError(
                f"{inputs.summary} counts {counted} genes, but {inputs.annotation} has "
                f"{len(genes)}. Give --fasta instead, to count afresh."
            )
        return summary
    if inputs.fasta:
        records = genes_by_record(genes, str(inputs.annotation), inputs.fasta)
        return summarize(genes, [count_sequence(*record) for record in records])
    return {}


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


def _open_scores(path: Path, summary: Mapping[str, Any]) -> "Probabilities":
    # These load zarr and numba, which a report without scores does not need.
    from genecad.io.stage_files import expand, group_scores
    from genecad.report.tracks import Probabilities

    scores = Probabilities(group_scores(expand([path], "scores")).values())
    if summary.get("genome", {}).get("digest", scores.genome_digest) != scores.genome_digest:
        raise GenecadError(f"{path}: these scores are of another genome than the annotation")
    return scores


def _fit(region: Region, lengths: Mapping[str, int | None]) -> Region:
    if region.sequence not in lengths:
        raise GenecadError(f"--region {region}: no such sequence; there are {examples(lengths)}")
    length = lengths[region.sequence]
    if length is not None and region.start >= length:
        raise GenecadError(f"--region {region}: the sequence has only {length:,} bases")
    return region._replace(end=min(region.end, length or region.end))
