"""Reads all the evidence for a genome, checks it, and stores it as one file."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import chain
from pathlib import Path
from typing import Any, TextIO

import numpy as np

from genecad.errors import GenecadError
from genecad.evidence.checks import fitted
from genecad.evidence.collector import Alignment, Collector
from genecad.evidence.hints import HINT, NO_CHAIN, Hint, Hints, of_kind, pooled
from genecad.evidence.proteins import ProteinCollector
from genecad.evidence.reads import read_alignments
from genecad.evidence.rows import read_rows
from genecad.evidence.store import Evidence, write_evidence
from genecad.genes import Bases
from genecad.io.atomic import protect_input
from genecad.io.text import open_text

MAX_LINE = 1 << 22
ALIGNED_READS = ("BAM\1", "CRAM\2", "CRAM\3", "CRAM\4", "@HD\t", "@SQ\t", "@PG\t", "@RG\t")
RNA_KINDS = (Hint.JUNCTION, Hint.EXON)
MUCH_ELSEWHERE = 0.2
"""With this share of a file on sequences that are not annotated, the summary says so."""


def gather(
    rna: Sequence[Path],
    homologs: Sequence[Path],
    genome: Mapping[str, Bases],
    output: Path,
    genome_digest: str,
) -> Evidence:
    """Raises GenecadError for a file that is damaged, empty, or made for another assembly."""
    files = {(Path(path), "--rna"): None for path in rna}
    files |= {(Path(path), "--homologs"): None for path in homologs}
    for path, _ in files:
        protect_input(path, [output])
        if not path.exists():  # Before an hour is spent on the files in front of it.
            raise GenecadError(f"{path}: no such file")
    pool = _Pool(genome)
    for path, option in files:
        pool.read(path, option)
    header = {"genome": genome_digest, "files": pool.files, "warnings": pool.warnings}
    proteins = pool.proteins.proteins()
    write_evidence(output, header, pool.names, pool.lengths, pool.hints, pool.alignments, proteins)
    return Evidence(output)


class _Pool:
    def __init__(self, genome: Mapping[str, Bases]) -> None:
        self.names, self.genome = list(genome), list(genome.values())
        self.lengths = [len(bases) for bases in self.genome]
        self.numbers = {name: number for number, name in enumerate(self.names)}
        self.hints: Hints = np.empty(0, dtype=HINT)
        self.alignments: dict[int, Alignment] = {}
        self.proteins = ProteinCollector()
        self.files: list[dict[str, Any]] = []
        self.warnings: list[str] = []
        self._chains = 0

    def read(self, path: Path, option: str) -> None:
        found = Collector(path, self.numbers)
        with open_text(path) as text:
            first, lines = _first_and_all(path, text)
            if first.startswith(">") and option == "--homologs":
                self._record(path, "FASTA", proteins=self.proteins.read(path, lines))
                return
            if first.startswith(ALIGNED_READS):
                if option != "--rna":
                    raise GenecadError(f"{path}: these are aligned reads: give them to --rna")
                format_name = read_alignments(found, self.lengths)
            elif first.startswith((">", "@")):
                raise GenecadError(
                    f"{path}: these sequences are not aligned. Align RNA to the genome with STAR, "
                    "HISAT2 or minimap2 and give the BAM file; give proteins to --homologs."
                )
            else:
                format_name = read_rows(found, lines)
        total = found.hints()["weight"].sum() + found.weight_elsewhere
        hints = fitted(found, self.names, self.genome)
        _check_kinds(path, option, hints, format_name)
        if found.weight_elsewhere > MUCH_ELSEWHERE * total:
            self.warnings.append(
                f"{found.weight_elsewhere / total:.0%} of {path.name} lies on sequences that are "
                f"not annotated, such as {found.strange_name}."
            )
        self._add(found, hints, format_name)

    def _add(self, found: Collector, hints: Hints, format_name: str) -> None:
        self._record(
            found.path,
            format_name,
            junctions=len(of_kind(hints, Hint.JUNCTION)),
            transcripts=len(np.unique(of_kind(hints, Hint.EXON)["chain"])),
            alignments=len(np.unique(of_kind(hints, Hint.CODING)["chain"])),
        )
        hints["chain"][hints["chain"] != NO_CHAIN] += self._chains
        self.alignments |= {self._chains + key: each for key, each in found.alignments.items()}
        self._chains += found.chains
        self.hints = pooled(np.concatenate([self.hints, hints]))

    def _record(self, path: Path, format_name: str, **counts: int) -> None:
        nothing = dict.fromkeys(("junctions", "transcripts", "alignments", "proteins"), 0)
        self.files.append({"name": path.name, "format": format_name} | nothing | counts)


def _first_and_all(path: Path, text: TextIO) -> tuple[str, Iterator[str]]:
    """The first line that says something, and all lines, with nothing before it but line ends."""
    lines = _bounded_lines(path, text)
    for skipped, line in enumerate(lines):
        if (first := line.strip()) and not first.startswith(("#", ";")):
            return first, chain(("\n" for _ in range(skipped)), [line], lines)
    raise GenecadError(f"{path}: the file is empty")


def _bounded_lines(path: Path, text: TextIO) -> Iterator[str]:
    for number, line in enumerate(iter(lambda: text.readline(MAX_LINE), ""), 1):
        if len(line) == MAX_LINE and not line.startswith(ALIGNED_READS):
            raise GenecadError(f"{path}, line {number}: a line of over {MAX_LINE:,} characters")
        yield line


def _check_kinds(path: Path, option: str, hints: Hints, format_name: str) -> None:
    is_rna = np.isin(hints["kind"], RNA_KINDS)
    if option == "--homologs" and is_rna.all():
        raise GenecadError(
            f"{path}: there are no alignments of proteins in it. --homologs takes protein FASTA "
            "or the output of `miniprot --gff`, and --rna takes junctions and transcripts."
        )
    if option == "--rna" and format_name == "miniprot":
        raise GenecadError(f"{path}: these are alignments of proteins: give them to --homologs")
    if format_name in ("BAM", "CRAM", "SAM") and not len(of_kind(hints, Hint.JUNCTION)):
        raise GenecadError(
            f"{path}: there are no spliced alignments in it. Align RNA reads with a program that "
            "allows introns, such as STAR, HISAT2 or `minimap2 -x splice`."
        )
    if not len(hints):
        raise GenecadError(f"{path}: there are no junctions or transcripts in it")
