"""One training run: a sample sheet in, a saved model out."""

import json
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import asdict, dataclass, field, replace
from functools import partial
from itertools import islice
from multiprocessing import get_context
from pathlib import Path
from statistics import mean
from typing import Any

import numpy as np
import torch

from genecad.decode.options import DecodeOptions
from genecad.errors import GenecadError
from genecad.io.atomic import atomic_path
from genecad.io.numeric import NumericTracks
from genecad.models import folder
from genecad.models.compact import CompactNetwork
from genecad.models.network import Network
from genecad.schemes import FRAMED
from genecad.tokens import letter_cases
from genecad.train.calibrate import calibrate, calibration_bases
from genecad.train.data.batches import Batches
from genecad.train.data.material import gather_material
from genecad.train.data.prepare import (
    Prepared,
    annotated_sequences,
    fingerprint,
    open_prepared,
    prepare,
    sequence_tracks,
)
from genecad.train.data.samples import Sample, read_samples
from genecad.train.hardware import Hardware, fit
from genecad.train.loop import Budget, Loop, Spent
from genecad.train.losses.genes import GeneLoss
from genecad.train.losses.objective import Objective
from genecad.train.recipe import RECIPES
from genecad.train.validate import Annotated, validate

FINE_TUNING_RATE = 0.1
"""Of the family's learning rate."""


@dataclass(frozen=True)
class Plan:
    """What decides a run's result. A run resumes only under the same plan."""

    family: str = "compact"
    architecture: dict[str, Any] = field(default_factory=dict)
    recipe: dict[str, Any] = field(default_factory=dict)
    start_from: str | None = None
    teachers: tuple[str, ...] = ()
    seed: int = 0


