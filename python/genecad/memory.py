"""The process's memory: settings for many short-lived buffers, and the signs that it ran out."""

import ctypes
import gc
import platform
import re
import resource

M_TRIM_THRESHOLD, M_TOP_PAD, M_MMAP_THRESHOLD, M_ARENA_MAX = -1, -2, -3, -8
SHORTAGE = re.compile(r"can(not|'t) allocate memory|bad_alloc", re.IGNORECASE)
SHORTAGE_UNDER_A_LIMIT = re.compile("failed to map segment|cannot map zero|can't start new thread")


def keep_freed_memory() -> None:
    """Stops glibc from handing each layer's buffers back, only to fault them in again."""
    if platform.libc_ver()[0] == "glibc":
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(M_MMAP_THRESHOLD, 32 << 20)
        mallopt(M_TRIM_THRESHOLD, 256 << 20)
        mallopt(M_TOP_PAD, 64 << 20)
        mallopt(M_ARENA_MAX, 1)  # Or each thread would keep a set of its own.


def collect_garbage_rarely() -> None:
    """A full collection visits all of PyTorch's objects, and genes are many and hold no cycles."""
    gc.set_threshold(200_000, 20, 20)


def describe_shortage(error: BaseException) -> str | None:
    """A message for users, if the error or one that led to it means that memory ran out."""
    limit, _ = resource.getrlimit(resource.RLIMIT_AS)
    limited = limit != resource.RLIM_INFINITY
    if not (
        isinstance(error, MemoryError)
        or SHORTAGE.search(str(error))
        or (limited and SHORTAGE_UNDER_A_LIMIT.search(str(error)))
    ):
        return describe_shortage(error.__context__) if error.__context__ else None
    if not limited:
        return "out of memory"
    return (
        f"out of memory: the address space is limited to {limit / 2**30:.1f} GiB (ulimit -v, or a "
        "scheduler's h_vmem). PyTorch's CUDA build reserves over 3 GiB that it hardly uses. "
        "Raise the limit, use fewer threads, or install PyTorch's CPU build."
    )
