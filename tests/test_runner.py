from functools import partial
from itertools import pairwise

import numpy as np
import pytest
import torch

from genecad.errors import GenecadError
from genecad.models.compact.paired import PairedNetwork
from genecad.models.network import Windowing
from genecad.schemes import NO_SITE
from genecad.scoring.devices import choose_devices
from genecad.scoring.runner import Job, Runner, score_sequence
from genecad.scoring.windows import Window, lay_out
from genecad.tokens import N, reverse_complement

WINDOWINGS = [Windowing(801 * 81, 30 * 81, 81), Windowing(8192, 2048), Windowing(90, 9, 9)]


@pytest.fixture
def network():
    """One without a first pass."""
    torch.manual_seed(0)
    network = PairedNetwork((8, 16, 16, 16), ((1, 2), (1,), (1,)), head_width=8, dropout=0)
    grid = network.windowing.grid
    network.windowing = Windowing(41 * grid, 5 * grid, grid)
    return network


def random_tokens(length):
    return np.random.default_rng(length).integers(0, 4, length).astype(np.uint8)


def lengths_to_try(windowing):
    random = np.random.default_rng(0).integers(1, 12 * windowing.window, 200).tolist()
    return [1, 2, *range(windowing.window - 2, windowing.window + 3), *random]


@pytest.mark.parametrize("windowing", [*WINDOWINGS, Windowing(400, 40, 4)])
def test_cores_tile_the_sequence_and_keep_their_margins(windowing):
    for length in lengths_to_try(windowing):
        windows = list(lay_out(length, windowing))
        assert (windows[0].core_start, windows[-1].core_end) == (0, length)
        assert windows[0].start <= 0 and windows[-1].end >= length
        for window in windows:
            assert window.length <= windowing.window and window.length % windowing.grid == 0
        for left, right in pairwise(windows):
            assert left.core_end == right.core_start
            assert right.start + windowing.margin <= left.core_end <= left.end - windowing.margin


@pytest.mark.parametrize("windowing", WINDOWINGS)
def test_windows_are_mirror_symmetric(windowing):
    for length in lengths_to_try(windowing):
        windows = list(lay_out(length, windowing))
        mirrored = [
            Window(length - b, length - a, length - d, length - c) for a, b, c, d in windows
        ]
        assert mirrored[::-1] == windows


def test_a_range_past_2_to_the_32_has_the_windows_of_the_whole_sequence():
    length, start = 5 * 10**9 + 1, 2**32 + 12345
    whole = {window[:2] for window in lay_out(length, WINDOWINGS[0])}
    part = list(lay_out(length, WINDOWINGS[0], start, start + 200_000))
    assert (part[0].core_start, part[-1].core_end) == (start, start + 200_000)
    assert {window[:2] for window in part} <= whole


def test_a_contig_of_3_kb_costs_little_more_than_its_bases():
    for length in range(2500, 3500):
        (window,) = lay_out(length, WINDOWINGS[0])
        assert window.length < 1.2 * length


def test_batched_scores_equal_those_of_one_window_at_a_time(network):
    tokens = random_tokens(20_001)
    cores = []
    for window in lay_out(len(tokens), network.windowing):
        with torch.no_grad():
            (scores,) = network.scores(torch.from_numpy(window.tokens(tokens))[None]).numpy()
        cores.append(scores[:, window.core_start - window.start : window.core_end - window.start])
    batched = score_sequence(Runner(network, precision="float32"), tokens)
    assert np.abs(batched.astype(int) - np.concatenate(cores, axis=1)).max() <= 1


@pytest.mark.parametrize("length", [1, 200, 10_000, 10_001])
def test_a_reverse_complement_has_mirrored_scores(network, length):
    runner, tokens = Runner(network), random_tokens(length)
    mirrored = score_sequence(runner, reverse_complement(tokens))[::-1, ::-1]
    assert (score_sequence(runner, tokens) == mirrored).mean() > 0.999


