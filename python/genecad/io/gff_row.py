"""One row of GFF3, which keeps its text wherever it is not changed."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Self
from urllib.parse import unquote

from genecad.io.attributes import escape, escape_value, gff3_search, join_tags, parse_tags

_ID, _PARENT = gff3_search("ID"), gff3_search("Parent")


@dataclass(slots=True)
class Row:
    """Coordinates are 0-based and half-open. The other fields are the file's own text."""

    sequence: str
    source: str
    kind: str
    start: int
    end: int
    score: str
    strand: str
    phase: str
    attributes: str = "."

    @classmethod
    def parse(cls, line: str) -> Self:
        sequence, source, kind, start, end, *others = line.rstrip("\n").split("\t", 8)
        return cls(sequence, source, kind.strip(), int(start) - 1, int(end), *others)

    def __str__(self) -> str:
        return (
            f"{self.sequence}\t{self.source}\t{self.kind}\t{self.start + 1}\t{self.end}\t"
            f"{self.score}\t{self.strand}\t{self.phase}\t{self.attributes}\n"
        )

    @property
    def tags(self) -> dict[str, str]:
        """A copy of the attributes, with their escapes."""
        return parse_tags(self.attributes)

    @tags.setter
    def tags(self, tags: Mapping[str, str]) -> None:
        self.attributes = join_tags(tags)

    @property
    def id(self) -> str:
        match = _ID(self.attributes)
        return unquote(match[1].strip(' "')) if match else ""

    @property
    def parents(self) -> list[str]:
        match = _PARENT(self.attributes)
        return [unquote(name.strip(' "')) for name in match[1].split(",")] if match else []

    def get(self, key: str) -> str:
        """An attribute's value, which is empty if the row lacks it."""
        return unquote(self._escaped(key))

    def values(self, key: str) -> list[str]:
        return [unquote(value) for value in self._escaped(key).split(",") if value]

    def _escaped(self, key: str) -> str:
        return self.tags.get(key, "") if key in self.attributes else ""

    def set(self, key: str, value: str) -> None:
        self.tags |= {escape(key): escape_value(key, value)}


def parse_rows(text: str) -> list[Row]:
    return [Row.parse(line) for line in text.split("\n") if line]


def rows_text(rows: Iterable[Row]) -> str:
    return "".join(map(str, rows))
