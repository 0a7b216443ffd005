"""From shards of tokens to shards of scores."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, wait
from contextlib import ExitStack
from dataclasses import asdict
from functools import lru_cache, partial
from pathlib import Path

from genecad.errors import GenecadError
from genecad.evidence.store import Evidence
from genecad.io.formats import Header
from genecad.io.store import SCORES, TOKENS, Span, Store, StoreWriter, Track, write_store
from genecad.models.folder import Model
from genecad.options import ModelOptions
from genecad.progress import Progress
from genecad.scoring.devices import choose_devices, one_thread_each
from genecad.scoring.runner import Job, Runner
from genecad.scoring.windows import lay_out
from genecad.stages.adapt import open_adaptation
from genecad.stages.plan import FLANK, ShardInput
from genecad.stages.shards import has_header
from genecad.workers import Workers

BATCHES_PER_GPU = 10
"""Under way at once. Each holds pinned memory until a thread has compressed its scores."""


def describe(model: Model) -> Header:
    return {
        "name": model.name,
        "digest": model.digest,
        "scheme": asdict(model.network.scheme),
        "decoder": model.decoder,
    }


class Scorer:
    """A loaded model on its devices."""

    def __init__(
        self,
        options: ModelOptions,
        adapt: Callable[[Model], tuple[Model, Header]] = lambda model: (model, {}),
    ) -> None:
        """`adapt` gives the model to use in place of the chosen one, and what to record of that."""
        devices = choose_devices(options.device, options.gpus)
        with one_thread_each():
            model, adaptation = adapt(options.load())
            self.runner = Runner(
                model.network,
                devices,
                options.precision,
                options.batch_size,
                options.skip_intergenic,
            )
        if model.network.windowing.window > FLANK:
            raise GenecadError(f"{model.name}: its window is over the limit of {FLANK:,} bases")
        self.model = describe(model) | {
            "precision": self.runner.precision,
            "skip_intergenic": options.skip_intergenic,
            "raw_sites": True,
            **({"adaptation": adaptation} if adaptation else {}),
        }
        self._skips = options.skip_intergenic and model.network.first_pass is not None
        # Opening a genome's store reads the index of all its chunks, so its shards share that.
        self._tracks_of = lru_cache(maxsize=1)(
            lambda source: (Track([source], TOKENS), source.numeric_tracks())
        )

    def header(self, task: ShardInput) -> Header:
        # Hints change no score unless the model skips sequence.
        return task.header | {"model": self.model} | ({} if self._skips else {"hints": None})

    def has_scored(self, task: ShardInput, path: Path) -> bool:
        return has_header(lambda: Store(path, "scores").header, self.header(task))

    def score(
        self,
        tasks: Sequence[tuple[ShardInput, Path]],
        workers: Workers,
        progress: Progress,
        finished: Callable[[ShardInput], None] = lambda _: None,
    ) -> None:
        """Writes each shard's scores to its path. The next shard starts before the last ends."""
        if not tasks:
            return
        for task, _ in tasks:
            name, genome = task.source.header["name"], task.source.header["genome"]
            self.runner.inputs.check(name, genome["cases"], genome["track_columns"])
        bases = sum(task.shard.end - task.shard.start for task, _ in tasks)
        devices = ", ".join(map(str, self.runner.devices))
        progress.say(
            f"Scoring {bases:,} bases with {self.model['name']} on {devices} "
            f"({self.runner.precision}, {workers.count} threads)"
        )
        gpu_batches = BATCHES_PER_GPU * len(self.runner.devices)
        ahead = gpu_batches if self.runner.on_gpu else 3 * workers.count
        # Batches in the order of their start, and after a shard's last one the shard itself.
        queue: deque[Future[int] | tuple[ShardInput, ExitStack]] = deque()

        def settle(keep: int) -> None:
            while len(queue) > keep:
                if isinstance(head := queue[0], Future):
                    advance(head.result())
                else:
                    head[1].close()
                    finished(head[0])
                queue.popleft()

        with (
            progress.task("Scoring", bases) as advance,
            one_thread_each(),
            ExitStack() as open_shards,
        ):
            try:
                for task, path in tasks:
                    shard = open_shards.enter_context(ExitStack())
                    for batch in self._batches(task, shard.enter_context(write_store(path))):
                        queue.append(workers.pool.submit(batch))
                        settle(keep=ahead)
                    queue.append((task, shard))
                settle(keep=0)
            finally:
                # A file must outlive the threads that write to it.
                wait([item for item in queue if isinstance(item, Future) and not item.cancel()])

    def _batches(self, task: ShardInput, writer: StoreWriter) -> Iterator[Callable[[], int]]:
        """The shard's work, as calls that each return the number of bases they scored."""
        shard, runner = task.shard, self.runner
        tokens, numeric = self._tracks_of(task.source)
        header = self.header(task) | {"name": task.source.header["name"], "origin": shard.start}
        writer.describe("scores", header, task.sequences)
        strands = [writer.sparse_array(name, runner.background) for name in SCORES.values()]

        def jobs() -> Iterator[Job]:
            for name, start, end in task.sequences.spans():
                bases = Span(tokens, start, end)
                tracks = Span(numeric, start, end) if numeric else None
                first, last = max(shard.start, start) - start, min(shard.end, end) - start
                hinted = task.hinted(name)
                for window in lay_out(end - start, runner.windowing, first, last):
                    position = start + window.core_start - shard.start
                    yield Job(bases, window, position, tracks, hinted)

        def run(batch: list[Job]) -> int:
            for scored in runner.run(batch):
                for strand, islands in zip(strands, scored, strict=True):
                    for position, rows in islands:
                        strand.put(position, rows)
            return sum(job.window.core_end - job.window.core_start for job in batch)

        def copy_tokens() -> int:
            writer.copy_tokens(tokens, shard.start, shard.end)
            return 0

        yield copy_tokens
        for batch in runner.batches(jobs()):
            yield partial(run, batch)


def infer(
    shards: Sequence[Path],
    folder: Path,
    options: ModelOptions,
    threads: int,
    progress: Progress,
    evidence: Path | None = None,
    adaptation: Path | None = None,
) -> None:
    """Scores the shards that `folder` does not hold yet."""
    hints = Evidence(evidence) if evidence else None
    inputs = [ShardInput.open(path, hints) for path in shards]
    tasks: dict[Path, ShardInput] = {}
    for task in inputs:
        other = tasks.setdefault(folder / task.shard.file_name("scores"), task)
        if other is not task:
            raise GenecadError(f"a shard is doubled: {other.source.path} and {task.source.path}")
    if adaptation:
        sources = [task.source for task in inputs]
        scorer = Scorer(options, partial(open_adaptation, adaptation, sources))
    else:
        scorer = Scorer(options)
    left = [(task, path) for path, task in tasks.items() if not scorer.has_scored(task, path)]
    if len(left) < len(tasks):
        progress.say(f"Resuming: {len(tasks) - len(left)} of {len(tasks)} shards are done")
    with Workers(threads) as workers:
        scorer.score(left, workers, progress)
