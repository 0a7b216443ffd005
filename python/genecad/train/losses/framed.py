"""The losses of a framed scheme's logits, and of a first pass."""

import torch
from torch import Tensor
from torch.nn import functional

from genecad import labels as label
from genecad.models.framed import CONTENT

SITE_WEIGHT = 100.0
"""Sites are rare, and the decoder leans on them more than on content."""
BORDER_WEIGHT, UTR_WEIGHT = 3.0, 0.3
"""For a first pass, against 1 for a cell inside a CDS. A short exon is all borders."""


def framed_loss(logits: Tensor, labels: Tensor, missing: Tensor) -> Tensor:
    """Cross-entropy in which every class that the labels allow counts as right.

    Where the annotation shows nothing, a feature is still right with probability `missing`.
    """
    content_logits, site_logits = _softmaxes(logits)
    main, allowed = labels.int().unsqueeze(-1).unbind(-2)
    overlooked = torch.where(main == 0, missing.clamp(min=1e-12).view(-1, 1, 1, 1), 1e-12)

    content = torch.arange(CONTENT, device=logits.device)
    content_weights = torch.where((allowed >> content) & 1 == 1, 1.0, overlooked)

    sites = torch.arange(site_logits.shape[-1], device=logits.device)
    site = (main >> label.SITE_SHIFT) & label.SITE_BITS
    in_unknown_utr = (allowed & label.ANY_NONCODING == label.ANY_NONCODING) & (site == 0)
    right = (
        (sites == site)
        | ((sites == 0) & (main >= label.OPTIONAL))
        | (((sites == label.UTR_DONOR) | (sites == label.UTR_ACCEPTOR)) & in_unknown_utr)
        | (allowed == label.ANY_CONTENT)
    )
    site_weights = torch.where(right, 1.0, overlooked)
    return _cross_entropy(content_logits, content_weights) + SITE_WEIGHT * _cross_entropy(
        site_logits, site_weights
    )


def _softmaxes(logits: Tensor) -> tuple[Tensor, Tensor]:
    """The logits of the content classes, and those of the sites after that of no site."""
    logits = logits.float()
    return logits[..., :CONTENT], functional.pad(logits[..., CONTENT:], (1, 0))


def _cross_entropy(logits: Tensor, weights: Tensor) -> Tensor:
    return (logits.logsumexp(-1) - (logits + weights.log()).logsumexp(-1)).mean()


def distillation_loss(logits: Tensor, taught: Tensor) -> Tensor:
    """How far the probabilities of `logits` diverge from those of `taught`."""

    def divergence(ours: Tensor, theirs: Tensor) -> Tensor:
        ours, theirs = ours.log_softmax(-1), theirs.log_softmax(-1)
        return (theirs.exp() * (theirs - ours)).sum(-1).mean()

    content, sites = map(divergence, _softmaxes(logits), _softmaxes(taught))
    return content + SITE_WEIGHT * sites


def first_pass_loss(odds: Tensor, labels: Tensor, missing: Tensor) -> Tensor:
    """Cross-entropy for whether each cell holds part of an exon. Doubtful cells do not count."""
    main, allowed = labels.int().unflatten(2, (odds.shape[-1], -1)).unbind(-1)
    classes = 1 << (main & label.CONTENT_BITS)
    exonic = (classes & label.ANY_EXON > 0).any(-1)
    coding = (classes & label.ANY_CODING > 0).any(-1)
    bordering = (main >> label.SITE_SHIFT > 0).any(-1)
    if_exonic = torch.where(coding, 1.0, UTR_WEIGHT) * torch.where(bordering, BORDER_WEIGHT, 1.0)
    otherwise = (allowed & label.ANY_EXON == 0).all(-1) * (1 - missing.view(-1, 1, 1))
    weights = torch.where(exonic, if_exonic, otherwise)
    return functional.binary_cross_entropy_with_logits(odds, exonic.float(), weights)
