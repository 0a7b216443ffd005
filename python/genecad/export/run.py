"""From an annotation and its genome to the exported files, one sequence at a time."""

import logging
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import TextIO

from genecad.errors import GenecadError
from genecad.evaluation.agreement import examples
from genecad.evaluation.display import tab_separated
from genecad.evaluation.genome import GenomeTally, genes_by_record
from genecad.export import ena, gff3, ncbi
from genecad.export.assembly import MAX_NAME_LENGTH, Assembly, Record, archive_name
from genecad.export.coding import FRAMESHIFT, INNER_STOP
from genecad.export.features import Entry, Features, Submitted
from genecad.export.models import Model, model_of
from genecad.export.naming import LocusTags, Products
from genecad.export.options import ExportOptions
from genecad.export.product_table import read_products
from genecad.io.annotation import paused_gc
from genecad.io.atomic import atomic_path, protect_input
from genecad.io.gff import gff3_header, sequence_region
from genecad.io.gff_row import rows_text
from genecad.io.loci import Annotation, Locus, Names, read_loci
from genecad.io.results import Results

log = logging.getLogger(__name__)

# table2asn would read a .gff beside the .tbl of the same stem as well, and double every gene.
ENDINGS = {"ncbi": ("fsa", "tbl", "ncbi.gff"), "ena": ("embl",), "gff3": ("gff3",)}
SHORTEST_SEQUENCE = 200


@paused_gc()
def export(annotation: Path, fasta: Path, folder: Path, options: ExportOptions) -> list[Path]:
    """Writes the files of one format and the table of what became of each gene. Returns them."""
    stem = Path(annotation.name.removesuffix(".gz")).stem.removesuffix("_GeneCAD_final")
    name = Results(folder, options.name or stem).name
    endings = (*ENDINGS[options.format], f"{options.format}.tsv")
    paths = [folder / f"{name}.{ending}" for ending in endings]
    for source in (annotation, fasta, Path(options.products or annotation)):
        protect_input(source, paths)

    whole = read_loci(annotation)
    table = read_products(Path(options.products), whole.names.taken) if options.products else {}
    with ExitStack() as stack:
        partials = [stack.enter_context(atomic_path(path)) for path in paths]
        *files, listing = (
            stack.enter_context(each.open("w", encoding="utf-8")) for each in partials
        )
        writer = _Writer(options, whole.loci, Products(table), listing)
        records = _loci_by_record(whole, annotation, Assembly(fasta, options.min_gap_length))
        match options.format:
            case "ncbi":
                writer.ncbi(records, *files)
            case "ena":
                writer.ena(records, *files)
            case "gff3":
                writer.gff3(records, *files)
    writer.log_counts(paths[-1])
    return paths


def _loci_by_record(
    annotation: Annotation, path: Path, assembly: Assembly
) -> Iterator[tuple[Record, list[Locus]]]:
    waiting = defaultdict(list)
    for locus in annotation.loci:
        waiting[locus.sequence].append(locus)
    tally = GenomeTally()
    for name, bases, genes in genes_by_record(annotation.genes, str(path), assembly.path, assembly):
        loci = sorted(waiting.pop(name, []), key=lambda locus: (locus.start, locus.end))
        if beyond := next((locus for locus in loci if locus.end > len(bases)), None):
            raise GenecadError(
                f"{path} does not fit {assembly.path}: a row ends at {beyond.end:,}, but {name!r} "
                f"has {len(bases):,} bases. Is this the same assembly?"
            )
        tally.add_introns(genes, bases)
        yield assembly.current, loci
    tally.check_fit(str(path), assembly.path)
    if lost := [name for name, own in waiting.items() if any(x.is_gene for x in _models(own))]:
        raise GenecadError(f"{path} has genes on {examples(lost)}, which {assembly.path} lacks")


def _models(loci: Iterable[Locus]) -> Iterator[Model]:
    return (model_of(locus.given_rows(), locus.gene) for locus in loci)


Records = Iterable[tuple[Record, list[Locus]]]


