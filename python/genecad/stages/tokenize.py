"""From a FASTA file to a genome store."""

import hashlib
import re
from array import array
from collections.abc import Iterable, Iterator, Sequence
from fnmatch import translate
from itertools import compress, islice, repeat
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from genecad.errors import GenecadError
from genecad.io.atomic import atomic_path, protect_input
from genecad.io.fasta import read_pieces
from genecad.io.formats import Header
from genecad.io.numeric import NumericTracks, Values
from genecad.io.organelles import is_described_as_organelle, is_named_as_organelle
from genecad.io.store import NUMERIC, TOKENS, Sequences, Store, Track, write_store
from genecad.options import SKIP_REASONS, GenomeOptions
from genecad.progress import Advance, Progress
from genecad.tokens import BASE_BITS, N, Tokens, letter_cases

SUFFIXES = (".gz", ".bgz", ".fa", ".fasta", ".fna", ".fas", ".fsa", ".mfa", ".txt")
NAMES_SHOWN = 5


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
    organelles = bytearray()
    with atomic_path(output) as partial:
        with progress.task("Reading the genome") as advance:
            records = read_pieces(
                fasta, on_header=lambda line: organelles.append(is_described_as_organelle(line))
            )
            nothing = {"skipped": dict.fromkeys(SKIP_REASONS, 0)}
            sequences, has_bases = write_genome(
                partial, name, tracks.beside(records), tracks.columns, nothing, advance
            )
        kept, skipped = _select(sequences, has_bases, np.array(organelles, dtype=bool), options)
        if not kept.all():
            # Which sequences to skip is known only once they have been read.
            pieces = _kept_pieces(Store(partial, "genome"), sequences, kept)
            write_genome(partial, name, pieces, tracks.columns, skipped)
    return Store(output, "genome")


def write_genome(
    path: Path,
    name: str,
    pieces: Iterable[tuple[str, Tokens, Values]],
    columns: int,
    skipped: Header,
    advance: Advance = lambda _: None,
) -> tuple[Sequences, NDArray[np.bool_]]:
    """Writes a genome store. Returns its sequences, and which of them hold more than N."""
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
            **skipped,
            "cases": sorted(cases),
            "track_columns": columns,
        }
        writer.describe("genome", {"name": name, "genome": genome, "origin": 0}, sequences)
    return sequences, np.array(has_bases, dtype=bool)


def _select(
    sequences: Sequences,
    has_bases: NDArray[np.bool_],
    organelles: NDArray[np.bool_],
    options: GenomeOptions,
) -> tuple[NDArray[np.bool_], Header]:
    """Which sequences are kept, and what the header says of the others."""
    names, lengths = sequences.names, np.diff(sequences.borders)
    organelles |= np.fromiter(map(is_named_as_organelle, names, lengths.tolist()), dtype=bool)
    faults = {
        "excluded": _matching(names, options.exclude),
        "organelle": organelles & (not options.keep_organelles),
        "empty": lengths == 0,
        "short": lengths < options.min_contig_length,
        "all_n": ~has_bases,
    }
    usable = ~np.any(list(faults.values()), axis=0)
    faults["not_among_longest"] = surplus = np.zeros_like(usable)
    if options.top_n_contigs:
        surplus[np.argsort(-lengths * usable, kind="stable")[options.top_n_contigs :]] = True
    kept, counts, shown = np.ones_like(usable), {}, {}
    for reason, fault in faults.items():
        counts[reason] = int((kept & fault).sum())
        if reason in ("excluded", "organelle"):
            shown[reason] = list(islice(compress(names, kept & fault), NAMES_SHOWN))
        kept &= ~fault
    return kept, {"skipped": counts, "skipped_names": shown}


def _matching(names: Sequence[str], given: Sequence[str]) -> NDArray[np.bool_]:
    """Which names are given, as they are or by wildcards. A name may itself hold a comma."""
    if not given:
        return np.zeros(len(names), dtype=bool)
    known = set(names)
    lists = ([each] if each in known else map(str.strip, each.split(",")) for each in given)
    wanted = {name for each in lists for name in each if name}
    wildcards = []
    for pattern in sorted(wanted - known):
        if not {"*", "?"} & set(pattern):
            raise GenecadError(
                f"--exclude: the genome has no sequence {pattern!r}. Its first is {names[0]!r}."
            )
        wildcards.append(translate(pattern.replace("[", "[[]")))
    matches = re.compile("|".join(wildcards)).fullmatch
    return np.array([name in wanted or bool(matches(name)) for name in names])


def _kept_pieces(
    genome: Store, sequences: Sequences, kept: NDArray[np.bool_]
) -> Iterator[tuple[str, Tokens, Values]]:
    tokens, numeric = Track([genome], TOKENS), genome.numeric_tracks()
    for name, start, end in compress(sequences.spans(), kept):
        values = numeric.pieces(start, end) if numeric else repeat(np.empty((0, 0), np.float16))
        yield from zip(repeat(name), tokens.pieces(start, end), values, strict=False)
