"""The figures of docs/refine.md. Each SET is a folder with genome.fa.gz and annotation.gff3.gz.

python benchmarks/refine.py joins SET...
python benchmarks/refine.py screen SET... [--predicted GFF...]

`--predicted` takes a result of `genecad predict` for each SET. Without it, the sets are annotated.
"""

import argparse
import random
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from tempfile import TemporaryDirectory

from measuring import GENECAD, measure

from genecad.evaluation.cds import cds_figures
from genecad.evaluation.genome import genes_by_record
from genecad.genes import STRANDS, Gene, Interval, Transcript
from genecad.io.annotation import read_annotation
from genecad.options import RefineOptions
from genecad.orfs import check_orfs
from genecad.refine.join import is_incomplete
from genecad.refine.screen import PROTEIN_SCORE
from genecad.refine.settings import Refinement
from genecad.tokens import Tokens

GENOME, ANNOTATION = "genome.fa.gz", "annotation.gff3.gz"
JOINING = Refinement(RefineOptions())


def records(folder: Path) -> Iterator[tuple[Tokens, list[Gene]]]:
    genes = read_annotation(folder / ANNOTATION)
    for _, bases, own in genes_by_record(genes, folder.name, folder / GENOME):
        for gene in own:
            check_orfs(gene, bases)
        yield bases, own


def split(gene: Gene, bases: Tokens, cut: int, trimmed: bool) -> list[Gene]:
    """The 5' and the 3' piece, on either side of the intron before `cds[cut]`.

    Only the sequence tells that they are partial. `trimmed` cuts each back to whole codons.
    """
    whole = gene.transcripts[0]
    left, right = list(whole.cds[:cut]), list(whole.cds[cut:])
    exons = (
        tuple(exon for exon in whole.exons if exon.end <= left[-1].end),
        tuple(exon for exon in whole.exons if exon.start >= right[0].start),
    )
    if trimmed and min(left[-1].end - left[-1].start, right[0].end - right[0].start) > 2:
        spare = sum(end - start for start, end in left) % 3
        left[-1] = Interval(left[-1].start, left[-1].end - spare)
        right[0] = Interval(right[0].start + -spare % 3, right[0].end)
    pieces = [
        replace(gene, id=f"{gene.id}_{side}", transcripts=[Transcript("", own, tuple(cds))])
        for side, own, cds in zip("lr", exons, (left, right), strict=True)
    ]
    for piece in pieces:
        check_orfs(piece, bases)
    return pieces if gene.strand == "+" else pieces[::-1]


def structure(gene: Gene) -> tuple:
    return gene.strand, gene.transcripts[0].exons, gene.transcripts[0].cds


def join_counts(folder: Path) -> Counter[str]:
    """Splits the longest isoform of every complete gene at a random intron of its CDS."""
    counts, rng = Counter[str](), random.Random(0)
    for bases, genes in records(folder):
        for gene in genes:
            gene.transcripts = [max(gene.transcripts, key=lambda each: each.cds_length)]
        genes.sort(key=lambda gene: gene.start)
        complete = [gene for gene in genes if not is_incomplete(gene)]
        cuts = {
            gene.id: rng.randrange(1, count)
            for gene in complete
            if (count := len(gene.transcripts[0].cds)) > 1
        }
        wanted = {structure(gene) for gene in complete if gene.id in cuts}
        counts.update(complete=len(complete), split=len(cuts))
        unsplit = JOINING.apply(genes, bases).joins
        for kind in ("trimmed", "exact"):
            pieces = {
                gene.id: split(gene, bases, cuts[gene.id], kind == "trimmed")
                for gene in complete
                if gene.id in cuts
            }
            given = [piece for gene in genes for piece in pieces.get(gene.id, [gene])]
            joins = JOINING.apply(given, bases).joins
            right = sum(structure(join.gene) in wanted for join in joins)
            counts.update({kind: right, f"{kind} wrong": len(joins) - right})
            joined = {piece.id for join in unsplit + joins for piece in join.pieces}
            counts["complete joined"] += sum(gene.id in joined for gene in complete)
        # The worst case: the head of one gene and the tail of the next, with nothing between.
        for strand in STRANDS:
            along = [gene.id for gene in genes if gene.strand == strand]
            for first, second in pairwise(along if strand == "+" else along[::-1]):
                if first in cuts and second in cuts:
                    neighbours = [pieces[first][0], pieces[second][1]]
                    joined = len(JOINING.apply(neighbours, bases).joins)
                    counts.update({"neighbours": 1, "neighbours joined": joined})
    return counts


