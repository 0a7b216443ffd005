"""Times the commands other than `predict` and its stages, on the bundled example and on a genome.

The folder has genome.fa.gz and annotation.gff3.gz. `curate` uses a language model of `pretrain`'s
default size, which the row before it trains for a few steps: its weights do not change the time.
"""

from pathlib import Path
from tempfile import TemporaryDirectory

import click
from measuring import GENECAD, measure

from genecad.cli.example import GENOME, REFERENCE


def costs(fasta: Path, annotation: Path, work: Path) -> dict[str, str]:
    (work / "g.fa.gz").symlink_to(fasta.resolve())
    (work / "g.gff3.gz").symlink_to(annotation.resolve())
    (work / "samples.csv").write_text("fasta,annotation\ng.fa.gz,g.gff3.gz\n")
    measure(*GENECAD, "predict", "-q", "-i", "g.fa.gz", "-o", "out", cwd=work)
    commands = {
        "`evaluate`": "evaluate --ref g.gff3.gz --pred out/g_GeneCAD_final.gff --fasta g.fa.gz",
        "`refine`": "refine out/g_GeneCAD_raw.gff -i g.fa.gz -o refined.gff",
        "`train --prepare-only`": "train --samples samples.csv -o run --prepare-only",
        "`train`, 20 steps": "train --samples samples.csv -o run --steps 20 --reviews 1",
        "`pretrain`, 5 windows": "pretrain g.fa.gz -o base --steps 5 --batch-size 1 --reviews 1",
        "`curate --window 32`": (
            "curate --samples samples.csv --model base/model --window 32 --min-score 0 -o curated"
        ),
    }
    return {
        label: "{:.1f} | {:.1f} | {:,}".format(*measure(*GENECAD, *command.split(), cwd=work))
        for label, command in commands.items()
    }


@click.command(help=__doc__)
@click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
def main(folder: Path) -> None:
    columns = []
    for files in ((GENOME, REFERENCE), (folder / "genome.fa.gz", folder / "annotation.gff3.gz")):
        with TemporaryDirectory() as scratch:
            columns.append(costs(*files, Path(scratch)))
    print(
        f"| Command | Example: wall s | CPU s | Peak MB | {folder.name}: wall s | CPU s | Peak MB |"
    )
    print("|---" * 7 + "|")
    for label in columns[0]:
        print(f"| {label} | {columns[0][label]} | {columns[1][label]} |")


if __name__ == "__main__":
    main()
