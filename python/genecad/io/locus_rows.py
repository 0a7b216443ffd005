"""Make the rows of one locus a linked GFF3 tree that agrees with its gene."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from urllib.parse import unquote

from genecad.genes import Gene, Interval, Strand, Transcript
from genecad.io.annotation_rows import (
    CDS,
    EXON,
    PROTEIN_KINDS,
    TRANSCRIPT_KINDS,
    Feature,
    role_of,
    without_quotes,
)
from genecad.io.attributes import escape, escape_value
from genecad.io.gff import open_ends
from genecad.io.gff_row import Row

Line = tuple[str, Feature | list[Feature]]
"""A row's text, with the feature whose own row it is or the features that it is part of."""

_UTRS = {"5": "five_prime_UTR", "f": "five_prime_UTR", "3": "three_prime_UTR"}
_UTRS["t"] = _UTRS["3"]


def linked_rows(lines: Sequence[Line], ids: Mapping[Feature, str]) -> list[Row]:
    """The rows with their ID and Parent, and a row for each gene or transcript that had none.

    `ids` has the features whose ID is not their name.
    """

    def id_of(feature: Feature) -> str:
        return escape(ids.get(feature) or unquote(feature.name))

    def parent_tag(feature: Feature) -> dict[str, str]:
        parent = feature.parent
        if not parent or feature.is_gene:
            return {}
        if feature.has_parts:
            return {"Parent": id_of(parent)}
        if feature.kind in PROTEIN_KINDS:
            return {"Derives_from": id_of(parent)}
        # A signal peptide or the like names a CDS row, which stays as it is.
        names_a_cds = feature.parent_name not in ("", parent.name)
        return {} if names_a_cds else {"Parent": id_of(parent)}

    rows: list[Row] = []
    added: dict[Feature, Row] = {}
    for text, link in lines:
        row = Row.parse(text)
        row.attributes = without_quotes(row.attributes).rstrip("\n")
        row.kind = _standard_kind(row.kind, link)
        tags = row.tags
        if isinstance(link, Feature):
            links, below = {"ID": id_of(link)} | parent_tag(link), [link]
            if link.is_gene and tags.get("Parent") == link.name:
                del tags["Parent"]
        else:
            links, below = {"Parent": ",".join(map(id_of, link))} if link else {}, link
            if link and "ID" in tags:
                links = {"ID": child_id(tags["ID"], link[0].name, id_of(link[0]))} | links
        row.tags = links | tags | links
        for feature in (each for own in below for each in _lacking_rows(own)):
            if feature not in added:
                kind = "gene" if feature.is_gene else "mRNA" if feature.coding else "transcript"
                added[feature] = new = replace(row, kind=kind, score=".", phase=".")
                new.tags = {"ID": id_of(feature)} | parent_tag(feature)
                rows.append(new)
            _widen(added[feature], row.start, row.end)
        rows.append(row)
    return rows


def child_id(own: str, old_parent: str, new_parent: str) -> str:
    """The ID of an exon or the like, which must stay unique when its parent's changes."""
    if own == new_parent:
        return f"{own}.cds"
    if old_parent == new_parent or new_parent.startswith(f"{old_parent}.t"):
        return own
    return own.replace(old_parent, new_parent, 1) if old_parent in own else f"{new_parent}.{own}"


def _standard_kind(kind: str, link: Feature | list[Feature]) -> str:
    if isinstance(link, Feature):
        return "mRNA" if link.coding and kind in TRANSCRIPT_KINDS and link.implied else kind
    if kind.lower().endswith("utr"):
        return _UTRS.get(kind[0].lower(), kind)
    return "CDS" if role_of(kind) == CDS else kind


def _lacking_rows(feature: Feature) -> Iterator[Feature]:
    """The feature's gene and the feature itself, if they have no row."""
    parent = feature.parent
    if feature.has_parts and parent and not parent.kind:
        yield parent
    if feature.has_parts and not feature.kind:
        yield feature


