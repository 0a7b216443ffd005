"""Hints from text: STAR's SJ.out.tab, BED, AUGUSTUS hints, GTF and miniprot's GFF.

Each row is told by its columns, so files of several kinds may be joined.
"""

import re
from collections.abc import Callable, Iterable
from functools import cache
from urllib.parse import unquote

import numpy as np

from genecad.errors import GenecadError
from genecad.evidence.collector import Alignment, Collector
from genecad.evidence.hints import SIGNS, Hint, introns_of, of_kind
from genecad.io.annotation_rows import MAX_POSITION
from genecad.io.text import excerpt

UNCOUNTED = 3.0
"""The reads that a junction or transcript stands for when its file gives no count."""
MAX_READS = 1e12
PLACEHOLDER_SCORES = (0, 1000)
"""What programs write as a transcript's score when they have none."""
PROTEIN_SOURCES = ("P", "C", "M", "PH")
"""As BRAKER marks them."""
PROTEIN_HINTS = {"intron": Hint.INTRON, "start": Hint.START, "stop": Hint.STOP}
HINT_IDENTITY = 0.6
"""What a protein hint without an alignment counts as."""
TRANSCRIPT_PARTS = {"exon", "cdna_match", "est_match"}
COLUMN_NAMES = re.compile(r"chrom|chr\b|seq|contig|scaffold", re.IGNORECASE)
FLOAT_COLUMN = re.compile(r"\t(\d+\.0+|\d(\.\d+)?[eE]\+\d\d)(?![^\t])")
"""R writes 100000 as 1e+05, and pandas may write it as 100000.0."""
EXPECTED = "a row of SJ.out.tab, BED, GFF or GTF"


def read_rows(found: Collector, lines: Iterable[str]) -> str:
    """Returns the name of the format."""
    reader = _Reader(found)
    for number, line in enumerate(lines, 1):
        row = line.strip().lstrip("\ufeff")
        if row.startswith("##FASTA"):
            break
        if not row or row.startswith(("#", "track ", "track\t", "browser ")):
            continue
        row = FLOAT_COLUMN.sub(lambda match: f"\t{float(match[1]):.0f}", row)
        columns = [each.strip(' "') for each in row.split("\t")] if "\t" in row else row.split()
        if not reader.formats and COLUMN_NAMES.match(row) and not any(map(str.isdigit, columns)):
            continue
        try:
            reader.add(columns)
        except (ValueError, IndexError) as error:
            cause = error if isinstance(error, _BadValue) else f"expected {EXPECTED}"
            raise GenecadError(f"{found.path}, line {number}: {cause}: {excerpt(line)}") from None
    reader.finish()
    return " and ".join(sorted(reader.formats))


class _BadValue(ValueError):
    pass


def _span(start: int, end: int) -> tuple[int, int]:
    if not 0 <= start < end <= MAX_POSITION:
        raise _BadValue(f"a start must lie before its end, within 1 to {MAX_POSITION:,}")
    return start, end


def _amount(text: str | None, default: float) -> float:
    amount = default if text in (None, "", ".") else float(text or 0)
    if not 0 <= amount <= MAX_READS:
        raise _BadValue(f"a count or score must be from 0 to {MAX_READS:,.0f}")
    return amount


@cache
def _finder(key: str) -> Callable[[str], re.Match | None]:
    return re.compile(rf'(?:^|;)\s*{key}[=\s]+"*([^";]*)').search


def _attribute(text: str, key: str) -> str | None:
    """In the syntax of GFF3 or of GTF."""
    match = _finder(key)(text)
    return match[1].strip() if match else None


