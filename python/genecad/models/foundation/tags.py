"""The paper's 17 tags, and their scores in the `FIVE_CLASS` scheme.

Tag 0 is intergenic. Each other class has four: a run's first base, an inner one, its last, and a
run of one base.
"""

import torch
from torch import Tensor

from genecad.schemes import FIVE_CLASS

TAGS = 17
ROUGH_SHARES = [0.75, *[3e-4, 0.06, 3e-4, 1e-6] * 4]
"""Where the output bias starts."""


def class_logits(logits: Tensor) -> Tensor:
    """Logits (…, 17) summed to those of the five classes."""
    logits = logits.float()
    return torch.cat([logits[..., :1], logits[..., 1:].unflatten(-1, (4, 4)).logsumexp(-1)], dim=-1)


def quantize_tags(logits: Tensor) -> Tensor:
    classes = class_logits(logits)
    units = (classes - classes.amax(-1, keepdim=True)) / FIVE_CLASS.content_step
    return units.clamp_(min=-127).round_().to(torch.int8)
