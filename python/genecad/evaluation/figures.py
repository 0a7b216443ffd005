"""The shape of the results: sections hold levels, and levels hold figures."""

from typing import SupportsFloat, SupportsInt

from genecad.evaluation.spans import Spans

Level = dict[str, float]
"""Shares from 0 to 1, as floats, and the counts behind them, as integers."""
Section = dict[str, Level]
Figures = dict[str, Section]


def share(part: SupportsFloat, whole: SupportsFloat) -> float:
    return min(float(part) / float(whole), 1.0) if whole else 0.0


def portion(count: SupportsInt, total: SupportsInt) -> Level:
    return {"share": share(int(count), int(total)), "count": int(count), "total": int(total)}


def accuracy(
    right: SupportsInt, predicted: SupportsInt, reference: SupportsInt, found: int | None = None
) -> Level:
    """`right` of the predicted items match, and they match `found` of the reference's."""
    right, predicted, reference = int(right), int(predicted), int(reference)
    found = right if found is None else found
    precision, recall = share(right, predicted), share(found, reference)
    return {
        "precision": precision,
        "recall": recall,
        "f1": share(2 * precision * recall, precision + recall),
        "right": right,
        "predicted": predicted,
        "found": int(found),
        "reference": reference,
    }


def span_accuracy(reference: Spans, predicted: Spans) -> Level:
    """Exact matches between two sets of distinct spans."""
    return accuracy(reference.count_common(predicted), predicted.size, reference.size)


def base_accuracy(reference: Spans, predicted: Spans) -> Level:
    known, made = reference.merged(), predicted.merged()
    return accuracy(made.covered_by(known).sum(), made.lengths.sum(), known.lengths.sum())