class _Reader:
    def __init__(self, found: Collector) -> None:
        self.found = found
        self.formats: set[str] = set()
        self._chains: dict[tuple[int, str], int] = {}
        self._reads: dict[int, float] = {}
        """Of the transcripts whose own row gives a coverage."""
        self._bed_scores: dict[int, float] = {}
        self._only_junctions = True
        """Whether every BED12 row has two blocks, as TopHat's and regtools' junctions do."""

    def add(self, columns: list[str]) -> None:
        if len(columns) >= 8 and not columns[2].isdigit():
            self._gff(columns)
        elif len(columns) == 9 and "".join(columns[1:]).isdigit():
            self._star(columns)
        else:
            self._bed(columns)

    def _star(self, columns: list[str]) -> None:
        self.formats.add("SJ.out.tab")
        span = _span(int(columns[1]) - 1, int(columns[2]))
        # STAR counts a read at each place where it maps, and most such reads have two.
        reads = _amount(columns[6], 0) + _amount(columns[7], 0) / 2
        self.found.add(Hint.JUNCTION, self.found.sequence(columns[0]), *span, reads)

    def _bed(self, columns: list[str]) -> None:
        self.formats.add("BED")
        start, end = _span(int(columns[1]), int(columns[2]))
        sequence = self.found.sequence(columns[0])
        score = _amount(columns[4] if len(columns) > 4 else None, 0)
        if len(columns) < 12:
            self.found.add(Hint.JUNCTION, sequence, start, end, score or UNCOUNTED)
            return
        sizes, offsets = ([*map(int, text.rstrip(",").split(","))] for text in columns[10:12])
        if not len(sizes) == len(offsets) == int(columns[9]):
            raise _BadValue("the blocks are not as many as column 10 says")
        self._only_junctions &= len(sizes) == 2
        chain, strand = self.found.new_chain(), self._strand(columns[5])
        self._bed_scores[chain] = score
        for size, offset in zip(sizes, offsets, strict=True):
            span = _span(start + offset, start + offset + size)
            self.found.add(Hint.EXON, sequence, *span, 1, strand, chain)

    def _gff(self, columns: list[str]) -> None:
        kind, text = columns[2].lower(), " ".join(columns[8:])
        span, strand = _span(int(columns[3]) - 1, int(columns[4])), self._strand(columns[6])
        sequence = self.found.sequence(unquote(columns[0]))
        source = _attribute(text, "(?:src|source)")
        parent = _attribute(text, "(?:transcript_id|Parent)")
        if kind in PROTEIN_HINTS and parent is None:
            self.formats.add("AUGUSTUS hints")
            if source in PROTEIN_SOURCES:
                self.found.add(PROTEIN_HINTS[kind], sequence, *span, HINT_IDENTITY, strand)
            elif kind == "intron":
                # AUGUSTUS's own scripts leave out mult=1, and other programs count in the score.
                default = 1 if source else _amount(columns[5], 0) or UNCOUNTED
                reads = _amount(_attribute(text, "mult"), default)
                self.found.add(Hint.JUNCTION, sequence, *span, reads)
        elif kind in TRANSCRIPT_PARTS and (names := parent or _attribute(text, "ID")):
            self.formats.add("GTF or GFF3")
            for name in names.split(","):
                self.found.add(Hint.EXON, sequence, *span, 1, strand, self._chain(sequence, name))
        elif kind == "transcript" and parent and (coverage := _attribute(text, "cov")):
            self._reads[self._chain(sequence, parent)] = max(1, _amount(coverage, 0))
        elif kind == "stop_codon" and parent and _attribute(text, "Rank"):
            self.found.add(Hint.STOP, sequence, *span, HINT_IDENTITY, strand)
        elif kind in ("mrna", "cds") and (identity := _attribute(text, "Identity")):
            self.formats.add("miniprot")
            protein, first, _ = (_attribute(text, "Target") or "").rsplit(maxsplit=2)
            alignment = Alignment(protein, _amount(columns[5].lstrip("-"), 0), float(identity))
            name = (parent if kind == "cds" else _attribute(text, "ID")) or ""
            self._aligned(kind, name, alignment, int(first), (sequence, *span), strand)

    def _aligned(
        self,
        kind: str,
        name: str,
        alignment: Alignment,
        first_residue: int,
        place: tuple[int, int, int],
        strand: int,
    ) -> None:
        if not 0 <= alignment.identity <= 1 or not strand:
            raise _BadValue("an alignment needs a strand, and an identity from 0 to 1")
        sequence, start, end = place
        # Each run of miniprot numbers its alignments from 1, and users join their files.
        chain = self._chain(sequence, f"{name} {alignment.protein}")
        if kind == "mrna":
            self.found.alignments[chain] = alignment
            return
        self.found.add(Hint.CODING, *place, alignment.identity, strand, chain)
        if first_residue == 1 and end - start >= 3:
            codon = (start, start + 3) if strand > 0 else (end - 3, end)
            self.found.add(Hint.START, sequence, *codon, alignment.identity, strand)

    @staticmethod
    def _strand(text: str) -> int:
        if text not in ("+", "-", ".", "?"):
            raise _BadValue("a strand must be +, - or .")
        return SIGNS.get(text, 0)  # type: ignore[call-overload]

    def _chain(self, sequence: int, name: str) -> int:
        if (sequence, name) not in self._chains:
            self._chains[sequence, name] = self.found.new_chain()
        return self._chains[sequence, name]

    def finish(self) -> None:
        """Weighs the transcripts, and adds the introns of all chains."""
        hints = self.found.hints()
        reads, are_junctions = np.full(self.found.chains, UNCOUNTED), self._only_junctions
        reads[list(self._reads)] = list(self._reads.values())
        for chain, score in self._bed_scores.items():
            if score and (are_junctions or score not in PLACEHOLDER_SCORES):
                reads[chain] = score
        is_exon = hints["kind"] == Hint.EXON
        hints["weight"][is_exon] = reads[hints["chain"][is_exon]]
        junctions = introns_of(hints[is_exon], Hint.JUNCTION)
        introns = introns_of(of_kind(hints, Hint.CODING), Hint.INTRON)
        if are_junctions:
            hints = hints[~np.isin(hints["chain"], list(self._bed_scores))]
        self.found.replace(np.concatenate([hints, junctions, introns]))
