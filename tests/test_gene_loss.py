"""The loss on whole genes, against every path and against its own slopes."""

import math

import numpy as np
import pytest
import torch

from decoding import CONTENT, ideal_scores, random_gene
from genecad.decode.lattice import forward_backward
from genecad.decode.options import DecodeOptions
from genecad.decode.posterior import add_site_use
from genecad.decode.steps import decision_points
from genecad.decode.strand import StrandView
from genecad.labels import ANY_CONTENT, label_sequence
from genecad.models.compact import CompactNetwork
from genecad.models.network import in_genome_order
from genecad.schemes import FRAMED, NO_SITE
from genecad.tokens import encode
from genecad.train.losses.genes import WRONG_ANNOTATION, GeneLoss
from test_decoder_exact import TABLES, every_path, random_case

LOSS = GeneLoss(DecodeOptions(**CompactNetwork.default_decoder), weight=1)


@pytest.mark.parametrize("seed", range(12))
def test_the_total_is_that_of_every_path_and_site_use_is_its_slope(seed):
    letters, scores = random_case(seed, words=2 + seed % 6)

    def log_total(scores):
        return np.logaddexp.reduce(every_path(letters, scores)[1] / 2)

    stretch = StrandView("+", encode(letters), scores).read(0, len(letters))
    lattice = forward_backward(TABLES, stretch, decision_points(TABLES, stretch, 0), temperature=2)
    assert lattice.log_total == pytest.approx(log_total(scores), abs=1e-5)

    use = np.zeros(scores.shape)
    add_site_use(TABLES, lattice, 1.0, use)
    direction = np.random.default_rng(seed).normal(size=scores.shape) * (scores != NO_SITE)
    direction[:, :CONTENT] = 0
    slope = (log_total(scores + 1e-4 * direction) - log_total(scores)) / 1e-4
    assert (use * direction).sum() * FRAMED.site_step / 2 == pytest.approx(slope, abs=1e-5)


def loss_and_slopes(tokens, scores, labels, missing=0.0):
    """For scores and labels in genome order."""
    steps = [FRAMED.content_step] * CONTENT + [FRAMED.site_step] * len(FRAMED.sites)
    logits = in_genome_order(torch.tensor(scores)[None] * torch.tensor(steps)).requires_grad_()
    labels = in_genome_order(torch.tensor(labels)[None])
    loss = LOSS(logits, torch.tensor(tokens)[None], labels, torch.tensor([missing]))
    (slopes,) = torch.autograd.grad(loss, logits)
    nats = 2 * len(tokens) / LOSS.weight
    return nats * loss.item(), nats * in_genome_order(slopes)[0].numpy()


@pytest.mark.parametrize("seed", range(10))
def test_a_doubtful_gene_is_pushed_towards_what_the_labels_say(seed):
    tokens, gene = random_gene(np.random.default_rng(seed))
    scores = ideal_scores(tokens, [gene], site=0)
    scores[..., :CONTENT] = 0
    present, absent = label_sequence(tokens, [gene]), label_sequence(tokens, [])
    stop = scores[..., FRAMED.channel("stop")] == 0

    for labels, sign in ((present, -1), (absent, 1)):
        loss, slopes = loss_and_slopes(tokens, scores, labels)
        assert 0 < loss < -math.log(WRONG_ANNOTATION / 2)
        assert sign * slopes[stop, FRAMED.channel("stop")] > 0
        assert not slopes[..., :CONTENT].any() and not slopes[scores == NO_SITE].any()

    absent[..., 1] = ANY_CONTENT
    loss, slopes = loss_and_slopes(tokens, scores, absent)
    assert loss == pytest.approx(0, abs=1e-4) and np.abs(slopes).max() < 1e-4


def test_a_sure_gene_that_the_annotation_lacks_teaches_nothing():
    tokens, gene = random_gene(np.random.default_rng(0))
    scores = ideal_scores(tokens, [gene], site=100)
    loss, slopes = loss_and_slopes(tokens, scores, label_sequence(tokens, []))
    assert loss == pytest.approx(-math.log(WRONG_ANNOTATION), abs=0.05)
    assert np.abs(slopes).max() < 1e-3
