"""Memory and the gain from cores on a whole real genome, against its first tenth."""

import json
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory

import click
from measuring import GENECAD, Cost, measure


def write_start(genome: Path, path: Path, bases: int) -> None:
    from genecad.io.fasta import read_pieces
    from genecad.tokens import to_letters

    def lines(left: int) -> Iterator[str]:
        last = None
        for name, tokens in read_pieces(genome):
            if name != last:
                yield f">{(last := name)}\n"
            yield to_letters(tokens[:left]) + "\n"
            if (left := left - len(tokens)) <= 0:
                break

    with path.open("w") as fasta:
        fasta.writelines(lines(bases))


@click.command(help=__doc__, context_settings={"ignore_unknown_options": True})
@click.argument("genome", type=click.Path(exists=True, resolve_path=True, path_type=Path))
@click.argument("options", nargs=-1, type=click.UNPROCESSED)
@click.option("--cores", default=2, show_default=True)
def main(genome: Path, options: tuple[str, ...], cores: int) -> None:
    with TemporaryDirectory() as work:

        def predict(label: str, fasta: Path, threads: int) -> tuple[Cost, int]:
            folder = Path(work, f"{label}{threads}")
            arguments = "-q", "--device", "cpu", "-i", fasta, "-o", folder, "-s", "g", *options
            cost = measure(*GENECAD, "predict", *arguments, "-c", str(threads))
            summary = json.loads((folder / "g_GeneCAD_summary.json").read_text())
            bases, genes = summary["genome"]["bases"], summary["genes"]["final"]
            print(
                f"| {label} | {bases / 1e6:.0f} | {genes:,} | {threads} | {cost.wall:.0f} "
                f"| {cost.cpu:.0f} | {cost.peak_mb} |",
                flush=True,
            )
            return cost, bases

        measure(*GENECAD, "example", "-q", "-o", "warm", *options, cwd=work)  # It compiles.
        print("| Input | Mb | Genes | Cores | Wall s | CPU s | Peak MB |\n" + "|---" * 7 + "|")
        several, bases = predict("Whole", genome, cores)
        # A child inherits its parent's peak memory, so this process must stay small.
        with ProcessPoolExecutor(1) as pool:
            pool.submit(write_start, genome, start := Path(work, "start.fa"), bases // 10).result()
        tenth, _ = predict("Tenth", start, cores)
        one, _ = predict("Whole", genome, 1)
    print(f"\nTen times the bases raise the peak by {several.peak_mb / tenth.peak_mb - 1:.0%}.")
    print(f"{cores} cores are {one.wall / several.wall:.2f} times as fast as one.")


if __name__ == "__main__":
    main()
