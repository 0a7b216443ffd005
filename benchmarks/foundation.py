"""Speed of the paper-size foundation model through the runner, with random weights.

The base is PlantCAD2-Small and the head has 8 layers of width 1,024. Windows of 8,192 overlap by
half, and each base of the genome counts once, although both strands are scored.
"""

import json
import time
from dataclasses import asdict

import click
import numpy as np
import torch

from genecad.models.foundation import FoundationNetwork
from genecad.models.foundation.caduceus import PLANTCAD_IDS, Sizes
from genecad.scoring.devices import choose_devices
from genecad.scoring.runner import Runner, score_sequence
from genecad.tokens import N

AUTHORS_ON_H100 = 22_020
"""Bases per second of GeneCAD v0.3.0 on an H100 PCIe, from its README."""


@click.command(help=__doc__)
@click.option("--device", type=click.Choice(["auto", "cpu", "cuda"]), default="auto")
@click.option("--precision", type=click.Choice(["auto", "float32", "bfloat16"]), default="auto")
@click.option("--bases", type=int, help="[default: 300,000 on a GPU, 8,192 on a CPU]")
@click.option("--profile", is_flag=True, help="Also list where one pass spends its time.")
def main(device: str, precision: str, bases: int | None, profile: bool) -> None:
    chosen = choose_devices(device, "0")[0]
    on_gpu = chosen.type == "cuda"
    torch.manual_seed(0)
    with chosen:  # Random weights are drawn far faster on a GPU.
        network = FoundationNetwork({"ids": PLANTCAD_IDS, "caduceus": asdict(Sizes())}).eval()
    runner = Runner(network, chosen, precision)
    bases = bases or (300_000 if on_gpu else network.windowing.window)
    tokens = np.random.default_rng(0).integers(N, size=bases, dtype=np.uint8)
    if on_gpu:
        score_sequence(runner, tokens)  # Kernels are chosen and memory is reserved.
    started, used = time.perf_counter(), time.process_time()
    scores = score_sequence(runner, tokens)
    seconds, used = time.perf_counter() - started, time.process_time() - used
    result = {
        "device": torch.cuda.get_device_name(chosen) if on_gpu else "cpu",
        "precision": runner.precision,
        "parameters": sum(each.numel() for each in network.parameters()),
        "bases": bases,
        "bases_per_second": round(bases / seconds),
    }
    if on_gpu:
        result["times_the_authors"] = round(bases / seconds / AUTHORS_ON_H100, 2)
        result["peak_gb"] = round(torch.cuda.max_memory_allocated(chosen) / 1e9, 1)
        window = tokens[: network.windowing.window - 1]
        fast, exact = (
            score_sequence(each, window) * network.scheme.content_step
            for each in (runner, Runner(network, chosen, "float32"))
        )
        result["mean_nats_from_float32"] = round(float(abs(fast - exact).mean()), 4)
    else:
        result["bases_per_cpu_second"] = round(bases / used)
    assert scores.max(axis=-1).min() == 0, "every base has a likeliest class"
    click.echo(json.dumps(result, indent=2))
    if profile:
        with torch.profiler.profile() as profiler:
            score_sequence(runner, tokens[:32_768])
        order = "self_device_time_total" if on_gpu else "self_cpu_time_total"
        click.echo(profiler.key_averages().table(order, row_limit=25, max_name_column_width=50))


if __name__ == "__main__":
    main()
