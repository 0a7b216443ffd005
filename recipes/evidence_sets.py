"""Pieces of the training genomes with their scores and evidence, for recipes/evidence.py."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import genecad
from genecad.evaluation.cds import cds_figures
from genecad.evidence.chains import Exons
from genecad.evidence.gather import gather
from genecad.evidence.genes import GuidedStrand
from genecad.evidence.store import Evidence
from genecad.evidence.weights import Weights
from genecad.genes import STRANDS, Gene, Transcript
from genecad.io.annotation import read_annotation
from genecad.io.products import fasta_record
from genecad.io.results import Results
from genecad.io.stage_files import expand, group_scores
from genecad.io.store import SCORES, TOKENS, Span, Track
from genecad.io.text import open_text
from genecad.stages.decode import GeneSettings

RNA_FILES = {"rna_introns.gff": 4, "rna_transcripts.bed": 2}
"""With the index of the column that has each row's end."""


class ScoredSet:
    def __init__(self, scores: Path, annotation: Path) -> None:
        groups = group_scores(expand([scores], "scores")).values()
        self.decoder = GeneSettings.resolve(next(iter(groups))[0].header["model"], {}).decoder()
        self.genome, self.scores = {}, {}
        for stores in groups:
            tokens = Track(stores, TOKENS)
            tracks = {strand: Track(stores, SCORES[strand]) for strand in STRANDS}
            for name, start, end in stores[0].sequences().spans():
                self.genome[name] = tokens.read(start, end)
                self.scores |= {(name, each): Span(tracks[each], start, end) for each in STRANDS}
        self.reference = read_annotation(annotation)

    def evidence(
        self, path: Path, rna: Sequence[Path] = (), homologs: Sequence[Path] = ()
    ) -> Evidence:
        return gather(rna, homologs, self.genome, path, "")

    def strands(self, evidence: Evidence, weights: Weights) -> Iterator[GuidedStrand]:
        for (name, strand), scores in self.scores.items():
            view = self.decoder.view(strand, self.genome[name], scores)
            yield GuidedStrand(self.decoder, evidence, name, view, weights)

    def known(self, strand: GuidedStrand) -> list[list[Transcript]]:
        """Each reference gene's isoforms, in positions on the strand."""
        here = strand.name, strand.view.strand
        genes = (gene for gene in self.reference if (gene.sequence, gene.strand) == here)
        return [list(map(strand.turned, gene.transcripts)) for gene in genes]

    def known_cds(self, strand: GuidedStrand) -> set[Exons]:
        return {mrna.cds for gene in self.known(strand) for mrna in gene}

    def f1(self, genes: Sequence[Gene]) -> tuple[float, float]:
        """Of genes, and of transcripts."""
        figures = cds_figures(self.reference, genes)
        return 100 * figures["locus"]["f1"], 100 * figures["transcript"]["f1"]


@dataclass(frozen=True)
class Piece:
    """The first bases of one sequence of a training set."""

    training_set: str
    sequence: str
    length: int
    relatives: str = ""
    """A file of proteins in the folder of evidence."""

    def scored(self, data: Path, work: Path, model: str) -> ScoredSet:
        """Scores that are already in `work` are not made again."""
        folder = work / self.training_set
        if not folder.exists():
            self._cut(data / "train" / self.training_set, folder)
        scores = Results(folder, "genome").path("scores")
        if not scores.exists():
            options = {"model": model, "adapt": "no", "rna": self.rna(work), "keep_scores": True}
            genecad.predict(folder / "genome.fa", folder, **options)
        return ScoredSet(scores, folder / "annotation.gff3")

    def rna(self, work: Path) -> list[Path]:
        return sorted((work / self.training_set).glob("rna_*"))

    def _cut(self, source: Path, folder: Path) -> None:
        letters = genecad.read_genome(source / "genome.fa.gz", [self.sequence])[self.sequence]
        genes = read_annotation(source / "annotation.gff3.gz")
        genes = [g for g in genes if g.sequence == self.sequence and g.end <= self.length]
        folder.mkdir(parents=True)
        (folder / "genome.fa").write_text(fasta_record(self.sequence, letters[: self.length]))
        genecad.write_annotation(genes, folder / "annotation.gff3")
        for name, column in RNA_FILES.items():
            if (path := source / f"{name}.gz").exists():
                with open_text(path) as rows:
                    inside = (row for row in rows if int(row.split()[column]) <= self.length)
                    (folder / name).write_text("".join(inside))


ARABIDOPSIS = Piece("arabidopsis_chr1", "Chr1_4000001_26000000", 8_000_000)
WITH_RELATIVES = (
    Piece("brazil_nut", "Scaffold_8_26000001_35530340", 9_000_000, "eudicot_proteins.faa.gz"),
    Piece("cacao", "NC_030858.1", 5_000_000, "eudicot_proteins.faa.gz"),
    Piece("rice_chr3", "Chr3_1000000_3000000", 2_000_000, "oryza_brachyantha_proteins.faa.gz"),
)
