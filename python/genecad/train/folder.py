"""A run's folder: whose it is, and when it shows a finished model."""

import json
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from genecad.errors import GenecadError
from genecad.io.atomic import atomic_path
from genecad.train.loop import CHECKPOINT, LOG

BEST, MODEL = "best", "model"
"""The best model so far takes the second name only when the run has ended."""


def claim(output: Path, plan: dict[str, Any]) -> None:
    """Marks the folder as this run's, so that no other run resumes it or overwrites its model."""
    wanted = json.loads(json.dumps(plan))
    marker = output / "run.json"
    if (output / CHECKPOINT).exists() or (output / MODEL).exists():
        found = json.loads(marker.read_text()) if marker.exists() else {}
        if changed := [key for key in wanted if wanted[key] != found.get(key, ())]:
            raise GenecadError(
                f"{output} holds another run, which differs in: {', '.join(changed)}. "
                "Choose a new folder. `genecad train --from` goes on from a run's model."
            )
    else:
        (output / LOG).unlink(missing_ok=True)
    output.mkdir(parents=True, exist_ok=True)
    with atomic_path(marker) as temporary:
        temporary.write_text(json.dumps(wanted, indent=2) + "\n")


@contextmanager
def unfinished(output: Path) -> Iterator[None]:
    """While it lasts, and if it is cut short, the folder has no `MODEL`."""
    if (output / MODEL).exists():
        shutil.rmtree(output / BEST, ignore_errors=True)
        (output / MODEL).rename(output / BEST)
    yield
    (output / BEST).rename(output / MODEL)


def read_log(output: Path) -> list[dict[str, Any]]:
    log = output / LOG
    return list(map(json.loads, log.read_text().splitlines())) if log.exists() else []
