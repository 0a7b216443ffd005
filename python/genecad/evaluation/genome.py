"""What the genome says of an annotation: splice motifs, reading frames and proteins."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np

from genecad.errors import GenecadError
from genecad.evaluation.agreement import examples, require_shared_names
from genecad.evaluation.figures import Figures, portion
from genecad.genes import STRANDS, Gene, has_complete_orf
from genecad.orfs import settle_phases
from genecad.tokens import BASE_BITS, COMPLEMENT, Tokens, encode

Records = Iterable[tuple[str, Tokens]]

MOTIFS = {"gt_ag": "GTAG", "gc_ag": "GCAG"}
MIN_INTRONS_TO_JUDGE = 100
MIN_CANONICAL_SHARE = 0.2


def genes_by_record(
    genes: Iterable[Gene], label: str, fasta: str | Path, records: Records | None = None
) -> Iterator[tuple[str, Tokens, list[Gene]]]:
    """Each record of the genome with its genes. Raises GenecadError where a gene does not fit.

    Transcripts that have no phase are given one. `records` stands in for reading `fasta`.
    """
    for name, bases, (own,) in annotations_by_record([(label, genes)], fasta, records):
        yield name, bases, own


def annotations_by_record(
    annotations: Iterable[tuple[str, Iterable[Gene]]],
    fasta: str | Path,
    records: Records | None = None,
) -> Iterator[tuple[str, Tokens, list[list[Gene]]]]:
    """The same for several labelled annotations, in one pass over the genome."""
    from genecad.io.fasta import read_fasta  # Needs pysam, which comparing annotations does not.

    sides = []
    for label, genes in annotations:
        waiting = defaultdict(list)
        for gene in genes:
            waiting[gene.sequence].append(gene)
        sides.append((label, waiting, list(waiting)))
    names = []
    for name, bases in records or read_fasta(fasta):
        names.append(name)
        for label, waiting, _ in sides:
            for gene in waiting.get(name, ()):
                if gene.end > len(bases):
                    raise GenecadError(
                        f"{label} does not fit {fasta}: gene {gene.id!r} ends at {gene.end:,}, "
                        f"but {name!r} has {len(bases):,} bases. Is this the same assembly?"
                    )
                settle_phases(gene, bases)
        yield name, bases, [waiting.pop(name, []) for _, waiting, _ in sides]
    for label, waiting, annotated in sides:
        require_shared_names(annotated, label, names, str(fasta))
        if waiting:
            raise GenecadError(f"{label} has genes on {examples(waiting)}, which {fasta} lacks")


class GenomeTally:
    def __init__(self) -> None:
        self.motifs: Counter[str] = Counter()
        self.frames: Counter[str] = Counter()

    def add(self, genes: Sequence[Gene], bases: Tokens) -> None:
        self.add_introns(genes, bases)
        for gene in genes:
            for transcript in gene.transcripts:
                if transcript.partial:
                    self.frames["partial"] += 1
                elif transcript.cds:
                    whole = has_complete_orf(bases, transcript, gene.strand)
                    self.frames["complete" if whole else "broken"] += 1

    def add_introns(self, genes: Sequence[Gene], bases: Tokens) -> None:
        for strand in STRANDS:
            transcripts = [t for gene in genes if gene.strand == strand for t in gene.transcripts]
            if introns := [intron for transcript in transcripts for intron in transcript.introns]:
                places = np.array(introns)[:, [0, 0, 1, 1]] + np.array([0, 1, -2, -1])
                found = bases[places] & BASE_BITS
                found = found if strand == "+" else COMPLEMENT[found[:, ::-1]]
                counts = {
                    name: int((found == encode(motif)).all(axis=1).sum())
                    for name, motif in MOTIFS.items()
                }
                self.motifs.update(counts, other=len(introns) - sum(counts.values()))

    def check_fit(self, label: str, fasta: str | Path) -> None:
        introns = self.motifs.total()
        canonical = introns - self.motifs["other"]
        if introns >= MIN_INTRONS_TO_JUDGE and canonical < MIN_CANONICAL_SHARE * introns:
            raise GenecadError(
                f"{label} does not fit {fasta}: only {canonical:,} of {introns:,} introns are "
                "GT-AG or GC-AG. Is this the same version of the assembly?"
            )

    def figures(self) -> Figures:
        return {
            section: {name: portion(counts[name], counts.total()) for name in names}
            for section, counts, names in (
                ("splice_motifs", self.motifs, (*MOTIFS, "other")),
                ("reading_frames", self.frames, ("complete", "partial", "broken")),
            )
            if counts or section == "splice_motifs"
        }
