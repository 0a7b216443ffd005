"""The optimisation loop, with a budget of steps or time that survives restarts."""

import json
import math
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import torch
from torch import Tensor, nn
from torch.utils.data import DataLoader, IterableDataset

from genecad.errors import GenecadError
from genecad.io.atomic import atomic_path
from genecad.train.optimizers import Optimizers
from genecad.train.recipe import Recipe

if TYPE_CHECKING:
    from lightning.fabric import Fabric

CHECKPOINT_SECONDS = 120
CHECKPOINT, LOG = "checkpoint.pt", "log.jsonl"


@dataclass
class Position:
    """How far a run has come."""

    steps: int = 0
    windows: int = 0
    seconds: float = 0.0
    validations: int = 0


@dataclass(frozen=True)
class Budget:
    """A run ends at whichever limit it meets first."""

    steps: int | None = None
    minutes: float | None = None
    validations: int = 10
    """How many times the run is validated and saved, the end included."""

    def share_used(self, position: Position) -> float:
        by_steps = position.steps / self.steps if self.steps else 0.0
        by_time = position.seconds / 60 / self.minutes if self.minutes else 0.0
        return min(1.0, max(by_steps, by_time))


@dataclass
class Task(ABC):
    """What a loop trains. With several devices, each one's process gets a copy."""

    network: nn.Module
    objective: nn.Module
    """Holds the network, and maps a batch to its loss."""
    recipe: Recipe
    folder: Path
    say: Callable[[str], None]

    @abstractmethod
    def batches(self, seed: Sequence[int]) -> IterableDataset: ...

    def begin(self, device: torch.device, position: Position) -> None:  # noqa: B027
        """Called in one process, before this start's first step."""

    @abstractmethod
    def validate(self, device: torch.device, record: dict[str, Any]) -> str:
        """Saves the network if it is the best so far. Adds figures to the record, and as text."""

    def log(self, record: dict[str, Any]) -> None:
        with (self.folder / LOG).open("a") as file:
            file.write(json.dumps(record) + "\n")


def run_loop(fabric: "Fabric", task: Task, budget: Budget, workers: int, compiling: bool) -> None:
    recipe, checkpoint = task.recipe, task.folder / CHECKPOINT
    saved = torch.load(checkpoint, map_location="cpu") if checkpoint.exists() else None
    position = Position(**saved["position"]) if saved else Position()
    if budget.share_used(position) == 1:
        return
    if saved:
        task.network.load_state_dict(saved["network"])
    if compiling:
        task.objective.compile(dynamic=False)
    objective = fabric.setup_module(task.objective)
    optimizers = Optimizers(task.network, recipe)
    if saved:
        optimizers.load_state_dict(saved["optimizers"])
    if fabric.is_global_zero:
        task.begin(fabric.device, position)
    fabric.barrier()

    stream = task.batches((position.steps, fabric.global_rank))
    on_gpu = fabric.device.type == "cuda"
    batches = iter(DataLoader(stream, batch_size=None, num_workers=workers, pin_memory=on_gpu))
    windows = recipe.batch_size * fabric.world_size
    passes = max(1, round(recipe.windows_per_step / windows))
    # A list of each pass's tiny tensor would keep the heap from reusing the large ones' room.
    summed_loss: Tensor | float = 0.0
    summed_passes, last_tick, last_checkpoint = 0, None, fabric.broadcast(time.monotonic())
    while (share := budget.share_used(position)) < 1:
        for number in range(1, passes + 1):
            with fabric.no_backward_sync(objective, enabled=number < passes):
                loss = objective(*fabric.to_device(next(batches)))
                fabric.backward(loss / passes)
            summed_loss, summed_passes = summed_loss + loss.detach().double(), summed_passes + 1
        optimizers.step(share)
        # The first step compiles, which is not training time. All devices go by one clock.
        now = fabric.broadcast(time.monotonic())
        position.seconds += now - (last_tick or now)
        position.steps += 1
        position.windows += passes * windows
        last_tick, share = now, budget.share_used(position)
        due = share == 1 or int(share * budget.validations) > position.validations
        if not due and now - last_checkpoint < CHECKPOINT_SECONDS:
            continue
        mean_loss = float(summed_loss) / summed_passes
        if not math.isfinite(mean_loss):
            raise GenecadError("training diverged: start again with a lower learning rate")
        if due:
            position.validations, summed_loss, summed_passes = int(share * budget.validations), 0, 0
        if fabric.is_global_zero:
            if due:
                _validate(task, fabric.device, position, share, mean_loss)
            _save(task, optimizers, position)
        last_tick = last_checkpoint = fabric.broadcast(time.monotonic())


def _validate(task: Task, device: torch.device, at: Position, share: float, loss: float) -> None:
    record = {
        "steps": at.steps,
        "bases": at.windows * task.recipe.window,
        "minutes": round(at.seconds / 60, 2),
        "loss": round(loss, 4),
    }
    task.say(f"{share:.0%}, step {at.steps:,}: loss {loss:.4f}{task.validate(device, record)}")
    task.log(record)


def _save(task: Task, optimizers: Optimizers, position: Position) -> None:
    state = {
        "network": task.network.state_dict(),
        "optimizers": optimizers.state_dict(),
        "position": vars(position),
    }
    with atomic_path(task.folder / CHECKPOINT) as temporary:
        torch.save(state, temporary)
