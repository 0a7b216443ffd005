"""Runs a network over windows, in batches, on the CPU or on GPUs."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray

from genecad.errors import GenecadError
from genecad.genes import Bases
from genecad.models.network import Network
from genecad.schemes import NO_SITE, Island, Scores, skipped_row
from genecad.scoring.first_pass import IslandScorer
from genecad.scoring.replicas import Device, Replicas
from genecad.scoring.windows import Rows, Window, lay_out
from genecad.tokens import BASE_BITS, N, Tokens

CPU_BATCH_BASES = 1 << 16
"""Small enough for a core's cache."""
GPU_BATCH_BASES = 1 << 21
WAITING_BATCHES = 32
"""A batch runs unfilled once the windows have moved on by this many batches' worth of bases."""
NO_SPANS = np.empty((0, 2), dtype=np.int64)

Strands = tuple[list[Island], list[Island]]
"""The islands of the plus and of the minus strand, in genome order."""


class Job(NamedTuple):
    """A window of a sequence, and where the scores of its core belong in the output."""

    bases: Bases
    window: Window
    position: int
    tracks: Rows | None = None
    """The sequence's numeric tracks, if the model reads any."""
    hinted: Sequence[NDArray[np.int64]] = (NO_SPANS, NO_SPANS)
    """For each strand, spans (start, end) of the sequence that no first pass may leave out."""


class Runner:
    """Any number of threads may call it at once."""

    def __init__(
        self,
        network: Network,
        device: Device | Sequence[Device] = "cpu",
        precision: str = "auto",
        batch_size: int | None = None,
        skip_intergenic: bool = True,
    ) -> None:
        """`precision` is auto, float32, bfloat16 or int8. `batch_size` counts whole windows."""
        self.replicas = replicas = Replicas(network, device, precision, skip_intergenic)
        self.devices, self.on_gpu = replicas.devices, replicas.on_gpu
        self.precision = replicas.precision
        self.scheme, self.windowing, self.inputs = network.scheme, network.windowing, network.inputs
        self.batch_bases = GPU_BATCH_BASES if self.on_gpu else CPU_BATCH_BASES
        if batch_size:
            self.batch_bases = batch_size * self.windowing.window
        self._islands = None
        self.background = np.full(len(self.scheme.channels), NO_SITE, dtype=np.int8)
        """The scores of each base that lies in no island."""
        self.background[self.scheme.channel("intergenic")] = 0
        if network.first_pass:
            self._islands = IslandScorer(network, replicas, skip_intergenic)
            self.background = skipped_row(self.scheme)

    def batches(self, jobs: Iterable[Job]) -> Iterator[list[Job]]:
        """Groups the jobs by window length, and keeps none waiting far behind the others."""
        waiting: dict[int, list[Job]] = {}
        for job in jobs:
            length = job.window.length
            waiting.setdefault(length, []).append(job)
            if (len(waiting[length]) + 1) * length > self.batch_bases:
                yield waiting.pop(length)
            horizon = job.position - WAITING_BATCHES * self.batch_bases
            while waiting and waiting[oldest := next(iter(waiting))][0].position < horizon:
                yield waiting.pop(oldest)
        yield from waiting.values()

    def run(self, batch: Sequence[Job]) -> Iterator[Strands]:
        """The scores of each job's core, placed as in the output.

        A batch that does not fit in a GPU is halved, as are all later ones.
        """
        while batch:
            length = batch[0].window.length
            rows = min(len(batch), max(1, self.batch_bases // length))
            try:
                scored = self._score(batch[:rows])
            except torch.OutOfMemoryError as error:
                if rows == 1:
                    raise GenecadError(
                        "even one window does not fit in the GPU's free memory"
                    ) from error
                self.batch_bases = min(self.batch_bases, rows // 2 * length)
                continue
            for job, plus, minus in zip(batch, scored[::2], scored[1::2], strict=False):
                yield _in_core(job, plus), _in_core(job, minus)
            batch = batch[rows:]

    def worth_scoring(self, tokens: Tokens) -> NDArray[np.bool_]:
        """Which windows may hold a gene. The others are intergenic without being scored."""
        return (tokens & BASE_BITS).min(axis=1) < N

    def _score(self, batch: Sequence[Job]) -> list[list[Island]]:
        """The islands of each window's plus strand, and then of its minus strand."""
        tokens = np.stack([job.window.tokens(job.bases) for job in batch])
        if self._islands:
            hinted = [job.window.spans(each) for job in batch for each in job.hinted]
            return self._islands.score(tokens, hinted)
        inputs = [tokens]
        if tracks := [job.window.rows(job.tracks) for job in batch if job.tracks is not None]:
            inputs.append(np.stack(tracks))
        wanted = self.worth_scoring(tokens)
        inputs = [each[wanted] for each in inputs]
        scored = iter(self.replicas.call(_scores, *inputs) if wanted.any() else ())
        strands: list[list[Island]] = []
        for is_wanted in wanted:
            strands += [[Island(0, rows)] for rows in next(scored)] if is_wanted else [[], []]
        return strands


def _scores(network: Network, *inputs: torch.Tensor) -> torch.Tensor:
    return network.scores(*inputs)


def _in_core(job: Job, islands: list[Island]) -> list[Island]:
    first, last = job.window.core_start - job.window.start, job.window.core_end - job.window.start
    return [
        Island(job.position + max(0, start - first), scores[max(0, first - start) : last - start])
        for start, scores in islands
        if start < last and start + len(scores) > first
    ]


def score_islands(
    runner: Runner,
    tokens: Tokens,
    tracks: Rows | None = None,
    hinted: Sequence[NDArray[np.int64]] = (NO_SPANS, NO_SPANS),
) -> Strands:
    """The scores of one sequence in memory. Between the islands is the runner's `background`."""
    windows = lay_out(len(tokens), runner.windowing)
    jobs = (Job(tokens, window, window.core_start, tracks, hinted) for window in windows)
    scored = [strands for batch in runner.batches(jobs) for strands in runner.run(batch)]
    return (
        [island for plus, _ in scored for island in plus],
        [island for _, minus in scored for island in minus],
    )


def score_sequence(
    runner: Runner,
    tokens: Tokens,
    tracks: Rows | None = None,
    hinted: Sequence[NDArray[np.int64]] = (NO_SPANS, NO_SPANS),
) -> Scores:
    """The scores (2, bases, channels) of one sequence in memory, in genome order."""
    scores = np.tile(runner.background, (2, len(tokens), 1))
    for rows, islands in zip(scores, score_islands(runner, tokens, tracks, hinted), strict=True):
        for start, island in islands:
            rows[start : start + len(island)] = island
    return scores
