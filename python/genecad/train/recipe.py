"""How each family is trained, unless the user says otherwise."""

import math
from dataclasses import dataclass


@dataclass(frozen=True)
class Recipe:
    window: int = 12_960
    batch_size: int = 8
    """Windows in one pass on one device."""
    windows_per_step: int = 0
    """Passes are accumulated up to this many windows, over all devices."""
    learning_rate: float = 3e-3
    weight_decay: float = 0.1
    muon: bool = True
    """Whether the inner matrices use Muon. All else uses AdamW."""
    warm_up: float = 0.02
    """The share of the run over which the rate rises."""
    cosine: bool = False
    """Whether the rate then follows a cosine, or holds and falls in a line."""
    gene_share: float = 0.7
    decoy_share: float = 0.2
    augmentation: float = 1.0
    teacher_share: float = 0.8
    """The share of the loss that imitates the teachers, where there are any."""
    gene_loss: float = 0.0
    """The weight of the loss on whole genes."""

    def rate_factor(self, progress: float) -> float:
        """The learning rate's multiplier, for progress from 0 to 1."""
        if progress < self.warm_up:
            return max(progress / self.warm_up, 0.01)
        rest = max(0.0, 1 - progress) / (1 - self.warm_up)
        return math.sin(rest * math.pi / 2) ** 2 if self.cosine else min(1.0, rest / 0.7)


RECIPES = {
    "compact": Recipe(),
    "foundation": Recipe(
        window=8192,
        batch_size=4,
        windows_per_step=384,
        learning_rate=2e-4,
        weight_decay=0.01,
        muon=False,
        warm_up=0.1,
        cosine=True,
        gene_share=0.85,
        decoy_share=0.0,
        augmentation=0.0,
    ),
    "tiberius": Recipe(
        window=9999, learning_rate=1e-4, weight_decay=0.0, muon=False, augmentation=0.0
    ),
}
