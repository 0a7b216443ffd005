"""One curation run: annotated genomes in, and a sample sheet for training out."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from genecad.curate import mmlr, outputs
from genecad.curate.sites import transcript_features
from genecad.curate.verdicts import Judged, judge
from genecad.errors import GenecadError
from genecad.genes import Gene, Transcript
from genecad.io.atomic import atomic_path, protect_input
from genecad.io.text import open_text
from genecad.progress import Progress
from genecad.train.data.prepare import annotated_sequences, fingerprint
from genecad.train.data.samples import FILE_COLUMNS, Sample

if TYPE_CHECKING:
    from genecad.models.foundation.masked import MaskedModel

MOST_REJECTED = 0.75
"""Where the scores reject a larger share of all genes, it is the coefficients that are wrong."""


def curate(
    samples: Sequence[Sample],
    folder: Path,
    model: "MaskedModel",
    coefficients: mmlr.Coefficients,
    positives: Path | None,
    min_score: float,
    progress: Progress,
) -> Path:
    """Curates the samples whose role is train. With `positives` the coefficients are refitted."""
    files = outputs.files_of([each for each in samples if each.role == "train"], folder)
    for source in (getattr(each, column) for each in samples for column in FILE_COLUMNS):
        if source:
            protect_input(source, (path for paths in files.values() for path in paths))
    trusted = _read_names(positives) if positives else set()
    # Every pair of files is checked before the hours of scoring begin.
    surveys = {sample: _survey(sample, trusted) for sample in files}
    labelled = np.concatenate([listed for _, listed in surveys.values()])
    if positives and not labelled.any():
        raise GenecadError(f"{positives}: names no gene or transcript of the annotations")
    cache = folder / "sites" / f"{model.digest()}-{model.window}"
    features = {
        sample: _features(sample, bases, model, cache, progress)
        for sample, (bases, _) in surveys.items()
    }
    if positives:
        coefficients = mmlr.refit(np.concatenate(list(features.values())), labelled)

    sheet = folder / outputs.SHEET
    sheet.unlink(missing_ok=True)  # It is written last, and stands for a finished run.
    outputs.write_text(folder / outputs.COEFFICIENTS, [json.dumps(coefficients, indent=2), "\n"])
    species, curated = [], {each: each for each in samples if each not in files}
    for sample, paths in files.items():
        judged = list(_judged(sample, features[sample], coefficients, min_score))
        species.append(row := outputs.write_sample(sample, judged, paths, model.name))
        progress.say(f"{sample.name}: kept {row['kept_genes']:,} of {row['genes']:,} genes")
        if row["kept_genes"]:
            curated[sample] = replace(sample, annotation=paths[0], ignore=paths[2])
    species.sort(key=lambda row: -row["mean_score"])
    ranked = [{"rank": rank} | row for rank, row in enumerate(species, 1)]
    outputs.write_table(folder / outputs.SPECIES, ranked)
    low, genes = (sum(row[key] for row in species) for key in ("low_score_genes", "genes"))
    if low > MOST_REJECTED * genes:
        raise GenecadError(
            f"{low:,} of {genes:,} genes score too low, so the coefficients do not suit the model: "
            "the published ones are for PlantCAD2-Medium. Refit them with --positives, or keep "
            "only the structural filters with --min-score 0. The site scores will be reused."
        )
    if not any(sample in curated for sample in files):
        raise GenecadError(f"no gene was kept. The scores.tsv files in {folder} say why.")
    rows = [outputs.sheet_row(curated[each], folder) for each in samples if each in curated]
    outputs.write_table(sheet, rows)
    return sheet


def _read_names(path: Path) -> set[str]:
    """The first word of each line."""
    with open_text(path) as lines:
        return {match[1] for line in lines if (match := re.match(r'[\s"]*([^\s,;"]+)', line))}


def _isoforms(genes: Sequence[Gene]) -> list[tuple[Gene, Transcript]]:
    return [(gene, transcript) for gene in genes for transcript in gene.transcripts]


def _survey(sample: Sample, trusted: set[str]) -> tuple[int, list[bool]]:
    """The sample's bases, and for each transcript whether `trusted` names it or its gene."""
    bases, listed = 0, []
    for _, tokens, genes in annotated_sequences(sample):
        bases += len(tokens)
        for pair in _isoforms(genes):
            names = (name for each in pair for name in (each.id, each.attributes.get("Name")))
            listed.append(not trusted.isdisjoint(names))
    if not listed:
        raise GenecadError(f"{sample.annotation}: there are no protein-coding genes")
    return bases, listed


def _features(
    sample: Sample, bases: int, model: "MaskedModel", cache: Path, progress: Progress
) -> mmlr.Floats:
    path = cache / f"{fingerprint(sample)}.npy"
    if not path.exists():
        with progress.task(f"Scoring {sample.name}", bases) as advance:
            parts = [
                transcript_features(
                    tokens,
                    [(transcript, gene.strand) for gene, transcript in _isoforms(genes)],
                    model.recovery,
                    model.window,
                    advance,
                )
                for _, tokens, genes in annotated_sequences(sample)
            ]
        with atomic_path(path) as temporary, temporary.open("wb") as file:
            np.save(file, np.concatenate(parts))
    return np.load(path)


def _judged(
    sample: Sample, features: mmlr.Floats, coefficients: mmlr.Coefficients, min_score: float
) -> Iterator[Judged]:
    odds = mmlr.log_odds(features, coefficients)
    scores = mmlr.sigmoid(odds)
    passes = (scores > min_score) | (min_score == 0)
    rows = zip(*(each.tolist() for each in (features, odds, scores, passes)), strict=True)
    for _, tokens, genes in annotated_sequences(sample):
        candidates = [Judged(*pair, *next(rows)) for pair in _isoforms(genes)]
        judge(tokens, candidates)
        yield from candidates
