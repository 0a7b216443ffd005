"""The GPU's results against the CPU's. CI has no GPU; `benchmarks/gpu.py` runs these."""

import numpy as np
import pytest
import torch

import genecad
from genecad.cli.example import GENOME
from genecad.io.fasta import read_fasta
from genecad.models import folder
from genecad.models.tiberius import TiberiusNetwork
from genecad.scoring.runner import Runner, score_sequence

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")


@pytest.mark.parametrize("make", [lambda: folder.load().network, lambda: TiberiusNetwork((8, 8))])
def test_a_gpu_gives_the_scores_of_the_cpu(make):
    network, tokens = make(), next(read_fasta(GENOME))[1][:50_000]
    cpu, gpu = (
        score_sequence(Runner(network, on, "float32", skip_intergenic=False), tokens)
        for on in ("cpu", "cuda")
    )
    assert (np.abs(cpu.astype(int) - gpu) <= 1).mean() > 0.999


def test_a_gpu_finds_the_confident_genes_of_the_cpu(tmp_path):
    def found(device, confidence):
        genes = genecad.predict(GENOME, output=tmp_path / device, device=device)
        transcripts = (gene.transcripts[0] for gene in genes)
        return {each.cds for each in transcripts if each.confidence >= confidence}

    assert set() < found("cpu", 0.7) <= found("cuda", 0)


def test_an_lstm_learns_in_mixed_precision_as_in_float32():
    torch.manual_seed(0)
    network = TiberiusNetwork((16, 16)).cuda()
    tokens = torch.randint(4, (2, 999), dtype=torch.uint8, device="cuda")
    gradients = []
    for mixed in (False, True):
        with torch.autocast("cuda", torch.bfloat16, enabled=mixed):
            loss = -network(tokens).float().log_softmax(-1)[..., 4].mean()
        gradients.append(torch.autograd.grad(loss, network.lstm.weight_hh_l0)[0].flatten())
    assert torch.cosine_similarity(*gradients, dim=0) > 0.98
