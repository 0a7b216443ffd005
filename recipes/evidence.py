"""Fits what evidence is worth against a model, and writes python/genecad/data/evidence.json.

DATA has the training sets in train/ and the proteins of relatives in evidence/. The weights for
miniprot's alignments and the two thresholds are not fitted, and stay as the file has them.
"""

import copy
import json
from collections.abc import Iterable, Sequence
from importlib.resources import files
from pathlib import Path

import click
import numpy as np
from evidence_sets import ARABIDOPSIS, WITH_RELATIVES, ScoredSet
from numpy.typing import NDArray

from genecad.decode.graph import Kind
from genecad.evidence.hints import Hint, Hints, of_kind
from genecad.evidence.ranking import regions_of
from genecad.evidence.store import Evidence
from genecad.evidence.weights import Features, Terms, Weights, shipped_weights
from genecad.genes import Strand

RIDGE, NEWTON_STEPS = 0.5, 25
STEPS = {"orf": 1.5, "most": 1.5, "pair": 0.5, "offset": 1.0, "penalty": 0.75, "most_penalty": 2.0}
"""The search moves each of these weights of RNA by its step, for as long as that pays."""
LEAST_GAIN = 0.001
Example = tuple[Features, Sequence[bool]]


class ShortReads(Evidence):
    """Only the junctions, from a share of the reads."""

    def __init__(self, path: Path, share: float) -> None:
        super().__init__(path)
        self.share = share

    def hints(self, name: str, strand: Strand) -> Hints:
        hints = of_kind(super().hints(name, strand), Hint.JUNCTION)
        hints["weight"] = np.random.default_rng(0).binomial(hints["weight"].astype(int), self.share)
        return hints[hints["weight"] > 0]


def stacked(examples: Iterable[Example]) -> tuple[list[str], NDArray, NDArray, NDArray]:
    """The features' names and values, the answers, and where each example's rows begin."""
    tables, answers = zip(*(each for each in examples if len(each[1])), strict=True)
    names = list(tables[0])
    values = np.column_stack([np.hstack([each[name] for each in tables]) for name in names])
    firsts = np.cumsum([0, *map(len, answers[:-1])])
    return names, values.astype(float), np.concatenate(answers), firsts


def fit_choice(names: list[str], values: NDArray, is_right: NDArray, firsts: NDArray) -> Terms:
    """Maximum likelihood, where each group of rows is a softmax with at least one right row."""
    groups = np.arange(len(firsts)).repeat(np.diff([*firsts, len(values)]))
    weights, ridge = np.zeros(len(names)), RIDGE * np.eye(len(names))

    def shares(odds: NDArray) -> NDArray:
        return odds / np.add.reduceat(odds, firsts)[groups]

    for _ in range(NEWTON_STEPS):
        merits = values @ weights
        chances = shares(np.exp(merits - np.maximum.reduceat(merits, firsts)[groups]))
        centred = values - np.add.reduceat(chances[:, None] * values, firsts)[groups]
        slope = (shares(chances * is_right) - chances) @ values - RIDGE * weights
        weights += 0.5 * np.linalg.solve(centred.T * chances @ centred + ridge, slope)
    return dict(zip(names, weights.round(3).tolist(), strict=True))


def fit_logistic(examples: Iterable[Example]) -> Terms:
    """Each row is a choice between itself and a row of zeros."""
    names, values, is_right, _ = stacked(examples)
    rows = np.zeros((2 * len(values), 1 + len(names)))
    rows[::2, 0], rows[::2, 1:] = 1, values
    answers = np.column_stack([is_right, ~is_right]).ravel()
    return fit_choice(["constant", *names], rows, answers, np.arange(0, len(rows), 2))


