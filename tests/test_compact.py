"""The shipped model, and its fast paths against plain float32."""

import copy
import os
import subprocess
import sys

import numpy as np
import pytest
import torch

from genecad.decode.decoder import Decoder
from genecad.decode.options import DecodeOptions
from genecad.genes import STRANDS
from genecad.io.fasta import read_fasta
from genecad.models import folder
from genecad.models.compact.layers import CELL, gather_taps
from genecad.models.framed import quantize_framed
from genecad.schemes import FRAMED
from genecad.scoring.cpu_layers import as_array
from genecad.scoring.fused import ZERO_POINT, normed_taps, round_scores
from genecad.scoring.int8 import CALIBRATION_FASTA, has_int8, measure_ranges
from genecad.scoring.runner import Job, Runner, score_sequence
from genecad.scoring.windows import lay_out
from genecad.tokens import reverse_complement


@pytest.fixture(scope="module")
def model():
    return folder.load()


@pytest.fixture(scope="module")
def tokens():
    """Not the part of the example that int8 is calibrated on."""
    return next(read_fasta(CALIBRATION_FASTA))[1][100_000:200_001]


def runner(model, precision, **options):
    if precision == "int8" and not has_int8(model.network, torch.device("cpu")):
        pytest.skip("needs an x86 processor with AVX2")
    return Runner(model.network, precision=precision, **options)


def chains(model, tokens, scores, confidence=0):
    decoder = Decoder(model.network.scheme, DecodeOptions(**model.decoder))
    return {
        gene.transcripts[0].cds
        for strand, track in zip(STRANDS, scores, strict=True)
        for gene in decoder.genes("s", strand, tokens, track)
        if gene.transcripts[0].confidence >= confidence
    }


@pytest.mark.parametrize("precision", ["bfloat16", "int8"])
def test_low_precision_gives_the_scores_and_genes_of_float32(model, tokens, precision):
    plain, fast = (
        score_sequence(runner(model, each, skip_intergenic=False), tokens)
        for each in ("float32", precision)
    )
    likely = plain[..., len(FRAMED.content) :] > -40
    errors = (plain.astype(int) - fast)[..., len(FRAMED.content) :][likely] * FRAMED.site_step
    assert np.abs(errors).mean() < 0.15
    clear_cut = chains(model, tokens, plain, confidence=0.6)
    assert len(clear_cut) > 8 and clear_cut <= chains(model, tokens, fast)


@pytest.mark.parametrize("precision", ["float32", "int8"])
def test_skipping_intergenic_cells_keeps_the_genes(model, tokens, precision):
    plain, fast = (
        score_sequence(runner(model, precision, skip_intergenic=skip), tokens)
        for skip in (False, True)
    )
    for one, other in ((plain, fast), (fast, plain)):
        assert chains(model, tokens, one, confidence=0.7) <= chains(model, tokens, other)
    assert (plain != fast).any()


@pytest.mark.parametrize("precision", ["float32", "int8"])
def test_scores_do_not_depend_on_a_window_s_neighbours(model, tokens, precision):
    default, pieces = runner(model, precision), tokens[: 400 * CELL].reshape(20, -1)
    jobs = [Job(piece, *lay_out(len(piece), default.windowing), 0) for piece in pieces]

    def rows(scored):
        return np.concatenate([rows for strands in scored for each in strands for _, rows in each])

    alone = rows(strands for job in jobs for strands in default.run([job]))
    assert (rows(default.run(jobs)) == alone).mean() > 0.9999


def test_the_saved_ranges_are_those_of_the_shipped_weights(model):
    fresh = copy.deepcopy(model.network)
    for buffer in fresh.buffers():
        buffer.zero_()
    measure_ranges(fresh)
    for name, measured in fresh.named_buffers():
        if name != "gate":
            assert torch.allclose(measured, model.network.get_buffer(name), rtol=0.02), name


