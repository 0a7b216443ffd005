"""The files that curation writes."""

import csv
import math
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from statistics import fmean
from typing import Any

from genecad.curate.sites import FEATURES
from genecad.curate.verdicts import KEPT, LOW_SCORE, Judged
from genecad.errors import GenecadError
from genecad.io.atomic import atomic_path
from genecad.io.bed import read_intervals
from genecad.io.gff import gff3_header, gff3_rows
from genecad.train.data.samples import FILE_COLUMNS, Sample

PASS_TAG = "passPlantCADFilter"
"""The GeneCAD authors' name for it."""
SUFFIXES = ("curated.gff3", "scores.tsv", "rejected.bed")
SPECIES, SHEET, COEFFICIENTS = "species.tsv", "samples.csv", "coefficients.json"

Row = dict[str, Any]


def files_of(samples: Sequence[Sample], folder: Path) -> dict[Sample, list[Path]]:
    """Each sample's files, in the order of `SUFFIXES`."""
    stems: dict[str, Sample] = {}
    files = {}
    for sample in samples:
        stem = re.sub(r"[^\w.-]+", "_", sample.name).lstrip("._-")[-60:] or "sample"
        if (other := stems.setdefault(stem.lower(), sample)) is not sample:
            raise GenecadError(f"the names {other.name!r} and {sample.name!r} give one file name")
        files[sample] = [folder / f"{stem}.{suffix}" for suffix in SUFFIXES]
    return files


def write_text(path: Path, parts: Iterable[str]) -> None:
    with atomic_path(path) as temporary, temporary.open("w", encoding="utf-8") as file:
        file.writelines(parts)


def write_table(path: Path, rows: Sequence[Mapping[str, Any]]) -> None:
    with atomic_path(path) as temporary, temporary.open("w", encoding="utf-8", newline="") as file:
        delimiter = "," if path.suffix == ".csv" else "\t"
        writer = csv.DictWriter(file, list(rows[0]), delimiter=delimiter, lineterminator="\n")
        writer.writeheader()
        writer.writerows(rows)


def write_sample(sample: Sample, judged: Sequence[Judged], files: list[Path], model: str) -> Row:
    """Writes the sample's files, and gives its row of the table of species."""
    curated, scores, rejected = files
    kept = [each for each in judged if each.verdict == KEPT]
    write_text(curated, [gff3_header([f"curated with {model}"]), *map(_gene_rows, kept)])
    write_table(scores, [_score_row(each) for each in judged])

    # A rejected gene is unknown ground. Left out, it would be taught as intergenic.
    genes = {id(each.gene): each.gene for each in judged}
    kept_genes = {id(each.gene) for each in kept}
    regions = read_intervals(sample.ignore) if sample.ignore else {}
    spans = [(name, *span) for name in regions for span in regions[name]]
    spans += [(g.sequence, g.start, g.end) for key, g in genes.items() if key not in kept_genes]
    write_text(rejected, (f"{name}\t{start}\t{end}\n" for name, start, end in sorted(spans)))
    return {
        "species": sample.name,
        "mean_score": round(fmean(each.score for each in judged), 4),
        "transcripts": len(judged),
        "genes": len(genes),
        "kept_genes": len(kept),
        "low_score_genes": len(
            {id(each.gene) for each in judged if each.verdict == LOW_SCORE}
            - {id(each.gene) for each in judged if each.passes}
        ),
    }


def sheet_row(sample: Sample, folder: Path) -> Row:
    """The sample as a row of a sheet in `folder`, which can move with its own files."""
    row = asdict(sample)
    for column in FILE_COLUMNS:
        if path := row[column]:
            row[column] = path.name if path.parent == folder else path.resolve()
    return row


def _gene_rows(kept: Judged) -> str:
    tags = {PASS_TAG: "1", "mmlr_score": f"{kept.score:.4f}"}
    transcript = replace(kept.transcript, attributes=kept.transcript.attributes | tags)
    attributes = kept.gene.attributes | {PASS_TAG: "1"}
    return gff3_rows(replace(kept.gene, transcripts=[transcript], attributes=attributes))


def _score_row(each: Judged) -> Row:
    numbers = zip(
        (*FEATURES, "log_odds", "score"), (*each.features, each.odds, each.score), strict=True
    )
    return {
        "sequence": each.gene.sequence,
        "gene": each.gene.id,
        "transcript": each.transcript.id,
        **{name: "" if math.isnan(value) else f"{value:.4f}" for name, value in numbers},
        PASS_TAG: int(each.passes),
        "verdict": each.verdict,
    }
