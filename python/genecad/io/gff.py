"""Genes as GFF3 and GTF text."""

from bisect import bisect_right
from collections.abc import Iterable, Iterator
from functools import lru_cache, partial
from itertools import repeat
from typing import NamedTuple
from urllib.parse import quote

from genecad.genes import Gene, Interval, Strand, Transcript
from genecad.io.attributes import escape, escape_gtf, escape_value

SOURCE = "GeneCAD"


class Part(NamedTuple):
    start: int
    end: int
    kind: str
    score: float | None = None
    phase: int | str = "."


@lru_cache(maxsize=16)
def escape_name(sequence: str) -> str:
    return quote(sequence, safe=".:^*$@!+_?-|").replace("~", "%7E")


def comment_lines(comments: Iterable[str]) -> str:
    return "".join(f"# {' '.join(comment.splitlines())}\n" for comment in comments)


def gff3_header(comments: Iterable[str] = ()) -> str:
    return "##gff-version 3\n" + comment_lines(comments)


def sequence_region(sequence: str, length: int) -> str:
    return f"##sequence-region {escape_name(sequence)} 1 {length}\n"


def gff3_rows(gene: Gene) -> str:
    """The rows of a gene, each parent before its children."""

    def tags(model: Gene | Transcript, transcripts: list[Transcript]) -> str:
        own = (f";{escape(key)}={escape_value(key, value)}" for key, value in _attributes(model))
        marks = (f";{key}={value}" for key, value in open_ends(transcripts, gene.strand).items())
        return "".join([*own, *marks])

    row, gene_id = partial(_row, escape_name(gene.sequence), gene.strand), escape(gene.id)
    rows = [row(Part(gene.start, gene.end, "gene"), f"ID={gene_id}{tags(gene, gene.transcripts)}")]
    for transcript in gene.transcripts:
        parent, kind = escape(transcript.id), "mRNA" if transcript.cds else "transcript"
        whole = Part(transcript.start, transcript.end, kind, transcript.confidence)
        rows.append(row(whole, f"ID={parent};Parent={gene_id}{tags(transcript, [transcript])}"))
        counts: dict[str, int] = {}
        for part in _parts(transcript, gene.strand, _coding(transcript, gene.strand)):
            counts[part.kind] = number = counts.get(part.kind, 0) + 1
            rows.append(row(part, f"ID={parent}.{part.kind}.{number};Parent={parent}"))
    return "".join(rows)


def gtf_rows(gene: Gene) -> str:
    """The rows of a gene in Ensembl's dialect of GTF, whose CDS leaves out the stop codon."""

    def tags(pairs: Iterable[tuple[str, str]]) -> str:
        return "".join(f' {escape(key)} "{escape_gtf(value)}";' for key, value in pairs)

    def biotype(key: str, model: Gene | Transcript, is_coding: bool) -> dict[str, str]:
        return {key: model.attributes.get(key) or ("protein_coding" if is_coding else "ncRNA")}

    # A leading # would make each row a comment.
    name = f"%23{gene.sequence[1:]}" if gene.sequence.startswith("#") else gene.sequence
    row, gene_id = partial(_row, name, gene.strand), f'gene_id "{escape_gtf(gene.id)}";'
    of_gene = biotype("gene_biotype", gene, any(each.cds for each in gene.transcripts))
    own = tags((of_gene | dict(_gtf_attributes(gene))).items())
    rows = [row(Part(gene.start, gene.end, "gene"), gene_id + own)]
    for transcript in gene.transcripts:
        ids = f'{gene_id} transcript_id "{escape_gtf(transcript.id)}";'
        biotypes = of_gene | biotype("transcript_biotype", transcript, bool(transcript.cds))
        marks = open_ends([transcript], gene.strand)
        own = tags((biotypes | dict(_gtf_attributes(transcript)) | marks).items())
        whole = Part(transcript.start, transcript.end, "transcript", transcript.confidence)
        rows.append(row(whole, ids + own))
        parts = _parts(transcript, gene.strand, _gtf_coding(transcript, gene.strand))
        # After a stop codon's row, gffread overlooks the phase of the CDS that joins it.
        parts.sort(key=lambda part: part.kind == "stop_codon")
        starts, common = [start for start, _ in transcript.exons], tags(biotypes.items())
        for part in parts:
            exon = bisect_right(starts, part.start)
            exon = exon if gene.strand == "+" else len(starts) + 1 - exon
            part = part._replace(kind=part.kind.replace("UTR", "utr"))
            rows.append(row(part, f'{ids} exon_number "{exon}";{common}'))
    return "".join(rows)


