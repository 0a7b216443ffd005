"""Starts a training loop on the CPU or the GPUs at hand, with Lightning Fabric."""

import logging
import pickle
import warnings
from dataclasses import dataclass
from functools import partial

import torch
from lightning.fabric import Fabric
from lightning.fabric.plugins.environments import LightningEnvironment

from genecad.errors import GenecadError
from genecad.memory import keep_freed_memory
from genecad.scoring.devices import choose_devices, has_bfloat16
from genecad.train.loop import Budget, Task, run_loop

WORKERS_PER_GPU = 14

# On import, so that each device's process is quiet from its start.
for part in ("fabric", "pytorch"):
    logging.getLogger(f"lightning.{part}").setLevel(logging.WARNING)
warnings.filterwarnings("ignore", module="lightning")


@dataclass(frozen=True)
class Hardware:
    threads: int
    """The cores that the whole run may use."""
    device: str = "auto"
    devices: int | None = None
    """GPUs (all by default), or processes on the CPU (one by default)."""
    workers: int | None = None
    compile: bool = False

    def chosen(self) -> list[torch.device]:
        found = choose_devices(self.device, "all")
        if found[0].type == "cpu":
            return found * (self.devices or 1)
        if (self.devices or 0) > len(found):
            raise GenecadError(f"--devices is {self.devices}, but there are {len(found)} GPUs")
        return found[: self.devices]


def fit(task: Task, budget: Budget, hardware: Hardware) -> None:
    devices = hardware.chosen()
    fabric = Fabric(
        accelerator=devices[0].type,
        devices=len(devices) if devices[0].type == "cpu" else [each.index for each in devices],
        strategy="ddp_spawn" if len(devices) > 1 else "auto",
        precision="bf16-mixed" if all(map(has_bfloat16, devices)) else "32-true",
        plugins=LightningEnvironment(),  # Or it would take a Slurm job's tasks for its own.
    )
    # As bytes, because tensors would be passed in memory that all the processes share.
    sent = pickle.dumps(task) if len(devices) > 1 else task
    try:
        fabric.launch(partial(_on_device, task=sent, budget=budget, hardware=hardware))
    except torch.multiprocessing.ProcessRaisedException as error:
        _, found, message = str(error).rpartition(f"{GenecadError.__name__}: ")
        if found:
            raise GenecadError(message.strip()) from error
        raise


def _on_device(fabric: Fabric, task: Task | bytes, budget: Budget, hardware: Hardware) -> None:
    keep_freed_memory()
    threads = max(1, hardware.threads // fabric.world_size)
    torch.set_num_threads(threads)
    workers = min(WORKERS_PER_GPU, threads - 1) if fabric.device.type == "cuda" else 0
    if hardware.workers is not None:
        workers = hardware.workers
    own = pickle.loads(task) if isinstance(task, bytes) else task
    run_loop(fabric, own, budget, workers, hardware.compile)
