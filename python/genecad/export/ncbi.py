"""NCBI's files: the FASTA file, the five-column feature table, and the GFF3 for table2asn."""

from collections import defaultdict
from collections.abc import Iterator

from genecad.export.assembly import Record
from genecad.export.features import Feature, Qualifiers, Submitted
from genecad.io.attributes import escape
from genecad.io.gff_row import Row

LINE = 80
BLOCK = LINE << 14
GFF3_KEYS = {"note": "Note", "db_xref": "Dbxref", "EC_number": "ec_number"}
GFF3_TYPES = {"misc_RNA": "transcript", "precursor_RNA": "primary_transcript"}


def fasta(name: str, record: Record, organism: str | None) -> Iterator[str]:
    modifiers = record.modifiers
    if organism:
        others = (each for each in modifiers if not each.lower().startswith("[organism"))
        modifiers = [f"[organism={organism}]", *others]
    yield " ".join([f">{name}", *modifiers]) + "\n"
    for first in range(0, len(record.letters), BLOCK):
        block = record.letters[first : first + BLOCK].decode()
        yield "".join([f"{block[start : start + LINE]}\n" for start in range(0, len(block), LINE)])


def _qualifiers(feature: Feature, tag: str) -> Qualifiers:
    if feature.key == "gene":
        return [("locus_tag", tag), *feature.qualifiers]
    if feature.key not in ("mRNA", "CDS"):
        return feature.qualifiers
    database = f"gnl|{tag.partition('_')[0]}|"
    return [
        *feature.qualifiers,
        ("protein_id", database + feature.name),
        ("transcript_id", f"{database}mrna.{feature.name}"),
    ]


def table_rows(gene: Submitted) -> Iterator[str]:
    for feature in gene.features:
        # A feature is written from its 5' end, and < always marks that end.
        ends = [[str(start + 1), str(end)] for start, end in feature.intervals]
        is_open = feature.open_ends
        if feature.strand == "-":
            ends, is_open = [pair[::-1] for pair in ends[::-1]], is_open[::-1]
        ends[0][0] = "<" * is_open[0] + ends[0][0]
        ends[-1][1] = ">" * is_open[1] + ends[-1][1]
        ends[0].append(feature.key)
        yield "\n".join(map("\t".join, ends)) + "\n"
        if feature.key == "CDS" and feature.codon_start > 1:
            yield f"\t\t\tcodon_start\t{feature.codon_start}\n"
        for key, value in _qualifiers(feature, gene.tag):
            yield f"\t\t\t{key}\t{value}\n" if value else f"\t\t\t{key}\n"


def gff3_rows(sequence: str, gene: Submitted) -> Iterator[str]:
    for feature in gene.features:
        values = defaultdict(list)
        for key, value in _qualifiers(feature, gene.tag):
            values[GFF3_KEYS.get(key, key)].append(escape(value) or "true")
        tags = "".join(f";{key}={','.join(own)}" for key, own in values.items())
        rna = f"rna-{feature.name}"
        whole = [(feature.intervals[0].start, feature.intervals[-1].end)]
        if feature.key == "gene":
            rows = [_row(sequence, feature, "gene", *whole[0], f"ID=gene-{gene.tag}{tags}")]
        elif feature.key == "CDS":
            tags = f"ID=cds-{feature.name};Parent={rna}{tags}"
            rows = [_row(sequence, feature, "CDS", *each, tags) for each in feature.intervals]
            for row, phase in zip(rows, feature.phases, strict=True):
                row.phase = str(phase)
            if feature.open_ends[0]:
                rows[0].attributes += f";start_range=.,{rows[0].start + 1}"
            if feature.open_ends[1]:
                rows[-1].attributes += f";end_range={rows[-1].end},."
        else:
            kind = GFF3_TYPES.get(feature.key, feature.key)
            rows = [
                _row(sequence, feature, kind, *whole[0], f"ID={rna};Parent=gene-{gene.tag}{tags}"),
                *(_row(sequence, feature, "exon", *e, f"Parent={rna}") for e in feature.intervals),
            ]
        yield from map(str, rows)


def _row(sequence: str, feature: Feature, kind: str, start: int, end: int, tags: str) -> Row:
    return Row(sequence, ".", kind, start, end, ".", feature.strand, ".", tags)
