"""The recovery of a list of trusted reference genes."""

import logging
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

from genecad.errors import GenecadError
from genecad.evaluation.agreement import examples
from genecad.evaluation.class_codes import RANKS, relations
from genecad.evaluation.figures import Section, portion
from genecad.evaluation.table import Table
from genecad.genes import Gene
from genecad.io.text import open_text

log = logging.getLogger(__name__)

_FIRST_COLUMN = re.compile(r'"([^"]*)"|([^\s,;]*)')
_PREFIX = re.compile(r"^(gene|transcript|rna)[:-]")
_OUTCOMES = {"=": "recovered", "c": "recovered", "j": "j", "m": "m", "n": "n"}


def read_gene_list(path: str | Path) -> list[str]:
    """The names in the first column."""
    with open_text(path) as lines:
        matches = (_FIRST_COLUMN.match(line.strip()) for line in lines if not line.startswith("#"))
        names = [(match[1] or match[2] or "").strip() for match in matches if match]
    return [name for name in dict.fromkeys(names) if name]


def _names(gene: Gene) -> Iterator[str]:
    for name in (gene.id, *(transcript.id for transcript in gene.transcripts)):
        yield name
        yield _PREFIX.sub("", name)
    for key in ("Name", "gene_name", "gene_id", "locus_tag"):
        yield gene.attributes.get(key, "")


def listed_genes(reference: Sequence[Gene], path: str | Path) -> list[Gene]:
    names = read_gene_list(path)
    wanted = set(names)
    genes = [gene for gene in reference if not wanted.isdisjoint(_names(gene))]
    if not genes:
        raise GenecadError(
            f"{path}: none of its names ({examples(names)}) is a coding gene of the reference, "
            f"which has {examples(gene.id for gene in reference)}"
        )
    known = {name for gene in genes for name in _names(gene)}
    if unknown := [name for name in names if name not in known]:
        log.warning(
            f"{path}: left out {len(unknown):,} of {len(names):,} names that are no coding gene "
            f"of the reference: {examples(unknown)}"
        )
    return genes


def curated_section(curated: Table, predicted: Table) -> Section:
    """Each gene counts once, under the closest class code that any prediction has with it."""
    best = ["u"] * len(curated.genes)
    for _, known, code in relations(curated, predicted):
        gene = curated.gene_of[known]
        if code in _OUTCOMES and RANKS[code] < RANKS[best[gene]]:
            best[gene] = code
    counts = Counter(_OUTCOMES.get(code, "other") for code in best)
    names = [*dict.fromkeys(_OUTCOMES.values()), "other"]
    if curated.has_cds and predicted.has_cds:
        counts["exact_cds"] = int(curated.genes_with(curated.cds.among(predicted.cds)).sum())
        names.append("exact_cds")
    return {name: portion(counts[name], len(best)) for name in names}
