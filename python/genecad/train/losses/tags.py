"""The GeneCAD paper's loss on its 17 tags."""

import torch
from torch import Tensor
from torch.nn import functional

from genecad.labels import CONTENT_BITS
from genecad.schemes import FIVE_CLASS, FRAMED

TAGS = 1 + 4 * (len(FIVE_CLASS.content) - 1)
FIRST, INNER, LAST, SINGLE = range(4)
CLASS_OF_CONTENT = [FIVE_CLASS.channel(name) for name in FRAMED.content]
CONTENTS_OF_TAG = [
    sum(1 << content for content, found in enumerate(CLASS_OF_CONTENT) if found == (tag + 3) // 4)
    for tag in range(TAGS)
]
"""As the bits of a label's second byte."""
HEAVIEST = 10.0
"""The rarest tags weigh this many times as much as the commonest."""


def tags_of(labels: Tensor) -> Tensor:
    """The main isoform's tags (…, bases) for labels (…, bases, 2). A window cuts no run short."""
    table = torch.tensor(CLASS_OF_CONTENT, device=labels.device)
    classes = table[labels[..., 0].int() & CONTENT_BITS]
    changes = classes[..., 1:] != classes[..., :-1]
    begins, ends = functional.pad(changes, (1, 0)), functional.pad(changes, (0, 1))
    place = torch.where(begins, torch.where(ends, SINGLE, FIRST), torch.where(ends, LAST, INNER))
    return torch.where(classes > 0, 4 * classes - 3 + place, 0)


def tag_loss(logits: Tensor, labels: Tensor, missing: Tensor, weighted: bool) -> Tensor:
    """Cross-entropy. Where the labels allow several classes, every tag of those is right.

    With `weighted`, a tag counts by the inverse square root of its frequency in the batch.
    """
    tags, every = tags_of(labels), torch.arange(TAGS, device=logits.device)
    contents = torch.tensor(CONTENTS_OF_TAG, dtype=torch.uint8, device=logits.device)
    allowed = (labels[..., 1:] & contents) > 0
    certain = (labels[..., 1] & ~contents[tags]) == 0
    right = torch.where(certain.unsqueeze(-1), tags.unsqueeze(-1) == every, allowed)
    overlooked = torch.where(tags == 0, missing.view(-1, 1, 1), 0.0).clamp(min=1e-12).log()
    logits = logits.float().log_softmax(-1)
    losses = -torch.where(right, logits, logits + overlooked.unsqueeze(-1)).logsumexp(-1)
    if not weighted:
        return losses.mean()
    counts = torch.bincount(tags.flatten(), minlength=TAGS)
    weights = (counts.max() / counts).sqrt().clamp(max=HEAVIEST)[tags]
    return (losses * weights).sum() / weights.sum()
