"""The task of learning genes from annotated genomes."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from statistics import mean
from typing import Any

import numpy as np
import torch

from genecad.decode.options import DecodeOptions
from genecad.io.numeric import Values
from genecad.models import folder
from genecad.models.network import Network
from genecad.scoring.int8 import measure_ranges
from genecad.train.data.augment import Material
from genecad.train.data.batches import Batches
from genecad.train.data.cutting import fill_odds
from genecad.train.data.hold_out import without_first_bases
from genecad.train.data.island_batches import IslandBatches
from genecad.train.data.prepare import Prepared, open_prepared
from genecad.train.data.samples import Sample
from genecad.train.folder import BEST, read_log
from genecad.train.loop import Position, Task
from genecad.train.validate import Annotated, first_pass_of, validate


@dataclass
class Supervised(Task):
    network: Network
    decoder: dict[str, Any]
    prepared: dict[Sample, Path]
    set_aside: dict[Sample, int]
    """How many of a training genome's first bases are held out."""
    material: Material
    held_out: dict[str, Annotated]
    tracks: dict[str, dict[str, Values]]
    """Those of the held-out genomes."""
    provenance: dict[str, Any]
    fine_tuning: bool

    def batches(self, seed: Sequence[int]) -> Batches:
        kind = IslandBatches if self.network.first_pass else Batches
        return kind(self._genomes(), self.material, self.recipe, (self.provenance["seed"], *seed))

    def begin(self, device: torch.device, position: Position) -> None:
        if self.fine_tuning and not position.steps and self.held_out:
            record: dict[str, Any] = {"steps": 0}
            self.say(f"Before training{self.validate(device, record)}")
            self.log(record)
        else:
            self._update_odds(device, trained=self.fine_tuning or position.steps > 0)

    def validate(self, device: torch.device, record: dict[str, Any]) -> str:
        measure_ranges(self.network.eval())
        self.network.train()
        options = DecodeOptions(**self.decoder)
        figures = record["validation"] = validate(
            self.network, options, self.held_out, device, self.tracks
        )
        if all(merit(record) >= merit(other) for other in read_log(self.folder)):
            folder.save(self.folder / BEST, self.network, self.decoder, self.provenance | record)
        self._update_odds(device, trained=True)
        return "".join(f", {name} {100 * each['gene_f1']:.1f}" for name, each in figures.items())

    def _genomes(self, mode: str = "r") -> partial[list[Prepared]]:
        cell = self.network.windowing.grid if self.network.first_pass else 0
        return partial(_open_genomes, self.prepared, self.set_aside, self.folder, cell, mode)

    def _update_odds(self, device: torch.device, trained: bool) -> None:
        """In place, so that the processes which make windows see the new odds."""
        if self.network.first_pass:
            first_pass = first_pass_of(self.network, device) if trained else None
            for genome in self._genomes("r+")():
                assert genome.odds is not None
                fill_odds(genome.odds, genome.tokens, genome.labels, genome.cell, first_pass)


def merit(record: dict[str, Any]) -> float:
    return mean([figures["gene_f1"] for figures in record["validation"].values()] or [0])


def _open_genomes(
    prepared: dict[Sample, Path], set_aside: dict[Sample, int], run: Path, cell: int, mode: Any
) -> list[Prepared]:
    genomes = []
    for sample, path in prepared.items():
        genome = without_first_bases(open_prepared(sample, path), set_aside.get(sample, 0))
        if cell:
            (odds := run / "odds" / path.name).parent.mkdir(exist_ok=True)
            odds.touch()
            mapped = np.memmap(odds, np.int8, mode, shape=(2, -(-len(genome.tokens) // cell)))
            genome = replace(genome, odds=np.asarray(mapped), cell=cell)
        genomes.append(genome)
    return genomes
