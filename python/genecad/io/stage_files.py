"""Finds the files that pass between stages, and checks that a set of them belongs together."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from genecad.errors import GenecadError
from genecad.io.formats import Header
from genecad.io.store import Store

FILE_NAME = re.compile(r"group\d{6}(\.shard\d{6}of\d{6})?\.(?P<kind>[a-z]+)(\.zarr)?\.zip")


def files_in(folder: Path, kind: str) -> list[Path]:
    matches = ((path, FILE_NAME.fullmatch(path.name)) for path in sorted(folder.glob("group*")))
    return [path for path, match in matches if match and match["kind"] == kind]


def expand(paths: Iterable[Path], kind: str) -> list[Path]:
    """The files, with each folder replaced by the files of this kind in it."""
    files = []
    for path in paths:
        found = files_in(path, kind) if path.is_dir() else [path]
        if not found:
            raise GenecadError(f"{path}: the folder holds no group*.{kind}.* files")
        files += found
    return files


def check_same_run(files: Sequence[tuple[Path, Header]], keys: Iterable[str]) -> None:
    (first_path, first), *others = files
    for key in keys:
        for path, header in others:
            if header.get(key) != first.get(key):
                raise GenecadError(
                    f"{path}: foreign file: its {key} differs from that of {first_path} "
                    f"({_difference(header.get(key), first.get(key))})"
                )


def _difference(one: Any, other: Any) -> str:
    if not (isinstance(one, dict) and isinstance(other, dict)):
        return f"{one} against {other}"
    key = next(
        key for key in one | other if (key, one.get(key)) not in other.items() or key not in one
    )
    return f"{key}: {_difference(one.get(key), other.get(key))}"


def in_order(numbered: Iterable[tuple[int, Path]], count: int, label: str) -> list[Path]:
    """The files numbered 1 to `count`, each exactly once. `label` has {} for the number."""
    by_number: dict[int, Path] = {}
    for number, path in numbered:
        if number in by_number:
            raise GenecadError(f"{label.format(number)} is doubled: {by_number[number]} and {path}")
        by_number[number] = path
    missing = [number for number in range(1, count + 1) if number not in by_number]
    if missing:
        raise GenecadError(
            f"{label.format(missing[0])} is missing: only {len(by_number)} of {count} were given"
        )
    return [by_number[number] for number in range(1, count + 1)]


def group_scores(paths: Sequence[Path]) -> dict[int, list[Store]]:
    """Each group's stores in order, once they are known to be whole groups of one run."""
    stores = {path: Store(path, "scores") for path in paths}
    check_same_run(
        [(path, store.header) for path, store in stores.items()],
        ("genome", "plan", "model", "genecad", "hints"),
    )
    members: dict[int, list[tuple[int, Path]]] = {}
    for path in paths:
        shard = stores[path].header["shard"]
        members.setdefault(shard["group"], []).append((shard["number"], path))
    groups = {}
    for group, numbered in sorted(members.items()):
        count = stores[numbered[0][1]].header["shard"]["count"]
        ordered = in_order(numbered, count, f"shard {{}} of group {group}")
        groups[group] = [stores[path] for path in ordered]
    return groups
