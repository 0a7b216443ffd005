"""The optimisers of a recipe: Muon for inner matrices, and AdamW for the rest."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor, nn

from genecad.scoring.devices import has_bfloat16
from genecad.train.recipe import Recipe

NEWTON_SCHULZ = (3.4445, -4.7750, 2.0315)
MOMENTUM = 0.95
SMALLEST_INNER_MATRIX = 48
"""Narrower ones are inputs and outputs, which Muon does not suit."""
BASE_PREFIX, BASE_RATE = "base.", 0.1
"""A pretrained part, named so, learns at this share of the rate."""


class Optimizers:
    def __init__(self, network: nn.Module, recipe: Recipe) -> None:
        self.weights, self.recipe = list(network.parameters()), recipe
        inner = {
            layer.weight
            for layer in network.modules()
            if isinstance(layer, nn.Linear) and min(layer.weight.shape) >= SMALLEST_INNER_MATRIX
        }
        groups: dict[tuple[bool, bool, float], list[Tensor]] = {}
        for name, weight in network.named_parameters():
            if weight.requires_grad:
                scale = BASE_RATE if name.startswith(BASE_PREFIX) else 1.0
                key = (recipe.muon and weight in inner, weight.ndim > 1, scale)
                groups.setdefault(key, []).append(weight)
        self.each: list[torch.optim.Optimizer] = []
        for (muon, decays, scale), weights in groups.items():
            rate, decay = recipe.learning_rate * scale, recipe.weight_decay * decays
            self.each.append(
                BatchedMuon(weights, rate, decay)
                if muon
                else torch.optim.AdamW(weights, rate, (0.9, 0.98), weight_decay=decay, fused=True)
            )

    def step(self, progress: float) -> None:
        """Applies and clears the gradients, at the rate for this share of the run."""
        nn.utils.clip_grad_norm_(self.weights, 1.0)
        for optimizer in self.each:
            for group in optimizer.param_groups:
                group["lr"] = optimizer.defaults["lr"] * self.recipe.rate_factor(progress)
            optimizer.step()
            optimizer.zero_grad()

    def state_dict(self) -> list[dict[str, Any]]:
        return [optimizer.state_dict() for optimizer in self.each]

    def load_state_dict(self, states: list[dict[str, Any]]) -> None:
        for optimizer, state in zip(self.each, states, strict=True):
            optimizer.load_state_dict(state)


class BatchedMuon(torch.optim.Optimizer):
    """Muon, with updates scaled to AdamW's size, so that both share a learning rate.

    Matrices of one shape are orthogonalised together. torch's own Muon visits each in turn, which
    takes a GPU longer than a small network's step.
    """

    def __init__(self, params: Iterable, lr: float, weight_decay: float) -> None:
        super().__init__(params, {"lr": lr, "weight_decay": weight_decay})

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        loss = torch.enable_grad()(closure)() if closure else None
        for group in self.param_groups:
            by_shape = defaultdict(list)
            for matrix in group["params"]:
                if matrix.grad is not None:
                    by_shape[matrix.shape].append(matrix)
            for shape, matrices in by_shape.items():
                gradients = torch.stack([matrix.grad for matrix in matrices])
                state = self.state[matrices[0]]
                if not state:
                    state["momentum"] = torch.zeros_like(gradients)
                momentum = state["momentum"].lerp_(gradients, 1 - MOMENTUM)
                updates = _orthogonalise(gradients.lerp_(momentum, MOMENTUM)).float()
                torch._foreach_mul_(matrices, 1 - group["lr"] * group["weight_decay"])
                size = group["lr"] * 0.2 * max(shape) ** 0.5
                torch._foreach_add_(matrices, updates.contiguous().unbind(), alpha=-size)
        return loss


def _orthogonalise(matrices: Tensor) -> Tensor:
    tall = matrices.shape[1] > matrices.shape[2]
    wide = matrices.mT if tall else matrices
    wide = wide.bfloat16() if has_bfloat16(wide.device) else wide
    wide = wide / wide.norm(dim=(1, 2), keepdim=True).clamp(min=1e-7)
    linear, cubic, quintic = NEWTON_SCHULZ
    for _ in range(5):
        gram = wide @ wide.mT
        polynomial = torch.baddbmm(gram, gram, gram, beta=cubic, alpha=quintic)
        wide = torch.baddbmm(wide, polynomial, wide, beta=linear)
    return wide.mT if tall else wide
