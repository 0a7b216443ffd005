"""The settings of the stages. The command line and the Python API both take these fields."""

# ruff: noqa: RUF009  (`option` returns a field, not a shared default)

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from genecad.declare import Checked, option
from genecad.declare import build as build
from genecad.decode.options import DecodeOptions
from genecad.errors import GenecadError

if TYPE_CHECKING:  # NumPy and PyTorch would slow down --help.
    from genecad.genes import Transcript
    from genecad.models.folder import Model


MASKED_FRACTION = "masked_fraction"
"""The attribute of a transcript that has the lower-case share of its CDS."""
ID_PREFIX = "[A-Za-z0-9][A-Za-z0-9_.-]{0,199}"
SKIP_REASONS = {
    "excluded": "named by --exclude",
    "organelle": "from organelles",
    "empty": "empty",
    "short": "shorter than --min-contig-length",
    "all_n": "all N",
    "not_among_longest": "beyond --top-n-contigs",
}


@dataclass(frozen=True, kw_only=True)
class GenomeOptions(Checked):
    min_contig_length: int = option(100, "Skip shorter sequences.", low=1, bases=True)
    top_n_contigs: int | None = option(
        None, "Annotate only this many of the longest sequences.  [default: all]", "-n", low=1
    )
    exclude: Sequence[str] = option(
        (), "Leave out sequences: names, separated by commas, with * and ? as wildcards."
    )
    keep_organelles: bool = option(
        False, "Also annotate the sequences whose headers mark them as organelles."
    )
    tracks: str | Path | None = option(
        None, "For a model that reads numeric tracks: a bigWig or .npy file, or a folder of them."
    )


@dataclass(frozen=True, kw_only=True)
class EvidenceOptions(Checked):
    rna: Sequence[str | Path] = option(
        (),
        "Aligned RNA: BAM, CRAM, STAR's SJ.out.tab, junction BED, AUGUSTUS hints, or transcripts "
        "in GTF or BED12. Can be repeated.",
    )
    homologs: Sequence[str | Path] = option(
        (), "Proteins of relatives: FASTA, or miniprot's GFF. Can be repeated."
    )

    @property
    def files(self) -> list[Path]:
        return [Path(each) for each in (*self.rna, *self.homologs)]


@dataclass(frozen=True, kw_only=True)
class ModelChoice(Checked):
    model: str | Path | None = option(
        None,
        "A shipped model's name, a saved model's folder or a Hugging Face ID.  [default: compact]",
    )
    mode: str | None = option(
        None, "Use the GeneCAD authors' published model.", "-m", choices=("plant", "animal")
    )
    model_checkpoint: str | Path | None = option(
        None, "A checkpoint in the authors' format: a file or a Hugging Face ID."
    )
    base_model: str | Path | None = option(
        None, "The checkpoint's DNA language model: a folder or a Hugging Face ID."
    )
    model_revision: str | None = option(None, "The branch, tag or commit on Hugging Face.")
    trust_remote_code: bool = option(False, "Allow a base model's own Python code to run.")

    def load(self) -> "Model":
        from genecad.models.choose import choose_model

        sources = (
            self.model,
            self.mode,
            self.model_checkpoint,
            self.base_model,
            self.model_revision,
        )
        model, mode, checkpoint, base, revision = (str(each) if each else None for each in sources)
        return choose_model(model, mode, checkpoint, base, revision, self.trust_remote_code)


@dataclass(frozen=True, kw_only=True)
class ModelOptions(ModelChoice):
    device: str = option(
        "auto", "auto takes CUDA where there is one.", choices=("auto", "cpu", "cuda")
    )
    gpus: str = option("0", "The GPUs to use: all, or a list such as 0,1.", "-g")
    precision: str = option(
        "auto",
        "auto takes the fastest that the model and the hardware allow.",
        choices=("auto", "float32", "bfloat16", "int8"),
    )
    skip_intergenic: bool = option(
        True, "Leave out the bases where a quick first pass sees no gene."
    )
    batch_size: int | None = option(
        None, "Windows in a batch.  [default: suits the device]", "-b", low=1
    )


@dataclass(frozen=True, kw_only=True)
class AdaptOptions(Checked):
    adapt: str = option(
        "auto",
        "Train the model on this genome's own genes first. auto does so if it fits badly.",
        choices=("auto", "yes", "no"),
    )


@dataclass(frozen=True, kw_only=True)
class ThreadOptions(Checked):
    threads: int | None = option(
        None, "CPU cores to use.  [default: all]", "-c", "--cpu-workers", low=1
    )

    @property
    def count(self) -> int:
        from loky import cpu_count  # It heeds the CPU affinity and a container's quota.

        return self.threads or cpu_count()