def _attributes(model: Gene | Transcript) -> Iterator[tuple[str, str]]:
    """Both formats forbid an empty value."""
    return ((key, value) for key, value in model.attributes.items() if value)


def _gtf_attributes(model: Gene | Transcript) -> Iterator[tuple[str, str]]:
    """Ensembl's and NCBI's GFF3 have a gene_id or transcript_id beside the ID."""
    return (pair for pair in _attributes(model) if pair[0] not in ("gene_id", "transcript_id"))


def _row(sequence: str, strand: Strand, part: Part, attributes: str) -> str:
    score = "." if part.score is None else part.score
    return (
        f"{sequence}\t{SOURCE}\t{part.kind}\t{part.start + 1}\t{part.end}\t"
        f"{score}\t{strand}\t{part.phase}\t{attributes}\n"
    )


def open_ends(transcripts: list[Transcript], strand: Strand) -> dict[str, str]:
    """NCBI's marks for a feature that goes on past its low or its high coordinate."""
    lacks_start = any(transcript.lacks_start for transcript in transcripts)
    lacks_stop = any(transcript.lacks_stop for transcript in transcripts)
    low, high = (lacks_start, lacks_stop) if strand == "+" else (lacks_stop, lacks_start)
    marks = {"partial": "true"} if low or high else {}
    if low:
        marks["start_range"] = f".,{min(transcript.start for transcript in transcripts) + 1}"
    if high:
        marks["end_range"] = f"{max(transcript.end for transcript in transcripts)},."
    return marks


def _parts(transcript: Transcript, strand: Strand, coding: Iterable[Part]) -> list[Part]:
    five_prime, three_prime = transcript.utrs(strand)
    parts = [
        *(Part(*exon, "exon") for exon in transcript.exons),
        *(Part(*utr, "five_prime_UTR") for utr in five_prime),
        *coding,
        *(Part(*utr, "three_prime_UTR") for utr in three_prime),
    ]
    return sorted(parts, key=lambda part: part.start)


def _coding(transcript: Transcript, strand: Strand) -> list[Part]:
    scores = transcript.cds_confidence or repeat(None)
    rows = zip(transcript.cds, scores, transcript.phases(strand), strict=False)
    return [Part(*interval, "CDS", score, phase) for interval, score, phase in rows]


def _gtf_coding(transcript: Transcript, strand: Strand) -> Iterator[Part]:
    length = transcript.cds_length
    stop = length if transcript.lacks_stop else length - 3
    features = {
        "CDS": Interval(0, stop),
        "start_codon": Interval(0, 0 if transcript.lacks_start else 3),
        "stop_codon": Interval(stop, length),
    }
    before = 0  # Coding bases on the 5' side of the exon.
    for exon in _coding(transcript, strand)[:: 1 if strand == "+" else -1]:
        size = exon.end - exon.start
        for kind, feature in features.items():
            first, last = max(feature.start - before, 0), min(feature.end - before, size)
            if first < last:
                start = exon.start + first if strand == "+" else exon.end - last
                phase = exon.phase if kind == "CDS" else (feature.start - before - first) % 3
                yield Part(start, start + last - first, kind, exon.score, phase)
        before += size
