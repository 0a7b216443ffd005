"""Turns an annotated genome into arrays on disk, from which windows are drawn."""

import hashlib
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from genecad.errors import GenecadError
from genecad.genes import STRANDS, Gene, Interval, Strand, Transcript, gaps, splice
from genecad.io.annotation import read_annotation
from genecad.io.bed import read_intervals
from genecad.io.fasta import read_fasta
from genecad.io.numeric import NumericTracks, Values, track_files
from genecad.labels import ANY_CONTENT, INTERGENIC, Labels, is_trusted, label_sequence
from genecad.orfs import open_frames
from genecad.tokens import SOFT_MASKED, Tokens
from genecad.train.data.samples import Sample
from genecad.version import __version__

UNKNOWN_END = 2000
"""Annotations leave out genes that a sequence's end cuts, so its ends are not trusted."""
DECOY_ORF = 450
INTRON_BORDER = 30
POOL_GENES = 5000
"""Genes per genome that lend their codons and introns to augmentation."""
LEAST_TRUSTED_SHARE = 0.3


@dataclass(frozen=True)
class Prepared:
    """One genome's sequences, end to end."""

    sample: Sample
    tokens: Tokens
    labels: Labels
    """(bases, strand, 2)"""
    borders: NDArray[np.int64]
    genes: NDArray[np.int64]
    """The start and end of each trusted gene."""
    decoys: NDArray[np.int64]
    """The start and end of each repeat, and of each long ORF that is not a gene."""
    coding: Tokens
    introns: Tokens
    counts: NDArray[np.int64]
    """Annotated genes, and the sequences and bases that have no annotation at all."""
    tracks: Values | None = None
    odds: NDArray[np.int8] | None = None
    """For a network with a first pass; see `genecad.train.data.cutting`."""
    cell: int = 1
    """The bases that one of the `odds` stands for."""

    @property
    def account(self) -> str:
        """What of the annotation is learned from, for the user."""
        annotated, sequences, bases = self.counts
        text = f"{self.sample.name}: {len(self.genes):,} of {annotated:,} genes are trusted"
        if len(self.genes) < annotated:
            text += "; the others are no complete ORFs with GT-AG or GC-AG introns"
        if sequences:
            text += f". {sequences:,} sequences ({bases:,} bases) have no gene, and are left out"
        return text


def prepare(sample: Sample, cache: Path) -> Path:
    """The folder that holds the sample's arrays. It is named by the files' contents."""
    folder = cache / fingerprint(sample)
    if not folder.is_dir():
        cache.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=cache) as scratch:
            (building := Path(scratch, "sample")).mkdir()
            _write(sample, building)
            if not folder.is_dir():
                building.rename(folder)
    return folder


def open_prepared(sample: Sample, folder: Path) -> Prepared:
    tokens, labels = (
        np.asarray(np.memmap(folder / name, mode="r")) for name in ("tokens", "labels")
    )
    tracks = None
    if sample.tracks:
        tracks = np.asarray(np.memmap(folder / "tracks", np.float16, "r")).reshape(len(tokens), -1)
    index = np.load(folder / "index.npz")
    return Prepared(sample, tokens, labels.reshape(-1, 2, 2), **index, tracks=tracks)


