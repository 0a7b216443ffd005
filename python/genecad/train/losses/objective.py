"""What supervised training minimises."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import cast

import torch
from torch import Tensor, nn

from genecad.errors import GenecadError
from genecad.models.network import Network, both_strands, softmax
from genecad.schemes import FIVE_CLASS, TIBERIUS
from genecad.tokens import N
from genecad.train.data.island_batches import uncut_rows
from genecad.train.losses.framed import distillation_loss, first_pass_loss, framed_loss
from genecad.train.losses.genes import GeneLoss
from genecad.train.losses.states import state_loss
from genecad.train.losses.structure import structure_loss
from genecad.train.losses.tags import tag_loss


class Objective(nn.Module):
    """The loss of a `Batch` on its labels, mixed with the distance to the teachers' mean output."""

    def __init__(
        self,
        network: Network,
        teachers: Sequence[Network] = (),
        teacher_share: float = 0.0,
        gene_loss: GeneLoss | None = None,
    ) -> None:
        super().__init__()
        if not all(each.scheme == network.scheme and each.scheme.sites for each in teachers):
            raise GenecadError("a teacher and its student must be compact models of one scheme")
        self.network, self.teacher_share = network.train(), teacher_share
        self.label_loss, self.gene_loss = label_loss(network), gene_loss
        hmm, f1 = network.architecture["hmm"], network.architecture["f1"]
        if hmm or network.scheme != TIBERIUS:  # Its loss on the labels has the F1 term already.
            self.structure_loss = structure_loss(network.scheme, hmm, f1)
        else:
            self.structure_loss = None
        self.teachers = nn.ModuleList(teachers).eval().requires_grad_(False)

    def forward(self, tokens: Tensor, labels: Tensor, missing: Tensor, *tracks: Tensor) -> Tensor:
        network = self.network
        strands = tokens[:, None] if network.first_pass else both_strands(tokens)
        logits = _logits(network, tokens, *tracks)
        loss = self.label_loss(logits, labels, missing)
        if self.teachers:
            with torch.no_grad():
                teachers = cast(list[Network], list(self.teachers))
                taught = torch.stack([_logits(each, tokens).float() for each in teachers])
            loss = loss.lerp(distillation_loss(logits, taught.mean(0)), self.teacher_share)
        if self.structure_loss:
            bases = strands.clamp(max=N) if network.first_pass else strands
            scores = network.unrounded_scores(logits)
            loss = loss + self.structure_loss(scores, bases, labels, missing)
        if network.first_pass:
            rows = slice(uncut_rows(len(tokens)))
            odds = network.first_pass(strands[rows])
            loss = loss + first_pass_loss(odds, labels[rows], missing[rows])
        if self.gene_loss:
            loss = loss + self.gene_loss(logits, strands, labels, missing)
        return loss


def label_loss(network: Network) -> Callable[[Tensor, Tensor, Tensor], Tensor]:
    """The loss of the network's logits, for the labels and `missing` of a batch."""
    if network.scheme == TIBERIUS:
        return partial(_tiberius_loss, f1_weight=network.architecture["f1"])
    if network.scheme == FIVE_CLASS:
        return partial(tag_loss, weighted=network.architecture["weighted"])
    return framed_loss


def _tiberius_loss(logits: Tensor, labels: Tensor, missing: Tensor, f1_weight: float) -> Tensor:
    return state_loss(softmax(logits), labels, missing, f1_weight)


def _logits(network: Network, tokens: Tensor, *tracks: Tensor) -> Tensor:
    if network.first_pass:
        return network.strand_logits(tokens[:, None])
    return network(tokens, *tracks)
