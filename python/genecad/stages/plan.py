"""From a genome store to shards that can each be scored on another machine."""

from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np

from genecad.errors import GenecadError
from genecad.evidence.store import Evidence
from genecad.genes import STRANDS
from genecad.identifiers import chromosome_labels
from genecad.io.formats import Header
from genecad.io.stage_files import files_in
from genecad.io.store import NUMERIC, TOKENS, Intervals, Sequences, Store, Track, write_store
from genecad.stages.evidence import check_genome
from genecad.stages.shards import Shard, divide
from genecad.version import __version__

FLANK = 1 << 20
"""Bases kept beyond a cut. No model's window may be longer."""


@dataclass(frozen=True)
class ShardInput:
    """A shard, and the store that has its bases: its own, or the whole genome's."""

    source: Store
    plan: Header
    shard: Shard
    sequences: Sequences
    evidence: Evidence | None = None

    @classmethod
    def open(cls, path: Path, evidence: Evidence | None = None) -> "ShardInput":
        store = Store(path, "tokens")
        check_genome(evidence, store)
        shard = Shard(**store.header["shard"])
        return cls(store, store.header["plan"], shard, store.sequences(), evidence)

    def hinted(self, name: str) -> list[Intervals]:
        """For each strand of a sequence, the stretches that a first pass must not skip."""
        nothing = np.empty((0, 2), dtype=np.int64)
        return [self.evidence.spans(name, each) if self.evidence else nothing for each in STRANDS]

    @property
    def header(self) -> Header:
        return {
            "genecad": __version__,
            "genome": self.source.header["genome"],
            "plan": self.plan,
            "shard": asdict(self.shard),
            "hints": self.evidence.header["spans"] if self.evidence else None,
        }


def plan(
    genome: Store, shard_size: int, evidence: Evidence | None = None
) -> list[list[ShardInput]]:
    """The genome's shards, by group."""
    sequences = genome.sequences()
    groups = divide(sequences.borders, shard_size)
    header = {
        "shard_size": shard_size,
        "groups": len(groups),
        "chromosomes": chromosome_labels(sequences.names),
    }
    return [
        [
            ShardInput(genome, header, shard, sequences.within(shard.start, shard.end), evidence)
            for shard in group
        ]
        for group in groups
    ]


def write_shards(genome: Store, folder: Path, shard_size: int) -> list[Path]:
    inputs = {
        folder / each.shard.file_name("tokens"): each
        for group in plan(genome, shard_size)
        for each in group
    }
    for path in files_in(folder, "tokens"):
        if path not in inputs:
            raise GenecadError(f"{path}: this shard is of another plan. Choose an empty folder.")
    tokens, numeric = Track([genome], TOKENS), genome.numeric_tracks()
    for path, each in inputs.items():
        start = max(each.shard.start - FLANK, int(each.sequences.borders[0]))
        end = min(each.shard.end + FLANK, int(each.sequences.borders[-1]))
        with write_store(path) as writer:
            header = each.header | {"name": genome.header["name"], "origin": start}
            writer.describe("tokens", header, each.sequences)
            writer.copy_tokens(tokens, start, end)
            if numeric:
                columns = genome.header["genome"]["track_columns"]
                array = writer.array(NUMERIC, np.float16, (columns,))
                for piece in numeric.pieces(start, end):
                    array.append(piece)
    return list(inputs)
