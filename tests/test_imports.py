"""Imports run one way, from the command line down to the shared types."""

import ast
from pathlib import Path

import genecad

PACKAGE = Path(genecad.__file__).parent
# A part may import those that follow it. All others come last, and import none of these.
LAYERS = [
    *("__main__", "cli", "__init__", "api", "stages", "export", "curate", "train", "refine"),
    *("report", "evaluation", "evidence", "options", "scoring", "models", "decode", "io"),
]


def imported(path):
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)
        elif isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)


def depth(part):
    return LAYERS.index(part) if part in LAYERS else len(LAYERS)


def test_imports_run_one_way():
    upward = []
    for path in PACKAGE.rglob("*.py"):
        part = path.relative_to(PACKAGE).parts[0].removesuffix(".py")
        for name in imported(path):
            other = name.split(".")[1] if name.startswith("genecad.") else part
            if depth(other) < depth(part):
                upward.append(f"{path.relative_to(PACKAGE)} imports {name}")
    assert not upward
