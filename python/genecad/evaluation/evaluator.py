"""Score annotations against a reference, a genome, a gene list and repeats."""

import logging
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from genecad.errors import GenecadError
from genecad.evaluation import agreement
from genecad.evaluation.busco import INPUT, Busco
from genecad.evaluation.cds import cds_section, gene_section
from genecad.evaluation.class_codes import class_code_section, class_codes
from genecad.evaluation.confidence import confidence_sections
from genecad.evaluation.curated import curated_section, listed_genes
from genecad.evaluation.figures import Figures
from genecad.evaluation.genome import GenomeTally, genes_by_record
from genecad.evaluation.gffcompare import gffcompare_section
from genecad.evaluation.repeats import repeat_section
from genecad.evaluation.structure import site_section, structure_section
from genecad.evaluation.table import Axis, Table
from genecad.genes import Gene
from genecad.io.annotation import paused_gc, read_annotation
from genecad.io.bed import read_intervals

log = logging.getLogger(__name__)

Annotation = str | Path | Iterable[Gene]
"""A GFF3 or GTF file, or genes."""
TRANSCRIPT_COLUMNS: tuple[str, ...] = (
    *("gene", "transcript", "class_code"),
    *("reference_gene", "reference_transcript", "exact_cds"),
)


def evaluate(
    reference: Annotation | None,
    predicted: Annotation,
    fasta: str | Path | None = None,
    *,
    genes: str | Path | None = None,
    repeats: str | Path | None = None,
    busco: Busco | None = None,
    strict: bool = False,
    shared_sequences: bool = False,
) -> Figures:
    """The figures by section and level, as in `evaluate(...)["cds"]["locus"]["f1"]`.

    Args:
        reference: The trusted annotation, or None for only the sections that need none.
        predicted: The annotation to judge.
        fasta: The genome, for splice motifs, reading frames and BUSCO.
        genes: A file of reference gene names, whose recovery is counted.
        repeats: Transposons, as BED, GFF or RepeatMasker's .out.
        busco: How to run BUSCO. It is not run without this.
        strict: Count as `gffcompare --strict-match -e 0` does.
        shared_sequences: Leave out sequences on which only one annotation has genes.

    Raises:
        GenecadError: A file cannot be read, or the files do not belong together.
    """
    with paused_gc():
        evaluator = Evaluator(reference, fasta, genes, repeats, strict, shared_sequences)
        return evaluator.score(predicted, busco).figures


class Result:
    """The figures of one prediction."""

    def __init__(self, predicted: Table) -> None:
        self.predicted = predicted
        self.figures: Figures = {"counts": {"predicted": _counts(predicted)}}

    def compare(self, reference: Table, strict: bool) -> None:
        predicted = self.predicted
        self._reference, self._codes = reference, class_codes(reference, predicted, strict)
        self.figures["counts"]["reference"] = _counts(reference)
        self._has_cds = reference.has_cds and predicted.has_cds
        if self._has_cds:
            self.figures["cds"] = cds_section(reference, predicted)
            self.figures["genes"] = gene_section(reference, predicted)
        self.figures |= {
            "sites": site_section(reference, predicted),
            "structure": structure_section(reference, predicted),
            "gffcompare": gffcompare_section(reference, predicted, strict),
            "class_codes": class_code_section(self._codes),
        }
        if self._has_cds:
            self.figures |= confidence_sections(reference, predicted)

    def transcripts(self) -> Iterator[tuple[str, ...]]:
        """TRANSCRIPT_COLUMNS for each predicted transcript, once it has been compared."""
        predicted, reference = self.predicted, self._reference
        is_right = predicted.cds.among(reference.cds)
        for made, (code, known) in enumerate(self._codes):
            yield (
                predicted.genes[predicted.gene_of[made]].id,
                predicted.transcripts[made].id,
                code,
                reference.genes[reference.gene_of[known]].id if known >= 0 else "-",
                reference.transcripts[known].id if known >= 0 else "-",
                ("true" if is_right[made] else "false") if self._has_cds else "-",
            )


