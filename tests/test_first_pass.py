"""Islands: how a strand is cut down for scoring, and for training."""

from dataclasses import replace

import numpy as np
import pytest
import torch

from genecad import labels as label
from genecad.cli.example import GENOME, REFERENCE
from genecad.islands import CUT_MARKS, FLANK, MARK_LENGTH, islands_of, join_islands
from genecad.models import folder
from genecad.models.compact.hexamers import REACH, Hexamers, cpu_sums, plain_sums
from genecad.models.compact.layers import CELL
from genecad.scoring.runner import NO_SPANS, Runner, score_islands, score_sequence
from genecad.tokens import N, reverse_complement, to_letters, translate
from genecad.train.data.cutting import fill_odds
from genecad.train.data.hold_out import without_first_bases
from genecad.train.data.island_batches import IslandBatches, uncut_rows
from genecad.train.data.material import gather_material
from genecad.train.data.prepare import open_prepared, prepare
from genecad.train.data.samples import Sample
from genecad.train.recipe import Recipe


def random_tokens(length):
    return np.random.default_rng(length).integers(0, 4, length).astype(np.uint8)


@pytest.fixture
def network(tiny_model):
    """Every block has an effect, and the first pass keeps some of random sequence."""
    network = folder.load(tiny_model).network
    torch.manual_seed(0)
    for name, weight in network.named_parameters():
        if "project" in name:
            torch.nn.init.normal_(weight, std=0.1)
    with torch.no_grad():
        odds = network.first_pass(torch.from_numpy(random_tokens(900 * CELL))[None, None])
    network.first_pass.least_chance = float(odds.quantile(0.95).sigmoid())
    return network


