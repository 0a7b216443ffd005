"""The IDs of predicted genes."""

import re
from collections.abc import Iterable, Mapping

from genecad.genes import Gene

CHROMOSOME = re.compile(r"(?:chr(?:omosome)?|lg)?[_-]?0*([0-9]{1,2})([a-z]?)", re.IGNORECASE)
LOCUS_STEP = 10
"""It leaves room for genes that are added later."""


def chromosome_labels(names: Iterable[str]) -> dict[str, str]:
    """01 for Chr1, 03B for 3B and so on. None has a label if two would share one."""
    matches = filter(None, map(CHROMOSOME.fullmatch, names))
    labels = {match[0]: f"{int(match[1]):02}{match[2].upper()}" for match in matches}
    return labels if len(set(labels.values())) == len(labels) else {}


def locus_label(name: str, index: int, chromosomes: Mapping[str, str]) -> str:
    """What stands for a sequence in a locus-style ID. `index` is its place in the genome."""
    if not chromosomes:
        return f"{index + 1:02}"
    return chromosomes.get(name, f"U{index + 1}")


def gene_id(prefix: str | None, name: str, label: str | None, number: int) -> str:
    """The ID of a sequence's gene, in the locus style if the sequence has a label."""
    if label:
        return f"{prefix}{label}g{number * LOCUS_STEP:06}"
    return f"{prefix}_{name}_gene_{number}" if prefix else f"{name}_gene_{number}"


def rename(gene: Gene, identifier: str) -> None:
    gene.id = identifier
    for number, transcript in enumerate(gene.transcripts, 1):
        transcript.id = f"{identifier}.t{number}"
