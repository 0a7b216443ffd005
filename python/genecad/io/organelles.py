"""Recognises an organelle's genome by its FASTA header."""

import re

TAG = re.compile(
    rb"\[\s*(location|organelle)\s*=[\s\"]*(mitochondri|[a-z]*plast\b|(pro)?plastid|cyanelle)",
    re.IGNORECASE,
)
TITLE = re.compile(
    rb"\s(chloroplast|plastid|mitochondrion|mitochondrial)( DNA)?( chromosome \S+)?,? "
    rb"(complete|partial|whole) (genome|sequence)",
    re.IGNORECASE,
)
NAME = re.compile(
    r"chr_?[cm]|(chr_?)?(pt|cp|mt|pltd|plastid|chloroplast|mito|mitochondri(on|a|al))",
    re.IGNORECASE,
)
MAX_BASES_BY_NAME = 3_000_000
"""ChrC may also be a nuclear chromosome, and those of plants are longer."""


def is_described_as_organelle(header: bytes) -> bool:
    """Whether the header has a tag such as [location=chloroplast], or GenBank's kind of title."""
    return bool(TAG.search(header) or TITLE.search(header))


def is_named_as_organelle(name: str, length: int) -> bool:
    return length <= MAX_BASES_BY_NAME and bool(NAME.fullmatch(name))
