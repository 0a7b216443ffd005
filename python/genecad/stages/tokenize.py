"""From a FASTA file to a genome store."""

import hashlib
from array import array
from collections.abc import Iterable, Iterator
from itertools import compress, repeat
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from genecad.io.atomic import atomic_path, protect_input
from genecad.io.fasta import read_pieces
from genecad.io.numeric import NumericTracks, Values
from genecad.io.store import NUMERIC, TOKENS, Sequences, Store, Track, write_store
from genecad.options import SKIP_REASONS, GenomeOptions
from genecad.progress import Advance, Progress
from genecad.tokens import BASE_BITS, N, Tokens, letter_cases

SUFFIXES = (".gz", ".bgz", ".fa", ".fasta", ".fna", ".fas", ".fsa", ".mfa", ".txt")


def genome_name(fasta: Path) -> str:
    """The file's name without its suffixes for format and compression."""
    while fasta.suffix.lower() in SUFFIXES:
        fasta = fasta.with_suffix("")
    return fasta.name


def tokenize(fasta: Path, output: Path, options: GenomeOptions, progress: Progress) -> Store:
    """Checks the FASTA file, and stores the sequences that are worth annotating."""
    protect_input(fasta, [output])
    name = genome_name(fasta)
    tracks = NumericTracks(Path(options.tracks) if options.tracks else None)
    with atomic_path(output) as partial:
        with progress.task("Reading the genome") as advance:
            pieces = tracks.beside(read_pieces(fasta))
            sequences, has_bases = _write(
                partial, name, pieces, tracks.columns, dict.fromkeys(SKIP_REASONS, 0), advance
            )
        kept, skipped = _select(np.diff(sequences.borders), has_bases, options)
        if not kept.all():
            # Which sequences to skip is known only once they have been read.
            pieces = _kept_pieces(Store(partial, "genome"), sequences, kept)
            _write(partial, name, pieces, tracks.columns, skipped, lambda _: None)
    return Store(output, "genome")


def _write(
    path: Path,
    name: str,
    pieces: Iterable[tuple[str, Tokens, Values]],
    columns: int,
    skipped: dict[str, int],
    advance: Advance,
) -> tuple[Sequences, NDArray[np.bool_]]:
    names: list[str] = []
    borders, has_bases = array("q"), bytearray()
    digest, cases = hashlib.sha256(), set[str]()
    with write_store(path) as writer:
        tokens = writer.array(TOKENS, np.uint8)
        numeric = writer.array(NUMERIC, np.float16, (columns,)) if columns else None
        for sequence, piece, values in pieces:
            if not names or sequence != names[-1]:
                names.append(sequence)
                borders.append(tokens.length)
                has_bases.append(False)
                digest.update(f">{sequence}\n".encode())
            if len(piece):
                has_bases[-1] = has_bases[-1] or bool((piece & BASE_BITS).min() < N)
                digest.update(piece.data)
                tokens.append(piece)
                cases |= letter_cases(piece)
                if numeric:
                    digest.update(values.data)
                    numeric.append(values)
                advance(len(piece))
        sequences = Sequences(names, np.array([*borders, tokens.length], dtype=np.int64))
        genome = {
            "digest": digest.hexdigest()[:16],
            "sequences": len(names),
            "bases": tokens.length,
            "skipped": skipped,
            "cases": sorted(cases),
            "track_columns": columns,
        }
        writer.describe("genome", {"name": name, "genome": genome, "origin": 0}, sequences)
    return sequences, np.array(has_bases, dtype=bool)


def _select(
    lengths: NDArray[np.int64], has_bases: NDArray[np.bool_], options: GenomeOptions
) -> tuple[NDArray[np.bool_], dict[str, int]]:
    """Which sequences are kept, and how many are skipped for each reason."""
    usable = has_bases & (lengths >= options.min_contig_length)
    surplus = np.zeros_like(usable)
    if options.top_n_contigs:
        surplus[np.argsort(-lengths * usable, kind="stable")[options.top_n_contigs :]] = True
    faults = (lengths == 0, lengths < options.min_contig_length, ~has_bases, surplus)
    kept, skipped = np.ones_like(usable), {}
    for reason, fault in zip(SKIP_REASONS, faults, strict=True):
        skipped[reason] = int((kept & fault).sum())
        kept &= ~fault
    return kept, skipped


def _kept_pieces(
    genome: Store, sequences: Sequences, kept: NDArray[np.bool_]
) -> Iterator[tuple[str, Tokens, Values]]:
    tokens, numeric = Track([genome], TOKENS), genome.numeric_tracks()
    for name, start, end in compress(sequences.spans(), kept):
        values = numeric.pieces(start, end) if numeric else repeat(np.empty((0, 0), np.float16))
        yield from zip(repeat(name), tokens.pieces(start, end), values, strict=False)
