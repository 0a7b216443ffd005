"""Sort the rows of a GFF3 or GTF file by the feature that they belong to."""

import logging
import re
import sys
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import NoReturn

from genecad.errors import GenecadError
from genecad.genes import Interval
from genecad.io.attributes import bare_name, either_search, found, gff3_search, is_gff3
from genecad.io.text import excerpt

log = logging.getLogger(__name__)

MAX_POSITION = 10**11
MAX_ROW_LENGTH = 1_000_000
TRANSCRIPT_KINDS = ("mRNA", "transcript")
PROTEIN_KINDS = ("protein", "polypeptide")

Key = tuple[str, str, str]
"""Sequence, GTF gene_id and ID. Joined files repeat their IDs from sequence to sequence."""
CodingRow = tuple[Interval, str, str, str, int]
"""The interval, phase, score, ID and line of a CDS row."""

DETAIL, GENE, OTHER, EXON, CDS, START, STOP = range(7)
_ROLES = {
    **{"exon": EXON, "cds": CDS, "start_codon": START, "stop_codon": STOP},
    # SNAP's and GeneID's names for exons.
    **dict.fromkeys(("einit", "eterm", "esngl", "first", "internal", "terminal", "single"), EXON),
    **dict.fromkeys(("intron", "match", "match_part", "protein_match", "region"), DETAIL),
}
_PHASES = {"0", "1", "2", "."}
_NEVER = "\n\n"
"""Text that is in no row."""
_CACHED_INTERVALS = 4096

_ID, _PARENT, _DERIVES_FROM = map(gff3_search, ("ID", "Parent", "Derives_from"))
_TRANSCRIPT_ID, _GENE_ID = either_search("transcript_id"), either_search("gene_id")
_GFFREAD_GENE, _LOCUS_TAG = gff3_search("geneID"), either_search("locus_tag")
_SECOND_ROW = re.compile(r"\t\d+\t\d+\t[^\t]*\t[-+.?]\t").search
_JGI_NAME = re.compile(r'name ("[^"]*")').match
_CDS_MARKS = re.compile(
    r'(start_range|end_range)|(pseudo)[= ]"?true|exception[= ][^;=]{0,200}(trans-splicing)'
).findall


@dataclass(slots=True, eq=False)
class Feature:
    """All that a file says under one ID: its own row, and the rows that name it as their parent."""

    sequence: str
    name: str
    is_gene: bool = False
    kind: str = ""
    """The type of its own row, and empty if it has none."""
    line: int = 0
    place: tuple[str, str, str] = ("", "", "")
    """The start, end and strand of its own row."""
    score: str = "."
    text: str = ""
    """Column 9 of its own row."""
    repeated: int = 0
    """The line of a second row that uses the ID for another place."""
    parent_name: str = ""
    gene_name: str = ""
    """From gene_id and the like, which stand in for a Parent."""
    parent: "Feature | None" = None
    """While the rows are read, the gene row that it follows and lies in."""
    same_as: "Feature | None" = None
    co_parents: tuple[str, ...] = ()
    implied: bool = False
    """Whether a row belongs to it that does not give its ID as the Parent."""
    strand: str = ""
    """Of its exons and CDS, and ? where they differ."""
    exons: list[Interval] = field(default_factory=list)
    """From exon and UTR rows."""
    coding: list[CodingRow] = field(default_factory=list)
    stops: tuple[tuple[Interval, str], ...] = ()
    """Stop codon rows, with their scores."""
    has_start_codon: bool = False
    marks: frozenset[str] = frozenset()
    """Which of start_range, end_range, pseudo and trans-splicing its CDS rows have."""

    @property
    def has_parts(self) -> bool:
        return bool(self.exons or self.coding)

    def holds(self, sequence: str, start: str, end: str, strand: str) -> bool:
        try:
            inside = int(self.place[0]) <= int(start) and int(end) <= int(self.place[1])
        except ValueError:
            return False
        return inside and (self.sequence, self.place[2]) == (sequence, strand)


