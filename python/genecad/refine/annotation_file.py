"""Refines an annotation from any tool."""

from collections import Counter
from collections.abc import Iterable
from contextlib import ExitStack
from dataclasses import asdict
from pathlib import Path

from genecad.errors import GenecadError
from genecad.evaluation.genome import GenomeTally, genes_by_record
from genecad.genes import Gene
from genecad.io.annotation import paused_gc
from genecad.io.atomic import atomic_path, protect_input
from genecad.io.gff import gff3_header, gff3_rows
from genecad.io.gff_row import parse_rows, rows_text
from genecad.io.loci import Locus, Names, read_loci
from genecad.io.products import fasta_records, protein
from genecad.options import GeneFilter
from genecad.orfs import check_orfs
from genecad.progress import Progress
from genecad.refine.inherit import inherit
from genecad.refine.join import Join, is_incomplete
from genecad.refine.settings import Refinement, accepted
from genecad.refine.transposons import mark_transposons
from genecad.version import __version__


def check_outputs(sources: Iterable[Path], outputs: list[Path]) -> None:
    if len({path.resolve() for path in outputs}) < len(outputs):
        raise GenecadError("each output needs a file of its own")
    for source in sources:
        protect_input(source, outputs)


@paused_gc()
def refine(
    source: Path,
    fasta: Path,
    outputs: dict[str, Path | None],
    rules: GeneFilter,
    refinement: Refinement,
    threads: int,
    progress: Progress,
) -> None:
    """Refines a GFF3 or GTF file. `outputs` has paths for genes, proteins and rejected."""
    paths = {kind: path for kind, path in outputs.items() if path}
    check_outputs((source, fasta), list(paths.values()))
    recorded = asdict(rules) | refinement.record()
    options = " ".join(f"{key}={value}" for key, value in recorded.items())
    comments = [f"genecad {__version__} refine", f"options: {options}"]
    annotation = read_loci(source)
    if not (genes := annotation.genes) and annotation.loci:
        raise GenecadError(f"{source}: there are no protein-coding genes to refine")
    loci = {id(locus.gene): locus for locus in annotation.loci if locus.gene}
    joined: dict[Locus, str] = {}
    rejected: set[Locus] = set()
    tally, counts = GenomeTally(), Counter[str]()
    with ExitStack() as stack:
        files = {
            kind: stack.enter_context(stack.enter_context(atomic_path(path)).open("wb"))
            for kind, path in paths.items()
        }

        def write(kind: str, texts: Iterable[str]) -> None:
            if kind in files:
                files[kind].writelines(map(str.encode, texts))

        advance = stack.enter_context(progress.task("Refining", len(genes)))
        for _, bases, own in genes_by_record(genes, str(source), fasta):
            for gene in own:
                check_orfs(gene, bases)
            tally.add_introns(own, bases)
            tally.check_fit(str(source), fasta)
            mark_transposons(own, bases)
            own.sort(key=lambda gene: (gene.start, gene.end, gene.strand, gene.id))
            kept, joins = refinement.apply(accepted(own, bases, rules), bases, threads)
            for join in joins:
                pieces = [loci[id(piece)] for piece in join.pieces]
                joined |= dict.fromkeys(pieces, "")
                first = min(pieces, key=lambda piece: piece.start)
                joined[first] = _joined_text(join, pieces, annotation.names)
            rejected |= {loci[id(gene)] for gene in own} - joined.keys()
            rejected -= {loci.get(id(gene)) for gene in kept}
            write(
                "proteins", (text for gene in kept for text in fasta_records(protein, gene, bases))
            )
            counts.update(kept=len(kept), joins=len(joins), incomplete=_incomplete(own, joins))
            advance(len(own))
        texts = (
            "" if locus in rejected else joined[locus] if locus in joined else _text(locus)
            for locus in annotation.loci
        )
        write("genes", annotation.gff3(texts, comments))
        write("rejected", [gff3_header(comments)])
        write("rejected", (_text(locus) for locus in annotation.loci if locus in rejected))
    if counts["incomplete"] > len(genes) / 2:
        progress.say(
            f"Warning: {counts['incomplete']:,} genes are no complete ORFs. Check that the genome "
            "is the annotated one, and that the CDS rows or stop_codon rows hold the stop codons."
        )
    progress.say(
        f"Of {len(genes):,} protein-coding genes, {len(joined):,} were joined into "
        f"{counts['joins']:,} and {len(rejected):,} dropped. "
        f"{len(annotation.loci) - len(genes):,} other features were copied.\n"
        f"{counts['kept']:,} genes: {paths['genes']}"
    )


def _incomplete(genes: list[Gene], joins: list[Join]) -> int:
    return sum(map(is_incomplete, genes)) - sum(len(join.pieces) for join in joins)


def _text(locus: Locus) -> str:
    return "".join([rows_text(locus.rows()) if locus.gene else locus.text, *locus.comments])


def _joined_text(join: Join, pieces: list[Locus], names: Names) -> str:
    gene = join.gene
    gene.id = names.claim(gene.id)
    gene.main.id = names.claim(f"{gene.id}.t1")
    rows = parse_rows(gff3_rows(gene))
    for row in rows:
        row.sequence, row.source = pieces[0].sequence_column, pieces[0].source
    rows = inherit(rows, gene, pieces)
    if (note := rows[0].tags["Note"]) != (ours := gene.attributes["Note"]):
        rows[0].tags |= {"Note": f"{ours},{note}"}
    return rows_text(rows)
