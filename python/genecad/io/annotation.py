"""Read the genes of a GFF3 or GTF file, in any common dialect."""

import gc
import sys
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

from genecad.errors import GenecadError
from genecad.genes import MAX_CDS_OVERLAP, Gene, Interval, Strand, Transcript
from genecad.intervals import merge
from genecad.io.annotation_links import link_features
from genecad.io.annotation_rows import CodingRow, Feature, Rows
from genecad.io.attributes import END_MARKS, is_gff3, parse_tags
from genecad.io.text import open_text

_GTF_BIOTYPES = ("gene_biotype", "transcript_biotype")
_BIOTYPES = ("biotype", *_GTF_BIOTYPES, "gene_type", "transcript_type")


class GeneFeatures(NamedTuple):
    gene: Gene
    transcripts: list[Feature]
    """One for each of the gene's transcripts."""


@contextmanager
def paused_gc() -> Iterator[None]:
    """Genes hold no cycles, and the collector's passes over millions of them double the time."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


@paused_gc()
def read_annotation(path: str | Path, *, noncoding: bool = False) -> list[Gene]:
    """The genes that have a CDS, with their coding isoforms, in the order of the file.

    Pseudogenes are left out. So are transcripts that are no chain of exons on one strand, with a
    warning in the log.

    Args:
        noncoding: Also take transcripts that have exons and no CDS.

    Raises:
        GenecadError: The file is no annotation, or contradicts itself.
    """
    with open_text(path) as lines:
        rows = Rows(path, lines)
    if rows.has_rows and not noncoding:
        require_cds(rows)
    elif rows.has_rows and not any(each.has_parts for each in rows.features.values()):
        raise GenecadError(f"{path}: there are no exon or CDS rows, so no transcripts")
    return [gene for gene, _ in build_genes(rows, noncoding).values()]


def require_cds(rows: Rows) -> None:
    if not any(feature.coding for feature in rows.features.values()):
        raise GenecadError(f"{rows.path}: there are no CDS rows, so no protein-coding genes")


def build_genes(rows: Rows, noncoding: bool = False) -> dict[Feature, GeneFeatures]:
    """Each gene by its feature, which is from here on the parent of its transcripts' features."""
    if not rows.has_rows and not rows.has_comments:
        raise GenecadError(f"{rows.path}: the file is empty")
    link_features(rows)
    has_cds = any(feature.coding for feature in rows.features.values())
    genes: dict[Feature, GeneFeatures] = {}
    stand_ins: dict[tuple[Feature, str], Feature] = {}
    for whole in list(rows.features.values()):
        if not whole.coding and not (noncoding and whole.exons):
            continue
        attributes, parent = _attributes(whole), whole.parent or whole
        known = genes.get(parent)
        of_gene = known.gene.attributes if known else _attributes(whole.parent)
        if "pseudo" in whole.marks or _is_pseudo(whole, attributes) or _is_pseudo(parent, of_gene):
            continue
        if not (strand := _strand(rows, whole, attributes, is_needed=not has_cds)):
            continue
        if parent.has_parts or (known and known.gene.strand != strand):
            stand_in = Feature(whole.sequence, parent.name, is_gene=True)
            parent = stand_ins.setdefault((parent, strand), stand_in)
        for feature, chain in _coding_chains(rows, whole):
            if parent not in genes:
                genes[parent] = GeneFeatures(_gene(rows, parent, strand, of_gene), [])
            feature.parent, parent.is_gene = parent, True
            transcript = _transcript(rows, feature, strand, chain, attributes.copy())
            genes[parent].gene.transcripts.append(transcript)
            genes[parent].transcripts.append(feature)
    rows.log_warnings()
    return genes


def sequence_name(rows: Rows, column: str) -> str:
    """GTF has names as they are, but a leading # would make the row a comment."""
    return column if rows.is_gtf and not column.startswith("%23") else unquote(column)


