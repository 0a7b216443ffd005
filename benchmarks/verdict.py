"""The verdict on genomes as they are, hard-masked and unpolished.

python benchmarks/verdict.py OUTPUT SET... [--mask SET] [--indels SET] [--model FOLDER]

Each SET is a folder with genome.fa.gz, and is annotated with --adapt no. --mask hard-masks one by
its repeats.bed.gz, and --indels gives one a one-base indel every 2 kb. The results stay in OUTPUT.
"""

import argparse
import json
import subprocess
from pathlib import Path

import numpy as np
from measuring import GENECAD, measure

from genecad.io.bed import read_intervals
from genecad.io.fasta import read_fasta
from genecad.io.products import fasta_record
from genecad.tokens import N, to_letters

GENOME = "genome.fa.gz"
INDEL_SPACING = 2000


def hard_masked(folder: Path) -> str:
    repeats, text = read_intervals(folder / "repeats.bed.gz"), ""
    for name, bases in read_fasta(folder / GENOME):
        for start, end in repeats.get(name, ()):
            bases[start:end] = N
        text += fasta_record(name, to_letters(bases))
    return text


def with_indels(folder: Path) -> str:
    rng, text = np.random.default_rng(0), ""
    for name, bases in read_fasta(folder / GENOME):
        copies = np.ones(len(bases), np.int8)
        places = rng.integers(len(bases), size=len(bases) // INDEL_SPACING)
        copies[places] = rng.choice((0, 2), len(places))
        text += fasta_record(name, to_letters(np.repeat(bases, copies)))
    return text


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("output", type=Path)
    parser.add_argument("sets", type=Path, nargs="*")
    parser.add_argument("--mask", type=Path)
    parser.add_argument("--indels", type=Path)
    parser.add_argument("--model", default="compact")
    given = parser.parse_args()
    genomes = {}
    given.output.mkdir(parents=True, exist_ok=True)
    for spoil, folder in ((with_indels, given.indels), (hard_masked, given.mask)):
        if folder:
            genomes[spoil.__name__] = path = given.output / f"{spoil.__name__}.fa"
            path.write_text(spoil(folder))
    genomes |= {each.name: each / GENOME for each in given.sets}
    for name, genome in genomes.items():
        options = ("-o", given.output / name, "-s", name, "--adapt", "no", "--model", given.model)
        measure(*GENECAD, "predict", "-i", genome, *options, stderr=subprocess.DEVNULL)
        summary = json.loads((given.output / name / f"{name}_GeneCAD_summary.json").read_bytes())
        print(f"{name}:", *summary["warnings"] or ["no warning"], sep="\n  ", flush=True)


if __name__ == "__main__":
    main()
