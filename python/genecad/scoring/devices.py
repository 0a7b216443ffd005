"""Chooses where a network runs, and prepares the process for it."""

import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager

import torch

from genecad.errors import GenecadError

log = logging.getLogger(__name__)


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
    usable = [index for index in indices if _has_kernels(index)]
    for index in sorted(set(indices) - set(usable)):
        problem = (
            f"this build of PyTorch has no code for GPU {index}, the "
            f"{torch.cuda.get_device_name(index)}; one for an older CUDA may"
        )
        if device == "cuda" and not usable:
            raise GenecadError(problem)
        log.warning(f"A GPU is left unused: {problem}")
    return [torch.device("cuda", index) for index in usable] or [torch.device("cpu")]


def _has_kernels(index: int) -> bool:
    """Compiled code runs on later cards of its generation, and PTX on all later cards."""
    major, minor = torch.cuda.get_device_capability(index)
    for kind, _, number in (name.partition("_") for name in torch.cuda.get_arch_list()):
        if not number:  # AMD's cards, which have other rules.
            return True
        built = divmod(int(number.rstrip("af")), 10)
        if built <= (major, minor) and (kind == "compute" or built[0] == major):
            return True
    return False


def has_bfloat16(device: torch.device) -> bool:
    """Whether the hardware multiplies in bfloat16. Emulated, it is slower than float32."""
    if device.type == "cuda":
        return torch.cuda.get_device_capability(device) >= (8, 0)
    return torch.cpu.get_capabilities().get("avx512_bf16", False)


def place[Module: torch.nn.Module](model: Module, device: str) -> Module:
    """Moves a language model to the device that `--device` names."""
    chosen = choose_devices(device, "0")[0]
    halved = chosen.type == "cuda" and has_bfloat16(chosen)
    return model.to(chosen, torch.bfloat16 if halved else torch.float32)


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
