"""DNA as one byte per base, and the genetic code over those bytes."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Tokens = NDArray[np.uint8]

A, C, G, T, N = range(5)
LETTERS = "ACGTN"
# Not typed as int, which NumPy's stubs take to widen the bytes that it masks.
BASE_BITS: Any = 7
SOFT_MASKED: Any = 8
"""Set on bases that were lower case. `tokens & BASE_BITS` is the base alone."""
INVALID = 255

STOP_CODONS = ("TAA", "TAG", "TGA")
AMINO_ACIDS = "KNKNTTTTRSRSIIMIQHQHPPPPRRRRLLLLEDEDAAAAGGGGVVVV*Y*YSSSS*CWCLFLF"
"""The standard code, indexed by 16 * first + 4 * second + third base."""


def _encoding() -> bytes:
    table = bytearray([INVALID]) * 256
    codes = {"A": A, "C": C, "G": G, "T": T, "U": T} | dict.fromkeys("NRYSWKMBDHVX", N)
    for letter, code in codes.items():
        table[ord(letter)] = code
        table[ord(letter.lower())] = code | SOFT_MASKED
    return bytes(table)


def _code_with_unknown_bases() -> NDArray[np.uint8]:
    known = np.frombuffer(AMINO_ACIDS.encode(), dtype=np.uint8).reshape(N, N, N)
    table = np.full((N + 1,) * 3, ord("X"), dtype=np.uint8)
    table[:N, :N, :N] = known
    any_third = (known == known[..., :1]).all(axis=2)
    table[:N, :N, N][any_third] = known[any_third, 0]
    return table


_ENCODING = _encoding()
_LETTERS = np.frombuffer(b"ACGTNNNN", dtype=np.uint8)
_AMINO_ACIDS = _code_with_unknown_bases()
COMPLEMENT = np.array([T, G, C, A, N, N, N, N] * 2, dtype=np.uint8) | (
    np.arange(16, dtype=np.uint8) & SOFT_MASKED
)


def encode(letters: str | bytes) -> Tokens:
    """Tokens for the letters. Ambiguity codes become N, and anything else INVALID."""
    raw = letters.encode("ascii", "replace") if isinstance(letters, str) else letters
    return np.frombuffer(bytearray(raw).translate(_ENCODING), dtype=np.uint8)


def to_letters(tokens: Tokens) -> str:
    """Upper-case letters for the tokens."""
    return _LETTERS[tokens & BASE_BITS].tobytes().decode()


def letter_cases(tokens: Tokens) -> set[str]:
    """Which of "upper" and "lower" occur among the known bases."""
    lowest = {"upper": tokens.min(initial=N), "lower": (tokens ^ SOFT_MASKED).min(initial=N)}
    return {case for case, token in lowest.items() if token < N}


def reverse_complement(tokens: Tokens) -> Tokens:
    return COMPLEMENT[tokens[::-1]]


def translate(tokens: Tokens) -> str:
    """One letter per whole codon: `*` for a stop, and `X` where an N leaves it open."""
    first, second, third = (tokens[: len(tokens) // 3 * 3] & BASE_BITS).reshape(-1, 3).T
    return _AMINO_ACIDS.take(first * 25 + second * 5 + third).tobytes().decode()
