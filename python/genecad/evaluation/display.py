"""Figures as tables, for the terminal, for TSV and for the report."""

import csv
import io
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from genecad.evaluation.class_codes import MEANINGS
from genecad.evaluation.figures import Figures, Level

TITLES = {
    "counts": "Genes read",
    "cds": "Coding sequence: exact matches, UTRs ignored",
    "genes": "Genes, by their coding sequence",
    "sites": "Sites",
    "structure": "Exons with UTRs: exact matches",
    "gffcompare": "Exons with UTRs, as GffCompare counts",
    "class_codes": "Class codes of predicted transcripts",
    "calibration": "Transcripts with the right CDS, by confidence",
    "confidence": "Confidence as a test of right against wrong",
    "curated": "Listed genes",
    "repeats": "Transposon burden",
    "splice_motifs": "Splice motifs of predicted introns",
    "reading_frames": "Reading frames of predicted transcripts",
    "busco": "BUSCO",
}
LABELS = {
    "genes": {
        "exact": "reference genes found exactly",
        "split": "reference genes split",
        "missed": "reference genes missed",
        "fused": "predicted genes that fuse several",
        "novel": "predicted genes not in the reference",
    },
    "class_codes": {code: f"{code}  {meaning}" for code, meaning in MEANINGS.items()},
    "curated": {
        "recovered": "recovered (= or c)",
        **{code: f"{code}  {MEANINGS[code]}" for code in "jmn"},
        "exact_cds": "with an exact CDS",
    },
    "repeats": {"cds_bases": "CDS bases in repeats", "repeats_touched": "repeats touched by a CDS"},
    "splice_motifs": {"gt_ag": "GT-AG", "gc_ag": "GC-AG"},
}
COLUMNS = {
    "precision": "Precision",
    "recall": "Recall",
    "f1": "F1",
    "share": "Share",
    "count": "Count",
    "total": "Of",
    "auroc": "AUROC",
    "genes": "Genes",
    "transcripts": "Transcripts",
}
DENOMINATORS = {
    "precision": ("predicted",),
    "recall": ("reference",),
    "f1": ("predicted", "reference"),
    "share": ("total",),
}


class Grid(NamedTuple):
    """One section, with the same columns for each prediction."""

    section: str
    title: str
    columns: list[str]
    rows: list[tuple[str, list[list[str]]]]


def grids(results: Mapping[str, Figures]) -> Iterator[Grid]:
    for section, title in TITLES.items():
        sections = [figures.get(section, {}) for figures in results.values()]
        levels = {name: level for levels in sections for name, level in levels.items()}
        columns = [name for name in COLUMNS if any(name in level for level in levels.values())]
        rows = [
            (
                LABELS.get(section, {}).get(name, name.replace("_", " ")),
                [[_cell(own.get(name, {}), column) for column in columns] for own in sections],
            )
            for name in levels
            if section != "class_codes" or any(own[name]["count"] for own in sections if own)
        ]
        if rows:
            yield Grid(section, title, [COLUMNS[column] for column in columns], rows)


def _cell(level: Level, column: str) -> str:
    denominators = DENOMINATORS.get(column)
    if column not in level or (denominators and not any(level[name] for name in denominators)):
        return "-"
    value = level[column]
    return (
        f"{value:.1%}"
        if column == "share"
        else f"{value:,}"
        if isinstance(value, int)
        else f"{value:.4f}"
    )


def as_text(results: Mapping[str, Figures]) -> str:
    tables = list(grids(results))
    label_width = max(len(label) for grid in tables for label, _ in grid.rows)
    block_width = max(33, *(len(name) + 2 for name in results))

    def line(label: str, blocks: Iterable[Sequence[str]]) -> str:
        cells = ("".join(f" {cell:>10}" for cell in block).rjust(block_width) for block in blocks)
        return f"  {label:<{label_width}}{'  |'.join(cells)}"

    lines = []
    for grid in tables:
        lines.append(grid.title)
        if len(results) > 1:
            lines.append(line("", ([name] for name in results)))
        lines.append(line("", [grid.columns] * len(results)))
        lines += [*(line(*row) for row in grid.rows), ""]
    return "\n".join(lines)


def as_tsv(results: Mapping[str, Figures]) -> str:
    """A row for each figure, and a column for each prediction."""
    rows: dict[tuple[str, str, str], dict[str, float]] = {}
    for name, figures in results.items():
        for section, levels in figures.items():
            for level, values in levels.items():
                for figure, value in values.items():
                    rows.setdefault((section, level, figure), {})[name] = value
    body = ([*key, *(values.get(name, "") for name in results)] for key, values in rows.items())
    return tab_separated([["section", "level", "figure", *results], *body])


def tab_separated(rows: Iterable[Iterable[object]]) -> str:
    text = io.StringIO()
    csv.writer(text, delimiter="\t", lineterminator="\n").writerows(rows)
    return text.getvalue()
