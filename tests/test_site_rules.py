import re

import numpy as np
import pytest

from genecad.decode.site_rules import DONORS, INNER_START_COST, START, apply_site_rules
from genecad.schemes import FRAMED, NO_SITE
from genecad.tokens import encode, reverse_complement, to_letters


def blank_scores(length):
    return np.full((2, length, len(FRAMED.channels)), NO_SITE, dtype=np.int8)


@pytest.mark.parametrize("seed", range(5))
def test_a_start_costs_more_after_an_open_atg_in_its_frame(seed):
    random = np.random.default_rng(seed)
    words = random.choice(["ATG", "cat", "TAA", "TGA", "C", "N", "GCC" * 45], 200)
    tokens = encode("".join(words))
    scores = blank_scores(len(tokens))
    scores[..., START] = 0
    apply_site_rules(tokens, scores)
    open_frame = re.compile("ATG((?!TAA|TAG|TGA)...){0,99}$")
    for bases, found in ((tokens, scores[0]), (reverse_complement(tokens), scores[1, ::-1])):
        letters = to_letters(bases)
        inner = [
            bool(open_frame.search(letters, max(0, end - 400), end)) for end in range(len(letters))
        ]
        assert any(inner)
        assert (found[:, START] == -INNER_START_COST * np.array(inner)).all()


def test_the_phases_of_a_splice_site_move_towards_the_best_and_closed_ones_stay_closed():
    scores = blank_scores(1)
    scores[1, 0, DONORS : DONORS + 4] = 10, -40, NO_SITE, 0
    expected = scores.copy()
    expected[1, 0, DONORS : DONORS + 4] = 10, -20, NO_SITE, 4
    apply_site_rules(encode("C"), scores)
    assert (scores == expected).all()
