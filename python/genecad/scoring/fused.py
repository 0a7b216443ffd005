"""The compact network's elementwise work as compiled loops, for scoring on a CPU.

In PyTorch each of these is several passes over memory, which take as long as the matrix products.
numba has no bfloat16, so such arrays come as their uint16 bits.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from numba import njit, types
from numba.extending import overload
from numpy.typing import NDArray

from genecad.models.framed import CONTENT
from genecad.schemes import CONTENT_FLOOR, FRAMED, NO_SITE, SITE_FLOOR

CONTENT_STEP, SITE_STEP = FRAMED.content_step, FRAMED.site_step
ZERO_POINT = 128
"""Products take unsigned inputs, because oneDNN has no fast kernel for signed ones."""
fused = njit(cache=True, nogil=True, fastmath=True, error_model="numpy")


def _widen(number: Any) -> Any:
    """The float32 value of an element."""


def _narrow(number: Any, array: NDArray) -> Any:
    """A float32 value as an element of the array. Bytes count from `ZERO_POINT`."""


@overload(_widen, strict=False)
def _widen_for(number: Any) -> Callable:
    if number == types.uint16:
        return lambda number: np.uint32(number << 16).view(np.float32)
    return lambda number: number


@overload(_narrow, strict=False)
def _narrow_for(number: Any, array: Any) -> Callable:
    if array.dtype == types.uint16:
        return lambda number, array: np.uint16(np.float32(number).view(np.uint32) + 0x8000 >> 16)
    if array.dtype == types.uint8:
        middle, low, high = np.float32(ZERO_POINT + 0.5), np.float32(0), np.float32(255)
        return lambda number, array: np.uint8(np.int32(min(max(number + middle, low), high)))
    return lambda number, array: number


@fused
def sum_rows(codes: NDArray, tables: NDArray, out: NDArray) -> None:
    """At each base, the positive part of the sum of one row for each of five codons in a row.

    `codes` (strands, places) picks the rows of `tables` (5, rows, channels), and has six more
    places than `out` on each side. Written out, the sum is five times as fast as in a loop.
    """
    for strand in range(len(codes)):
        near = codes[strand]
        for base in range(out.shape[1]):
            a, b, c = near[base], near[base + 3], near[base + 6]
            d, e = near[base + 9], near[base + 12]
            for channel in range(out.shape[2]):
                total = tables[0, a, channel] + tables[1, b, channel] + tables[2, c, channel]
                total += tables[3, d, channel] + tables[4, e, channel]
                out[strand, base, channel] = _narrow(max(total, np.float32(0)), out)


@fused
def normed_taps(
    steps: NDArray,
    runs: NDArray,
    weight: NDArray,
    bias: NDArray,
    epsilon: float,
    dilation: int,
    out: NDArray,
) -> None:
    """Layer normalisation, rounding to the type of `out` and `gather_taps` in one pass.

    `steps` is (steps, channels), in runs with these borders. `out` is (steps, taps, channels).
    A fourth tap is the opposite strand, and then the runs are whole strands, in pairs.
    """
    width = steps.shape[1]
    for run in range(len(runs) - 1):
        first, end = runs[run], runs[run + 1]
        for step in range(first, end):
            given, own = steps[step], out[step, 1]
            total = squares = np.float32(0)
            for channel in range(width):
                value = _widen(given[channel])
                total, squares = total + value, squares + value * value
            mean = total / np.float32(width)
            variance = max(squares / np.float32(width) - mean * mean, np.float32(0))
            scale = np.float32(1) / np.sqrt(variance + np.float32(epsilon))
            for channel in range(width):
                value = (_widen(given[channel]) - mean) * scale
                own[channel] = _narrow(value * weight[channel] + bias[channel], out)
            if step + dilation < end:
                _copy(own, out[step + dilation, 0])
            else:
                _clear(out[step, 2])
            if step - dilation >= first:
                _copy(own, out[step - dilation, 2])
            else:
                _clear(out[step, 0])
            if out.shape[1] > 3:
                _copy(own, out[runs[run ^ 1] + end - 1 - step, 3])


@njit(inline="always")
def _copy(source: NDArray, target: NDArray) -> None:
    for index in range(len(source)):
        target[index] = source[index]


@njit(inline="always")
def _clear(target: NDArray) -> None:
    for index in range(len(target)):
        target[index] = _narrow(np.float32(0), target)


def round_scores(logits: NDArray, out: NDArray) -> None:
    """`quantize_framed`, for logits (bases, channels)."""
    # As arguments, because numba's cache would miss a change to another module's constants.
    _round_scores(logits, CONTENT_FLOOR, SITE_FLOOR, out)


@fused
def _round_scores(logits: NDArray, content_floor: float, site_floor: float, out: NDArray) -> None:
    for base in range(len(logits)):
        given, scores = logits[base], out[base]
        top = _widen(given[0])
        for channel in range(1, CONTENT):
            top = max(top, _widen(given[channel]))
        for channel in range(CONTENT):
            value = max(_widen(given[channel]) - top, np.float32(content_floor))
            scores[channel] = np.int32(np.rint(value * np.float32(1 / CONTENT_STEP)))
        for channel in range(CONTENT, len(given)):
            value = _widen(given[channel])
            units = min(np.rint(value * np.float32(1 / SITE_STEP)), np.float32(127))
            scores[channel] = np.int32(
                np.float32(NO_SITE) if value < np.float32(site_floor) else units
            )
