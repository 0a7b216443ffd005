"""What evidence is worth. recipes/evidence.py fits these numbers, and stores them as JSON."""

import json
from collections.abc import Mapping
from functools import cache
from importlib.resources import files

import numpy as np
from numpy.typing import NDArray

Terms = dict[str, float]
Weights = dict[str, Terms]
Features = dict[str, NDArray]


@cache
def shipped_weights() -> Weights:
    return json.loads(files("genecad").joinpath("data/evidence.json").read_text())


def linear(terms: Terms, features: Mapping[str, NDArray | float]) -> NDArray[np.float64]:
    """The weighted sum of the features, with any constant term."""
    weighted = [terms[name] * each for name, each in features.items()]
    return np.sum(weighted, axis=0) + terms.get("constant", 0)


def logistic(log_odds: NDArray | float) -> NDArray[np.float64]:
    return np.exp(-np.logaddexp(0, -log_odds))
