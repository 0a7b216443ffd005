"""A loss on whole genes: how improbable the decoder finds each locus's annotation.

Cross-entropy judges each site alone. This judges it against the rival structures that the grammar
allows, so the network learns most about the mistakes that the decoder would really make.
"""

import math
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import torch
from numba import njit
from numpy.typing import NDArray
from torch import Tensor

from genecad.decode.decoder import Decoder
from genecad.decode.graph import NO_CHANNEL, Kind, Tables
from genecad.decode.joined import JoinedStrand
from genecad.decode.lattice import Lattice, flushed, forward_backward
from genecad.decode.options import DecodeOptions
from genecad.decode.strand import StrandView
from genecad.labels import ANY_CONTENT, ANY_NONCODING, CDS0, SITE_BITS, SITE_SHIFT, Labels
from genecad.models.framed import quantize_framed
from genecad.schemes import FRAMED, Scheme, Scores, skipped_row
from genecad.tokens import N, Tokens
from genecad.train.losses.framed import SITE_WEIGHT

WRONG_ANNOTATION = 0.01
"""An annotation that is much less probable than this is taken for an error, and teaches nothing."""
BETWEEN_LOCI = 0.99
"""Loci are judged apart where the probability of being outside a gene's coding span is this."""
DAMAGE_REACH = 24
"""Within this many bases of damage any frame is right, as the sequence seldom shows its place."""
MOST_POINTS = 0.4
"""An untrained network has sites at more than this share of bases, and too many rivals to weigh."""
LEAST_SLOPE = 1e-5
MOST_THREADS = 8
"""More would only wait for Python's lock."""
ANY_FRAME = 7 << CDS0
INTRON = int(Kind.INTRON)


class Slopes(NamedTuple):
    """A loss in nats, and its slope for some scores. Slopes with the same index add up."""

    loss: float
    indices: NDArray[np.int64]
    values: NDArray[np.float32]


class GeneLoss:
    def __init__(self, options: DecodeOptions, scheme: Scheme, weight: float) -> None:
        """At a `weight` of 1, a nat costs as much as in the cross-entropy of a site."""
        self.weight, self.temperature = weight * SITE_WEIGHT, options.temperature
        # Damage and cut genes are as common in training as the network's scores say.
        decoder = Decoder(scheme, replace(options, damage_cost=0.0, gap_cost=0.0))
        self.tables, self.skipped = decoder.summed, skipped_row(scheme)
        # The network can learn only from the sites that it scores itself.
        self.rules = decoder.rules and decoder.rules._replace(damage=False)

    @torch.compiler.disable
    def __call__(self, logits: Tensor, strands: Tensor, labels: Tensor, missing: Tensor) -> Tensor:
        """The loss for each base, with a gradient that goes straight through the site rules.

        Args:
            logits: (windows, strands, bases, channels), each strand from 5' to 3'.
            strands: (windows, strands, bases), the tokens. Those above N mark a cut.
            labels: (windows, strands, bases, 2).
            missing: (windows,), the probability that the annotation lacks a gene.
        """
        scores = quantize_framed(logits.detach().float())
        columns = [each.flatten(0, 1).cpu().numpy() for each in (scores, strands, labels)]
        chances = np.repeat(missing.tolist(), logits.shape[1])
        offsets = range(0, logits.numel(), math.prod(logits.shape[2:]))
        with ThreadPoolExecutor(min(MOST_THREADS, torch.get_num_threads())) as pool:
            totals, *sparse = zip(
                *pool.map(self._of_strand, *columns, chances, offsets), strict=True
            )
        indices, values = (
            torch.from_numpy(np.concatenate(each)).to(logits.device) for each in sparse
        )
        slopes = values.new_zeros(logits.numel()).index_add_(0, indices, values)
        linear, total = (logits * slopes.view(logits.shape)).sum(), sum(totals)
        return self.weight * (linear - linear.detach() + total) / strands.numel()

    def _of_strand(
        self, scores: Scores, bases: Tokens, labels: Labels, missing: float, offset: int
    ) -> Slopes:
        scores[bases > N] = self.skipped
        allowed = labels[:, 1].copy()
        for at in np.flatnonzero(labels[:, 0] >> SITE_SHIFT & SITE_BITS > len(FRAMED.sites)):
            near = allowed[max(0, at - DAMAGE_REACH) : at + DAMAGE_REACH]
            near[near & ANY_FRAME > 0] |= ANY_FRAME
        strand = JoinedStrand(StrandView("+", bases, scores, self.rules), self.tables)
        if np.count_nonzero(strand.read(0, len(strand)).flags) > MOST_POINTS * len(bases):
            return Slopes(0.0, np.empty(0, np.int64), np.empty(0, np.float32))
        lattice = forward_backward(self.tables, strand, 0, len(strand), self.temperature)
        allowed[strand.breaks.spans[:, 0]] = ANY_CONTENT
        allowed = allowed[strand.breaks.positions(lattice.rows[:-1])]
        loss, rows, channels, flows = _judge(self.tables, lattice, allowed, missing)
        indices = offset + strand.breaks.positions(rows) * scores.shape[1] + channels
        return Slopes(loss, indices, flows / np.float32(self.temperature))


