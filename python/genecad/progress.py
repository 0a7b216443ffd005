"""What a run tells its user while it works."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from datetime import timedelta

from rich import progress as bars
from rich.console import Console

Advance = Callable[[int], None]
"""Reports that this many more bases are done."""

FIRST_LINE_SECONDS, LONGEST_SILENCE_SECONDS = 10, 600


class Progress:
    """A bar with the time left on a terminal, and an occasional line in a log file."""

    def __init__(self, quiet: bool = False) -> None:
        self._console = Console(
            stderr=True, quiet=quiet, markup=False, highlight=False, emoji=False, soft_wrap=True
        )

    def say(self, message: str) -> None:
        self._console.print(message)

    def alert(self, message: str) -> None:
        """For files that are replaced or removed, which even a quiet run must mention."""
        quiet, self._console.quiet = self._console.quiet, False
        self.say(f"Warning: {message}")
        self._console.quiet = quiet

    @contextmanager
    def task(self, description: str, bases: int | None = None) -> Iterator[Advance]:
        """Only one thread may call what this yields."""
        bar = bars.Progress(
            *bars.Progress.get_default_columns(),
            bars.TimeElapsedColumn(),
            console=self._console,
            transient=True,
            refresh_per_second=2,
            disable=not self._console.is_interactive,
        )
        identifier = bar.add_task(description, total=bases)
        started, next_line, done = time.monotonic(), FIRST_LINE_SECONDS, 0

        def advance(more: int) -> None:
            nonlocal next_line, done
            done += more
            elapsed = time.monotonic() - started
            if not bar.disable:
                bar.update(identifier, completed=done)
            elif bases and 0 < done < bases and elapsed > next_line:
                next_line = int(elapsed + min(elapsed, LONGEST_SILENCE_SECONDS))
                left = timedelta(seconds=round(elapsed * (bases - done) / done))
                self.say(f"{description}: {done / bases:.0%} done, about {left} left")

        with bar if not bar.disable else nullcontext():
            yield advance
