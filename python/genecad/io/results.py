"""The names of a run's result files."""

import os
import re
from dataclasses import dataclass
from pathlib import Path

from genecad.errors import GenecadError
from genecad.io import parts

SUMMARY_VERSION = 1
GTF, SUMMARY, REPORT, STATISTICS = "final.gtf", "summary.json", "report.html", "statistics.tsv"
MODEL = "model"
GENOME_COMMENT = "genome: digest="
MAX_NAME_BYTES = 200


@dataclass(frozen=True)
class Results:
    """Where a run's files go."""

    folder: Path
    name: str

    def __post_init__(self) -> None:
        if not self.name or "/" in self.name or len(os.fsencode(self.name)) > MAX_NAME_BYTES:
            raise GenecadError(
                f"the name {self.name!r} cannot start a file name: give -s a short one without '/'"
            )
        if self.folder.exists() and not self.folder.is_dir():
            raise GenecadError(f"{self.folder}: this is a file, and the output must be a folder")

    def path(self, ending: str) -> Path:
        return self.folder / f"{self.name}_GeneCAD_{ending}"

    def files(self) -> list[Path]:
        return [self.path(ending) for ending in (*parts.TEXTS, GTF, SUMMARY, REPORT, STATISTICS)]

    def genome_digest(self) -> str | None:
        """That of the genome whose results lie here, if there are any."""
        if not self.path(parts.FINAL).is_file():
            return None
        with self.path(parts.FINAL).open("rb") as file:
            found = re.search(f"\n# {GENOME_COMMENT}(\\w+)".encode(), file.read(1 << 16))
        return found[1].decode() if found else None
