"""What supervised training minimises."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from genecad.errors import GenecadError
from genecad.models.framed import framed_imitation_loss
from genecad.models.network import Network, both_strands
from genecad.schemes import FRAMED
from genecad.tokens import BASE_BITS
from genecad.train.losses.genes import GeneLoss


class Objective(nn.Module):
    """The family's loss on the labels, mixed with the distance to the teachers' mean output."""

    def __init__(
        self,
        network: Network,
        teachers: Sequence[Network],
        teacher_share: float,
        gene_loss: GeneLoss | None = None,
    ) -> None:
        super().__init__()
        if teachers and any(each.scheme != FRAMED for each in (network, *teachers)):
            raise GenecadError("only compact models can teach and be taught")
        self.network, self.teacher_share = network.train(), teacher_share
        self.gene_loss = gene_loss
        self.teachers = nn.ModuleList(teachers).eval().requires_grad_(False)

    def forward(
        self, tokens: Tensor, labels: Tensor, missing: Tensor, tracks: Tensor | None = None
    ) -> Tensor:
        logits = self.network(tokens) if tracks is None else self.network(tokens, tracks)
        loss = self.network.loss(logits, labels, missing)
        if self.network.structure_loss:
            scores = self.network.unrounded_scores(logits)
            loss = loss + self.network.structure_loss(scores, both_strands(tokens), labels, missing)
        if self.gene_loss:
            loss = loss + self.gene_loss(logits, both_strands(tokens & BASE_BITS), labels, missing)
        if not self.teachers:
            return loss
        with torch.no_grad():
            taught = torch.stack([teacher(tokens).float() for teacher in self.teachers]).mean(0)
        return loss.lerp(framed_imitation_loss(logits, taught), self.teacher_share)
