"""How an option is declared: one dataclass field with its type, default, range and help.

The command line, the checks, the signature of `genecad.predict` and a test of the pipeline's
schema are all derived from these fields.
"""

import math
import os
import re
from collections.abc import Iterable, Sequence
from dataclasses import Field, dataclass, field, fields
from numbers import Integral, Real
from types import UnionType
from typing import Any, get_args, get_origin

from genecad.errors import GenecadError

UNITS = {"": 1, "k": 10**3, "m": 10**6, "g": 10**9}
UNSET_COUNTS = ("auto", "all")
"""What users may write for an `int | None` option to leave it unset."""


@dataclass(frozen=True)
class Rule:
    """All that a declaration says, apart from the type and the default."""

    help: str = ""
    flags: tuple[str, ...] = ()
    low: float | None = None
    above: float | None = None
    high: float | None = None
    choices: tuple[str, ...] = ()
    bases: bool = False
    from_model: bool = False


def option(
    default: Any,
    help: str = "",
    *flags: str,
    low: float | None = None,
    above: float | None = None,
    high: float | None = None,
    choices: Iterable[str] = (),
    bases: bool = False,
    from_model: bool = False,
) -> Any:
    """Declares a field of a `Checked` dataclass.

    Its type is bool, int, float or str, perhaps `| Path` or `| None`, or `Sequence[str | Path]`
    or `Sequence[str]` for an option that can be repeated.

    Args:
        help: Without it, the command line does not offer the option.
        flags: Other spellings on the command line.
        low, above, high: The range. `above` is a lower bound that is itself not allowed.
        bases: The value is a number of bases, and may be written like 40k or 100M.
        from_model: A saved model's own value takes the place of the default.
    """
    rule = Rule(help, flags, low, above, high, tuple(choices), bases, from_model)
    return field(default=default, metadata={k: v for k, v in vars(rule).items() if v != ""})


def rule_of(declared: Field) -> Rule:
    return Rule(**declared.metadata)


def type_of(declared: Field) -> type:
    """bool, int, float or str, or Sequence for an option that can be repeated."""
    kind: Any = declared.type
    kind = get_args(kind)[0] if isinstance(kind, UnionType) else kind
    return get_origin(kind) or kind


def flag_of(declared: Field) -> str:
    return f"--{declared.name.replace('_', '-')}"


def parse_bases(text: str | int) -> int:
    match = re.fullmatch(r"(\d+(?:\.\d+)?) ?([kmg]?)b?", str(text).lower())
    if not match:
        raise ValueError(f"{text!r} is not a number of bases, such as 40000, 40k or 100M")
    return round(float(match[1]) * UNITS[match[2]])


@dataclass(frozen=True)
class Checked:
    """The base of each class of options. It refuses bad values, and turns paths into text."""

    def __post_init__(self) -> None:
        for declared in fields(self):
            value = getattr(self, declared.name)
            try:
                object.__setattr__(self, declared.name, _checked(declared, value))
            except (ValueError, TypeError, OverflowError):
                raise GenecadError(
                    f"{flag_of(declared)} is {value!r}: give {_wanted(declared)}"
                ) from None


def _checked(declared: Field, value: Any) -> Any:
    kind, rule = type_of(declared), rule_of(declared)
    if declared.default is None and (value is None or (kind is int and value in UNSET_COUNTS)):
        return None
    if kind is Sequence:
        return tuple(map(os.fspath, [value] if isinstance(value, str | os.PathLike) else value))
    if kind is bool:
        valid = value in (True, False)
    elif kind is str:
        value = str(value) if type(value) is int else os.fsdecode(value)  # As in gpus=0.
        valid = not rule.choices or value in rule.choices
    else:
        value = parse_bases(value) if rule.bases and isinstance(value, str) else value
        valid = _is_number(value, whole=kind is int) and _in_range(value, rule)
    if not valid:
        raise ValueError(value)
    return kind(value)


def _is_number(value: Any, whole: bool) -> bool:
    if isinstance(value, bool) or not isinstance(value, Real):
        return False
    return isinstance(value, Integral) or (
        float(value).is_integer() if whole else math.isfinite(value)
    )


def _in_range(value: float, rule: Rule) -> bool:
    return (
        (rule.low is None or value >= rule.low)
        and (rule.above is None or value > rule.above)
        and (rule.high is None or value <= rule.high)
    )


def _wanted(declared: Field) -> str:
    kind, rule = type_of(declared), rule_of(declared)
    if rule.choices:
        return f"one of {', '.join(rule.choices)}"
    if kind not in (int, float):
        return {bool: "True or False", str: "text"}.get(kind, "a path or a list of paths")
    number = "a whole number" if kind is int else "a finite number"
    if rule.low is not None and rule.high is not None:
        return f"{rule.low} to {rule.high}" + ", as a whole number" * (kind is int)
    if rule.low is not None:
        return f"{rule.low} or more, as {number}"
    bounds = {"above": rule.above, "up to": rule.high}
    return " ".join([number, *(f"{word} {at}" for word, at in bounds.items() if at is not None)])


def pick(kind: Any, given: dict[str, Any]) -> dict[str, Any]:
    """The given values that are fields of a dataclass. None counts as not given."""
    names = (declared.name for declared in fields(kind))
    return {name: given[name] for name in names if given.get(name) is not None}


def build[Options](kind: type[Options], given: dict[str, Any]) -> Options:
    return kind(**pick(kind, given))