def fit_junctions(scored: ScoredSet, depths: Sequence[Evidence], weights: Weights) -> Terms:
    """A reference gene's main isoform is the one whose introns have the most reads."""
    examples, mains = [], {}
    for evidence in depths:
        for strand in scored.strands(evidence, weights):
            junctions = strand.junctions

            def depth(introns: Sequence[tuple[int, int]], reads=junctions.reads_of) -> float:  # noqa: ANN001
                return np.log1p([*map(reads, introns)] or [0]).mean()

            genes = ([mrna.introns for mrna in gene] for gene in scored.known(strand))
            main = {intron for isoforms in genes for intron in max(isoforms, key=depth)}
            main = mains.setdefault(strand.view.strand, main)
            examples.append((junctions.features(), [each in main for each in junctions.numbers]))
    return fit_logistic(examples)


def search_rna(scored: ScoredSet, depths: Sequence[Evidence], weights: Weights) -> Terms:
    def f1(terms: Terms) -> float:
        right = total = 0
        for evidence in depths:
            for strand in scored.strands(evidence, weights | {"rna": terms}):
                found = strand.draft(strand.steered_view(), (Kind.CDS,))
                right += len(scored.known_cds(strand).intersection(found))
                total += len(found)
            total += len(scored.reference)
        print(f"Gene F1 {200 * right / total:.1f} with {terms}", flush=True)
        return 2 * right / total

    terms = weights["rna"]
    best = f1(terms)
    for name, size in STEPS.items():
        before = terms
        for step in (size, -size):
            while (trial := terms | {name: terms[name] + step})[name] >= 0:
                if (score := f1(trial)) < best + LEAST_GAIN:
                    break
                terms, best = trial, score
            if terms != before:
                break
    return terms


def fit_isoforms(scored: ScoredSet, kinds: Sequence[Evidence], weights: Weights) -> Terms:
    examples = []
    for evidence in kinds:
        for strand in scored.strands(evidence, weights):
            known = scored.known_cds(strand)
            for locus in strand.loci():
                candidates, features = locus.candidates(strand.network_view)
                examples.append((features, [each.cds in known for each in candidates]))
    return fit_logistic(examples)


def fit_ranking(sets: Iterable[tuple[ScoredSet, Evidence]], weights: Weights) -> Weights:
    regions = [
        (region, known)
        for scored, evidence in sets
        for strand in scored.strands(evidence, weights)
        for known in [scored.known_cds(strand)]
        for region in regions_of(
            scored.decoder, strand.view, strand.decoded(strand.view), strand.homologs
        )
    ]
    contests = [
        (contest.features(), answers)
        for region, known in regions
        for draft in region.drafts
        if (contest := region.contest(draft.cds))
        and any(answers := [cds in known for cds in contest.rivals])
    ]
    ranking = fit_choice(*stacked(contests))
    winners = [
        (winner.features, [winner.cds in known])
        for region, known in regions
        for winner in region.winners(ranking)[1]
    ]
    return {"ranking": ranking, "ranked": fit_logistic(winners)}


@click.command(help=__doc__)
@click.argument("data", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.argument("work", type=click.Path(file_okay=False, path_type=Path))
@click.option("--model", default="compact", show_default=True)
@click.option("--search/--no-search", default=True, help="For the weights of RNA, which is slow.")
def main(data: Path, work: Path, model: str, search: bool) -> None:
    weights = copy.deepcopy(shipped_weights())
    scored = ARABIDOPSIS.scored(data, work, model)
    both = scored.evidence(work / "rna.npz", ARABIDOPSIS.rna(work))
    introns = scored.evidence(work / "introns.npz", ARABIDOPSIS.rna(work)[:1])
    depths = [introns, ShortReads(introns.path, 0.1)]
    weights["junction"] = fit_junctions(scored, depths, weights)
    if search:
        weights["rna"] = search_rna(scored, [both, depths[1]], weights)
    weights["isoform"] = fit_isoforms(scored, [both, *depths], weights)
    sets = []
    for piece in WITH_RELATIVES:
        scored, proteins = piece.scored(data, work, model), data / "evidence" / piece.relatives
        sets.append((scored, scored.evidence(work / f"{piece.training_set}.npz", (), [proteins])))
    weights |= fit_ranking(sets, weights)
    path = Path(str(files("genecad")), "data/evidence.json")
    path.write_text(json.dumps(weights, indent=2) + "\n")


if __name__ == "__main__":
    main()