Link = Feature | list[Feature] | None
"""The feature whose own row a line is, the parents that it names, or None if it is no row."""


@lru_cache(maxsize=256)
def role_of(kind: str) -> int:
    kind = kind.strip().lower()
    if kind.endswith("gene"):
        return GENE
    return EXON if kind.endswith("utr") else _ROLES.get(kind, OTHER)


def without_quotes(text: str) -> str:
    """A spreadsheet puts quotes around a column that holds commas, semicolons or quotes."""
    return text.rstrip()[1:-1].replace('""', '"') + "\n" if text[:1] == '"' else text


class Rows:
    """The rows of one file, which may come in any order.

    Without `every_row`, those that say nothing of a gene's structure are passed over.
    """

    def __init__(self, path: str | Path, lines: Iterable[str], every_row: bool = False) -> None:
        self.path, self.every_row = path, every_row
        self.genes: dict[tuple[str, str], Feature] = {}
        self.features: dict[Key, Feature] = {}
        """All but the genes."""
        self.links: list[Link] = []
        """One for each line."""
        self.is_gtf = self.has_quotes = self.has_start_codons = False
        self.has_comments = self.has_rows = self._in_fasta = False
        self._last_gene = self._last_transcript = Feature("", "")
        self._warnings: Counter[str] = Counter()
        self._examples: dict[str, str] = {}
        self._read(lines)

    def fail(self, line: int, cause: str) -> NoReturn:
        raise GenecadError(f"{self.path}, line {line}: {cause}")

    def warn(self, message: str, example: str) -> None:
        """Notes one more case of a message, which has {} for the count."""
        self._warnings[message] += 1
        self._examples.setdefault(message, example)

    def log_warnings(self) -> None:
        for message, count in self._warnings.items():
            example = self._examples[message][:100]
            log.warning(f"{self.path}: {message.format(f'{count:,}')}, such as {example}")
        self._warnings.clear()

    def _read(self, lines: Iterable[str]) -> None:
        """The loop runs millions of times, so it reuses what it parsed for earlier rows."""
        roles: dict[str, int] = {}
        intervals: dict[tuple[str, str], Interval] = {}
        owners: list[Feature] = []
        owner_text, owner_sequence, owner_strand = _NEVER, "", ""
        link = self.links.append
        for number, line in enumerate(lines, 1):
            try:
                sequence, _, kind, start, end, score, strand, phase, text = line.split("\t", 8)
            except ValueError:
                kind = ""
            if not kind or line[0] == "#":
                link(self._other_line(number, line))
                continue
            if "\t" in text or len(text) > MAX_ROW_LENGTH:
                self._check_length(number, text)
            try:
                role = roles[kind]
            except KeyError:
                if kind[0] == '"':
                    self.fail(number, "the columns are in quotes; save the file without them")
                if not self.has_rows and start.strip().isalpha():  # The columns' titles.
                    link(None)
                    continue
                role = roles[kind] = role_of(kind)
                self.has_rows = True
            if role < EXON:
                if self.every_row:
                    self._numbers(number, start, end)
                wanted = role != DETAIL or self.every_row
                place = start, end, strand
                link(self._add(number, role, sequence, kind, place, score, text) if wanted else [])
                continue
            interval = intervals.get((start, end))
            if interval is None:
                interval = intervals[start, end] = self._interval(number, start, end)
            if owner_text not in line or sequence != owner_sequence or strand != owner_strand:
                owners, owner_text = self._owners(
                    number, role, sequence, (start, end, strand), text
                )
                owner_sequence, owner_strand = sequence, strand
                if len(intervals) > _CACHED_INTERVALS:
                    intervals.clear()
            link(owners)
            for owner in owners:
                if role == EXON:
                    owner.exons.append(interval)
                elif role == CDS:
                    if phase not in _PHASES and (phase := phase.strip() or ".") not in _PHASES:
                        self.fail(number, f"the phase must be 0, 1, 2 or '.', not {excerpt(phase)}")
                    name = match[1] if (match := _ID(text)) else ""
                    owner.coding.append((interval, phase, score, name, number))
                    if "_range" in text or "pseudo" in text or "trans-spl" in text:
                        owner.marks |= {"".join(groups) for groups in _CDS_MARKS(text)}
                elif role == START:
                    owner.has_start_codon = self.has_start_codons = True
                elif len(owner.stops) < 4 and (interval, score) not in owner.stops:
                    owner.stops += ((interval, score),)

    def _check_length(self, number: int, text: str) -> None:
        if len(text) > MAX_ROW_LENGTH:
            self.fail(number, f"a row of over {MAX_ROW_LENGTH:,} characters, which is the limit")
        if _SECOND_ROW(text):
            self.fail(number, "two rows on one line; a line break is missing")

    def _other_line(self, number: int, line: str) -> Link:
        columns, line = line.rstrip().split("\t"), line.strip().lstrip("\ufeff")
        if line.startswith("##FASTA") or (self.has_rows and line.startswith(">")):
            self._in_fasta = True
        elif line.startswith("#"):
            self.has_comments = True
        elif not line or (self._in_fasta and "\t" not in line):
            pass
        elif line.startswith(">"):
            self.fail(number, "this is a FASTA file, not a GFF3 or GTF annotation")
        elif len(columns) == 8 and role_of(columns[2]) in (OTHER, DETAIL):
            if self.every_row:
                self._numbers(number, *columns[3:5])
            return []  # A row such as a chromosome's does no harm without column 9.
        elif not line.startswith(("track ", "browser ")):
            self.fail(
                number, f"expected the 9 tab-separated columns of GFF3 or GTF, not {excerpt(line)}"
            )
        return None

    def _numbers(self, number: int, start: str, end: str) -> tuple[int, int]:
        try:
            return int(start), int(end)
        except ValueError:
            self.fail(
                number,
                f"start and end must be whole numbers, not {excerpt(start)} and {excerpt(end)}",
            )

    def _interval(self, number: int, start: str, end: str) -> Interval:
        first, last = self._numbers(number, start, end)
        if not 1 <= first <= last <= MAX_POSITION:
            self.fail(number, f"{first}-{last} is not within 1 <= start <= end <= {MAX_POSITION:,}")
        return tuple.__new__(Interval, (first - 1, last))

    def _attributes(self, number: int, text: str) -> str:
        if "##gff-version" in text:
            self.fail(number, "another file begins within this row; a line break is missing")
        self.has_quotes |= text[:1] == '"'
        return without_quotes(text)

    def _feature(self, key: Key) -> Feature:
        feature = self.features.get(key)
        if feature is None:
            feature = self.features[key] = Feature(sys.intern(key[0]), key[2], gene_name=key[1])
        return feature

    def _owners(
        self, number: int, role: int, sequence: str, place: tuple[str, str, str], text: str
    ) -> tuple[list[Feature], str]:
        """The features that a row is part of, and the piece of its attributes that names them."""
        text = self._attributes(number, text)
        if (match := _PARENT(text)) and (names := _names(match[1])):
            owners = [self._feature((sequence, "", name)) for name in names]
            # With the character on each side, so that it is no part of a longer key or value.
            naming = f"\t{text}"[match.start() : match.end() + 2]
            for owner in owners:
                if len(names) > 1 and not owner.co_parents:
                    owner.co_parents = names
                if not (owner.parent_name or owner.gene_name):
                    owner.gene_name = found(_GENE_ID(text))
        else:
            self.is_gtf |= not is_gff3(text)
            key, naming = _key_without_parent(sequence, text)
            if role >= EXON and not key:
                key = self._guess_key(number, role, sequence, place, text)
            owners = [self._feature(key)] if key else []
            for owner in owners:
                owner.implied = True
                owner.gene_name = owner.gene_name or ("" if owner.kind else found(_LOCUS_TAG(text)))
        strand = place[2].strip()
        for owner in owners if role >= EXON else ():
            owner.strand = strand if owner.strand in ("", strand) else "?"
            owner.line = owner.line or number
        return owners, naming

    def _guess_key(
        self, number: int, role: int, sequence: str, place: tuple[str, str, str], text: str
    ) -> Key | None:
        for before in (self._last_transcript, self._last_gene):
            if before.holds(sequence, *place):
                message = "{} rows have no Parent, and were given to the feature before them"
                self.warn(message, f"line {number}")
                return sequence, "", before.name
        if role != CDS:
            self.warn("{} rows have no Parent, and are part of no gene", f"line {number}")
            return None
        if not (name := found(_ID(text)) or found(_LOCUS_TAG(text))):
            self.fail(number, "this CDS has no Parent, transcript_id or ID")
        self.warn("{} CDS rows have no Parent, so each ID counts as a transcript", f"line {number}")
        return sequence, "", name

    def _add(
        self,
        number: int,
        role: int,
        sequence: str,
        kind: str,
        place: tuple[str, str, str],
        score: str,
        text: str,
    ) -> Link:
        """Takes a row that may be a gene's or a transcript's own."""
        text, kind, gene = self._attributes(number, text), sys.intern(kind.strip()), ""
        gff3 = is_gff3(text)
        self.is_gtf |= not gff3
        name = found(_ID(text)) if gff3 else ""
        if name:
            pass
        elif role == GENE:
            name = found(_GENE_ID(text)) or bare_name(text) or found(_LOCUS_TAG(text))
            name = name or f"gene_line{number}"
        elif kind.endswith(("RNA", "transcript")) and (name := found(_TRANSCRIPT_ID(text))):
            gene = found(_GENE_ID(text))
        elif kind in TRANSCRIPT_KINDS:
            name = bare_name(text) or f"{kind}_line{number}"
        else:
            return self._owners(number, role, sequence, place, text)[0] if self.every_row else []

        if role != GENE:
            feature = self._feature((sequence, gene, name))
        elif (sequence, name) in self.genes:
            feature = self.genes[sequence, name]
        else:
            feature = self.genes[sequence, name] = Feature(sequence, name, is_gene=True)
        if not feature.kind:
            feature.kind, feature.line, feature.place = kind, number, place
            feature.score, feature.text = score, text
            if role != GENE:
                self._note_parent(feature, gff3)
        elif feature.place[:2] != place[:2]:
            feature.repeated = feature.repeated or number
        if role == GENE:
            self._last_gene = feature
        elif role == OTHER and not gene and kind.endswith(("RNA", "transcript")):
            self._last_transcript = feature
        return feature

    def _note_parent(self, feature: Feature, gff3: bool) -> None:
        text = feature.text
        match = (_DERIVES_FROM if feature.kind in PROTEIN_KINDS else _PARENT)(text)
        if gff3 and match and (names := _names(match[1])):
            feature.parent_name = names[0]
            return
        feature.gene_name = found(_GFFREAD_GENE(text) or _GENE_ID(text)) or feature.gene_name
        if self._last_gene.holds(feature.sequence, *feature.place):
            feature.parent = self._last_gene
        elif not feature.gene_name:
            feature.gene_name = found(_LOCUS_TAG(text))


def _names(parents: str) -> tuple[str, ...]:
    if "," not in parents:
        return (name,) if (name := parents.strip(' "')) else ()
    return tuple(dict.fromkeys(name for part in parents.split(",") if (name := part.strip(' "'))))


def _key_without_parent(sequence: str, text: str) -> tuple[Key | None, str]:
    """The transcript that a row names in another way, and the text that does so."""
    gene, transcript = _GENE_ID(text), _TRANSCRIPT_ID(text)
    gene_id, name = found(gene), found(transcript)
    if gene and transcript and name:
        first, last = min(gene.start(), transcript.start()), max(gene.end(), transcript.end())
        return (sequence, gene_id, name), text[first : last + 1]
    name = name or gene_id or found(_JGI_NAME(text)) or bare_name(text)
    return (sequence, gene_id, name) if name else None, _NEVER
