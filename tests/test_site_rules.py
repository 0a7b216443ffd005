import re

import numpy as np
import pytest

from genecad.decode.damage import LEAST_SCORE, WEIGHT, WINDOW
from genecad.decode.options import DecodeOptions, stored_settings
from genecad.decode.site_rules import BONUS, DONORS, FLOOR, START, site_rules
from genecad.decode.strand import StrandView
from genecad.genes import STRANDS
from genecad.schemes import FRAMED, FRAMED_WITH_DAMAGE, NO_SITE
from genecad.tokens import STOP_CODONS, encode, reverse_complement, to_letters

RULES = site_rules(FRAMED, DecodeOptions())


def blank_scores(length):
    return np.full((2, length, len(FRAMED.channels)), NO_SITE, dtype=np.int8)


@pytest.mark.parametrize("seed", range(5))
def test_a_start_costs_more_after_an_open_atg_in_its_frame(seed):
    random = np.random.default_rng(seed)
    words = random.choice(["ATG", "cat", "TAA", "TGA", "C", "N", "GCC" * 45], 200)
    tokens = encode("".join(words))
    scores = blank_scores(len(tokens))
    scores[..., START] = 0
    open_frame = re.compile("ATG((?!TAA|TAG|TGA)[ACGT]{3}){0,99}$")
    for strand, bases in zip(STRANDS, (tokens, reverse_complement(tokens)), strict=True):
        view = StrandView(strand, tokens, scores[0], RULES)
        found = np.concatenate([view.read(0, 700).scores, view.read(700, len(view)).scores])
        letters = to_letters(bases)
        inner = [
            bool(open_frame.search(letters, max(0, end - 400), end)) for end in range(len(letters))
        ]
        assert any(inner)
        assert (found[:, START] == -RULES.inner_start_cost * np.array(inner)).all()


def test_the_phases_of_a_splice_site_move_towards_the_best_and_closed_ones_stay_closed():
    scores = blank_scores(1)
    scores[1, 0, DONORS : DONORS + 4] = 10, -40, NO_SITE, 0
    expected = scores.copy()
    expected[1, 0, DONORS : DONORS + 4] = 10, -20, NO_SITE, 4
    assert (StrandView("+", encode("C"), scores[1], RULES).read(0, 1).scores == expected[1]).all()
    assert scores[1, 0, DONORS + 1] == -40


@pytest.mark.parametrize("seed", range(3))
def test_damage_sites_are_as_defined_in_any_stretch_of_either_strand(seed):
    random, scheme, length = np.random.default_rng(seed), FRAMED_WITH_DAMAGE, 2000
    letters, rows = "".join(random.choice(list("ACGT"), length)), np.arange(length)
    by_frame = random.integers(-16, -4, (length, 3))
    by_frame[rows, random.integers(3, size=10).repeat(200)] = random.integers(-2, 1, length)
    scores = np.full((length, len(scheme.channels)), NO_SITE, dtype=np.int8)
    for frame in range(3):
        scores[rows, scheme.channel("cds0") + (rows + frame) % 3] = by_frame[:, frame]
    expected = scores.copy()
    for row in range(WINDOW, length - WINDOW):
        left = by_frame[row - WINDOW : row].sum(axis=0)
        right = by_frame[row : row + WINDOW].sum(axis=0)
        nats = WEIGHT * scheme.content_step * (left.max() + right.max()) / WINDOW
        shift = (right.argmax() - left.argmax()) % 3
        is_stop = letters[row - 2 : row + 1] in STOP_CODONS and (row + left.argmax()) % 3 == 2
        if nats > LEAST_SCORE and (letters[row - 1] == letters[row] if shift else is_stop):
            channel = scheme.channel(("inner_stop", "deletion", "insertion")[shift])
            expected[row, channel] = round(nats / scheme.site_step)
    assert (expected != scores).any(axis=0).sum() == 3
    tokens, rules = encode(letters), site_rules(scheme, DecodeOptions())
    for view in (
        StrandView("+", tokens, scores, rules),
        StrandView("-", reverse_complement(tokens), scores[::-1], rules),
    ):
        found = [view.read(start, start + 50).scores for start in range(0, length, 50)]
        assert (np.concatenate(found) == expected).all()


def test_a_bonus_opens_a_site_that_scored_under_the_floor():
    scores = blank_scores(4)[0]
    scores[2, DONORS] = 8
    bonuses = np.array([(1, DONORS, 2.0), (2, DONORS, 2.0), (3, DONORS, 99.0)], BONUS)
    found = StrandView("+", encode("CCCC"), scores, RULES, bonuses).read(0, 4).scores
    assert found[:, DONORS].tolist() == [NO_SITE, FLOOR + 16, 24, 127]


def test_scores_that_were_stored_with_the_rules_applied_do_not_get_them_twice():
    old, new = {"decoder": {}}, {"decoder": {}, "raw_sites": True}
    assert site_rules(FRAMED, DecodeOptions(**stored_settings(old))) is None
    assert site_rules(FRAMED, DecodeOptions(**stored_settings(new))) == RULES
