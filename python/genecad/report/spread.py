"""Statistics of values that are held as a count for each distinct one."""

from collections import Counter
from collections.abc import Mapping


def total(spread: Mapping[int, int]) -> int:
    return sum(value * count for value, count in spread.items())


def mean(spread: Counter[int]) -> float | None:
    return total(spread) / spread.total() if spread else None


def median(weights: Mapping[int, int]) -> int | None:
    """The greatest value that has half of the weight at or above it."""
    remaining = sum(weights.values()) / 2
    for value in sorted(weights, reverse=True):
        remaining -= weights[value]
        if remaining <= 0:
            return value
    return None


def n50(spread: Mapping[int, int]) -> int | None:
    return median({value: value * count for value, count in spread.items()})