def test_the_given_network_is_left_as_it_was(network):
    score_sequence(Runner(network.train(), precision="bfloat16"), random_tokens(100))
    assert network.training
    assert all(each.dtype == torch.float32 and each.requires_grad for each in network.parameters())


def test_windows_of_only_n_are_intergenic_without_the_network(network, monkeypatch):
    monkeypatch.setattr(type(network), "scores", None)
    scores = score_sequence(Runner(network), np.full(10_000, N, dtype=np.uint8))
    assert (scores[..., 0] == 0).all() and (scores[..., 1:] == NO_SITE).all()


def test_short_contigs_share_batches_and_none_waits_for_long(network):
    runner = Runner(network)
    lengths = [1000, *[300] * 20_000]
    starts = np.cumsum([0, *lengths]).tolist()
    jobs = [
        Job(None, *lay_out(n, network.windowing), at)
        for n, at in zip(lengths, starts, strict=False)
    ]
    batches = list(runner.batches(jobs))
    assert sorted(job.position for batch in batches for job in batch) == starts[:-1]
    assert len(batches) < 150
    assert batches.index([jobs[0]]) < len(batches) / 2
    assert max(len(batch) * batch[0].window.length for batch in batches) <= runner.batch_bases


def test_a_batch_shrinks_after_out_of_memory_and_loses_nothing(network, monkeypatch):
    tokens, plain = random_tokens(50_000), partial(Runner, network, precision="float32")
    expected = score_sequence(plain(), tokens)
    scores, rows, fits = type(network).scores, [], 3

    def scarce(self, batch):
        rows.append(len(batch))
        if len(batch) > fits:
            raise torch.OutOfMemoryError
        return scores(self, batch)

    monkeypatch.setattr(type(network), "scores", scarce)
    assert np.array_equal(score_sequence(plain(), tokens), expected)
    assert rows[0] > fits and sum(count > fits for count in rows) <= 3
    fits = 0
    with pytest.raises(GenecadError, match="one window"):
        score_sequence(plain(), tokens)


def test_several_devices_share_the_batches(network, monkeypatch):
    tokens, plain = random_tokens(20_000), partial(Runner, network, precision="float32")
    expected = score_sequence(plain(), tokens)
    scores, used = type(network).scores, set()
    monkeypatch.setattr(
        type(network), "scores", lambda self, batch: used.add(id(self)) or scores(self, batch)
    )
    assert np.array_equal(score_sequence(plain(["cpu"] * 2, batch_size=1), tokens), expected)
    assert len(used) == 2


def install_gpus(monkeypatch, *capabilities):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: len(capabilities))
    monkeypatch.setattr(torch.cuda, "get_device_capability", capabilities.__getitem__)
    monkeypatch.setattr(torch.cuda, "get_device_name", lambda _: "Tesla V100")
    built = ["sm_75", "sm_80", "sm_86", "sm_90a", "sm_100", "sm_120", "compute_120"]
    monkeypatch.setattr(torch.cuda, "get_arch_list", lambda: built)


def test_a_gpu_that_torch_has_no_code_for_is_left_unused(monkeypatch, caplog):
    install_gpus(monkeypatch, (7, 0), (8, 9), (6, 1), (13, 0))
    assert choose_devices("auto", "0") == [torch.device("cpu")] and "V100" in caplog.text
    assert [device.index for device in choose_devices("cuda", "all")] == [1, 3]
    with pytest.raises(GenecadError, match="no code for GPU 2"):
        choose_devices("cuda", "2")


def test_gpus_are_chosen_by_number(monkeypatch):
    install_gpus(monkeypatch, *[(9, 0)] * 3)
    assert [device.index for device in choose_devices("auto", "all")] == [0, 1, 2]
    assert [device.index for device in choose_devices("cuda", "2, 1")] == [1, 2]
    assert choose_devices("cpu", "0") == [torch.device("cpu")]
    with pytest.raises(GenecadError, match="0 to 2"):
        choose_devices("auto", "3")
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    with pytest.raises(GenecadError, match="no usable GPU"):
        choose_devices("cuda", "0")
