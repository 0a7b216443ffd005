"""Runs a network over windows, in batches, on the CPU or on GPUs."""

import copy
from collections.abc import Callable, Iterable, Iterator, Sequence
from queue import SimpleQueue
from typing import NamedTuple, cast

import numpy as np
import torch
from numpy.typing import NDArray

from genecad.errors import GenecadError
from genecad.genes import Bases
from genecad.models.compact import CompactNetwork
from genecad.models.network import Network
from genecad.schemes import NO_SITE, Scores
from genecad.scoring.gated import GatedNetwork
from genecad.scoring.int8 import Int8Network, has_int8
from genecad.scoring.second_look import SecondLook
from genecad.scoring.windows import Rows, Window, lay_out
from genecad.tokens import BASE_BITS, N, Tokens

CPU_BATCH_BASES = 1 << 16
"""Small enough for a core's cache."""
GPU_BATCH_BASES = 1 << 21
WAITING_BATCHES = 32
"""A batch runs unfilled once the windows have moved on by this many batches' worth of bases."""

Device = torch.device | str


class Job(NamedTuple):
    """A window of a sequence, and where the scores of its core belong in the output."""

    bases: Bases
    window: Window
    position: int
    tracks: Rows | None = None
    """The sequence's numeric tracks, if the model reads any."""


