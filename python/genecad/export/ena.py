"""ENA's EMBL flat file. XXX stands where ENA fills a value in."""

import textwrap
from collections.abc import Iterable, Iterator

import numpy as np

from genecad.export.assembly import Record
from genecad.export.features import Feature, Qualifiers, Submitted
from genecad.export.options import ExportOptions

INDENT = "FT" + " " * 19
WIDTH = 80 - len(INDENT)
LINE, GROUP = 60, 10
BLOCK = LINE << 14
UNQUOTED = ("codon_start", "estimated_length")


def entry(
    name: str, record: Record, genes: Iterable[Submitted], options: ExportOptions
) -> Iterator[str]:
    length = len(record.letters)
    topology = "circular" if "[topology=circular]" in record.modifiers else "linear"
    yield (
        f"ID   XXX; XXX; {topology}; genomic DNA; XXX; XXX; {length} BP.\nXX\n"
        f"AC   XXX;\nXX\nAC * _{name}\nXX\nDE   XXX\nXX\n"
        "FH   Key             Location/Qualifiers\nFH\n"
    )
    # Webin-CLI replaces the organism with that of the registered sample.
    source = [("organism", options.organism or "unidentified"), ("mol_type", "genomic DNA")]
    yield _feature("source", f"1..{length}", source)
    for gene in genes:
        for feature in gene.features:
            yield _feature(feature.key, _location(feature), _qualifiers(feature, gene.tag))
    evidence = options.linkage_evidence
    link = "linkage_evidence", evidence if evidence == "paired-ends" else evidence.replace("-", " ")
    for start, end in record.gaps:
        if start > 0 and end < length:
            qualifiers = [("estimated_length", str(end - start)), ("gap_type", "within scaffold")]
            yield _feature("assembly_gap", f"{start + 1}..{end}", [*qualifiers, link])
    yield from _sequence(record.letters)
    yield "//\n"


def _qualifiers(feature: Feature, tag: str) -> Qualifiers:
    qualifiers = [("locus_tag", tag)]
    for name, value in feature.qualifiers:
        if name != "db_xref":  # ENA adds cross-references itself.
            qualifiers.append(("artificial_location" if name == "exception" else name, value))
    if feature.key == "CDS":
        qualifiers.append(("codon_start", str(feature.codon_start)))
        # ENA checks a given translation, and reads more into ambiguity codes than we do.
        if "X" not in feature.protein:
            qualifiers.append(("translation", feature.protein))
    return qualifiers


def _location(feature: Feature) -> str:
    ends = [[str(start + 1), str(end)] for start, end in feature.intervals]
    ends[0][0] = "<" * feature.open_ends[0] + ends[0][0]
    ends[-1][1] = ">" * feature.open_ends[1] + ends[-1][1]
    text = ",".join(map("..".join, ends))
    text = f"join({text})" if len(ends) > 1 else text
    return f"complement({text})" if feature.strand == "-" else text


def _feature(key: str, location: str, qualifiers: Qualifiers) -> str:
    lines, start = [], 0
    while len(location) - start > WIDTH:
        end = location.rindex(",", start, start + WIDTH) + 1
        lines.append(location[start:end])
        start = end
    lines.append(location[start:])
    for name, value in qualifiers:
        text = f"/{name}" + (f"={value}" if name in UNQUOTED else f'="{value}"' if value else "")
        if len(text) <= WIDTH or name == "translation":
            lines += (text[start : start + WIDTH] for start in range(0, len(text), WIDTH))
        else:
            lines += textwrap.wrap(text, WIDTH, break_on_hyphens=False)
    return f"FT   {key:<16}" + f"\n{INDENT}".join(lines) + "\n"


def _sequence(letters: bytes) -> Iterator[str]:
    counts = {base: letters.count(base.encode()) for base in "ACGT"}
    composition = "".join(f" {count} {base};" for base, count in counts.items())
    other = len(letters) - sum(counts.values())
    yield f"XX\nSQ   Sequence {len(letters)} BP;{composition} {other} other;\n"
    for first in range(0, len(letters), BLOCK):
        block = letters[first : first + BLOCK].lower()
        count = -(-len(block) // LINE)
        groups = np.frombuffer(block.ljust(count * LINE), np.uint8).reshape(count, -1, GROUP)
        spaced = np.pad(groups, ((0, 0), (0, 0), (1, 0)), constant_values=ord(" "))
        lines = spaced.reshape(count, -1).view(f"S{spaced[0].size}").ravel().tolist()
        ends = [*range(first + LINE, first + len(block), LINE), first + len(block)]
        yield b"".join([b"    %b%10d\n" % pair for pair in zip(lines, ends, strict=True)]).decode()
