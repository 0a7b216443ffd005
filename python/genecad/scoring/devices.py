"""Chooses where a network runs, and prepares the process for it."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

import torch

from genecad.errors import GenecadError


def choose_devices(device: str, gpus: str) -> list[torch.device]:
    """The devices for the values of `--device` and `--gpus`."""
    numbers = [part.strip() for part in str(gpus).split(",")]
    if numbers != ["all"] and not all(number.isdecimal() for number in numbers):
        raise GenecadError(f"--gpus is {gpus}: give all, or a list such as 0,1")
    visible = torch.cuda.device_count() if device != "cpu" and torch.cuda.is_available() else 0
    if not visible:
        if device == "cuda":
            raise GenecadError("--device is cuda, but PyTorch finds no usable GPU")
        return [torch.device("cpu")]
    indices = range(visible) if numbers == ["all"] else sorted(set(map(int, numbers)))
    if indices[-1] >= visible:
        raise GenecadError(f"--gpus is {gpus}, but the visible GPUs are 0 to {visible - 1}")
    return [torch.device("cuda", index) for index in indices]


@contextmanager
def one_thread_each() -> Iterator[None]:
    """For callers with a thread per core, which beats PyTorch's splitting of each operation."""
    before = torch.get_num_threads()
    torch.set_num_threads(1)
    # Each thread would keep oneDNN's kernels for 1,024 shapes, and short contigs have that many.
    os.environ.setdefault("LRU_CACHE_CAPACITY", "32")
    try:
        yield
    finally:
        torch.set_num_threads(before)