class Evaluator:
    """Reads once what several predictions are judged against. See `evaluate`."""

    def __init__(
        self,
        reference: Annotation | None,
        fasta: str | Path | None,
        genes: str | Path | None,
        repeats: str | Path | None,
        strict: bool,
        shared_sequences: bool,
    ) -> None:
        self.fasta, self.strict, self.shared_sequences = fasta, strict, shared_sequences
        self.reference, self.label = (
            ([], "") if reference is None else _load(reference, "the reference")
        )
        if reference is not None and not self.reference:
            raise GenecadError(f"{self.label}: there are no genes to compare with")
        if genes and reference is None:
            raise GenecadError("a gene list names reference genes, so it needs a reference (--ref)")
        self.curated = listed_genes(self.reference, genes) if genes else []
        self.repeats_path = repeats
        self.repeats = read_intervals(repeats) if repeats else {}
        if repeats and not self.repeats:
            raise GenecadError(f"{repeats}: there are no intervals in it")

    def score(self, annotation: Annotation, busco: Busco | None = None) -> Result:
        if busco and not self.fasta:
            raise GenecadError("BUSCO needs the genome (--fasta)")
        genes, label = _load(annotation, "the prediction")
        names = agreement.sequence_names(genes)
        agreement.require_shared_names(names, label, self.repeats, str(self.repeats_path))
        result = self._compare(genes, label) if self.reference else Result(Table(genes, Axis()))
        if not result.predicted.has_cds and busco and busco.mode == "proteins":
            raise GenecadError(f"{label} has no CDS rows: BUSCO needs --busco-mode transcriptome")
        if self.repeats and result.predicted.has_cds:
            result.figures["repeats"] = repeat_section(result.predicted, self.repeats)
        if self.fasta:
            result.figures |= _genome_sections(result.predicted.genes, label, self.fasta, busco)
        return result

    def _compare(self, genes: list[Gene], label: str) -> Result:
        known, curated = self.reference, self.curated
        known_names, made_names = agreement.sequence_names(known), agreement.sequence_names(genes)
        agreement.require_shared_names(known_names, self.label, made_names, label)
        if not genes:
            log.warning(f"{label}: there are no genes in it")
        elif self.shared_sequences:
            shared = known_names.keys() & made_names.keys()
            known, curated, genes = (
                [gene for gene in side if gene.sequence in shared]
                for side in (known, curated, genes)
            )
        else:
            agreement.warn_of_lone_sequences(known, self.label, made_names)
            agreement.warn_of_lone_sequences(genes, label, known_names)

        axis = Axis()
        reference, predicted = Table(known, axis), Table(genes, axis)
        if agreement.ends_before_stops(predicted, reference):
            predicted = Table(agreement.with_stop_codons(genes), axis)
            log.warning(f"{label}: its CDS rows leave out the stop codon, so that was added")
        elif agreement.ends_before_stops(reference, predicted):
            reference = Table(agreement.with_stop_codons(known), axis)
            curated = agreement.with_stop_codons(curated)
            log.warning(f"{self.label}: its CDS rows leave out the stop codon, so that was added")
        result = Result(predicted)
        result.compare(reference, self.strict)
        if self.curated:
            result.figures["curated"] = curated_section(Table(curated, axis), predicted)
        return result


def _load(annotation: Annotation, role: str) -> tuple[list[Gene], str]:
    """The coding genes, or all if none is coding, and what to call them in a message."""
    if isinstance(annotation, str | Path):
        genes, label = read_annotation(annotation, noncoding=True), str(annotation)
    else:
        genes, label = list(annotation), role
    coding = []
    for gene in genes:
        if own := [transcript for transcript in gene.transcripts if transcript.cds]:
            coding.append(gene if own == gene.transcripts else replace(gene, transcripts=own))
    if genes and not coding:
        log.warning(f"{label}: there are no CDS rows, so the figures that need them are left out")
    return coding or genes, label


def _counts(table: Table) -> dict[str, float]:
    return {"genes": len(table.genes), "transcripts": len(table.transcripts)}


def _genome_sections(
    genes: Iterable[Gene], label: str, fasta: str | Path, busco: Busco | None
) -> Figures:
    tally = GenomeTally()
    with TemporaryDirectory(prefix="genecad") as scratch:
        with (Path(scratch) / INPUT).open("w") as sequences:
            for record, (_, bases, own) in enumerate(genes_by_record(genes, label, fasta)):
                tally.add(own, bases)
                if busco:
                    busco.write(sequences, own, bases, record)
        tally.check_fit(label, fasta)
        return tally.figures() | ({"busco": busco.run(Path(scratch))} if busco else {})
