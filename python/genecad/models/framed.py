"""The outputs of a network that predicts the `FRAMED` scheme: their loss and their scores.

The logits are two softmaxes side by side: the content classes, then the sites. The logit of
"no site" is fixed at 0, so that each site's logit is already its log-odds.
"""

import torch
from torch import Tensor
from torch.nn import functional

from genecad import labels as label
from genecad.schemes import CONTENT_FLOOR, FRAMED, NO_SITE, SITE_FLOOR

CONTENT, SITES = len(FRAMED.content), len(FRAMED.sites)
LOGITS = CONTENT + SITES
SITE_WEIGHT = 100.0
"""Sites are rare, and the decoder leans on them more than on content."""


def framed_loss(logits: Tensor, labels: Tensor, missing: Tensor) -> Tensor:
    """Cross-entropy in which every class that the labels allow counts as right.

    Where the annotation shows nothing, a feature is still right with probability `missing`.
    """
    content_logits, site_logits = logits.float().split([CONTENT, SITES], dim=-1)
    main, allowed = labels.int().unsqueeze(-1).unbind(-2)
    overlooked = torch.where(main == 0, missing.clamp(min=1e-12).view(-1, 1, 1, 1), 1e-12)

    content = torch.arange(CONTENT, device=logits.device)
    content_weights = torch.where((allowed >> content) & 1 == 1, 1.0, overlooked)

    sites = torch.arange(SITES + 1, device=logits.device)
    site = (main >> label.SITE_SHIFT) & label.SITE_BITS
    in_unknown_utr = (allowed & label.ANY_NONCODING == label.ANY_NONCODING) & (site == 0)
    right = (
        (sites == site)
        | ((sites == 0) & (main >= label.OPTIONAL))
        | (((sites == label.UTR_DONOR) | (sites == label.UTR_ACCEPTOR)) & in_unknown_utr)
        | (allowed == label.ANY_CONTENT)
    )
    site_weights = torch.where(right, 1.0, overlooked)
    return _surprise(content_logits, content_weights) + SITE_WEIGHT * _surprise(
        functional.pad(site_logits, (1, 0)), site_weights
    )


def _surprise(logits: Tensor, weights: Tensor) -> Tensor:
    return (logits.logsumexp(-1) - (logits + weights.log()).logsumexp(-1)).mean()


def framed_imitation_loss(logits: Tensor, taught: Tensor) -> Tensor:
    """How far the probabilities of `logits` diverge from those of `taught`."""

    def divergence(ours: Tensor, theirs: Tensor) -> Tensor:
        ours, theirs = ours.log_softmax(-1), theirs.log_softmax(-1)
        return (theirs.exp() * (theirs - ours)).sum(-1).mean()

    logits = logits.float()
    return divergence(logits[..., :CONTENT], taught[..., :CONTENT]) + SITE_WEIGHT * divergence(
        *(functional.pad(each[..., CONTENT:], (1, 0)) for each in (logits, taught))
    )


def quantize_framed(logits: Tensor) -> Tensor:
    content, sites = logits[..., :CONTENT], logits[..., CONTENT:]
    content = (content - content.amax(-1, keepdim=True)).clamp_(min=CONTENT_FLOOR)
    sites = (sites / FRAMED.site_step).clamp_(max=127).masked_fill_(sites < SITE_FLOOR, NO_SITE)
    return torch.cat([content / FRAMED.content_step, sites], dim=-1).round_().to(torch.int8)
