"""Decodes groups in the background, as their scores become ready."""

import os
import signal
import threading
import time
from collections.abc import Sequence
from concurrent.futures import BrokenExecutor, Future, ThreadPoolExecutor, as_completed
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any, Self

import loky

from genecad.errors import GenecadError
from genecad.evidence.store import Evidence
from genecad.genes import STRANDS
from genecad.io.stage_files import group_scores
from genecad.io.store import Store
from genecad.memory import keep_freed_memory
from genecad.progress import Progress
from genecad.stages.decode import GeneSettings, decode_group
from genecad.stages.evidence import check_genome
from genecad.stages.shards import genes_file_name
from genecad.workers import Workers

_evidence_at = cache(Evidence)
"""A worker process indexes the proteins once, and not for each group."""


class DecodeQueue:
    def __init__(self, settings: GeneSettings, workers: Workers, processes: bool = False) -> None:
        """`processes` suits a GPU, whose feeding threads would otherwise wait for Python's lock."""
        self._settings, self._workers = settings, workers
        at_once = max(1, workers.count // len(STRANDS))
        self._processes = processes
        self._executor: loky.ProcessPoolExecutor | ThreadPoolExecutor = (
            loky.ProcessPoolExecutor(at_once, initializer=_follow, initargs=(os.getpid(),))
            if processes
            else ThreadPoolExecutor(at_once)
        )
        if processes:
            self._executor.submit(int)  # Starts them, while the first scores are being made.
        self._pending: dict[Future[None], tuple[int, Sequence[Path]]] = {}

    def add(self, stores: Sequence[Store], output: Path, delete: Sequence[Path] = ()) -> None:
        """Queues a group. The files in `delete` go once its genes are safe."""
        job = (stores, output, self._settings)
        if self._processes:
            future = self._executor.submit(_decode_apart, *job)
        else:
            future = self._executor.submit(decode_group, *job, self._workers)
        bases = stores[-1].header["shard"]["end"] - stores[0].origin
        self._pending[future] = bases, delete

    def collect(self) -> None:
        """Tidies up after the groups that are done, and raises their errors."""
        for future in [future for future in self._pending if future.done()]:
            self._settle(future)

    def finish(self, progress: Progress) -> None:
        total = sum(bases for bases, _ in self._pending.values())
        with progress.task("Decoding", total) as advance:
            for future in as_completed(list(self._pending)):
                advance(self._settle(future))

    def _settle(self, future: Future[None]) -> int:
        bases, delete = self._pending.pop(future)
        future.result()
        for path in delete:
            path.unlink()
        return bases

    def __enter__(self) -> Self:
        return self

    def __exit__(self, _: object, error: BaseException | None, __: object) -> None:
        if error:
            self._workers.stop()
        if isinstance(self._executor, ThreadPoolExecutor):
            self._executor.shutdown(cancel_futures=True)
        else:
            self._executor.shutdown(kill_workers=error is not None)
        if isinstance(error, BrokenExecutor):
            raise GenecadError(
                "a decoding process died, perhaps for lack of memory. The same command resumes."
            ) from error


def _follow(parent: int) -> None:
    """Ties a worker process to its parent, which handles Ctrl-C and may be killed."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.2)
        os._exit(1)

    keep_freed_memory()
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()


def _decode_apart(stores: Sequence[Store], output: Path, settings: GeneSettings) -> None:
    if settings.evidence:
        settings = replace(settings, evidence=_evidence_at(settings.evidence.path))
    with Workers(len(STRANDS)) as workers:
        decode_group(stores, output, settings, workers)


def decode(
    scores: Sequence[Path],
    folder: Path,
    given: dict[str, Any],
    threads: int,
    progress: Progress,
    evidence: Path | None = None,
) -> None:
    """Decodes the groups whose genes `folder` does not hold yet."""
    groups = group_scores(scores)
    first = groups[min(groups)][0]
    hints = Evidence(evidence) if evidence else None
    check_genome(hints, first)
    settings = GeneSettings.resolve(first.header["model"], given, hints)
    with Workers(threads) as workers, DecodeQueue(settings, workers) as queue:
        for group, stores in groups.items():
            output = folder / genes_file_name(group)
            if not settings.has_decoded(stores[0].header, output):
                queue.add(stores, output)
        queue.finish(progress)