class Runner:
    """Holds a copy of the network on each device. Any number of threads may call it at once."""

    def __init__(
        self,
        network: Network,
        device: Device | Sequence[Device] = "cpu",
        precision: str = "auto",
        batch_size: int | None = None,
        second_look: bool = False,
        skip_intergenic: bool = True,
    ) -> None:
        """`precision` is auto, float32, bfloat16 or int8. `batch_size` counts whole windows.

        `second_look` adds a compact network's `SecondLook`. With `skip_intergenic`, one on a CPU
        heeds its gate.
        """
        devices = [device] if isinstance(device, Device) else device
        self.devices = [torch.device(each) for each in devices]
        self.on_gpu = self.devices[0].type == "cuda"
        floats = "bfloat16" if all(map(has_bfloat16, self.devices)) else "float32"
        if precision == "auto":
            precision = "int8" if has_int8(network, self.devices[0]) else floats
        if precision == "int8" and not has_int8(network, self.devices[0]):
            raise GenecadError("--precision int8 needs a compact model and an x86 CPU with AVX2")
        self.precision = precision
        self.looks_again = isinstance(network, CompactNetwork) and second_look
        gated = isinstance(network, CompactNetwork) and not self.on_gpu and network.gate.any()
        self.skips = bool(gated and skip_intergenic)
        self.scheme, self.windowing, self.inputs = network.scheme, network.windowing, network.inputs
        self.batch_bases = GPU_BATCH_BASES if self.on_gpu else CPU_BATCH_BASES
        if batch_size:
            self.batch_bases = batch_size * self.windowing.window
        self._free: SimpleQueue[tuple[torch.device, Network | GatedNetwork]] = SimpleQueue()
        for each in self.devices:
            fast: Network | GatedNetwork = copy.deepcopy(network).eval().requires_grad_(False)
            if precision == "int8" or self.skips:
                kind = Int8Network if precision == "int8" else GatedNetwork
                fast = kind(cast(CompactNetwork, fast), self.skips)
            dtype = getattr(torch, floats if precision == "int8" else precision)
            self._free.put((each, fast.to(each, dtype)))
        self._blank = np.full(len(self.scheme.channels), NO_SITE, dtype=np.int8)
        self._blank[self.scheme.channel("intergenic")] = 0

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

    def run(self, batch: Sequence[Job], put: Callable[[int, Scores], None]) -> None:
        """Calls `put` with each job's position and its core's scores (2, bases, channels)."""
        tokens = np.stack([job.window.tokens(job.bases) for job in batch])
        wanted = self.worth_scoring(tokens)
        inputs = [tokens]
        if tracks := [job.window.rows(job.tracks) for job in batch if job.tracks is not None]:
            inputs.append(np.stack(tracks))
        scored = self._score(*(each[wanted] for each in inputs))
        if self.looks_again:
            scored = self._look_again(tokens[wanted], list(scored))
        for (_, window, position, _), is_wanted in zip(batch, wanted, strict=True):
            if is_wanted:
                scores = next(scored)
            else:
                scores = np.broadcast_to(self._blank, (2, window.length, len(self._blank)))
            core = slice(window.core_start - window.start, window.core_end - window.start)
            put(position, scores[:, core])

    def _look_again(self, tokens: Tokens, scored: list[Scores]) -> Iterator[Scores]:
        by_length: dict[int, list[SecondLook]] = {}
        for window, scores in zip(tokens, scored, strict=True):
            if len((look := SecondLook(window, scores, self.windowing.grid)).cells):
                by_length.setdefault(len(look.copy), []).append(look)
        for looks in by_length.values():
            again = self._score(np.stack([look.copy for look in looks]))
            for look, scores in zip(looks, again, strict=True):
                look.take_in(scores)
        return iter(scored)

    def worth_scoring(self, tokens: Tokens) -> NDArray[np.bool_]:
        """Which windows may hold a gene. The others are intergenic without a look."""
        return (tokens & BASE_BITS).min(axis=1) < N

    def _score(self, tokens: Tokens, *tracks: NDArray) -> Iterator[Scores]:
        """Each window's scores. A batch that does not fit is halved, as are all later ones."""
        while len(tokens):
            rows = min(len(tokens), max(1, self.batch_bases // tokens.shape[1]))
            try:
                scores = self._forward(*(each[:rows] for each in (tokens, *tracks)))
            except torch.OutOfMemoryError as error:
                if rows == 1:
                    raise GenecadError(
                        "even one window does not fit in the GPU's free memory"
                    ) from error
                self.batch_bases = min(self.batch_bases, rows // 2 * tokens.shape[1])
                continue
            yield from scores
            tokens, tracks = tokens[rows:], tuple(each[rows:] for each in tracks)

    @torch.inference_mode()
    def _forward(self, tokens: Tokens, *tracks: NDArray) -> Scores:
        batch = [torch.from_numpy(each) for each in (tokens, *tracks)]
        if not self.on_gpu:
            self._free.put(replica := self._free.get())  # Threads share the CPU's copy.
            return replica[1].scores(*batch).numpy()
        shape = (len(tokens), 2, tokens.shape[1], len(self._blank))
        with torch.cuda.device(self.devices[0]):  # Or pinning would take memory on GPU 0.
            batch = [each.pin_memory() for each in batch]
            scores = torch.empty(shape, dtype=torch.int8, pin_memory=True)
        # A GPU is held only while its work is queued, so the next batch follows without a gap.
        device, network = self._free.get()
        try:
            with torch.cuda.device(device):
                on_device = network.scores(*(each.to(device, non_blocking=True) for each in batch))
                scores.copy_(on_device, non_blocking=True)
                del on_device
                done = torch.cuda.Event(blocking=True)
                done.record()
        finally:
            self._free.put((device, network))
        done.synchronize()
        return scores.numpy()


def has_bfloat16(device: torch.device) -> bool:
    """Whether the hardware multiplies in bfloat16. Emulated, it is slower than float32."""
    if device.type == "cuda":
        return torch.cuda.get_device_capability(device) >= (8, 0)
    return torch.cpu._is_avx512_bf16_supported()


def score_sequence(runner: Runner, tokens: Tokens, tracks: Rows | None = None) -> Scores:
    """The scores (2, bases, channels) of one sequence in memory, in genome order."""
    scores = np.empty((2, len(tokens), len(runner.scheme.channels)), dtype=np.int8)

    def put(position: int, core: Scores) -> None:
        scores[:, position : position + core.shape[1]] = core

    windows = lay_out(len(tokens), runner.windowing)
    jobs = (Job(tokens, window, window.core_start, tracks) for window in windows)
    for batch in runner.batches(jobs):
        runner.run(batch, put)
    return scores