def fingerprint(sample: Sample) -> str:
    digest = hashlib.sha256(__version__.encode())
    tracks = track_files(sample.tracks) if sample.tracks else []
    digest.update("/".join(path.name for path in tracks).encode())  # They may name sequences.
    for path in (sample.fasta, sample.annotation, sample.repeats, sample.ignore, *tracks):
        digest.update(b"|")
        if path:
            with path.open("rb") as file:
                digest.update(hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()[:16]


def annotated_sequences(sample: Sample) -> Iterator[tuple[str, Tokens, list[Gene]]]:
    """Each sequence with its genes and with repeats soft-masked, if the files fit together."""
    assert sample.annotation
    by_sequence = defaultdict(list)
    for gene in read_annotation(sample.annotation):
        by_sequence[gene.sequence].append(gene)
    repeats = read_intervals(sample.repeats) if sample.repeats else {}
    names = set()
    unfit = f"{sample.annotation} does not fit {sample.fasta}"
    for name, tokens in read_fasta(sample.fasta):
        genes = by_sequence.pop(name, [])
        for gene in genes:
            if gene.end > len(tokens):
                raise GenecadError(
                    f"{unfit}: {gene.id} ends at {gene.end:,}, but {name} has {len(tokens):,} bases"
                )
        names.add(name)
        for start, end in repeats.get(name, []):
            tokens[start:end] |= SOFT_MASKED
        if len(tokens):
            yield name, tokens, genes
    if by_sequence:
        raise GenecadError(f"{unfit}: the genome has no sequence {next(iter(by_sequence))!r}")
    for path in filter(None, (sample.repeats, sample.ignore)):
        named = repeats if path == sample.repeats else read_intervals(path)
        if named and names.isdisjoint(named):
            raise GenecadError(
                f"{path} does not fit {sample.fasta}: the genome has none of its sequences, "
                f"such as {next(iter(named))!r}"
            )


def sequence_tracks(sample: Sample) -> Iterator[tuple[str, Values]]:
    """The numeric tracks of each of `annotated_sequences`, if the sample has any."""
    if sample.tracks:
        for name, tokens, values in NumericTracks(sample.tracks).beside(read_fasta(sample.fasta)):
            if len(tokens):
                yield name, values


def _write(sample: Sample, folder: Path) -> None:
    ignored = read_intervals(sample.ignore) if sample.ignore else {}
    borders, spans, decoys, annotated = [0], [], [], 0
    kept, bare = set(), []
    coding, introns = [np.empty(0, np.uint8)], [np.empty(0, np.uint8)]
    with (folder / "tokens").open("wb") as token_file, (folder / "labels").open("wb") as label_file:
        for name, tokens, genes in annotated_sequences(sample):
            # Annotations often skip whole sequences, whose genes would be learned as no genes.
            if not genes:
                bare.append(len(tokens))
                continue
            kept.add(name)
            labels = np.empty((len(tokens), 2, 2), dtype=np.uint8)
            label_sequence(tokens, genes, out=labels.transpose(1, 0, 2))
            for start, end in ignored.get(name, []):
                labels[start:end, :, 1] = ANY_CONTENT
            reach = min(UNKNOWN_END, len(tokens) // 20)
            for edge in (labels[:reach], labels[len(tokens) - reach :]):
                edge[edge[..., 0] == INTERGENIC, 1] = ANY_CONTENT
            annotated += len(genes)
            for gene in genes:
                main = max(gene.transcripts, key=lambda transcript: transcript.cds_length)
                if main.cds and is_trusted(tokens, gene, main):
                    spans.append((borders[-1] + gene.start, borders[-1] + gene.end))
                    if len(spans) <= POOL_GENES:
                        coding.append(splice(tokens, main.cds, gene.strand))
                        introns += intron_interiors(tokens, main, gene.strand)
            decoys += [borders[-1] + found for found in _decoys(tokens, labels)]
            borders.append(borders[-1] + len(tokens))
            tokens.tofile(token_file)
            labels.tofile(label_file)
    with (folder / "tracks").open("wb") as track_file:
        for name, values in sequence_tracks(sample):
            if name in kept:
                values.tofile(track_file)
    if len(spans) <= LEAST_TRUSTED_SHARE * annotated:
        raise GenecadError(
            f"{sample.annotation} does not fit {sample.fasta}: only {len(spans):,} of its "
            f"{annotated:,} genes are complete ORFs there. Is it for another assembly?"
        )
    np.savez(
        folder / "index.npz",
        borders=np.array(borders),
        genes=np.array(spans),
        decoys=np.concatenate(decoys),
        coding=np.concatenate(coding),
        introns=np.concatenate(introns),
        counts=np.array([annotated, len(bare), sum(bare)]),
    )


def intron_interiors(tokens: Tokens, transcript: Transcript, strand: Strand) -> list[Tokens]:
    return [
        splice(tokens, [Interval(start + INTRON_BORDER, end - INTRON_BORDER)], strand)
        for start, end in gaps(transcript.cds)
        if end - start > 3 * INTRON_BORDER
    ]


def _decoys(tokens: Tokens, labels: Labels) -> Iterator[NDArray[np.int64]]:
    masked = np.diff(tokens & SOFT_MASKED > 0, prepend=False, append=False)
    found = [np.flatnonzero(masked).reshape(-1, 2)]
    found += [open_frames(tokens, strand, DECOY_ORF) for strand in STRANDS]
    for spans in found:
        yield spans[(labels[spans.sum(axis=1) // 2, :, 1] == 1 << INTERGENIC).all(axis=1)]
