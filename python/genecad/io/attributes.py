"""Column 9 of GFF3 and GTF."""

import re
from collections.abc import Callable, Mapping
from urllib.parse import unquote

Search = Callable[[str], re.Match[str] | None]

LISTS = ("Parent", "Dbxref", "Alias", "Ontology_term", "tag", "caution")
"""Attributes whose commas separate values."""
END_MARKS = ("partial", "start_range", "end_range")

_RESERVED = re.compile(r'[%;=&,"\x00-\x1f\x7f]')
_RESERVED_IN_GTF = re.compile(r'%(?=[0-9A-Fa-f]{2})|[;"\x00-\x1f\x7f]')
_GTF_PAIRS = re.compile(r'(?<![^\s;"])([^\s;"]+) +(?:"([^"]*)"|([^\s;]+))').findall
_BARE_NAME = re.compile(r' *(?!\.\s*$)([^\s;="]+) *(?:[;\t]|$)').match
_GFF3_START = re.compile(r'[ ;]*(?:[^\s;="]+; *)?[^\s;="]+=|\.?\s*$').match


def gff3_search(key: str) -> Search:
    """Finds one attribute, without the cost of parsing the others."""
    # A pattern that begins with plain text is found fastest, so the look-behind comes after it.
    return re.compile(rf"{key}=(?<![^;\s]{key}=)([^;\t\n]*)").search


def either_search(key: str) -> Search:
    """Finds `key "value"`, `key value` or `key=value`."""
    return re.compile(rf'{key}(?<![^;\s]{key})[ =] *("[^"]*"|[^\s;]+)').search


def found(match: re.Match[str] | None) -> str:
    return match[1].strip(' "') if match else ""


def is_gff3(text: str) -> bool:
    return bool(_GFF3_START(text))


def bare_name(text: str) -> str:
    """AUGUSTUS and the first version of GFF give a name without a key."""
    return found(_BARE_NAME(text))


def escape(text: str) -> str:
    return _RESERVED.sub(_percent, text)


def escape_gtf(text: str) -> str:
    """GTF has no escapes, so only what would end the value or read as an escape gets one."""
    return _RESERVED_IN_GTF.sub(_percent, text)


def _percent(match: re.Match[str]) -> str:
    return f"%{ord(match[0]):02X}"


def escape_value(key: str, value: str) -> str:
    return ",".join(map(escape, value.split(","))) if key in LISTS else escape(value)


def join_tags(tags: Mapping[str, str]) -> str:
    return ";".join(f"{key}={value}" for key, value in tags.items()) or "."


def parse_tags(text: str) -> dict[str, str]:
    """The attributes of either format, escaped as in GFF3. A repeated key gives a list."""
    tags: dict[str, str] = {}
    pairs = _gff3_pairs(text) if _GFF3_START(text) else _gtf_pairs(text)
    for key, value in pairs:
        if value:
            tags[key] = f"{tags[key]},{value}" if key in tags else value
    return tags


def _gtf_pairs(text: str) -> list[list[str]]:
    pairs = ((unquote(key), unquote(quoted or bare)) for key, quoted, bare in _GTF_PAIRS(text))
    return [[escape(key), escape_value(key, value)] for key, value in pairs]


def _gff3_pairs(text: str) -> list[list[str]]:
    pairs: list[list[str]] = []
    for column in text.split("\t"):
        for piece in column.split(";") if "=" in column else ():
            key, equals, value = piece.partition("=")
            if equals:
                pairs.append([key.strip(), value.strip()])
            elif not (piece := piece.rstrip()) or not pairs:
                continue
            elif pairs[-1][0] in ("ID", "Parent"):
                pairs.append([piece.strip(), "true"])
            else:  # Free text often holds a semicolon that was not escaped.
                pairs[-1][1] += f"%3B{piece}"
    return pairs
