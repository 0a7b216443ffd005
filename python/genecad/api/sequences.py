"""Genomes as letters, and the sequences of their genes."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

from genecad.errors import GenecadError
from genecad.genes import Gene
from genecad.io import products
from genecad.io.fasta import read_pieces
from genecad.tokens import INVALID, Tokens, encode


class Letters(Protocol):
    """DNA as `str`, `bytes`, or anything whose slices print as letters, like Biopython's `Seq`."""

    def __len__(self) -> int: ...

    def __getitem__(self, span: slice, /) -> Any: ...


def tokens_of(sequence: Letters, name: str, start: int, end: int) -> Tokens:
    piece = sequence[start:end]
    piece = getattr(piece, "seq", piece)  # Biopython's records print as a description.
    letters = piece.decode("latin-1") if isinstance(piece, bytes | bytearray) else str(piece)
    tokens = encode(letters)
    if tokens.max(initial=0) == INVALID:
        at = int(tokens.argmax())
        raise GenecadError(f"{letters[at]!a} at {start + at} in {name} is not a base or IUPAC code")
    return tokens


def read_genome(path: str | Path, names: Collection[str] | None = None) -> dict[str, str]:
    """The letters of each sequence in a FASTA file, or of those named."""
    wanted = {names} if isinstance(names, str) else set(names or ())
    letters = bytearray()
    pieces: dict[str, list[str]] = {}
    for name, _ in read_pieces(path, on_letters=letters.extend):
        if names is None or name in wanted:
            pieces.setdefault(name, []).append(letters.decode())
        letters.clear()
    genome = {name: "".join(pieces.pop(name)) for name in list(pieces)}
    if missing := wanted - genome.keys():
        raise GenecadError(f"{path}: there is no sequence {min(missing)!r}")
    return genome


@dataclass(frozen=True)
class _Bases:
    """Turns only what is read into tokens."""

    letters: Letters
    name: str

    def __len__(self) -> int:
        return len(self.letters)

    def __getitem__(self, span: slice, /) -> Tokens:
        return tokens_of(self.letters, self.name, *span.indices(len(self))[:2])


type Genome = Mapping[str, Letters] | Letters


def _product(product: products.Product, gene: Gene, genome: Genome, isoform: int) -> str:
    letters = genome.get(gene.sequence) if isinstance(genome, Mapping) else genome
    if letters is None:
        raise GenecadError(f"the genome has no sequence {gene.sequence!r}, on which {gene.id} lies")
    if gene.end > len(letters):
        raise GenecadError(
            f"{gene.id} ends at {gene.end:,}, but {gene.sequence} has {len(letters):,} bases"
        )
    return product(gene.transcripts[isoform], gene.strand, _Bases(letters, gene.sequence))


def protein(gene: Gene, genome: Genome, isoform: int = 0) -> str:
    """The protein of `gene.transcripts[isoform]`, without the final stop.

    `genome` maps names to sequences, or is the one sequence on which the gene lies.
    """
    return _product(products.protein, gene, genome, isoform)


def coding_sequence(gene: Gene, genome: Genome, isoform: int = 0) -> str:
    """The CDS in upper case, from its first whole codon and with the stop codon."""
    return _product(products.coding_sequence, gene, genome, isoform)


def spliced_sequence(gene: Gene, genome: Genome, isoform: int = 0) -> str:
    """The transcript's exons in upper case, UTRs included, joined and read from 5' to 3'."""
    return _product(products.spliced_sequence, gene, genome, isoform)
