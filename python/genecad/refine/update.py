"""Improves an existing annotation with a new one."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import asdict, replace
from pathlib import Path

from genecad.errors import GenecadError
from genecad.evaluation.agreement import with_stop_codon
from genecad.evaluation.display import tab_separated
from genecad.evaluation.genome import GenomeTally, annotations_by_record
from genecad.genes import Bases, Gene, is_complete_orf, splice
from genecad.io.annotation import paused_gc
from genecad.io.atomic import atomic_path
from genecad.io.gff_row import rows_text
from genecad.io.loci import Annotation, Locus, read_loci
from genecad.io.locus_rows import rename
from genecad.options import UpdateOptions
from genecad.orfs import check_orfs
from genecad.progress import Progress
from genecad.refine.annotation_file import check_outputs
from genecad.refine.changes import Change, Comparison
from genecad.refine.inherit import inherit
from genecad.version import __version__

COLUMNS = (
    *("change", "gene", "old_genes", "new_gene"),
    *("sequence", "start", "end", "strand", "confidence", "reason"),
)


@paused_gc()
def update(
    old_path: Path,
    new_path: Path,
    fasta: Path,
    output: Path,
    table: Path | None,
    options: UpdateOptions,
    progress: Progress,
) -> None:
    """Writes the old annotation with its changes, and a table of them."""
    check_outputs((old_path, new_path, fasta), [output, table] if table else [output])
    old, new = read_loci(old_path), read_loci(new_path)
    if not new.genes:
        raise GenecadError(f"{new_path}: there are no protein-coding genes to update with")
    _consult_genome([(str(old_path), old.genes), (str(new_path), new.genes)], fasta, progress)
    comparison = Comparison(old.loci, new.loci, options)
    changes = comparison.changes()

    editor = _Editor(old)
    rows = sorted(map(editor.apply, changes), key=lambda row: row[4:7])
    settings = " ".join(f"{key}={value}" for key, value in asdict(options).items())
    comments = [f"genecad {__version__} update", f"options: {settings}"] if changes else []
    with atomic_path(output) as partial:
        with partial.open("w", encoding="utf-8") as text:
            text.writelines(old.gff3(editor.texts(), comments))
        if table:
            with atomic_path(table) as partial_table:
                partial_table.write_text(tab_separated([COLUMNS, *rows]), encoding="utf-8")
    _report(comparison, changes, progress)
    progress.say(f"The annotation: {output}" + (f"\nThe changes: {table}" if table else ""))


def _consult_genome(sides: list[tuple[str, list[Gene]]], fasta: Path, progress: Progress) -> None:
    tallies = [GenomeTally() for _ in sides]
    with progress.task("Checking", sum(len(genes) for _, genes in sides)) as advance:
        for _, bases, owns in annotations_by_record(sides, fasta):
            for genes, tally in zip(owns, tallies, strict=True):
                tally.add_introns(genes, bases)
                for gene in genes:
                    check_orfs(gene, bases)
                advance(len(genes))
            for gene in owns[0]:
                _include_stop_codons(gene, bases)
    for (label, _), tally in zip(sides, tallies, strict=True):
        tally.check_fit(label, fasta)


def _include_stop_codons(gene: Gene, bases: Bases) -> None:
    """Some tools end each CDS before its stop codon, and that is no broken gene."""
    for index, transcript in enumerate(gene.transcripts):
        if transcript.lacks_stop and not transcript.lacks_start:
            longer = with_stop_codon(replace(transcript, lacks_stop=False), gene.strand)
            if is_complete_orf(splice(bases, longer.cds, gene.strand)):
                gene.transcripts[index] = longer


class _Editor:
    """Holds the text of the changed loci, and knows where it goes."""

    def __init__(self, old: Annotation) -> None:
        self.old, self.loci = old, old.loci
        self.replaced: dict[Locus, str] = {}
        self.added: dict[str, list[tuple[int, str]]] = defaultdict(list)
        # A file that does not escape its sequence names should not have them both ways.
        self.spellings = {locus.sequence: locus.sequence_column for locus in self.loci}

    def apply(self, change: Change) -> tuple[str | int | float, ...]:
        """Returns the change's row of the table."""
        self.replaced |= dict.fromkeys(change.old, "")
        old_genes = [locus.gene for locus in change.old if locus.gene]
        gene, new_id, confidence = None, "", None
        if change.new and (new := change.new.gene):
            gene, new_id, confidence = self._named(new, old_genes), new.id, new.main.confidence
            pairs = zip(new.transcripts, gene.transcripts, strict=True)
            rows = change.new.rows()
            rename(rows, {new.id: gene.id} | {before.id: after.id for before, after in pairs})
            for row in rows:
                row.sequence = self.spellings.get(gene.sequence, row.sequence)
            if change.old:
                rows = inherit(rows, gene, change.old)
                if merged := [each.id for each in old_genes[1:]]:
                    rows[0].set("Alias", ",".join([*rows[0].values("Alias"), *merged]))
                self.replaced[change.old[0]] = rows_text(rows)
            else:
                self.added[gene.sequence].append((gene.start, rows_text(rows)))
        place = gene or old_genes[0]
        return (
            *(change.kind, gene.id if gene else "", ",".join(each.id for each in old_genes)),
            *(new_id, place.sequence, place.start + 1, place.end, place.strand),
            *("" if confidence is None else confidence, change.reason),
        )

    def _named(self, new: Gene, predecessors: list[Gene]) -> Gene:
        """A copy with its predecessor's IDs, or else with its own wherever they are free."""
        claim, old = self.old.names.claim, predecessors[0] if predecessors else None
        gene_id = old.id if old else claim(new.id)
        transcripts = []
        for transcript in new.transcripts:
            if old and transcript is new.main:
                name = old.main.id
            else:
                name = claim(transcript.id.replace(new.id, gene_id, 1))
            transcripts.append(replace(transcript, id=name))
        return replace(new, id=gene_id, transcripts=transcripts)

    def texts(self) -> Iterator[str]:
        """One for each old locus, with the genes added beside it, and then the remaining ones."""
        waiting = {name: sorted(own, reverse=True) for name, own in self.added.items()}
        last = {locus.sequence: locus for locus in self.loci}
        for locus in self.loci:
            own, texts = waiting.get(locus.sequence, []), []
            while own and own[-1][0] < locus.start:
                texts.append(own.pop()[1])
            if locus in self.replaced:
                texts.append(self.replaced[locus])
            else:
                texts += locus.text, *locus.comments
            while own and last[locus.sequence] is locus:
                texts.append(own.pop()[1])
            yield "".join(texts)
        yield from (text for own in waiting.values() for _, text in reversed(own))


def _report(comparison: Comparison, changes: Iterable[Change], progress: Progress) -> None:
    for source, agreement in comparison.sources.items():
        if agreement.judged:
            progress.say(
                f"The source {source!r} has the CDS of {agreement.agreed:,} of the "
                f"{agreement.judged:,} confident new genes at its loci"
                + (", so it counts as weak." if agreement.is_weak else ".")
            )
    kinds = Counter(change.kind for change in changes)
    gone = sum(len(change.old) for change in changes)
    merged = gone - kinds["replaced"] - kinds["removed"]
    progress.say(
        f"Of {len(comparison.old):,} old protein-coding genes, {len(comparison.old) - gone:,} were "
        f"kept, {kinds['replaced']:,} replaced, {merged:,} merged into {kinds['merged']:,} and "
        f"{kinds['removed']:,} removed. {kinds['added']:,} were added."
    )
    if kinds["removed"]:
        progress.say("--no-remove keeps the genes that only the old annotation has.")
