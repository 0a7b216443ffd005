"""The proteins, coding sequences and spliced transcripts of genes."""

from collections.abc import Callable

from genecad.genes import Bases, Gene, Strand, Transcript, splice
from genecad.tokens import Tokens, to_letters, translate

LINE = 60
Product = Callable[[Transcript, Strand, Bases], str]


def _codons(transcript: Transcript, strand: Strand, bases: Bases) -> Tokens:
    if not transcript.cds:
        return bases[:0]
    return splice(bases, transcript.cds, strand)[transcript.phase :]


def coding_sequence(transcript: Transcript, strand: Strand, bases: Bases) -> str:
    """From the first whole codon, with the stop codon."""
    return to_letters(_codons(transcript, strand, bases))


def protein(transcript: Transcript, strand: Strand, bases: Bases) -> str:
    """From the first whole codon, without the final stop."""
    return translate(_codons(transcript, strand, bases)).removesuffix("*")


def spliced_sequence(transcript: Transcript, strand: Strand, bases: Bases) -> str:
    return to_letters(splice(bases, transcript.exons, strand))


def fasta_record(name: str, letters: str) -> str:
    lines = (letters[start : start + LINE] for start in range(0, len(letters), LINE))
    return "\n".join([f">{name}", *lines, ""])


def fasta_records(product: Product, gene: Gene, bases: Bases) -> list[str]:
    """A record for each of a gene's transcripts."""
    return [fasta_record(each.id, product(each, gene.strand, bases)) for each in gene.transcripts]