def test_int8_is_right_on_processors_without_vnni():
    check = f"{__file__}::test_low_precision_gives_the_scores_and_genes_of_float32[int8]"
    script = (
        "import sys, pytest, torch\n"
        "torch.cpu.get_capabilities = lambda: dict(avx2=True, avx512_vnni=False, avx_vnni=False)\n"
        f"sys.exit(pytest.main(['-q', {check!r}]))"
    )
    limited = {**os.environ, "ONEDNN_MAX_CPU_ISA": "AVX2"}
    assert subprocess.run([sys.executable, "-c", script], env=limited, timeout=600).returncode == 0


def test_a_reverse_complement_gives_mirrored_genes(model, tokens):
    default, length = runner(model, "auto"), len(tokens)
    forward = chains(model, tokens, score_sequence(default, tokens))
    flipped = reverse_complement(tokens)
    mirrored = chains(model, flipped, score_sequence(default, flipped))
    assert forward == {
        tuple((length - end, length - start) for start, end in reversed(cds)) for cds in mirrored
    }


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_compiled_rounding_gives_the_plain_scores(dtype):
    torch.manual_seed(0)
    logits = (8 * torch.randn(3, 2, 50, 21)).to(dtype)
    scores = torch.empty(logits.shape, dtype=torch.int8)
    round_scores(as_array(logits), as_array(scores))
    assert torch.equal(scores, quantize_framed(logits.float()))


@pytest.mark.parametrize(
    ("length", "dilation", "opposite"), [(9, 2, False), (1, 27, True), (7, 3, True)]
)
def test_compiled_taps_are_the_plain_ones_rounded(length, dilation, opposite):
    torch.manual_seed(0)
    steps, weight, bias = torch.randn(2, 2, length, 24) + 1, 60 * torch.randn(24), torch.randn(24)
    taps = torch.empty((2, 2, length, 3 + opposite, 24), dtype=torch.uint8)
    runs = np.arange(5) * length
    normed_taps(as_array(steps), runs, weight.numpy(), bias.numpy(), 1e-5, dilation, as_array(taps))
    normed = torch.layer_norm(steps, (24,), weight, bias).clamp(-128, 127)
    plain = gather_taps(normed, (-dilation, 0, dilation), opposite)
    assert (taps.flatten(3).float() - ZERO_POINT - plain).abs().max() < 0.501


def test_gathered_taps_are_a_dilated_convolution():
    torch.manual_seed(0)
    steps, weight = torch.randn(1, 2, 30, 4), torch.randn(5, 3, 4)
    plain = torch.conv1d(steps[0].mT, weight.mT, padding=7, dilation=7).mT
    assert torch.allclose(gather_taps(steps, (-7, 0, 7))[0] @ weight.flatten(1).T, plain, atol=1e-5)


def test_runs_of_steps_do_not_see_each_other():
    torch.manual_seed(0)
    steps, runs, offsets = torch.randn(1, 1, 30, 4), torch.tensor([0, 2, 11, 11, 30]), (-3, 0, 3)
    apart = [gather_taps(run, offsets) for run in steps.tensor_split(runs[1:-1], dim=2)]
    assert torch.equal(gather_taps(steps, offsets, runs=runs), torch.cat(apart, dim=2))

    taps = torch.empty((30, 3, 4), dtype=torch.uint8)
    weight, bias = torch.full((4,), 50.0), torch.zeros(4)
    normed_taps(as_array(steps), runs.numpy(), weight.numpy(), bias.numpy(), 1e-5, 3, taps.numpy())
    plain = gather_taps(torch.layer_norm(steps, (4,), weight, bias), offsets, runs=runs)
    assert (taps.flatten(1).float() - ZERO_POINT - plain).abs().max() < 0.501


def test_the_shipped_model_is_small():
    assert sum(path.stat().st_size for path in folder.SHIPPED.glob("compact/*")) < 25e6
