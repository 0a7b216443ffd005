"""The figures of docs/update.md. SET is a folder with genome.fa.gz and annotation.gff3.gz.

python benchmarks/update.py accuracy SET PREDICTED.gff [OLD.gff...]
python benchmarks/update.py speed SET PREDICTED.gff [GENES]
"""

import csv
import sys
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory

from evaluate import repeat
from measuring import GENECAD, measure

from genecad.evaluation.cds import cds_figures
from genecad.io.annotation import read_annotation
from genecad.io.fasta import read_fasta
from genecad.io.loci import read_loci
from genecad.tokens import to_letters

GENOME, ANNOTATION = "genome.fa.gz", "annotation.gff3.gz"


def accuracy(work: Path, folder: Path, predicted: str, *others: str) -> None:
    reference, output = folder / ANNOTATION, work / "updated.gff3"
    known = read_annotation(reference)

    def f1(path: str | Path) -> str:
        return f"{100 * cds_figures(known, read_annotation(path))['locus']['f1']:.1f}"

    def update(label: str, old: str | Path, new: str | Path, *options: str) -> None:
        measure(*GENECAD, "update", old, new, "-i", folder / GENOME, "-o", output, "-q", *options)
        with output.with_suffix(".changes.tsv").open() as table:
            changes = Counter(row["change"] for row in csv.DictReader(table, delimiter="\t"))
        print(f"{label}: gene F1 {f1(old)} -> {f1(output)}, {dict(changes)}")

    print(f"The prediction alone: gene F1 {f1(predicted)}")
    for old in others:
        update(Path(old).name, old, predicted)
        update("The same with --no-remove", old, predicted, "--no-remove")
    update("The reference, with itself", reference, reference)

    loci = read_loci(reference).loci
    kept = [locus for number, locus in enumerate(loci) if number % 10]
    (thinned := work / "thinned.gff3").write_text("".join(locus.text for locus in kept))
    update("The reference without every tenth gene", thinned, predicted)
    after = read_annotation(output)
    restored = cds_figures([locus.gene for locus in loci[::10] if locus.gene], after)["locus"]
    lost = {locus.gene.id for locus in kept if locus.gene} - {gene.id for gene in after}
    print(
        f"Restored exactly: {restored['right']} of {restored['reference']}. IDs lost: {len(lost)}"
    )


def speed(work: Path, folder: Path, predicted: str, genes: str = "100000") -> None:
    old, new, fasta = (work / name for name in ("old.gff3", "new.gff3", "genome.fa"))
    per_copy = len(read_annotation(folder / ANNOTATION))
    copies = -(-int(genes) // per_copy)
    rows = repeat(str(folder / ANNOTATION), old, copies) + repeat(predicted, new, copies)
    records = [(name, to_letters(bases)) for name, bases in read_fasta(folder / GENOME)]
    with fasta.open("w") as genome:
        for copy in range(copies):
            genome.writelines(f">c{copy}_{name}\n{letters}\n" for name, letters in records)
    cost = measure(*GENECAD, "update", old, new, "-i", fasta, "-o", work / "updated.gff3")
    print(f"{copies * per_copy:,} genes, {rows:,} rows in both files: {cost}")


if __name__ == "__main__":
    if len(sys.argv) < 4 or sys.argv[1] not in ("accuracy", "speed"):
        sys.exit(__doc__)
    with TemporaryDirectory() as scratch:
        step = accuracy if sys.argv[1] == "accuracy" else speed
        step(Path(scratch), Path(sys.argv[2]), *sys.argv[3:])
