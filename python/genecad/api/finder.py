"""`genecad.GeneFinder`."""

from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from genecad.api.sequences import Letters, tokens_of
from genecad.api.signature import check_names, with_signature
from genecad.declare import build
from genecad.decode.options import DecodeOptions
from genecad.errors import GenecadError
from genecad.genes import Gene, Interval
from genecad.io.store import Store
from genecad.options import GeneFilter, ModelOptions, RefineOptions, ThreadOptions, WorkOptions
from genecad.progress import Progress
from genecad.refine.settings import accepted
from genecad.stages.decode import GeneSettings, decode_sequences, final_genes
from genecad.stages.infer import Scorer
from genecad.stages.plan import plan
from genecad.stages.tokenize import write_genome
from genecad.tokens import Tokens
from genecad.workers import Workers

FLANK = 100_000
"""Bases that are read on each side of a region, so that its ends cut no gene."""


@dataclass(frozen=True)
class _Arguments(RefineOptions, GeneFilter, DecodeOptions, ThreadOptions, ModelOptions):
    """Never made. Editors and type checkers read the signature of `GeneFinder` from it."""

    self: Any


class GeneFinder:
    """A loaded model, for finding the genes of sequences in memory.

    It takes the options of `genecad.predict` for the model, the decoder, the filters and the
    refinement, and `threads`.
    """

    @with_signature(_Arguments)
    def __init__(self, **options: Any) -> None:
        check_names(_Arguments, options)
        self._threads: int = build(ThreadOptions, options).count
        self._scorer: Scorer = Scorer(build(ModelOptions, options))
        self._settings: GeneSettings = GeneSettings.resolve(self._scorer.model, options)

    def find_genes(
        self, sequence: Letters, name: str = "sequence", start: int = 0, end: int | None = None
    ) -> list[Gene]:
        """The genes that overlap `sequence[start:end]`, whole and in the sequence's coordinates.

        Raises:
            GenecadError: A letter is no base, the name is not one word, or the region is not
                within the sequence.
        """
        end = len(sequence) if end is None else end
        if name.split() != [name]:
            raise GenecadError(f"{name!r} cannot name a sequence: give one word")
        if not 0 <= start <= end <= len(sequence):
            raise GenecadError(f"{start} to {end} is not within {name}, of {len(sequence):,} bases")
        if start == end:
            return []
        offset = max(0, start - FLANK)
        genes = self._genes(name, tokens_of(sequence, name, offset, end + FLANK))
        for gene in genes:
            for transcript in gene.transcripts:
                transcript.exons = _shifted(transcript.exons, offset)
                transcript.cds = _shifted(transcript.cds, offset)
        return [gene for gene in genes if gene.start < end and gene.end > start]

    def _genes(self, name: str, tokens: Tokens) -> list[Gene]:
        """The scores pass through files as in any run, which keeps memory small."""
        with TemporaryDirectory(prefix="genecad-") as folder, Workers(self._threads) as workers:
            genome = Path(folder, "genome")
            write_genome(genome, name, [(name, tokens, np.empty((0, 0), np.float16))], 0, {})
            (shards,) = plan(Store(genome, "genome"), WorkOptions.shard_size)
            tasks = [(each, Path(folder, each.shard.file_name("scores"))) for each in shards]
            self._scorer.score(tasks, workers, Progress(quiet=True))
            stores = [Store(path, "scores") for _, path in tasks]
            ((_, bases, genes),) = decode_sequences(stores, self._settings, workers)
            raw = accepted(genes, bases, self._settings.filter)
            return final_genes(raw, bases, self._settings, workers)


def _shifted(intervals: tuple[Interval, ...], offset: int) -> tuple[Interval, ...]:
    return tuple(Interval(start + offset, end + offset) for start, end in intervals)
