"""Annotates genomes with default settings, and prints the tables of docs/accuracy.md.

Each folder has genome.fa.gz, annotation.gff3.gz and perhaps repeats.bed.gz.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click

import genecad
from genecad.genes import Gene
from genecad.io.annotation import read_annotation

NEAR = 100


def utr_ends(gene: Gene) -> list[tuple[tuple, int]]:
    """Each end that has a UTR, under a key of its side and the end of the CDS beside it."""
    found = []
    for transcript in gene.transcripts:
        five, three = ("5", "3") if gene.strand == "+" else ("3", "5")
        sides = (
            (five, transcript.cds[0].start, transcript.start),
            (three, transcript.cds[-1].end, transcript.end),
        )
        found += [((side, gene.sequence, cds), end) for side, cds, end in sides if end != cds]
    return found


def near_utr_ends(reference: Sequence[Gene], predicted: Sequence[Gene]) -> str:
    """Of the UTRs beside a codon that has a UTR in the reference too, those that end near it."""
    known: dict[tuple, list[int]] = {}
    for key, end in (each for gene in reference for each in utr_ends(gene)):
        known.setdefault(key, []).append(end)
    near: dict[str, list[bool]] = {"5": [], "3": []}
    for key, end in (each for gene in predicted for each in utr_ends(gene)):
        if key in known:
            near[key[0]].append(any(abs(end - other) <= NEAR for other in known[key]))
    return " / ".join(
        f"{100 * sum(each) / len(each):.0f}" if each else "-" for each in near.values()
    )


def measure(folder: Path, options: dict[str, Any]) -> dict[str, str]:
    reference, repeats = folder / "annotation.gff3.gz", folder / "repeats.bed.gz"
    genes = list(genecad.predict(folder / "genome.fa.gz", **options))
    figures = genecad.evaluate(reference, genes)
    locus = figures["cds"]["locus"]
    column = {f"Gene {name}": f"{100 * locus[name]:.1f}" for name in ("precision", "recall", "f1")}
    column["Exon F1"] = f"{100 * figures['cds']['main_exon']['f1']:.1f}"
    column["Coding base F1"] = f"{100 * figures['cds']['base']['f1']:.1f}"
    column |= {
        f"Genes {name}": f"{100 * each['share']:.1f}" for name, each in figures["genes"].items()
    }
    column[f"5' / 3' UTR ends within {NEAR} bases"] = near_utr_ends(
        read_annotation(reference), genes
    )
    if repeats.exists():
        burdens = (
            genecad.evaluate(reference, each, repeats=repeats) for each in (genes, reference)
        )
        shares = (100 * each["repeats"]["cds_bases"]["share"] for each in burdens)
        column["CDS in transposons: ours / reference"] = "{:.2f} / {:.2f}".format(*shares)
    column["Confidence AUROC"] = f"{figures['confidence']['transcript']['auroc']:.3f}"
    for name, each in figures["calibration"].items():
        column[f"Right at confidence {name}"] = f"{100 * each['share']:.0f}% of {each['total']}"
    return column


@click.command(help=__doc__)
@click.argument("folders", nargs=-1, required=True, type=click.Path(exists=True, path_type=Path))
@click.option("--model", default="compact", show_default=True)
@click.option("--precision", default="auto", show_default=True)
@click.option("--second-look", is_flag=True)
@click.option("--skip-intergenic/--no-skip-intergenic", default=True)
def main(folders: tuple[Path, ...], **options: Any) -> None:
    columns = [measure(folder, options) for folder in folders]
    print(f"| | {' | '.join(folder.name for folder in folders)} |\n|{'---|' * (len(folders) + 1)}")
    for name in {name: None for column in columns for name in column}:
        print(f"| {name} | {' | '.join(column.get(name, '') for column in columns)} |")


if __name__ == "__main__":
    main()
