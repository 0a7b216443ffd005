"""What the transposon search costs in a run, and what its filter loses against HMMER alone.

python benchmarks/transposons.py GENOME...
"""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from time import process_time

from measuring import GENECAD, measure
from pyhmmer import hmmsearch
from pyhmmer.easel import SequenceFile

from genecad.evaluation.genome import genes_by_record
from genecad.io.annotation import read_annotation
from genecad.refine.transposons import ALPHABET, domains, mark_transposons


def figures(genome: Path) -> str:
    with TemporaryDirectory() as work:
        options = ("-o", work, "-s", "x", "-c", "1", "--adapt", "no", "-q")
        run = measure(*GENECAD, "predict", "-i", genome, *options)
        genes = read_annotation(Path(work, "x_GeneCAD_final.gff"))
        with SequenceFile(
            Path(work, "x_GeneCAD_proteins.faa"), digital=True, alphabet=ALPHABET
        ) as file:
            proteins = file.read_block()
    records = list(genes_by_record(genes, "the run", genome))
    started = process_time()
    for _, bases, own in records:
        mark_transposons(own, bases)
    seconds, started = process_time() - started, process_time()
    searches = hmmsearch(domains().models, proteins, cpus=1, bit_cutoffs="gathering")
    expected = {hit.name for hits in searches for hit in hits.included}
    alone = process_time() - started
    marked = sum("transposon" in gene.main.cautions for gene in genes)
    return (
        f"| {genome.parent.name} | {len(genes):,} | {marked} | {len(expected)} | {seconds:.2f} | "
        f"{seconds / alone:.2f} | {seconds / run.cpu:.1%} |"
    )


if __name__ == "__main__":
    started = process_time()
    domains().search(["M"])
    print(f"Loading the models, once in a process: {process_time() - started:.2f} CPU s")
    print("| Set | Genes | Marked | By HMMER alone | CPU s | Times HMMER's | Of the run |")
    print("|---" * 7 + "|")
    for path in sys.argv[1:]:
        print(figures(Path(path)), flush=True)
