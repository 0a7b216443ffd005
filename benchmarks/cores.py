"""How much faster several cores annotate than one, on the genomes as one file."""

from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import click
from measuring import GENECAD, measure

from genecad.io.fasta import read_fasta
from genecad.io.products import fasta_record
from genecad.tokens import to_letters


@click.command(help=__doc__)
@click.argument("genomes", nargs=-1, required=True, type=click.Path(exists=True, path_type=Path))
@click.option("--cores", default=2, show_default=True)
@click.option("--rounds", default=5, show_default=True, help="Each times one core, then several.")
def main(genomes: list[Path], cores: int, rounds: int) -> None:
    with TemporaryDirectory() as work:
        with Path(work, "g.fa").open("w") as fasta:
            for number, genome in enumerate(genomes):
                for name, tokens in read_fasta(genome):
                    fasta.write(fasta_record(f"{number}_{name}", to_letters(tokens)))
        measure(*GENECAD, "example", "-q", "-o", "warm", cwd=work)  # A first run compiles.
        command = *GENECAD, "predict", "-q", "--device", "cpu", "-i", "g.fa", "-o", "out", "-c"
        print(f"| One core, wall s | {cores} cores | Ratio |\n|---|---|---|")
        ratios = []
        for _ in range(rounds):
            one, several = (measure(*command, str(each), cwd=work).wall for each in (1, cores))
            ratios.append(one / several)
            print(f"| {one:.1f} | {several:.1f} | {ratios[-1]:.2f} |", flush=True)
        print(f"| Median | | {median(ratios):.2f} |")


if __name__ == "__main__":
    main()
