"""Tests and times prediction, training and the foundation path on a GPU, in under ten minutes.

Prediction runs on the given genomes, repeated to size, and training on the bundled example.
"""

import json
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import click
import numpy as np
from measuring import GENECAD, measure
from scale import write_genome

from genecad.cli.example import GENOME, REFERENCE
from genecad.io.fasta import read_fasta

HERE = Path(__file__).parent
TRAINING = {
    "compact": "--window 20736 --batch-size 64 --steps 60 --gene-loss 25 --from compact",
    "tiberius": "--family tiberius --set size=2M --batch-size 32 --steps 20",
}


def time_prediction(genomes: list[str], mb: int, work: Path) -> None:
    bases = np.concatenate([tokens for path in genomes for _, tokens in read_fasta(path)])
    measure(*GENECAD, "example", "-q", "-o", work / "warm")  # A first run compiles.
    for device, size in (("cpu", mb // 10), ("cuda", mb)):
        fasta = write_genome(work / f"{device}.fa", bases, size * 10**6, size * 10**5)
        cost = measure(*GENECAD, "predict", "-q", "--device", device, "-i", fasta, "-o", work)
        print(
            f"predict on {device}: {size} Mb in {cost.wall:.1f} s, {size / cost.wall:.1f} Mb/s, "
            f"{cost.cpu:.0f} CPU s, {cost.peak_mb} MB",
            flush=True,
        )


def time_training(work: Path) -> None:
    (sheet := work / "samples.csv").write_text(f"fasta,annotation\n{GENOME},{REFERENCE}\n")
    for name, options in TRAINING.items():
        common = "--samples", sheet, "--device", "cuda", "--reviews", "1", "-o", work / name
        measure(*GENECAD, "train", *common, *options.split(), stderr=subprocess.DEVNULL)
        last = json.loads((work / name / "log.jsonl").read_text().splitlines()[-1])
        print(f"train {name}: {last['bases'] / last['minutes'] / 6e7:.1f} Mb/s", flush=True)


@click.command(help=__doc__)
@click.argument("genomes", nargs=-1, required=True, type=click.Path(exists=True))
@click.option("--mb", default=1000, show_default=True, help="The size to annotate.")
def main(genomes: list[str], mb: int) -> None:
    tests = HERE.parent / "tests" / "test_gpu.py"
    subprocess.run([sys.executable, "-m", "pytest", "-q", tests], check=True)
    with TemporaryDirectory() as scratch:
        time_prediction(genomes, mb, Path(scratch))
        time_training(Path(scratch))
    subprocess.run([sys.executable, HERE / "foundation.py", "--device", "cuda"], check=True)


if __name__ == "__main__":
    main()