def train(
    sheet: Path,
    output: Path,
    plan: Plan,
    budget: Budget,
    hardware: Hardware,
    cache: Path,
    say: Callable[[str], None] = print,
) -> Path:
    """Trains, or goes on with the run in `output`. Gives the folder of the best model."""
    samples = read_samples(sheet)
    torch.manual_seed(plan.seed)
    network, decoder = _starting_point(plan)
    recipe = RECIPES[network.family]
    if plan.start_from:
        recipe = replace(recipe, learning_rate=FINE_TUNING_RATE * recipe.learning_rate)
    recipe = replace(recipe, **plan.recipe)
    grid = network.windowing.grid
    recipe = replace(recipe, window=-(-recipe.window // grid) * grid)
    if network.inputs.track_columns and recipe.augmentation:
        raise GenecadError("numeric tracks do not follow mutated DNA: give --augmentation 0")
    teachers = [folder.load(name).network for name in plan.teachers]
    if recipe.gene_loss and network.scheme != FRAMED:
        raise GenecadError("--gene-loss is only for compact models")
    gene_loss = (
        GeneLoss(DecodeOptions(**decoder), FRAMED, recipe.gene_loss) if recipe.gene_loss else None
    )
    objective = Objective(network, teachers, recipe.teacher_share, gene_loss)

    say("Reading and labelling the genomes")
    folders = prepare_samples(sheet, cache, hardware.loader_workers)
    held_out: dict[str, Annotated] = {
        each.name: list(annotated_sequences(each)) for each in samples if each.role == "validate"
    }
    tracks = {each.name: dict(sequence_tracks(each)) for each in samples if each.name in held_out}
    genomes = [open_prepared(sample, path) for sample, path in folders.items()]
    _check_inputs(network, samples, genomes, held_out)
    data = [[each.role, each.weight, each.missing, fingerprint(each)] for each in samples]
    claim(output, {**asdict(plan), "samples": data})
    material = gather_material(
        genomes, samples, (tokens for genome in held_out.values() for _, tokens, _ in genome)
    )
    say(f"Training on {sum(len(genome.genes) for genome in genomes):,} genes")

    def review(spent: Spent, loss: float, device: torch.device) -> None:
        if isinstance(network, CompactNetwork):
            windows = calibration_bases(spent.windows * recipe.window) // recipe.window
            sample = islice(batches((spent.steps,)), 1 + windows // recipe.batch_size)
            calibrate(network, (batch.tokens for batch in sample))
        figures = validate(network, DecodeOptions(**decoder), held_out, device, tracks)
        record = spent.record(recipe.window, loss) | {"validation": figures}
        scores = "".join(f", {name} {100 * each['gene_f1']:.1f}" for name, each in figures.items())
        say(f"{min(spent.share_of(budget), 1):.0%}, step {spent.steps:,}: loss {loss:.4f}{scores}")
        log = output / "log.jsonl"
        earlier = map(json.loads, log.read_text().splitlines() if log.exists() else [])
        if all(_merit(record) >= _merit(other) for other in earlier):
            names = [sample.name for sample in samples if sample.role != "validate"]
            training = {"samples": names, "recipe": asdict(recipe), "seed": plan.seed, **record}
            folder.save(output / "model", network, decoder, training)
        with log.open("a") as file:
            file.write(json.dumps(record) + "\n")

    def batches(seed: Any) -> Batches:
        return Batches(folders, material, recipe, (plan.seed, *seed))

    checkpoint = output / "checkpoint.pt"
    workers = hardware.loader_workers
    fit(Loop(network, objective, batches, review, recipe, budget, checkpoint, workers), hardware)
    return output / "model"


def _check_inputs(
    network: Network, samples: list[Sample], genomes: list[Prepared], held_out: dict[str, Annotated]
) -> None:
    pieces = {each.sample.name: np.array_split(each.tokens, 100) for each in genomes}
    pieces |= {name: [tokens for _, tokens, _ in each] for name, each in held_out.items()}
    for sample in (each for each in samples if each.name in pieces):
        # Only a model that reads the mask is worth a pass over the genome.
        seen = pieces[sample.name] if network.inputs.soft_mask else []
        cases = set[str]().union(*map(letter_cases, seen))
        network.inputs.check(sample.name, cases, NumericTracks(sample.tracks).columns)


def _merit(record: dict[str, Any]) -> float:
    return mean([figures["gene_f1"] for figures in record["validation"].values()] or [0])


def _starting_point(plan: Plan) -> tuple[Network, dict[str, Any]]:
    saved = folder.load(plan.start_from) if plan.start_from else None
    kind = type(saved.network) if saved else folder.network_class(plan.family)
    try:
        network = kind(**(saved.network.architecture if saved else {}) | plan.architecture)
        if saved:
            network.load_state_dict(saved.network.state_dict())
        else:
            network.begin_training()
    except (TypeError, RuntimeError) as error:
        raise GenecadError(f"--set does not suit this {kind.family} model: {error}") from error
    return network, saved.decoder if saved else network.default_decoder


def prepare_samples(sheet: Path, cache: Path, workers: int) -> dict[Sample, Path]:
    """The folder of each training genome's arrays, made where `cache` lacks it."""
    samples = [sample for sample in read_samples(sheet) if sample.role == "train"]
    task = partial(prepare, cache=cache)
    if workers < 2 or all((cache / fingerprint(sample)).is_dir() for sample in samples):
        return {sample: task(sample) for sample in samples}
    with ProcessPoolExecutor(workers, get_context("spawn")) as pool:
        return dict(zip(samples, pool.map(task, samples), strict=True))


def claim(output: Path, plan: dict[str, Any]) -> None:
    """Marks the folder as this run's, so that no other run resumes it or overwrites its model."""
    wanted = json.loads(json.dumps(plan))
    marker = output / "run.json"
    if (output / "checkpoint.pt").exists() or (output / "model").exists():
        found = json.loads(marker.read_text()) if marker.exists() else {}
        if changed := [key for key in wanted if wanted[key] != found.get(key, ())]:
            raise GenecadError(
                f"{output} holds another run, which differs in: {', '.join(changed)}. "
                "Choose a new folder. `genecad train --from` goes on from a run's model."
            )
    output.mkdir(parents=True, exist_ok=True)
    with atomic_path(marker) as temporary:
        temporary.write_text(json.dumps(wanted, indent=2) + "\n")