def _attributes(feature: Feature | None) -> dict[str, str]:
    if not feature or not feature.text:
        return {}
    tags = parse_tags(feature.text)
    implied = ["ID", "Parent"]
    if not is_gff3(feature.text):
        biotypes = (key for key in _GTF_BIOTYPES if tags.get(key) == "protein_coding")
        implied += "gene_id", "transcript_id", *biotypes
    for key in implied:
        tags.pop(key, None)
    return {sys.intern(unquote(key)): unquote(value) for key, value in tags.items()}


def _is_pseudo(feature: Feature, attributes: dict[str, str]) -> bool:
    if feature.kind.startswith("pseudogen"):
        return True
    return bool(attributes) and (
        attributes.get("pseudo", "false").lower() not in ("false", "no", "0")
        or "pseudogene" in attributes
        or any(attributes.get(key, "").endswith("pseudogene") for key in _BIOTYPES)
    )


def _strand(
    rows: Rows, feature: Feature, attributes: dict[str, str], is_needed: bool
) -> Strand | None:
    """None for a transcript that is left out. Only if `is_needed` does a non-coding one warn."""
    name, exception = unquote(feature.name), attributes.get("exception", "")
    in_pieces = "trans-splicing" in feature.marks or "trans-splicing" in exception
    if feature.strand == "?" or in_pieces or (feature.repeated and exception):
        if feature.coding or is_needed:
            rows.warn("left out {} trans-spliced transcripts", name)
        return None
    if feature.repeated and (feature.coding or is_needed):
        cause = f"the ID {feature.name!r} is already used on line {feature.line}"
        rows.fail(feature.repeated, f"{cause}; give each transcript its own")
    if feature.strand in ("+", "-"):
        return "+" if feature.strand == "+" else "-"
    if feature.coding:
        cause = f"a coding gene's strand must be + or -, not {feature.strand[:20]!r}"
        rows.fail(feature.coding[0][-1], cause)
    if is_needed:
        rows.warn("left out {} transcripts without a strand", name)
    return None


def _gene(rows: Rows, feature: Feature, strand: Strand, attributes: dict[str, str]) -> Gene:
    name = unquote(feature.name)
    if feature.repeated:
        rows.warn("{} gene IDs stand on several rows, which were read as one gene", name)
    own = {key: value for key, value in attributes.items() if key not in END_MARKS}
    return Gene(name, sequence_name(rows, feature.sequence), strand, [], own)


def _coding_chains(rows: Rows, feature: Feature) -> list[tuple[Feature, list[Interval]]]:
    """A transcript's CDS. Where it has several, each further one gets a feature of its own."""
    stops = merge(stop for stop, _ in feature.stops) if feature.stops else ()
    if sum(end - start for start, end in stops) > 3:
        rows.warn("left out {} transcripts with several stop codons", unquote(feature.name))
        return []
    feature.coding.sort()
    if (chain := _chain(feature.coding)) is not None:
        return [(feature, chain)]
    by_id = defaultdict(list)
    for row in feature.coding:
        by_id[row[3]].append(row)
    chains = [chain for group in by_id.values() if (chain := _chain(group))]
    # Where each row has an ID of its own, the groups are exons, and do not all meet.
    if len(chains) < len(by_id) or chains[-1][0].start >= min(each[-1].end for each in chains):
        rows.warn("left out {} transcripts whose CDS rows overlap", unquote(feature.name))
        return []
    feature.coding, *others = by_id.values()
    features = [feature]
    for number, coding in enumerate(others, 2):
        name = f"{feature.name}.{number}"
        features.append(Feature(feature.sequence, name, coding=coding, implied=True))
        for *_, line in coding:
            rows.links[line - 1] = features[-1:]
    return list(zip(features, chains, strict=True))


def _chain(coding: Iterable[CodingRow]) -> list[Interval] | None:
    """The intervals of sorted rows, or None if they overlap by more than a frameshift."""
    chain: list[Interval] = []
    reach = -1
    for row in coding:
        start, end = part = row[0]
        if start > reach:
            chain.append(part)
        elif start == reach:
            chain[-1] = Interval(chain[-1].start, end)
        elif part == chain[-1]:
            continue
        elif reach - start <= MAX_CDS_OVERLAP and chain[-1].start < start and reach < end:
            chain.append(part)
        else:
            return None
        reach = end
    return chain