@njit(cache=True, nogil=True)
def _judge(
    tables: Tables, lattice: Lattice, allowed: NDArray[np.uint8], missing: float
) -> tuple[float, NDArray, NDArray, NDArray]:
    """The loss of all loci, and the row, channel and slope of the sites that it depends on.

    A site's slope is how much more it is used by all paths than by those that the labels allow.
    `allowed` has the classes that they allow at each decision point.
    """
    rows, links, first_link, first_node, states, marginals, _ = lattice
    steps = len(rows) - 1
    right, settled = np.empty(len(states), np.bool_), np.empty(steps, np.bool_)
    for step in range(steps):
        classes, outside = allowed[step], 0.0
        for node in range(first_node[step], first_node[step + 1]):
            if tables.kinds[states[node]] < INTRON:  # UTRs are not judged.
                right[node] = classes & ANY_NONCODING > 0
                outside += marginals[node] * right[node]
            else:
                right[node] = classes >> tables.contents[states[node]] & 1 > 0
        settled[step] = outside > BETWEEN_LOCI
    # For each node: the probability of being right from the locus's start to it, given the node,
    # and that of the node and of being right from it to the locus's end.
    before, after = np.zeros(len(states)), np.zeros(len(states))
    site_rows, channels = np.empty((2, 2 * len(links)), np.int64)
    slopes = np.empty(2 * len(links), np.float32)
    loss, count, first, annotated = 0.0, 0, 0, False
    for last in range(1, steps):
        annotated |= allowed[last] & ANY_NONCODING == 0
        if last < steps - 1 and (settled[last - 1] or not settled[last]):
            continue
        for node in range(first_node[first], first_node[first + 1]):
            before[node] = right[node]
        for link in links[first_link[first + 1] : first_link[last + 1]]:
            before[link.target] += flushed(before[link.source] * link.share) * right[link.target]
        chance = 0.0
        for node in range(first_node[last], first_node[last + 1]):
            after[node] = marginals[node]
            chance += marginals[node] * before[node]
        doubt = WRONG_ANNOTATION + (0.0 if annotated else missing / 2)
        loss -= math.log((chance + doubt) / (1 + doubt))
        for step in range(last, first, -1):
            for link in links[first_link[step] : first_link[step + 1]]:
                onward = flushed(after[link.target] * link.share) * right[link.target]
                after[link.source] += onward
                used = marginals[link.target] * link.share
                slope = (chance * used - before[link.source] * onward) / (chance + doubt)
                arc = tables.arcs[link.arc]
                for back, channel in enumerate((arc.site, arc.exit_site)):
                    if channel != NO_CHANNEL and abs(slope) > LEAST_SLOPE:
                        site_rows[count], channels[count] = rows[step] - back, channel
                        slopes[count] = slope
                        count += 1
        first, annotated = last, False
    return loss, site_rows[:count], channels[:count], slopes[:count]
