"""The threads that do a run's heavy work."""

import threading
from concurrent.futures import CancelledError, ThreadPoolExecutor
from typing import Self


class Workers:
    """One thread per core. Leaving the `with` block stops the work that is still under way."""

    def __init__(self, count: int) -> None:
        self.count = count
        self.pool = ThreadPoolExecutor(count, "genecad")
        self._stopped = threading.Event()

    def check(self) -> None:
        """Long jobs call this often, so that an error elsewhere or Ctrl-C ends them soon."""
        if self._stopped.is_set():
            raise CancelledError

    def stop(self) -> None:
        self._stopped.set()
        self.pool.shutdown(cancel_futures=True)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()
