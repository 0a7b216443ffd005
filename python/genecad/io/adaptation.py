"""The folder of `genecad adapt`: a record of what was done, and the model if it was adapted."""

import json
import shutil
from contextlib import suppress
from operator import itemgetter
from pathlib import Path

from genecad.errors import GenecadError
from genecad.io.atomic import atomic_path, remove_leftovers
from genecad.io.formats import Header, check_format, reading, stamped

KIND, RECORD = "adaptation", "adaptation.json"
FILES = ("model.safetensors", "config.json", RECORD)
"""The record comes first and goes last, so that the others are known to be ours."""
ADAPTED, UNNEEDED, TOO_FEW_GENES, NO_GAIN = "adapted", "unneeded", "too_few_genes", "no_gain"


def read_record(folder: Path) -> Header:
    with reading(folder / RECORD, KIND):
        record = json.loads((folder / RECORD).read_bytes())
        if not isinstance(record, dict):
            raise ValueError("no JSON object")
        check_format(folder / RECORD, KIND, record)
        itemgetter("finished", "outcome", "rounds", "genes", "problem", "digest")(record)
        itemgetter("genome", "start")(record["inputs"])
    return record


def record_in(folder: Path) -> Header:
    """Empty if there is none that can be read."""
    with suppress(GenecadError):
        return read_record(folder)
    return {}


def write_record(folder: Path, record: Header) -> None:
    with atomic_path(folder / RECORD) as partial:
        partial.write_text(json.dumps(stamped(KIND, record), indent=2) + "\n")


def refuse_other_model(folder: Path) -> None:
    if (folder.exists() and not folder.is_dir()) or (
        any((folder / name).exists() for name in FILES) and not record_in(folder)
    ):
        raise GenecadError(
            f"{folder}: an adapted model would replace this, which genecad adapt did not write. "
            "Choose another output."
        )


def copy_adaptation(source: Path, folder: Path) -> None:
    for name in reversed(FILES):
        with atomic_path(folder / name) as partial:
            shutil.copyfile(source / name, partial)


def remove_adaptation(folder: Path) -> None:
    """Any other files stay."""
    remove_leftovers(folder, FILES.__contains__)
    for name in FILES:
        (folder / name).unlink(missing_ok=True)
    with suppress(OSError):
        folder.rmdir()
