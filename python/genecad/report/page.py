"""Fill the report's template."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import jinja2

from genecad.evaluation.display import grids
from genecad.evaluation.figures import Figures
from genecad.report import charts, spread
from genecad.report.region import RegionView
from genecad.report.statistics import statistics
from genecad.report.tally import Tally
from genecad.report.verdict import all_warnings, judge
from genecad.version import __version__

FIRST_SECTIONS = ("busco", "cds", "genes", "calibration", "curated", "repeats")
"""The other sections of an evaluation are folded away."""


def render_report(
    summary: Mapping[str, Any],
    tally: Tally,
    evaluations: Mapping[str, Figures] | None = None,
    regions: Sequence[RegionView] = (),
) -> str:
    """The page for an annotation. Of the summary, only `name` and `genes` are required."""
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "templates"),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"size": charts.size, "count": "{:,}".format}
    rows, lengths = charts.density(tally), tally.spreads["sequence"]
    tables = {grid.section: grid for grid in grids(evaluations or {})}
    return environment.get_template("report.html").render(
        summary=summary,
        version=__version__,
        findings=judge(summary),
        warnings=all_warnings(summary),
        tiles=list(_tiles(summary, evaluations or {})),
        statistics=statistics(summary),
        histograms=charts.histograms(tally),
        density=rows,
        densest=charts.density_scale(rows),
        others={
            "sequences": lengths.total() - len(rows),
            "bases": spread.total(lengths) - sum(row.bases for row in rows),
            "genes": tally.counts["genes"] - sum(row.genes for row in rows),
        },
        suspects=tally.suspects,
        regions=regions,
        predictions=list(evaluations or {}),
        first_tables=[tables.pop(section) for section in FIRST_SECTIONS if section in tables],
        other_tables=list(tables.values()),
    )


def _tiles(
    summary: Mapping[str, Any], evaluations: Mapping[str, Figures]
) -> Iterator[tuple[str, str]]:
    genes = summary["genes"]
    yield f"{genes['final']:,}", "genes"
    if genome := summary.get("genome"):
        count = genome["sequences"]
        yield charts.size(genome["bases"]), f"{count:,} sequence{'s' * (count != 1)}"
        if genes["final"]:
            yield f"{genes['valid_orf_share']:.1%}", "complete ORFs"
    yield f"{genes['suspect']:,}", "suspect genes"
    if "evidence" in summary:
        yield f"{summary['evidence']['counts']['supported_genes']:,}", "supported genes"
    if "busco" in summary:
        yield f"{summary['busco']['complete']:.1%}", "BUSCO complete"
    if len(evaluations) == 1:
        (figures,) = evaluations.values()
        if "cds" in figures:
            yield f"{figures['cds']['locus']['f1']:.2f}", "gene F1"
