"""Sets Lightning up for the CPU or the GPUs at hand."""

import logging
import os
import warnings
from dataclasses import dataclass

import torch
from lightning.pytorch import Trainer

from genecad.errors import GenecadError
from genecad.memory import keep_freed_memory
from genecad.scoring.runner import has_bfloat16
from genecad.train.loop import Loop

WORKERS_PER_GPU = 8


@dataclass(frozen=True)
class Hardware:
    device: str = "auto"
    devices: int | None = None
    """GPUs (all by default), or processes on the CPU (one by default)."""
    workers: int | None = None
    compile: bool = False

    @property
    def on_gpu(self) -> bool:
        if self.device == "cuda" and not torch.cuda.is_available():
            raise GenecadError("--device cuda was given, but torch finds no CUDA GPU")
        return self.device != "cpu" and torch.cuda.is_available()

    @property
    def loader_workers(self) -> int:
        if self.workers is not None:
            return self.workers
        return min(WORKERS_PER_GPU, (os.cpu_count() or 1) - 1) if self.on_gpu else 0


def fit(loop: Loop, hardware: Hardware) -> None:
    if loop.spent.share_of(loop.budget) >= 1:
        return
    for name in ("lightning.pytorch", "lightning.fabric"):
        logging.getLogger(name).setLevel(logging.WARNING)
    warnings.filterwarnings("ignore", module="lightning")
    keep_freed_memory()
    if hardware.compile:
        loop.objective.compile(dynamic=False)
    kind = "cuda" if hardware.on_gpu else "cpu"
    Trainer(
        accelerator=kind,
        devices=hardware.devices or ("auto" if hardware.on_gpu else 1),
        precision="bf16-mixed" if has_bfloat16(torch.device(kind)) else "32-true",
        max_epochs=1,
        logger=False,
        enable_checkpointing=False,
        enable_model_summary=False,
        enable_progress_bar=False,
    ).fit(loop)
