"""What adapting gains and costs, as whole processes on one core.

Each input is a folder with genome.fa.gz and annotation.gff3.gz, or a FASTA file without a
reference. `random` stands for 1 Mb of random DNA with 60% GC.
"""

import json
import random
from pathlib import Path
from tempfile import TemporaryDirectory

import click
from measuring import GENECAD, measure

from genecad.evaluation import evaluate


def files_of(given: Path, work: Path) -> tuple[Path, Path | None]:
    if given.is_dir():
        return given / "genome.fa.gz", given / "annotation.gff3.gz"
    if str(given) != "random":
        return given, None
    letters = random.Random(0).choices("ACGT", (2, 3, 3, 2), k=10**6)
    (fasta := work / "random.fa").write_text(f">random\n{''.join(letters)}\n")
    return fasta, None


@click.command(help=__doc__)
@click.argument("inputs", nargs=-1, required=True, type=click.Path(path_type=Path))
@click.option("--modes", default="no,auto,yes", show_default=True, help="Values of --adapt.")
@click.option("--model", default="compact", show_default=True)
@click.option("-o", "--output", type=click.Path(path_type=Path), help="Keep the results here.")
def main(inputs: tuple[Path, ...], modes: str, model: str, output: Path | None) -> None:
    print("| Input | `--adapt` | Outcome | Rounds | Genes | Gene F1 | CPU s | Peak MB |")
    print("|---" * 8 + "|")
    with TemporaryDirectory() as scratch:
        for given in inputs:
            fasta, reference = files_of(given, Path(scratch))
            for mode in modes.split(","):
                folder = Path(output or scratch, given.name, mode)
                options = "-s", "g", "-c", "1", "--device", "cpu", "--model", model, "--adapt", mode
                cost = measure(*GENECAD, "predict", "-i", fasta, "-o", folder, *options)
                summary = json.loads((folder / "g_GeneCAD_summary.json").read_text())
                told = summary.get("adaptation", {"outcome": "not tried", "rounds": 0})
                f1 = ""
                if reference:
                    figures = evaluate(reference, folder / "g_GeneCAD_final.gff")
                    f1 = f"{100 * figures['cds']['locus']['f1']:.1f}"
                print(
                    f"| {given.name} | {mode} | {told['outcome']} | {told['rounds']} "
                    f"| {summary['genes']['final']:,} | {f1} | {cost.cpu:.0f} | {cost.peak_mb} |",
                    flush=True,
                )


if __name__ == "__main__":
    main()
