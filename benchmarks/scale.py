"""Times each way of annotating, on real bases that are repeated and cut to the sizes asked for."""

import sys
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory

import click
import numpy as np
from measuring import GENECAD, measure

from genecad.io.fasta import read_fasta
from genecad.tokens import Tokens, to_letters

PARTS = ("start", "interfaces", "stages", "precisions", "contigs", "chromosome", "genome")
PIECE = 1_000_000


def write_genome(path: Path, bases: Tokens, size: int, contig: int) -> Path:
    with path.open("w") as fasta:
        for first in range(0, size, contig):
            fasta.write(f">s{first}\n")
            start, end = first, min(size, first + contig)
            while start < end:
                piece = bases[start % len(bases) :][: min(PIECE, end - start)]
                fasta.write(to_letters(piece) + "\n")
                start += len(piece)
    return path


def decoder_alone(folder: Path) -> None:
    """Viterbi, confidences and gene objects for both strands, from scores in memory."""
    from genecad.genes import STRANDS
    from genecad.io.store import SCORES, TOKENS, Store, Track
    from genecad.stages.decode import GeneSettings

    seconds = size = 0.0
    for path in sorted(folder.glob("*.zip")):
        store = Store(path, "scores")
        decoder = GeneSettings.resolve(store.header["model"], {}).decoder()
        span = store.origin, store.header["shard"]["end"]
        tokens = Track([store], TOKENS).read(*span)
        for strand in STRANDS:
            scores = Track([store], SCORES[strand]).read(*span)
            decoder.genes("warm", strand, tokens[:100_000], scores[:100_000])
            started = time.process_time()
            decoder.genes("timed", strand, tokens, scores)
            seconds += time.process_time() - started
        size += len(tokens)
    print(
        f"| The decoder alone | {size / 1e6:g} | | {seconds:.1f} | {size / seconds / 1e6:.2f} | |"
    )


@click.command(help=__doc__)
@click.argument("genomes", nargs=-1, required=True, type=click.Path(exists=True))
@click.option("--mb", default=40, show_default=True, help="The size of the usual input.")
@click.option("--large-mb", default=400, show_default=True, help="That of the large inputs.")
@click.option("--part", "parts", multiple=True, type=click.Choice(PARTS), default=PARTS)
@click.option("--device", default="cpu", show_default=True)
def main(genomes: list[str], mb: int, large_mb: int, parts: list[str], device: str) -> None:
    bases = np.concatenate([tokens for path in genomes for _, tokens in read_fasta(path)])
    size = mb * 10**6
    with TemporaryDirectory() as scratch:
        work = Path(scratch)

        def row(label: str, size: int, *command: str | Path) -> None:
            wall, cpu, peak = measure(*command, cwd=work)
            rate = f"{size / cpu / 1e6:.2f}" if size else ""
            print(
                f"| {label} | {size / 1e6:g} | {wall:.2f} | {cpu:.1f} | {rate} | {peak} |",
                flush=True,
            )

        def predict(label: str, size: int, contig: int, *options: str) -> None:
            fasta = write_genome(work / "g.fa", bases, size, contig)
            command = *GENECAD, "predict", "-q", "--device", device, "-i", fasta, "-o", "out"
            row(label, size, *command, *options)

        print("| Run | Mb | Wall s | CPU s | Mb per CPU s | Peak MB |\n|---|---|---|---|---|---|")
        measure(*GENECAD, "example", "-q", "-o", work / "warm")  # A first run compiles.
        if "start" in parts:
            row("`--help`", 0, *GENECAD, "--help")
            nothing_compiled = "env", f"NUMBA_CACHE_DIR={work / 'cache'}"
            row("The first `example`", 303_000, *nothing_compiled, *GENECAD, "example", "-qo", "x")
            row("`example`", 303_000, *GENECAD, "example", "-q", "-o", "example")
        if "interfaces" in parts:
            predict("`predict`", size, size)
            predict("`predict -c 1`", size, size, "-c", "1")
            script = f"import genecad; list(genecad.predict('g.fa', device={device!r}))"
            row("`genecad.predict()`", size, sys.executable, "-c", script)
            row("`report`", size, *GENECAD, "report", "out")
        if "stages" in parts:
            write_genome(work / "g.fa", bases, size, size)
            for stage in (
                "tokenize -i g.fa -o g.zarr.zip",
                "plan g.zarr.zip -o shards",
                f"infer shards -o scores --device {device}",
                "decode scores -o genes",
                "merge genes -o merged",
            ):
                row(f"`{stage.split()[0]}`", size, *GENECAD, *stage.split(), "-q")
            # A child inherits its parent's peak memory, so this process must stay small.
            with ProcessPoolExecutor(1) as pool:
                pool.submit(decoder_alone, work / "scores").result()
            stored = sum(path.stat().st_size for path in (work / "scores").glob("*.zip"))
            click.echo(f"The scores take {stored / size:.1f} bytes a base", err=True)
        if "precisions" in parts:
            for precision in ("bfloat16", "float32"):
                predict(f"`--precision {precision}`", size // 4, size, "--precision", precision)
            predict("`--no-skip-intergenic`", size, size, "--no-skip-intergenic")
        if "contigs" in parts:
            predict("3 kb contigs", size, 3000)
        if "chromosome" in parts:
            predict("One large chromosome", large_mb * 10**6, large_mb * 10**6)
        if "genome" in parts:
            predict("Ten chromosomes", large_mb * 10**6, large_mb * 10**5)


if __name__ == "__main__":
    main()
