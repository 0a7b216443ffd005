"""The F1 loss and training through the HMM layer, for a network of any family."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from genecad import labels as label
from genecad.decode.options import DecodeOptions
from genecad.decode.tiberius import tiberius_graph
from genecad.models.network import softmax
from genecad.schemes import FRAMED, Scheme
from genecad.train.losses.states import f1_loss, state_loss, trust

CODING_CONTENT = FRAMED.content[label.CDS0 :]
CODING_SITES = [site for site in FRAMED.sites if not site.startswith("utr")]


def structure_loss(scheme: Scheme, hmm: bool, f1: float) -> nn.Module | None:
    """A loss that has no weights of its own, if either setting asks for one.

    It is called with the network's unrounded scores, the tokens of each strand, and the labels
    and `missing` of a batch. `f1` weighs the F1 term.
    """
    if not isinstance(hmm, bool) or f1 < 0:
        raise TypeError("hmm must be true or false, and f1 at least 0")
    return PosteriorLoss(scheme, f1) if hmm else CodingF1Loss(scheme, f1) if f1 else None


class PosteriorLoss(nn.Module):
    """The Tiberius loss on the posteriors of the 15-state graph, bound to the scheme."""

    def __init__(self, scheme: Scheme, f1_weight: float) -> None:
        from genecad.models.hmm import HMM  # It loads torch's compiler, which takes a second.

        super().__init__()
        # Windows are cut anywhere, so a gene that is cut is nothing unusual.
        self.hmm = HMM(tiberius_graph(scheme, DecodeOptions(partial_cost=0.0)), scheme)
        self.f1_weight = f1_weight
        earned = {scheme.channel(state.content) for state in self.hmm.graph.states}
        self.utrs = sorted(set(range(len(scheme.content))) - earned)

    def forward(self, scores: Tensor, tokens: Tensor, labels: Tensor, missing: Tensor) -> Tensor:
        if self.utrs:  # The graph has no UTRs, so its intergenic state takes them in.
            outside = scores[..., [0, *self.utrs]].logsumexp(-1, keepdim=True)
            scores = torch.cat([outside, scores[..., 1:]], dim=-1)
        return state_loss(self.hmm(scores, tokens), labels, missing, self.f1_weight)


class CodingF1Loss(nn.Module):
    """The F1 loss on those of a scheme's classes and sites that belong to coding exons."""

    truths: Tensor

    def __init__(self, scheme: Scheme, weight: float) -> None:
        super().__init__()
        self.content, self.weight = len(scheme.content), weight
        found = map(scheme.channel, (*CODING_CONTENT, *CODING_SITES))
        self.channels = sorted({channel for channel in found if channel is not None})
        # For each first byte of a label, which of the channels are true.
        truths = torch.zeros((256, len(scheme.channels)), dtype=torch.bool)
        for content, name in enumerate(FRAMED.content):
            truths[content :: 1 << label.SITE_SHIFT, scheme.channel(name)] = True
        for site, name in enumerate(FRAMED.sites, 1):
            if (channel := scheme.channel(name)) is not None:
                truths[site << label.SITE_SHIFT : site + 1 << label.SITE_SHIFT, channel] = True
        self.register_buffer("truths", truths[:, self.channels], persistent=False)

    def forward(self, scores: Tensor, tokens: Tensor, labels: Tensor, missing: Tensor) -> Tensor:
        sites = softmax(functional.pad(scores[..., self.content :], (1, 0)))[..., 1:]
        predicted = torch.cat([softmax(scores[..., : self.content]), sites], dim=-1)
        main = labels[..., 0]
        believed = trust(labels, missing) * (main < label.OPTIONAL)
        return self.weight * f1_loss(
            predicted[..., self.channels], self.truths[main.int()], believed
        )
