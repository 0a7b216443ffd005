"""Refines an annotation from any tool."""

from collections import Counter
from collections.abc import Iterable
from contextlib import ExitStack
from dataclasses import asdict
from pathlib import Path

from genecad.errors import GenecadError
from genecad.evaluation.genome import GenomeTally, genes_by_record
from genecad.genes import Gene, Transcript
from genecad.io.annotation import read_annotation
from genecad.io.atomic import atomic_path, protect_input
from genecad.io.gff import gff3_header
from genecad.io.products import products
from genecad.options import GeneFilter
from genecad.progress import Progress
from genecad.refine.join import is_partial, mark_open_ends
from genecad.refine.settings import Refinement, accepted, sequence_gff3
from genecad.version import __version__


def refine(
    annotation: Path,
    fasta: Path,
    outputs: dict[str, Path | None],
    rules: GeneFilter,
    refinement: Refinement,
    threads: int,
    progress: Progress,
) -> None:
    """Refines a GFF3 or GTF file. `outputs` has paths for genes, proteins and rejected."""
    paths = {kind: path for kind, path in outputs.items() if path}
    if len({path.resolve() for path in paths.values()}) < len(paths):
        raise GenecadError("each output needs a file of its own")
    for source in (annotation, fasta):
        protect_input(source, paths.values())
    genes = read_annotation(annotation)
    _make_ids_unique(genes)
    recorded = asdict(rules) | refinement.record()
    options = " ".join(f"{key}={value}" for key, value in recorded.items())
    header = gff3_header([f"genecad {__version__} refine", f"options: {options}"])
    tally, counts = GenomeTally(), Counter[str]()
    with ExitStack() as stack:
        files = {
            kind: stack.enter_context(stack.enter_context(atomic_path(path)).open("wb"))
            for kind, path in paths.items()
        }

        def write(kind: str, texts: Iterable[str]) -> None:
            if kind in files:
                files[kind].writelines(map(str.encode, texts))

        write("genes", [header])
        write("rejected", [header])
        advance = stack.enter_context(progress.task("Refining", len(genes)))
        for name, bases, own in genes_by_record(genes, str(annotation), fasta):
            tally.add(own, bases)
            tally.check_fit(str(annotation), fasta)
            for gene in own:
                mark_open_ends(gene, bases)
            own.sort(key=lambda gene: (gene.start, gene.end, gene.strand, gene.id))
            passed = accepted(own, bases, rules)
            kept, joins = refinement.apply(passed, bases, threads)
            used = {*map(id, kept), *(id(piece) for join in joins for piece in join.pieces)}
            rejected = [gene for gene in own if id(gene) not in used]
            write("genes", sequence_gff3(name, bases, kept))
            write("rejected", sequence_gff3(name, bases, rejected))
            write("proteins", (products(gene, bases)[1] for gene in kept))
            counts.update(
                kept=len(kept),
                rejected=len(rejected),
                joins=len(joins),
                pieces=sum(len(join.pieces) for join in joins),
                partial=sum(map(is_partial, kept + rejected)),
            )
            advance(len(own))
    if counts["partial"] > len(genes) / 2:
        progress.say(
            f"Warning: {counts['partial']:,} genes are no complete ORFs. Check that the genome is "
            "the annotated one, and that the CDS rows or stop_codon rows hold the stop codons."
        )
    progress.say(
        f"Of {len(genes):,} protein-coding genes, {counts['pieces']:,} were joined into "
        f"{counts['joins']:,} and {counts['rejected']:,} dropped. Other features are not copied.\n"
        f"{counts['kept']:,} genes: {paths['genes']}"
    )


def _make_ids_unique(genes: list[Gene]) -> None:
    """Files repeat IDs from sequence to sequence, or give a gene that of its transcript."""
    features: list[Gene | Transcript] = [each for gene in genes for each in gene.transcripts]
    features += genes
    taken, copies = {feature.id for feature in features}, Counter[str]()
    for feature in features:
        name = feature.id
        copies[name] += 1
        if copies[name] > 1:
            while f"{name}_{copies[name]}" in taken:
                copies[name] += 1
            feature.id = f"{name}_{copies[name]}"
            taken.add(feature.id)
