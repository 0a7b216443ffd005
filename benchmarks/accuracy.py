"""Annotates genomes without adapting, and prints the tables of docs/accuracy.md.

Each folder has genome.fa.gz, annotation.gff3.gz and perhaps repeats.bed.gz. The repeats of all
folders are the transposons that are put into introns. Figures are percentages, apart from AUROC.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import click
import numpy as np
from trials import Locus, Trial, gene_trials, longest, share_coding, shift_trials

import genecad
from genecad.genes import Gene, gaps, is_complete_orf, splice
from genecad.io.annotation import read_annotation
from genecad.io.bed import read_intervals
from genecad.io.fasta import read_fasta
from genecad.tokens import N, Tokens, to_letters

GENOME, ANNOTATION, REPEATS = "genome.fa.gz", "annotation.gff3.gz", "repeats.bed.gz"
NEAR = 100
LONG_INTRON = 5000
MICRO_EXON = 15
SHORTEST_TRANSPOSON = 1000
PIECE = 1_000_000
"""The shift trials use this many bases of a genome's longest sequence."""

Genome = dict[str, Tokens]
Annotate = Callable[[Genome], list[Gene]]
Outcomes = dict[str, list[bool]]
"""For each figure, whether it holds of each case."""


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


def utr_outcomes(reference: Sequence[Gene], predicted: Sequence[Gene]) -> Outcomes:
    """Ends are compared beside the codons that have a UTR in the reference too."""
    known = defaultdict(list)
    for key, end in (each for gene in reference for each in utr_ends(gene)):
        known[key].append(end)
    found: Outcomes = defaultdict(list)
    for gene in predicted:
        transcript = gene.transcripts[0]
        five, three = transcript.utrs(gene.strand)
        found["Genes without a 5' UTR"].append(not five)
        alone = set(five + three).intersection(transcript.exons)
        found["Genes with a 1-base UTR exon"].append(any(end - start == 1 for start, end in alone))
        for key, end in utr_ends(gene):
            if key in known:
                near = any(abs(end - other) <= NEAR for other in known[key])
                found[f"{key[0]}' UTR ends within {NEAR} bases"].append(near)
    return found


def chains(genes: Sequence[Gene]) -> set[tuple]:
    return {(gene.sequence, gene.strand, each.cds) for gene in genes for each in gene.transcripts}


def gene_outcomes(genome: Genome, reference: Sequence[Gene], predicted: Sequence[Gene]) -> Outcomes:
    ours = chains(predicted)
    exons = {(name, strand, exon) for name, strand, cds in ours for exon in cds}
    marked = [gene for gene in predicted if gene.main.is_damaged]
    found: Outcomes = defaultdict(list)
    for gene in reference:
        cds = max(gene.transcripts, key=lambda each: each.cds_length).cds
        if longest(gaps(cds)) >= LONG_INTRON:
            figure = f"Exact, of genes with an intron of {LONG_INTRON // 1000} kb or more"
            found[figure].append(not ours.isdisjoint(chains([gene])))
        found[f"Found, of coding exons up to {MICRO_EXON} bases"] += [
            (gene.sequence, gene.strand, exon) in exons
            for exon in cds
            if exon.end - exon.start <= MICRO_EXON
        ]
        if is_complete_orf(splice(genome[gene.sequence], cds, gene.strand)):
            beside = (m for m in marked if (m.sequence, m.strand) == (gene.sequence, gene.strand))
            is_marked = any(share_coding(each, cds) for each in beside)
            found["Marked as damaged, of intact genes"].append(is_marked)
    return found


def transposons_of(folders: Sequence[Path]) -> list[Tokens]:
    """Long repeats that hold no gap, and lie clear of genes."""
    found = []
    for folder in (each for each in folders if (each / REPEATS).exists()):
        genome = dict(read_fasta(folder / GENOME))
        barred = {name: bases == N for name, bases in genome.items()}
        for gene in read_annotation(folder / ANNOTATION):
            barred[gene.sequence][gene.start : gene.end] = True
        found += [
            genome[name][start:end]
            for name, repeats in read_intervals(folder / REPEATS).items()
            for start, end in repeats
            if end - start >= SHORTEST_TRANSPOSON and not barred[name][start:end].any()
        ]
    return found


def trials_of(
    genome: Genome,
    reference: Sequence[Gene],
    predicted: Sequence[Gene],
    transposons: list[Tokens],
    annotate: Annotate,
) -> Iterator[Trial]:
    random, right = np.random.default_rng(0), chains(reference)
    exact = (gene for gene in predicted if chains([gene]) <= right)
    yield from gene_trials(
        [Locus.of(each, genome[each.sequence]) for each in exact], transposons, random
    )
    name = max(genome, key=lambda name: len(genome[name]))
    piece, known = genome[name][:PIECE], [gene for gene in reference if gene.sequence == name]
    yield from shift_trials(piece, annotate({name: piece}), known, random)


