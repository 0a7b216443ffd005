"""The Tiberius paper's loss on probabilities of its 15 states: cross-entropy and soft F1."""

import torch
from torch import Tensor
from torch.nn import functional

from genecad import labels as label
from genecad.decode.tiberius import EXON, EXON_END, EXON_START, INTERGENIC, INTRON, START, STOP

LEAST_PROBABILITY = 1e-7
"""Bounds the cost of a label that the HMM rules out."""
ANY_INTRON = -1
"""The state of an intron whose frame is unknown, because the window shows neither of its exons."""


def states_of(labels: Tensor) -> Tensor:
    """The state (…, bases) of each gene's longest CDS, for labels (…, bases, 2)."""
    main = labels[..., 0].long()
    content, site = main & label.CONTENT_BITS, main >> label.SITE_SHIFT
    coding, intronic, place = content >= label.CDS0, content == label.INTRON, content - label.CDS0
    states = torch.where(coding, EXON + place, INTERGENIC)
    states = (EXON_START + place).where(coding & functional.pad(intronic, (1, -1)), states)
    states = (EXON_END + place).where(coding & functional.pad(intronic, (-1, 1)), states)
    states = states.masked_fill(site == label.START, START).masked_fill(site == label.STOP, STOP)

    before = _latest(place, ~intronic)
    after = _latest(place.flip(-1), ~intronic.flip(-1)).flip(-1)
    frame = torch.where(before >= 0, (before + 1) % 3, after)
    return states.where(~intronic, torch.where(frame >= 0, INTRON + frame, ANY_INTRON))


def _latest(values: Tensor, marked: Tensor) -> Tensor:
    """For each base, the value at the last marked base so far, or else at the first base."""
    positions = torch.arange(values.shape[-1], device=values.device)
    return values.gather(-1, (positions * marked).cummax(-1).values)


def trust(labels: Tensor, missing: Tensor) -> Tensor:
    """How far each base's label can be believed, from 0 to 1."""
    annotated = torch.where(labels[..., 0] == label.INTERGENIC, 1 - missing.view(-1, 1, 1), 1.0)
    return annotated * (labels[..., 1] != label.ANY_CONTENT)


def state_loss(probabilities: Tensor, labels: Tensor, missing: Tensor, f1_weight: float) -> Tensor:
    """For probabilities (windows, strands, bases, 15), and the labels and `missing` of a batch."""
    states, believed = states_of(labels), trust(labels, missing)
    right = probabilities.gather(-1, states.clamp(min=0).unsqueeze(-1)).squeeze(-1)
    right = right.where(states != ANY_INTRON, probabilities[..., INTRON:EXON].sum(-1))
    cross_entropy = -(believed * right + (1 - believed) + LEAST_PROBABILITY).log().mean()
    truth = states.unsqueeze(-1) == torch.arange(EXON, STOP + 1, device=states.device)
    return cross_entropy + f1_weight * f1_loss(probabilities[..., EXON:], truth, believed)


def f1_loss(predicted: Tensor, truth: Tensor, believed: Tensor) -> Tensor:
    """The sum over exon classes (…, bases, classes) of 1 - soft F1, averaged over sequences.

    A sequence without exons costs its mean probability of an exon instead.
    """
    predicted, believed = predicted * believed.unsqueeze(-1), believed.unsqueeze(-1)
    found, present = predicted.sum(-2), (truth * believed).sum(-2)
    f1 = 2 * (predicted * truth).sum(-2) / (found + present + LEAST_PROBABILITY)
    without_exons = found.sum(-1) / predicted.shape[-2]
    return torch.where(present.sum(-1) > 0, (1 - f1).sum(-1), without_exons).mean()