@dataclass(frozen=True, kw_only=True)
class GeneFilter(Checked):
    min_confidence: float = option(0.0, "Drop genes with a lower confidence.", low=0, high=1)
    max_masked_fraction: float = option(
        1.0, "Drop genes with a larger share of their CDS in lower case.", low=0, high=1
    )
    min_cds_length: int = option(0, "Drop genes with a shorter CDS, in bases.", low=0, bases=True)
    min_transcript_length: int = option(
        0, "Drop genes with a shorter spliced mRNA.", "-l", low=0, bases=True
    )
    drop_transposons: bool = option(
        False, "Drop genes with a transposon domain (caution=transposon)."
    )

    def accepts(self, transcript: "Transcript") -> bool:
        return (
            (transcript.confidence is None or transcript.confidence >= self.min_confidence)
            and float(transcript.attributes[MASKED_FRACTION]) <= self.max_masked_fraction
            and transcript.cds_length >= self.min_cds_length
            and sum(end - start for start, end in transcript.exons) >= self.min_transcript_length
            and not (self.drop_transposons and "transposon" in transcript.cautions)
        )


@dataclass(frozen=True, kw_only=True)
class RefineOptions(Checked):
    refine: bool = option(True, "Join genes that were split at an intron.")
    merge_max_gap: int = option(
        10_000, "The longest gap to join across, in bases.", low=0, bases=True
    )
    drop_partial: bool = option(False, "Drop genes that are no complete ORF after joining.")
    protein_screen: str | Path | None = option(
        None,
        "Drop genes with unlikely proteins: esm2, reelprotein, a folder or a Hugging Face ID. "
        "Needs the [protein] extra.",
    )
    protein_encoder: str | Path | None = option(
        None, "A copy of the screen's language model: a folder or a Hugging Face ID."
    )
    min_protein_score: float | None = option(
        None, "The screen's threshold; 0 drops none.  [default: the screen's]", low=0, high=1
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.protein_screen and (self.protein_encoder or self.min_protein_score is not None):
            raise GenecadError("--protein-encoder and --min-protein-score need --protein-screen")
        if not self.refine and (self.protein_screen or self.drop_partial):
            raise GenecadError("--no-refine goes with neither --protein-screen nor --drop-partial")


@dataclass(frozen=True, kw_only=True)
class IdOptions(Checked):
    id_prefix: str | None = option(None, "Starts each gene's ID, such as Zj.")
    id_style: str = option(
        "sequence",
        "sequence gives Zj_chr1_gene_1. locus gives Zj01g000010, and needs --id-prefix.",
        choices=("sequence", "locus"),
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.id_prefix is not None and not re.fullmatch(ID_PREFIX, self.id_prefix):
            raise GenecadError(
                f"--id-prefix is {self.id_prefix!r}: give up to 200 letters, digits and _.-, "
                "starting with a letter or digit"
            )
        if self.id_style == "locus" and not self.id_prefix:
            raise GenecadError("--id-style locus needs --id-prefix")


@dataclass(frozen=True, kw_only=True)
class UpdateOptions(Checked):
    min_confidence: float = option(0.2, "Ignore new genes with a lower confidence.", low=0, high=1)
    replace: str = option(
        "beaten",
        "Which old models make way: broken ones and those that a new one beats, only the broken "
        "ones, or none.",
        choices=("beaten", "broken", "none"),
    )
    remove: bool = option(
        True, "Remove the unsupported predictions of a weak source where NEW has no gene."
    )


@dataclass(frozen=True, kw_only=True)
class OutputOptions(Checked):
    name: str | None = option(
        None,
        "Starts each result file's name.  [default: the FASTA file's stem]",
        "-s",
        "--species",
        "--species-id",
        "--species-name",
    )
    gtf: bool = option(False, "Also write the genes as GTF.")


@dataclass(frozen=True, kw_only=True)
class RunOptions(Checked):
    quiet: bool = option(False, "Print only errors, and what was replaced.", "-q")


@dataclass(frozen=True, kw_only=True)
class WorkOptions(Checked):
    keep_scores: bool = option(False, "Keep the scores, to decode them again with other options.")
    shard_size: int = option(
        16_000_000,
        "Bases in a unit of work; a killed run loses those under way.",
        low=1,
        bases=True,
    )


GENE_OPTIONS = (DecodeOptions, GeneFilter, RefineOptions, IdOptions)


@dataclass(frozen=True, kw_only=True)
class PredictOptions(
    RunOptions,
    WorkOptions,
    RefineOptions,
    GeneFilter,
    DecodeOptions,
    GenomeOptions,
    ThreadOptions,
    AdaptOptions,
    ModelOptions,
    EvidenceOptions,
    IdOptions,
    OutputOptions,
):
    """All the options of `predict`. Help lists those of the last base first."""