def trial_outcomes(trials: Sequence[Trial], annotate: Annotate) -> Outcomes:
    # Trials that share their bases need only one prediction.
    distinct = {id(trial.bases): trial.bases for trial in trials}
    names = {key: f"trial{number}" for number, key in enumerate(distinct)}
    genes = defaultdict(list)
    for gene in annotate({names[key]: bases for key, bases in distinct.items()}):
        genes[gene.sequence].append(gene)
    found: Outcomes = defaultdict(list)
    for figure, bases, outcomes in trials:
        found[figure] += outcomes(genes[names[id(bases)]])
    return found


def evaluation(folder: Path, genes: Sequence[Gene]) -> dict[str, str]:
    reference, repeats = folder / ANNOTATION, folder / REPEATS
    figures = genecad.evaluate(reference, genes)
    locus = figures["cds"]["locus"]
    column = {f"Gene {name}": f"{100 * locus[name]:.1f}" for name in ("precision", "recall", "f1")}
    column["Exon F1"] = f"{100 * figures['cds']['main_exon']['f1']:.1f}"
    column["Coding base F1"] = f"{100 * figures['cds']['base']['f1']:.1f}"
    column |= {
        f"Genes {name}": f"{100 * each['share']:.1f}" for name, each in figures["genes"].items()
    }
    if repeats.exists():
        burdens = (
            genecad.evaluate(reference, each, repeats=repeats) for each in (genes, reference)
        )
        shares = (100 * each["repeats"]["cds_bases"]["share"] for each in burdens)
        column["CDS in transposons: ours / reference"] = "{:.2f} / {:.2f}".format(*shares)
    column["Confidence AUROC"] = f"{figures['confidence']['transcript']['auroc']:.3f}"
    for name, each in figures["calibration"].items():
        column[f"Right at confidence {name}"] = f"{100 * each['share']:.0f} of {each['total']}"
    return column


def measure(
    folder: Path, transposons: list[Tokens] | None, options: dict[str, Any]
) -> tuple[dict[str, str], Outcomes]:
    """Without transposons, no trials are run."""

    def annotate(sequences: Genome) -> list[Gene]:
        with TemporaryDirectory() as scratch:
            fasta = Path(scratch, "trials.fa")
            fasta.write_text("".join(f">{k}\n{to_letters(v)}\n" for k, v in sequences.items()))
            return list(genecad.predict(fasta, **options))

    genome, reference = dict(read_fasta(folder / GENOME)), read_annotation(folder / ANNOTATION)
    genes = list(genecad.predict(folder / GENOME, **options))
    outcomes = gene_outcomes(genome, reference, genes) | utr_outcomes(reference, genes)
    if transposons is not None:
        trials = trials_of(genome, reference, genes, transposons, annotate)
        outcomes |= trial_outcomes(list(trials), annotate)
    return evaluation(folder, genes), outcomes


def shares(outcomes: Outcomes) -> dict[str, str]:
    return {
        figure: f"{100 * np.mean(each):.1f} of {len(each):,}"
        for figure, each in outcomes.items()
        if each
    }


@click.command(help=__doc__)
@click.argument("folders", nargs=-1, required=True, type=click.Path(exists=True, path_type=Path))
@click.option("--model", default="compact", show_default=True)
@click.option("--adapt", default="no", show_default=True)
@click.option("--precision", default="auto", show_default=True)
@click.option("--skip-intergenic/--no-skip-intergenic", default=True)
@click.option("--trials/--no-trials", default=True, help="Also lengthen, damage, cut and shift.")
def main(folders: tuple[Path, ...], trials: bool, **options: Any) -> None:
    transposons = transposons_of(folders) if trials else None
    columns, pooled = [], defaultdict(list)
    for folder in folders:
        column, outcomes = measure(folder, transposons, options)
        columns.append(column | shares(outcomes))
        for figure, each in outcomes.items():
            pooled[figure] += each
    columns.append(shares(pooled))
    names = [*(folder.name for folder in folders), "all"]
    print(f"| | {' | '.join(names)} |\n|{'---|' * (len(names) + 1)}")
    for name in {name: None for column in columns for name in column}:
        print(f"| {name} | {' | '.join(column.get(name, '') for column in columns)} |")


if __name__ == "__main__":
    main()
