"""One training run: a sample sheet in, a saved model out."""

from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import asdict, dataclass, field, replace
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import numpy as np
import torch

from genecad.decode.options import DecodeOptions
from genecad.errors import GenecadError
from genecad.io.numeric import NumericTracks
from genecad.models import folder
from genecad.models.network import Network
from genecad.tokens import letter_cases
from genecad.train.data.hold_out import first_bases, held_out_bases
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
from genecad.train.folder import MODEL, claim, read_log, unfinished
from genecad.train.hardware import Hardware, fit
from genecad.train.loop import Budget
from genecad.train.losses.genes import GeneLoss
from genecad.train.losses.objective import Objective
from genecad.train.recipe import RECIPES, Recipe
from genecad.train.supervised import Supervised, merit
from genecad.train.validate import Annotated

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
    hardware.chosen()  # So that a missing GPU shows before the genomes are read.
    torch.manual_seed(plan.seed)
    network, decoder = _starting_point(plan)
    recipe = _recipe(plan, network)
    teachers = [folder.load(name).network for name in plan.teachers]
    gene_loss = None
    if recipe.gene_loss:
        gene_loss = GeneLoss(DecodeOptions(**decoder), network.scheme, recipe.gene_loss)
    objective = Objective(network, teachers, recipe.teacher_share, gene_loss)

    prepared = prepare_samples(sheet, cache, hardware.threads, say)
    held_out: dict[str, Annotated] = {
        each.name: list(annotated_sequences(each)) for each in samples if each.role == "validate"
    }
    tracks = {each.name: dict(sequence_tracks(each)) for each in samples if each.name in held_out}
    genomes = [open_prepared(sample, path) for sample, path in prepared.items()]
    _check_inputs(network, samples, genomes, held_out)
    set_aside = {}
    if plan.start_from and not held_out:
        largest = max(genomes, key=lambda genome: len(genome.genes))
        name = largest.sample.name
        if count := held_out_bases(largest):
            say(f"No row has the role validate, so the first {count:,} bases of {name} take it")
            set_aside[largest.sample], held_out[name] = count, first_bases(largest, count)
            tracks[name] = dict(sequence_tracks(largest.sample))
        else:
            say("There are too few genes to validate on, so the result may be worse than the start")
    data = [[each.role, each.weight, each.missing, fingerprint(each)] for each in samples]
    claim(output, {**asdict(plan), "samples": data})
    material = gather_material(
        genomes, samples, (tokens for genome in held_out.values() for _, tokens, _ in genome)
    )
    say(f"Training on {sum(len(genome.genes) for genome in genomes):,} genes")

    names = [sample.name for sample in samples if sample.role != "validate"]
    task = Supervised(
        network,
        objective,
        recipe,
        output,
        say,
        decoder,
        prepared,
        set_aside,
        material,
        held_out,
        tracks,
        provenance={"samples": names, "recipe": asdict(recipe), "seed": plan.seed},
        fine_tuning=bool(plan.start_from),
    )
    with unfinished(output):
        fit(task, budget, hardware)
    _compare_with_start(read_log(output), say)
    return output / MODEL


def _recipe(plan: Plan, network: Network) -> Recipe:
    recipe = RECIPES[network.family.partition("-")[0]]
    if plan.start_from:
        recipe = replace(recipe, learning_rate=FINE_TUNING_RATE * recipe.learning_rate)
    recipe = replace(recipe, **plan.recipe)
    if network.inputs.track_columns and recipe.augmentation:
        raise GenecadError("numeric tracks do not follow mutated DNA: give --augmentation 0")
    if recipe.gene_loss and not network.scheme.sites:
        raise GenecadError("--gene-loss is only for compact models")
    grid = network.windowing.grid
    return replace(recipe, window=-(-recipe.window // grid) * grid)


def _compare_with_start(log: list[dict[str, Any]], say: Callable[[str], None]) -> None:
    if log[0]["steps"]:
        return
    before, after = merit(log[0]), max(map(merit, log[1:]))
    say(f"Mean gene F1 was {100 * before:.1f} before training, and {100 * after:.1f} at best after")
    if after < before:
        say("Training did not help, so the model has the starting weights")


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


def _starting_point(plan: Plan) -> tuple[Network, dict[str, Any]]:
    saved = folder.load(plan.start_from) if plan.start_from else None
    kind = type(saved.network) if saved else folder.network_class(plan.family)
    try:
        network = kind(**(saved.network.architecture if saved else {}) | plan.architecture)
        if saved:
            network.load_state_dict(saved.network.state_dict())
            if not plan.architecture.keys() & {"window", "margin"}:
                network.windowing = saved.network.windowing
        network.begin_training(fresh=not saved)
    except (TypeError, RuntimeError) as error:
        raise GenecadError(f"--set does not suit this {kind.family} model: {error}") from error
    return network, saved.decoder if saved else network.default_decoder


def prepare_samples(
    sheet: Path, cache: Path, threads: int, say: Callable[[str], None]
) -> dict[Sample, Path]:
    """The folder of each training genome's arrays, made where `cache` lacks it."""
    say("Reading and labelling the genomes")
    samples = [sample for sample in read_samples(sheet) if sample.role == "train"]
    task = partial(prepare, cache=cache)
    workers = min(threads, sum(not (cache / fingerprint(each)).is_dir() for each in samples))
    if workers < 2:
        folders = list(map(task, samples))
    else:
        with ProcessPoolExecutor(workers, get_context("spawn")) as pool:
            folders = list(pool.map(task, samples))
    for sample, path in zip(samples, folders, strict=True):
        say(open_prepared(sample, path).account)
    return dict(zip(samples, folders, strict=True))
