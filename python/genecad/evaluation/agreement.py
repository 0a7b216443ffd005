"""Make sure that two annotations speak of the same sequences in the same way."""

import logging
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from itertools import islice

import numpy as np

from genecad.errors import GenecadError
from genecad.evaluation.table import MINUS, Table, five_and_three_prime
from genecad.genes import Gene, Interval, Strand, Transcript
from genecad.intervals import merge

log = logging.getLogger(__name__)

MIN_SHIFTED_STOPS = 5


def examples(names: Iterable[str]) -> str:
    shown = [repr(name) for name in islice(names, 4)]
    return ", ".join(shown[:3] + ["..."] * (len(shown) > 3))


def sequence_names(genes: Iterable[Gene]) -> dict[str, None]:
    return dict.fromkeys(gene.sequence for gene in genes)


def require_shared_names(
    first: Collection[str], first_label: str, second: Collection[str], second_label: str
) -> None:
    if first and second and set(first).isdisjoint(second):
        raise GenecadError(
            f"the sequence names do not match: {first_label} has {examples(first)}, but "
            f"{second_label} has {examples(second)}. Rename the sequences in one of them."
        )


def warn_of_lone_sequences(genes: Sequence[Gene], label: str, others: Collection[str]) -> None:
    alone = [gene for gene in genes if gene.sequence not in others]
    if alone:
        log.warning(
            f"{label}: {len(alone):,} of {len(genes):,} genes are on sequences where the other "
            f"annotation has none ({examples(sequence_names(alone))}), and count as errors. "
            "--shared-sequences leaves them out."
        )


def ends_before_stops(table: Table, other: Table) -> bool:
    """Whether coding sequences end one codon before the other annotation's, as a rule."""
    if not (table.has_cds and other.has_cds):
        return False
    own, others = (five_and_three_prime(side.cds.extents)[1] for side in (table, other))
    shifted = np.isin(own + np.where(own >= MINUS, -3, 3), others).sum()
    return bool(shifted >= max(MIN_SHIFTED_STOPS, 4 * int(np.isin(own, others).sum())))


def with_stop_codons(genes: Iterable[Gene]) -> list[Gene]:
    return [
        replace(gene, transcripts=[with_stop_codon(each, gene.strand) for each in gene.transcripts])
        for gene in genes
    ]


def with_stop_codon(transcript: Transcript, strand: Strand) -> Transcript:
    if transcript.lacks_stop:
        return transcript
    # An intron may split the codon, so follow the UTR for as long as there is one.
    untranslated = transcript.utrs(strand)[1]
    if strand == "+":
        bases = [base for start, end in untranslated for base in range(start, end)[:3]]
        bases += range(transcript.end, transcript.end + 3)
    else:
        bases = [base for start, end in untranslated[::-1] for base in range(start, end)[:-4:-1]]
        bases += range(transcript.start)[:-4:-1]
    codon = [Interval(base, base + 1) for base in bases[:3]]
    # Only the last interval grows, since others may overlap at a frameshift.
    if strand == "+":
        cds = *transcript.cds[:-1], *merge([transcript.cds[-1], *codon])
    else:
        cds = *merge([transcript.cds[0], *codon]), *transcript.cds[1:]
    return replace(transcript, cds=cds, exons=merge([*transcript.exons, *codon]))
