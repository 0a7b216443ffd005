"""A loss on whole genes: how improbable the decoder finds a window's annotation.

Cross-entropy judges each site alone. This judges it against the rival structures that the grammar
allows, so the network learns most about the mistakes that the decoder would really make.
"""

import math
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from genecad.decode.decoder import Decoder
from genecad.decode.lattice import forward_backward
from genecad.decode.options import DecodeOptions
from genecad.decode.posterior import add_site_use
from genecad.decode.steps import decision_points
from genecad.decode.strand import StrandView
from genecad.genes import STRANDS
from genecad.labels import ANY_NONCODING, Labels
from genecad.models.framed import CONTENT, SITE_WEIGHT, quantize_framed
from genecad.models.network import in_genome_order
from genecad.schemes import FRAMED, Scores
from genecad.tokens import Tokens

WRONG_ANNOTATION = 0.01
"""An annotation that is much less probable than this is taken for an error, and teaches nothing."""
FORBIDDEN_COST = 30.0
"""In nats, for each base of a class that the labels do not allow."""
MOST_THREADS = 6
"""More would only wait for Python's lock."""


class GeneLoss:
    def __init__(self, options: DecodeOptions, weight: float) -> None:
        """At a `weight` of 1, a nat costs as much as in the cross-entropy of a site."""
        self.weight = weight * SITE_WEIGHT
        decoder = Decoder(FRAMED, options)
        self.tables, self.rules, self.temperature = (
            decoder.summed,
            decoder.rules,
            options.temperature,
        )
        allowed = np.arange(256)
        allowed |= np.where(allowed & ANY_NONCODING, ANY_NONCODING, 0)  # UTRs are not judged.
        forbidden = allowed[:, None] >> np.arange(CONTENT) & 1 == 0
        self.penalties = (forbidden * FORBIDDEN_COST / self.tables.content_scale).astype(np.float32)

    @torch.compiler.disable
    def __call__(self, logits: Tensor, tokens: Tensor, labels: Tensor, missing: Tensor) -> Tensor:
        """The loss for each base, with a gradient that goes straight through the site rules."""
        scores = in_genome_order(quantize_framed(logits.detach())).cpu().numpy()
        slopes = torch.empty(scores.shape, dtype=torch.float32, pin_memory=logits.is_cuda)
        windows = (each.cpu().numpy() for each in (tokens, labels, missing, slopes))
        with ThreadPoolExecutor(min(MOST_THREADS, torch.get_num_threads())) as pool:
            total = sum(pool.map(self._of_window, scores, *windows))
        linear = (logits * slopes.to(logits.device)).sum()
        return self.weight * (linear - linear.detach() + total) / math.prod(scores.shape[:3])

    def _of_window(
        self, scores: Scores, bases: Tokens, labels: Labels, missing: float, slopes: NDArray
    ) -> float:
        slopes.fill(0)
        doubt = WRONG_ANNOTATION + float(missing) / 2
        views = (
            StrandView(each, bases, scores[side], self.rules) for side, each in enumerate(STRANDS)
        )
        return sum(map(self.of_strand, views, labels, (doubt, doubt), slopes))

    def of_strand(self, view: StrandView, labels: Labels, doubt: float, slopes: NDArray) -> float:
        """The loss. Its slope for each site's score, in nats, is added to `slopes`."""
        free = view.read(0, len(view))
        points = decision_points(self.tables, free, 0)
        bound = free._replace(scores=free.scores.astype(np.float32))
        bound.scores[:, :CONTENT] -= self.penalties.take(labels[:, 1], axis=0)
        every, right = (
            forward_backward(self.tables, each, points, self.temperature) for each in (free, bound)
        )
        chance = math.exp(min(0, right.log_total - every.log_total))
        weight = chance / (chance + doubt) / self.temperature
        add_site_use(self.tables, every, weight, slopes)
        add_site_use(self.tables, right, -weight, slopes)
        return -math.log((chance + doubt) / (1 + doubt))