@pytest.mark.parametrize("seed", range(20))
def test_islands_are_whole_cells_apart_and_cover_the_likely_ones(seed):
    random = np.random.default_rng(seed)
    bases = random_tokens(int(random.integers(1, 30_000)))
    origin = -int(random.integers(1, CELL + 1))
    likely = random.random((len(bases) - origin) // CELL + 1) < random.random() / 4
    islands = islands_of(bases, likely, origin, CELL)
    assert not (np.diff(islands) % CELL).any() and (np.diff(islands.ravel()) > 0).all()
    covered = np.zeros(len(bases), dtype=bool)
    for start, end in islands:
        covered[max(0, start) : end] = True
    for start in origin + np.flatnonzero(likely) * CELL:
        assert covered[max(0, start - FLANK * CELL) : start + (FLANK + 1) * CELL].all()


def test_scores_are_those_of_the_joined_islands(network):
    tokens = random_tokens(40_000)
    plus, _ = score_islands(Runner(network, precision="float32"), tokens)
    inner = [(start, rows) for start, rows in plus[1:-1]]
    assert len(inner) > 6
    islands = np.array([(start - MARK_LENGTH, start + len(rows)) for start, rows in inner])
    joined = np.full(np.diff(islands).sum(), N, dtype=np.uint8)
    join_islands(tokens, islands, joined)
    assert np.isin(joined, CUT_MARKS).sum() == MARK_LENGTH * len(islands)
    with torch.no_grad():
        strand = torch.from_numpy(joined)[None, None]
        plain = network.quantize(network.strand_logits(strand), strand)[0, 0].numpy()[joined < N]
    found = np.concatenate([rows for _, rows in inner])
    middle = slice(8 * CELL, -8 * CELL)  # The ends lack the outer islands as context.
    assert (plain[middle] == found[middle]).mean() > 0.999


@pytest.mark.parametrize("length", [1, 200, 10_000, 10_001])
def test_a_reverse_complement_has_mirrored_scores(network, length):
    runner, tokens = Runner(network, precision="float32"), random_tokens(length)
    mirrored = score_sequence(runner, reverse_complement(tokens))[::-1, ::-1]
    assert (score_sequence(runner, tokens) == mirrored).mean() > 0.999


@pytest.mark.parametrize("cut", [1, 2, 40, 777])
def test_cutting_a_sequence_s_start_changes_no_distant_score(network, cut):
    runner, tokens = Runner(network, precision="float32"), random_tokens(60_000)
    whole, shorter = (score_sequence(runner, each) for each in (tokens, tokens[cut:]))
    assert (whole[:, -50_000:-2000] == shorter[:, -50_000:-2000]).mean() > 0.9999


def test_hinted_spans_are_scored_on_their_strand(network):
    network.first_pass.least_chance = 0.999
    runner, tokens = Runner(network), random_tokens(20_000)
    assert score_islands(runner, tokens) == ([], [])
    plus, ((start, rows),) = score_islands(
        runner, tokens, None, (NO_SPANS, np.array([[900, 1500]]))
    )
    assert not plus and 500 < start < 900 and 1500 < start + len(rows) < 1900


def test_a_saved_model_states_its_windows(network, tmp_path):
    network.windowing = replace(network.windowing, window=401 * CELL, margin=7 * CELL)
    folder.save(tmp_path, network, {}, {})
    assert folder.load(tmp_path).network.windowing == network.windowing


@pytest.fixture(scope="module")
def genome(tmp_path_factory):
    sample = Sample("example", GENOME, REFERENCE)
    genome = open_prepared(sample, prepare(sample, tmp_path_factory.mktemp("prepared")))
    odds = np.empty((2, -(-len(genome.tokens) // CELL)), dtype=np.int8)
    fill_odds(odds, genome.tokens, genome.labels, CELL, first_pass=None)
    return replace(genome, odds=odds, cell=CELL)


def draw(genome, augmentation, windows=200):
    recipe = Recipe(window=100 * CELL, batch_size=windows, augmentation=augmentation)
    material = gather_material([genome], [], [])
    tokens, labels, _ = next(iter(IslandBatches(lambda: [genome], material, recipe, [0])))
    return tokens.numpy(), labels.numpy()[:, 0, :, 0]


def test_training_windows_keep_their_labels_true(genome):
    tokens, main = draw(genome, augmentation=1)
    content, sites = main & label.CONTENT_BITS, main >> label.SITE_SHIFT & label.SITE_BITS
    marks = np.isin(tokens, CUT_MARKS)
    assert not marks[: uncut_rows(len(tokens))].any()
    assert {label.INTERGENIC, label.INTRON} <= set(content[marks].tolist())
    assert (content[:, CELL:][marks[:, CELL:]] >= label.CDS0).mean() < 0.005

    def words(site, before, after):
        places = np.argwhere(sites[:, 3:-3] == site) + np.array([0, 3])
        found = {to_letters(tokens[row, at - before : at + after + 1]) for row, at in places}
        return {word for word in found if "N" not in word}

    assert words(label.DONOR0, 0, 1) <= {"GT", "GC"} and words(label.ACCEPTOR0, 1, 0) == {"AG"}
    assert set() < words(label.INNER_STOP, 2, 0) <= {"TAA", "TAG", "TGA"}
    for site, step in ((label.DELETION, 2), (label.INSERTION, 0)):
        rows, places = np.nonzero(sites[:, 1:-1] == site)
        before = places + (site == label.INSERTION)
        steps = content[rows, before + 1].astype(int) - content[rows, before]
        assert len(steps) and (steps % 3 == step).all()
    rows, starts = np.nonzero((main[:, :-2] == label.CDS0) & (main[:, 2:] == label.CDS2))
    assert "*" not in translate(
        tokens[rows[:, None], starts[:, None] + np.arange(3)].ravel().clip(0, N)
    )


def test_held_out_bases_are_in_no_window(genome):
    count = len(genome.tokens) // 3
    poisoned = replace(
        genome, tokens=np.concatenate([np.zeros(count, np.uint8), genome.tokens[count:]])
    )
    tokens, _ = draw(without_first_bases(poisoned, count), augmentation=0)
    assert not any("A" * 60 in to_letters(row) for row in tokens)


def test_compiled_hexamers_are_the_plain_ones():
    torch.manual_seed(0)
    table = Hexamers().table
    padded = torch.randint(4, (2, 2, 9 * CELL + 2 * REACH - 1), dtype=torch.uint8)
    padded[torch.rand(padded.shape) < 0.02] = N
    plain, fast = plain_sums(padded, table), cpu_sums(padded, table)
    slopes = torch.randn_like(plain)
    assert torch.allclose(plain, fast, atol=1e-5)
    gradients = (torch.autograd.grad(each, table, slopes)[0] for each in (plain, fast))
    assert torch.allclose(*gradients, atol=1e-4)
