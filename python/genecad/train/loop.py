"""The optimisation loop, on Lightning, with a budget of steps or time that survives restarts."""

import math
import time
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from lightning.pytorch import LightningModule
from torch import Tensor, nn
from torch.utils.data import DataLoader, IterableDataset

from genecad.errors import GenecadError
from genecad.io.atomic import atomic_path
from genecad.train.optimizers import BatchedMuon
from genecad.train.recipe import Recipe

CHECKPOINT_SECONDS = 120
SMALLEST_INNER_MATRIX = 48
"""Narrower ones are inputs and outputs, which Muon does not suit."""
BASE_PREFIX, BASE_RATE = "base.", 0.1
"""A pretrained part, named so, learns at this share of the rate."""


@dataclass(frozen=True)
class Budget:
    """A run ends at whichever limit it meets first."""

    steps: int | None = None
    minutes: float | None = None
    reviews: int = 10
    """How many times the run is validated and saved, the end included."""


@dataclass
class Spent:
    steps: int = 0
    windows: int = 0
    seconds: float = 0.0
    reviews: int = 0

    def share_of(self, budget: Budget) -> float:
        by_steps = self.steps / budget.steps if budget.steps else 0.0
        return max(by_steps, self.seconds / 60 / budget.minutes if budget.minutes else 0.0)

    def record(self, window: int, loss: float) -> dict[str, Any]:
        """A line of a run's log."""
        return {
            "steps": self.steps,
            "bases": self.windows * window,
            "minutes": round(self.seconds / 60, 2),
            "loss": round(loss, 4),
        }


class Loop(LightningModule):
    """Minimises `objective(*batch)`, and calls `review(spent, mean_loss)` now and then."""

    def __init__(
        self,
        network: nn.Module,
        objective: nn.Module,
        batches: Callable[[Sequence[int]], IterableDataset],
        review: Callable[[Spent, float, torch.device], None],
        recipe: Recipe,
        budget: Budget,
        checkpoint: Path,
        workers: int,
    ) -> None:
        """`batches` makes the stream of batches for a seed."""
        super().__init__()
        self.automatic_optimization = False
        self.network, self.objective = network, objective
        self.batches, self.review, self.recipe, self.budget = batches, review, recipe, budget
        self.checkpoint, self.workers = checkpoint, workers
        self.spent = Spent()
        # A list of each pass's tiny tensor would keep the heap from reusing the large ones' room.
        self.summed_loss: Tensor | float = 0.0
        self.summed_passes = 0
        self.resumed: dict[str, Any] | None = None
        if checkpoint.exists():
            self.resumed = torch.load(checkpoint, map_location="cpu", weights_only=True)
            self.network.load_state_dict(self.resumed["network"])
            self.spent = Spent(**self.resumed["spent"])

    def train_dataloader(self) -> DataLoader:
        return DataLoader(
            self.batches((self.spent.steps, self.global_rank)),
            batch_size=None,
            num_workers=self.workers,
            pin_memory=self.device.type == "cuda",
        )

    def configure_optimizers(self) -> list[torch.optim.Optimizer]:
        inner = {
            layer.weight
            for layer in self.network.modules()
            if isinstance(layer, nn.Linear) and min(layer.weight.shape) >= SMALLEST_INNER_MATRIX
        }
        groups: dict[tuple[bool, bool, float], list[Tensor]] = {}
        for name, weight in self.network.named_parameters():
            if weight.requires_grad:
                scale = BASE_RATE if name.startswith(BASE_PREFIX) else 1.0
                key = (self.recipe.muon and weight in inner, weight.ndim > 1, scale)
                groups.setdefault(key, []).append(weight)
        optimizers: list[torch.optim.Optimizer] = []
        for (muon, decays, scale), weights in groups.items():
            rate, decay = self.recipe.learning_rate * scale, self.recipe.weight_decay * decays
            optimizers.append(
                BatchedMuon(weights, rate, decay)
                if muon
                else torch.optim.AdamW(weights, rate, (0.9, 0.98), weight_decay=decay, fused=True)
            )
        if self.resumed:
            for optimizer, state in zip(optimizers, self.resumed["optimizers"], strict=True):
                optimizer.load_state_dict(state)
        return optimizers

    def on_train_start(self) -> None:
        windows = self.recipe.batch_size * self.trainer.world_size
        self.passes = max(1, round(self.recipe.windows_per_step / windows))
        self.windows_per_step = self.passes * windows
        self.last_tick: float | None = None
        self.last_checkpoint = time.monotonic()

    def training_step(self, batch: Sequence[Tensor], index: int) -> None:
        stepping = (index + 1) % self.passes == 0
        unsynchronised = getattr(self.trainer.strategy, "block_backward_sync", nullcontext)
        with nullcontext() if stepping else unsynchronised():
            loss = self.objective(*batch)
            self.manual_backward(loss / self.passes)
        self.summed_loss += loss.detach().double()
        self.summed_passes += 1

    def on_train_batch_end(self, outputs: Any, batch: Any, index: int) -> None:
        if (index + 1) % self.passes:
            return
        self._step()
        # The first step compiles, which is not training time. All devices go by one clock.
        now = self.trainer.strategy.broadcast(time.monotonic())
        self.spent.seconds += now - (self.last_tick or now)
        self.spent.steps += 1
        self.spent.windows += self.windows_per_step
        self.last_tick = now
        progress = self.spent.share_of(self.budget)
        due = int(min(progress, 1) * self.budget.reviews) > self.spent.reviews
        if due:
            self.spent.reviews = int(min(progress, 1) * self.budget.reviews)
        if due or now - self.last_checkpoint > CHECKPOINT_SECONDS:
            self._record(reviewing=due)
            self.last_tick = self.last_checkpoint = self.trainer.strategy.broadcast(
                time.monotonic()
            )
        self.trainer.should_stop = progress >= 1

    def _step(self) -> None:
        nn.utils.clip_grad_norm_(self.network.parameters(), 1.0)
        factor = self.recipe.rate_factor(self.spent.share_of(self.budget))
        for optimizer in self.trainer.optimizers:
            for group in optimizer.param_groups:
                group["lr"] = optimizer.defaults["lr"] * factor
            optimizer.step()
            optimizer.zero_grad()

    def _record(self, reviewing: bool) -> None:
        loss = float(self.summed_loss) / self.summed_passes
        if not math.isfinite(loss):
            raise GenecadError("training diverged: start again with a lower learning rate")
        if reviewing:
            self.summed_loss, self.summed_passes = 0.0, 0
        if not self.trainer.is_global_zero:
            return
        if reviewing:
            self.review(self.spent, loss, self.device)
        state = {
            "network": self.network.state_dict(),
            "optimizers": [optimizer.state_dict() for optimizer in self.trainer.optimizers],
            "spent": vars(self.spent),
        }
        with atomic_path(self.checkpoint) as temporary:
            torch.save(state, temporary)