def _widen(row: Row, start: int, end: int) -> None:
    row.start, row.end = min(row.start, start), max(row.end, end)


def parents_first(rows: list[Row]) -> list[Row]:
    """In their order, except that no row comes before its parent's."""
    names = [row.id for row in rows]
    waiting: dict[str, list[int]] = defaultdict(list)
    pending, ordered = set(names), []
    parents = [row.parents for row in rows]
    for first in range(len(rows)):
        ready = [first]
        for index in ready:
            if missing := next((name for name in parents[index] if name in pending), None):
                waiting[missing].append(index)
            else:
                ordered.append(index)
                pending.discard(names[index])
                ready += waiting.pop(names[index], ())
    # What still waits is its own ancestor.
    return [rows[index] for own in (ordered, *waiting.values()) for index in own]


def conformed(rows: list[Row], gene: Gene) -> list[Row]:
    """The rows with what the gene has and they lack: attributes, phases and stop codons."""
    by_id: dict[str | None, Row] = {}
    coding = defaultdict(list)
    for row in rows:
        if (role := role_of(row.kind)) < EXON:
            by_id.setdefault(row.id, row)
        elif role == CDS:
            for parent in row.parents:
                coding[parent].append(row)
    marked = []
    for transcript in gene.transcripts:
        if (mrna := by_id.get(transcript.id)) and (own := coding[transcript.id]):
            rows += _conform_cds(own, transcript, gene.strand)
            # NCBI marks the CDS, and a mark on its mRNA would speak of the UTRs.
            marks = [] if "gbkey" in transcript.attributes else [transcript]
            _conform(mrna, transcript, open_ends(marks, gene.strand))
            marked += marks
    if gene_row := by_id.get(gene.id):
        _conform(gene_row, gene, open_ends(marked, gene.strand))
    return rows


def _conform(row: Row, model: Gene | Transcript, marks: dict[str, str]) -> None:
    _widen(row, model.start, model.end)
    tags = row.tags
    changed = {key: value for key, value in marks.items() if key not in tags}
    for key, value in model.attributes.items():
        if (held := tags.get(key)) != value and unquote(held or tags.get(escape(key), "")) != value:
            changed[escape(key)] = escape_value(key, value)
    if changed:
        row.tags = tags | changed


def _conform_cds(rows: list[Row], transcript: Transcript, strand: Strand) -> list[Row]:
    """Returns new rows, for a stop codon that has an exon to itself."""
    rows = sorted(rows, key=lambda row: (row.start, row.end))
    added: list[Row] = []
    at = 0
    for part, phase in zip(transcript.cds, transcript.phases(strand), strict=True):
        first = at
        while at < len(rows) and part.start <= rows[at].start and rows[at].end <= part.end:
            at += 1
        if not (own := rows[first:at]):
            own = [_further_row(rows, part, len(added))]
            added += own
        own[0].start, own[-1].end = part
        for row in own:
            if row.phase.strip() in (".", ""):
                before = row.start - part.start if strand == "+" else part.end - row.end
                row.phase = str((phase - before) % 3)
    return added


def _further_row(rows: Sequence[Row], part: Interval, number: int) -> Row:
    row = replace(rows[0], start=part.start, end=part.end, score=".", phase=".")
    if row.id and row.id != rows[-1].id:
        row.set("ID", f"{row.id}.stop{number + 1}")
    return row


def rename(rows: Iterable[Row], names: Mapping[str, str]) -> None:
    """Gives genes and transcripts other IDs, and their parts IDs to match."""
    for row in rows:
        tags, parents = row.tags, row.parents
        if row.id in names:
            tags["ID"] = escape(names[row.id])
        elif row.id and parents and parents[0] in names and role_of(row.kind) >= EXON:
            tags["ID"] = escape(child_id(row.id, parents[0], names[parents[0]]))
        if parents:
            tags["Parent"] = ",".join(escape(names.get(name, name)) for name in parents)
        row.tags = tags