class _Writer:
    def __init__(
        self, options: ExportOptions, loci: Sequence[Locus], products: Products, listing: TextIO
    ) -> None:
        self.options, self.products, self.listing = options, products, listing
        self.tags = LocusTags(options.locus_tag, loci) if options.locus_tag else None
        self.counts, self.others = Counter[str](), Counter[str]()
        self.has_damage = False
        self.faults: dict[str, list[str]] = defaultdict(list)
        listing.write(tab_separated([("sequence", *Entry._fields)]))

    def gff3(self, records: Records, output: TextIO) -> None:
        output.write(gff3_header())
        for record, loci in records:
            if loci:
                output.write(sequence_region(record.name, len(record.letters)))
            for locus in loci:
                model = model_of(locus.rows(), locus.gene)
                if model.is_gene:
                    self._list(record.name, gff3.add_names(model, self._tag(model), self.products))
                output.write(rows_text(model.rows))

    def ncbi(self, records: Records, fasta: TextIO, table: TextIO, gff: TextIO) -> None:
        gff.write(gff3_header())
        for name, record, genes in self._sequences(records):
            fasta.writelines(ncbi.fasta(name, record, self.options.organism))
            for number, gene in enumerate(genes):
                if number == 0:
                    table.write(f">Feature {name}\n")
                    gff.write(f"##sequence-region {name} 1 {len(record.letters)}\n")
                table.write("".join(ncbi.table_rows(gene)))
                gff.write("".join(ncbi.gff3_rows(name, gene)))

    def ena(self, records: Records, output: TextIO) -> None:
        for name, record, genes in self._sequences(records):
            output.writelines(ena.entry(name, record, genes, self.options))

    def _sequences(self, records: Records) -> Iterator[tuple[str, Record, Iterator[Submitted]]]:
        names = Names()
        for record, loci in records:
            name, letters = archive_name(record.name), record.letters
            if name in names.taken:
                name = name[: MAX_NAME_LENGTH - 10]
            name = names.claim(name)
            faults = {
                "are empty and were left out": not letters,
                "were renamed, as the archives refuse their names": name != record.name,
                f"have under {SHORTEST_SEQUENCE} bases, which NCBI refuses": (
                    self.options.format == "ncbi" and 0 < len(letters) < SHORTEST_SEQUENCE
                ),
                "begin or end with N, which the archives want trimmed": (
                    letters.startswith(b"N") or letters.endswith(b"N")
                ),
            }
            for fault in filter(faults.get, faults):
                self.faults[fault].append(
                    name if name == record.name else f"{record.name} ({name})"
                )
            if letters:
                yield name, record, self._genes(name, record, loci)

    def _genes(self, name: str, record: Record, loci: Iterable[Locus]) -> Iterator[Submitted]:
        features = Features(record, self.products, self.options.keep_damaged)
        for model in _models(loci):
            if not model.is_gene:
                self.others[model.top.kind] += 1
                continue
            gene = features.of(model, self._tag(model))
            self._list(name, gene.entries)
            if gene.features:
                yield gene

    def _tag(self, model: Model) -> str:
        return self.tags.tag(model.top) if self.tags else ""

    def _list(self, sequence: str, entries: Sequence[Entry]) -> None:
        self.listing.write(tab_separated((sequence, *entry) for entry in entries))
        self.counts["genes"] += any(entry.submitted_as for entry in entries)
        self.counts["named"] += any(entry.product_source for entry in entries)
        for entry in entries:
            self.counts.update(filter(None, entry.changes.partition(":")[0].split("; ")))
            self.has_damage |= entry.changes.endswith((FRAMESHIFT, INNER_STOP))

    def log_counts(self, listing: Path) -> None:
        for fault, names in self.faults.items():
            log.warning(f"Warning: {len(names):,} sequences {fault}, such as {names[0]}.")
        if self.others:
            log.warning(f"Features that are no genes were left out: {_counted(self.others)}.")
        genes, named = self.counts.pop("genes", 0), self.counts.pop("named", 0)
        if self.counts:
            log.warning(f"Changed transcripts, listed in {listing}: {_counted(self.counts)}.")
        if self.has_damage and not self.options.keep_damaged:
            log.warning("--keep-damaged keeps the CDS of genes that bridge a frameshift or a stop.")
        log.warning(f"{genes:,} genes were exported, and {named:,} have a product name.")


def _counted(counts: Mapping[str, int]) -> str:
    return ", ".join(f"{kind} ({count:,})" for kind, count in counts.items())