def join_figures(folder: Path) -> dict[str, str]:
    counts = join_counts(folder)
    return {
        "Genes split": str(counts["split"]),
        "Rejoined exactly": f"{counts['exact'] / counts['split']:.1%}",
        "The same, from pieces cut back to whole codons": (
            f"{counts['trimmed'] / counts['split']:.1%}"
        ),
        "Wrong joins, whole and cut back": f"{counts['exact wrong']}, {counts['trimmed wrong']}",
        "Complete genes joined": f"{counts['complete joined']} of {counts['complete']:,}",
        "A head joined to the next gene's tail": (
            f"{counts['neighbours joined'] / counts['neighbours']:.0%}"
        ),
    }


def screen_figures(folder: Path, predicted: Path | None) -> dict[str, str]:
    """Gene precision and recall with the screen, and with the confidence filter at its recall."""
    genome, reference = ("-i", folder / GENOME), read_annotation(folder / ANNOTATION)
    with TemporaryDirectory() as work:
        if not predicted:
            measure(*GENECAD, "predict", *genome, "-o", work, "-s", "set", "-q")
            predicted = Path(work, "set_GeneCAD_raw.gff")
        files = [Path(work, name) for name in ("joined.gff", "kept.gff", "rejected.gff")]
        refine = (*GENECAD, "refine", predicted, *genome, "--device", "cpu", "-c", "1", "-q")
        measure(*refine, "-o", files[0])
        cost = measure(*refine, "-o", files[1], "--rejected", files[2], "--protein-screen", "esm2")
        before, after, rejected = map(read_annotation, files)

    def accuracy(genes: Sequence[Gene]) -> str:
        figures = cds_figures(reference, genes)["locus"]
        return f"{100 * figures['precision']:.1f} / {100 * figures['recall']:.1f}"

    limit = matching_confidence(reference, before, cds_figures(reference, after)["locus"]["right"])
    scored = sum(PROTEIN_SCORE in gene.transcripts[0].attributes for gene in after + rejected)
    return {
        "No screen, precision / recall": accuracy(before),
        "`--protein-screen esm2`": accuracy(after),
        "`--min-confidence` alone, at that recall": accuracy(confident(before, limit)),
        "Genes predicted, scored, dropped": f"{len(before)}, {scored}, {len(rejected)}",
        "CPU seconds, start-up included": f"{cost.cpu:.0f}",
        "Peak memory, MB": f"{cost.peak_mb:,}",
    }


def confident(genes: Sequence[Gene], limit: float) -> list[Gene]:
    return [gene for gene in genes if (gene.transcripts[0].confidence or 0) >= limit]


def matching_confidence(reference: Sequence[Gene], genes: Sequence[Gene], right: float) -> float:
    """The highest limit that keeps this many right genes. It is chosen with hindsight."""
    low, high = 0, 1001
    while high - low > 1:
        middle = (low + high) // 2
        kept = cds_figures(reference, confident(genes, middle / 1000))["locus"]["right"]
        low, high = (middle, high) if kept >= right else (low, middle)
    return low / 1000


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("step", choices=("joins", "screen"))
    parser.add_argument("sets", type=Path, nargs="+")
    parser.add_argument("--predicted", type=Path, nargs="+")
    given = parser.parse_args()
    predicted = given.predicted or [None] * len(given.sets)
    if len(predicted) != len(given.sets):
        parser.error("--predicted needs one file for each set")
    if given.step == "joins":
        columns = list(map(join_figures, given.sets))
    else:
        columns = list(map(screen_figures, given.sets, predicted))
    print("| |", " | ".join(folder.name for folder in given.sets), "|")
    print("|---" * (len(columns) + 1) + "|")
    for row in columns[0]:
        print("|", row, "|", " | ".join(column[row] for column in columns), "|")


if __name__ == "__main__":
    main()
