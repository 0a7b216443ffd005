"""Sets a part of a training genome aside, for a sheet that has no validation genome."""

from dataclasses import replace

import numpy as np

from genecad.train.data.prepare import Prepared, annotated_sequences
from genecad.train.validate import Annotated

SHARE, FEWEST_GENES, MOST_GENES = 0.1, 20, 500


def held_out_bases(genome: Prepared) -> int:
    """How many of its first bases to set aside: none if too few genes would show anything."""
    count = min(int(SHARE * len(genome.genes)), MOST_GENES)
    if count < FEWEST_GENES:
        return 0
    genes = genome.genes[genome.genes[:, 0].argsort()]
    return int(genes[:count, 1].max())


def first_bases(genome: Prepared, count: int) -> Annotated:
    pieces = []
    for name, tokens, genes in annotated_sequences(genome.sample):
        if genes and count > 0:
            pieces.append((name, tokens[:count], [gene for gene in genes if gene.end <= count]))
            count -= len(tokens)
    return pieces


def without_first_bases(genome: Prepared, count: int) -> Prepared:
    return replace(
        genome,
        borders=np.unique(genome.borders.clip(count)),
        genes=genome.genes[genome.genes[:, 0] >= count],
        decoys=genome.decoys[genome.decoys[:, 0] >= count],
    )