def _transcript(
    rows: Rows, feature: Feature, strand: Strand, chain: list[Interval], attributes: dict[str, str]
) -> Transcript:
    cds = _with_stop_rows(chain, feature, strand)
    exons = merge([*feature.exons, *cds])
    transcript = Transcript(unquote(feature.name), cds if exons == cds else exons, cds)
    if cds:
        transcript.lacks_start, transcript.lacks_stop = _missing_ends(
            rows, strand, feature, attributes
        )
        _set_phase(rows, transcript, feature.coding if strand == "+" else feature.coding[::-1])
        transcript.confidence = _probability(feature.score)
        transcript.cds_confidence = _cds_confidence(cds, feature)
    transcript.attributes = attributes
    for mark in END_MARKS:
        attributes.pop(mark, None)
    if any(after[0] < before[1] for before, after in pairwise(cds)):
        transcript.add_caution("frameshift")
    return transcript


def _with_stop_rows(
    chain: list[Interval], feature: Feature, strand: Strand
) -> tuple[Interval, ...]:
    if not chain or not feature.stops:
        return tuple(chain)
    stops = [stop for stop, _ in feature.stops]
    if strand == "+":
        return *chain[:-1], *merge([chain[-1], *(s for s in stops if s.start >= chain[-1].start)])
    return *merge([chain[0], *(s for s in stops if s.end <= chain[0].end)]), *chain[1:]


def _missing_ends(
    rows: Rows, strand: Strand, feature: Feature, attributes: dict[str, str]
) -> tuple[bool, bool]:
    """Whether the file says that the start, and the stop, are missing."""
    # NCBI, known by its gbkey, also calls an mRNA partial when only a UTR is missing.
    marks = {} if "gbkey" in attributes else attributes
    left = "start_range" in marks or "start_range" in feature.marks
    right = "end_range" in marks or "end_range" in feature.marks
    lacks_start, lacks_stop = (left, right) if strand == "+" else (right, left)
    # miniprot writes stop codon rows, but never those of a start.
    if rows.has_start_codons and feature.has_start_codon != bool(feature.stops):
        lacks_start |= not feature.has_start_codon
        lacks_stop |= not feature.stops
    tags = attributes.get("tag", "")
    return (
        lacks_start or "cds_start_NF" in tags or attributes.get("missing_start_codon") == "True",
        lacks_stop or "cds_end_NF" in tags or attributes.get("missing_stop_codon") == "True",
    )


def _set_phase(rows: Rows, transcript: Transcript, coding: list[CodingRow]) -> None:
    """From the first row, 5' to 3', that has one. Failing that, from the stop codon's place."""
    before, last, phases = 0, None, []
    for interval, phase, *_ in coding:
        if interval != last:
            if phase != ".":
                phases.append((int(phase) + before) % 3)
            before, last = before + interval.end - interval.start, interval
    if phases:
        transcript.phase = phases[0]
        if phases.count(phases[0]) < len(phases):
            message = "the phases of {} transcripts do not fit their lengths, so the first counts"
            rows.warn(message, transcript.id)
    else:
        transcript.has_phase = False
        if transcript.lacks_start and not transcript.lacks_stop:
            transcript.phase = transcript.cds_length % 3
    transcript.lacks_start |= transcript.phase != 0


def _probability(score: str) -> float | None:
    """Scores on other scales, such as bits, are no confidence."""
    try:
        return None if score == "." or not 0 <= float(score) <= 1 else float(score)
    except ValueError:
        return None


def _cds_confidence(cds: tuple[Interval, ...], feature: Feature) -> tuple[float, ...]:
    scored = [(row[0], row[2]) for row in feature.coding if row[2] != "."]
    if not scored:
        return ()
    # A stop codon row may have lengthened an exon at either end, or be an exon by itself.
    starts = [start for start, _ in cds]
    scores = {bisect_right(starts, start): score for (start, _), score in (*feature.stops, *scored)}
    known = [
        value for _, score in sorted(scores.items()) if (value := _probability(score)) is not None
    ]
    return tuple(known) if len(known) == len(cds) else ()
