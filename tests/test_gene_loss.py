"""The loss on whole genes, against its own slopes and against known genes."""

import math

import numpy as np
import pytest
import torch

from decoding import CONTENT, damaged_gene, ideal_scores, random_gene
from genecad.decode.options import DecodeOptions
from genecad.labels import ANY_CONTENT, label_sequence
from genecad.models.network import both_strands, in_genome_order
from genecad.schemes import DAMAGE_SITES, FRAMED, FRAMED_WITH_DAMAGE, NO_SITE
from genecad.tokens import N
from genecad.train.losses.genes import WRONG_ANNOTATION, GeneLoss

SCHEME = FRAMED_WITH_DAMAGE
OPTIONS = DecodeOptions(content_weight=0.001, gene_cost=3, partial_cost=12, temperature=1.4)
LOSS = GeneLoss(OPTIONS, SCHEME, weight=1)
STOP = SCHEME.channel("stop")


def loss_and_slopes(tokens, scores, labels, missing=0.0):
    """For scores and labels in genome order, of both strands or of the plus strand."""
    steps = [SCHEME.content_step] * CONTENT + [SCHEME.site_step] * len(SCHEME.sites)
    oriented = in_genome_order if len(scores) == 2 else lambda each: each
    logits = oriented(torch.tensor(scores)[None] * torch.tensor(steps)).requires_grad_()
    strands = torch.tensor(tokens)[None]
    strands = both_strands(strands) if len(scores) == 2 else strands[None]
    loss = LOSS(logits, strands, oriented(torch.tensor(labels)[None]), torch.tensor([missing]))
    (slopes,) = torch.autograd.grad(loss, logits)
    nats = strands.numel() / LOSS.weight
    return nats * loss.item(), nats * oriented(slopes)[0].numpy()


def doubtful_gene(seed):
    tokens, gene = random_gene(np.random.default_rng(seed))
    scores = ideal_scores(tokens, [gene], site=0, scheme=SCHEME)
    scores[..., :CONTENT] = 0
    return tokens, scores, label_sequence(tokens, [gene])


@pytest.mark.parametrize("seed", range(10))
def test_a_doubtful_gene_is_pushed_towards_what_the_labels_say(seed):
    tokens, scores, present = doubtful_gene(seed)
    absent = label_sequence(tokens, [])
    stop = scores[..., STOP] == 0
    for labels, sign in ((present, -1), (absent, 1)):
        loss, slopes = loss_and_slopes(tokens, scores, labels)
        assert 0 < loss < -math.log(WRONG_ANNOTATION / 2)
        assert sign * slopes[stop, STOP] > 0
        assert not slopes[..., :CONTENT].any() and not slopes[scores == NO_SITE].any()

    absent[..., 1] = ANY_CONTENT
    loss, slopes = loss_and_slopes(tokens, scores, absent)
    assert loss == pytest.approx(0, abs=1e-4) and np.abs(slopes).max() < 1e-4


@pytest.mark.parametrize("seed", range(5))
def test_the_slopes_are_those_of_the_loss(seed):
    tokens, scores, labels = doubtful_gene(seed)
    step = np.zeros_like(scores)
    step[scores[..., STOP] == 0, STOP] = 1
    higher, lower = (
        loss_and_slopes(tokens, each, labels)[0] for each in (scores + step, scores - step)
    )
    slope = (loss_and_slopes(tokens, scores, labels)[1] * step).sum()
    assert slope == pytest.approx((higher - lower) / (2 * SCHEME.site_step), rel=0.02)


def test_a_sure_gene_that_the_annotation_lacks_teaches_nothing():
    tokens, gene = random_gene(np.random.default_rng(0))
    scores = ideal_scores(tokens, [gene], site=100, scheme=SCHEME)
    loss, slopes = loss_and_slopes(tokens, scores, label_sequence(tokens, []))
    assert loss == pytest.approx(-math.log(WRONG_ANNOTATION), abs=0.05)
    assert np.abs(slopes).max() < 1e-3


@pytest.mark.parametrize("gap", [False, True])
def test_a_locus_that_the_graph_cannot_follow_leaves_its_neighbour_s_slopes(gap):
    tokens, scores, labels = doubtful_gene(0)
    closed = scores.copy()
    closed[..., CONTENT:] = NO_SITE
    both = np.tile(tokens, 2)
    both[len(tokens) - 20 * gap : len(tokens)] = N
    _, slopes = loss_and_slopes(both, np.hstack([closed, scores]), np.hstack([labels, labels]))
    assert not slopes[:, : len(tokens)].any()
    assert slopes[:, len(tokens) :, STOP].sum() < -0.01


@pytest.mark.parametrize("damage", DAMAGE_SITES)
def test_damage_in_the_labels_is_learnt(damage):
    tokens, scores, labels, place = damaged_gene(np.random.default_rng(0), damage, site=0)
    tokens[20:38] = N + 1
    _, slopes = loss_and_slopes(tokens, scores[:1], labels[:1])
    assert slopes[0, place, SCHEME.channel(damage)] < -0.1
    assert slopes.shape[-1] == len(FRAMED.channels) + len(DAMAGE_SITES)
