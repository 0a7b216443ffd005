"""Lets a call that takes `**options` show and check the declared ones."""

import inspect
from collections.abc import Callable, Iterable
from dataclasses import fields
from typing import Any

from genecad.declare import rule_of


def with_signature[**Fields, Result](
    kind: Callable[Fields, Any],
) -> Callable[[Callable[..., Result]], Callable[Fields, Result]]:
    """Shows a dataclass's fields in place of a function's `**options`."""

    def decorate(function: Any) -> Any:
        declared: Any = kind
        unset = {each.name: None for each in fields(declared) if rule_of(each).from_model}
        defaults = unset | (function.__kwdefaults__ or {})
        parameters = [
            each.replace(default=defaults.get(name, each.default))
            for name, each in inspect.signature(kind).parameters.items()
        ]
        function.__signature__ = inspect.signature(function).replace(parameters=parameters)
        return function

    return decorate


def check_names(kind: Any, names: Iterable[str]) -> None:
    if unknown := set(names) - {each.name for each in fields(kind)}:
        raise TypeError(f"unknown options: {', '.join(sorted(unknown))}")
