"""From the scores of a group of sequences to its genes."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from hashlib import sha256
from pathlib import Path
from typing import Any

from genecad.declare import build, pick
from genecad.decode.decoder import Decoder
from genecad.decode.options import DecodeOptions, stored_settings
from genecad.errors import GenecadError
from genecad.genes import STRANDS, Bases, Gene, Strand
from genecad.io import parts
from genecad.io.formats import Header
from genecad.io.products import products
from genecad.io.store import SCORES, TOKENS, Span, Store, Track
from genecad.options import GeneFilter, RefineOptions
from genecad.refine.settings import Refinement, accepted, sequence_gff3
from genecad.report.summary import SequenceCounts, count_sequence
from genecad.schemes import Scheme
from genecad.stages.shards import has_header
from genecad.version import __version__
from genecad.workers import Workers


@dataclass(frozen=True)
class GeneSettings:
    """Everything that decides the genes, given the scores."""

    model: Header
    decoding: DecodeOptions
    filter: GeneFilter
    refinement: Refinement

    @classmethod
    def resolve(cls, model: Header, given: dict[str, Any]) -> "GeneSettings":
        """The settings that the model was saved with, overridden by those given."""
        if unknown := model["decoder"].keys() - pick(DecodeOptions, model["decoder"]).keys():
            raise GenecadError(
                f"the model {model['name']} has decoder settings that this genecad does not "
                f"know: {', '.join(sorted(unknown))}. Upgrade genecad."
            )
        try:
            saved = DecodeOptions(**stored_settings(model))
        except GenecadError as error:
            raise GenecadError(
                f"the model {model['name']} has damaged decoder settings: {error}"
            ) from None
        decoding = replace(saved, **pick(DecodeOptions, given))
        if given.get("transitions") and decoding.graph != "five-state":
            raise GenecadError(f"--transitions needs --graph five-state, not {decoding.graph}")
        refinement = Refinement(build(RefineOptions, given), decoding.min_intron_length)
        settings = cls(model, decoding, build(GeneFilter, given), refinement)
        settings.decoder()  # Options that do not suit the model fail now, before any inference.
        refinement.record()  # So does a protein screen that cannot be loaded.
        return settings

    def decoder(self) -> Decoder:
        scheme = self.model["scheme"]
        channels = {key: tuple(scheme[key]) for key in ("content", "sites")}
        return Decoder(Scheme(**scheme | channels), self.decoding)

    def header(self, shard: Header) -> Header:
        """The header of the genes of the group to which a shard belongs."""
        return {
            "genecad": __version__,
            "scoring_version": shard.get("genecad"),
            "genome": shard["genome"],
            "plan": shard["plan"],
            "group": shard["shard"]["group"],
            "model": self.model,
            "options": self._options(),
        }

    def _options(self) -> dict[str, Any]:
        options = asdict(self.decoding) | asdict(self.filter) | self.refinement.record()
        if (matrix := Path(self.decoding.transitions)).is_file():
            # What decides the genes is the file's contents, not where it lies.
            options["transitions"] = f"file:{sha256(matrix.read_bytes()).hexdigest()[:16]}"
        return options

    def has_decoded(self, shard: Header, path: Path) -> bool:
        return has_header(lambda: parts.Part(path).header, self.header(shard))


def decode_group(
    stores: Sequence[Store], output: Path, settings: GeneSettings, workers: Workers
) -> None:
    """Decodes the two strands side by side on the workers, and writes the group's genes."""
    spans = list(stores[0].sequences().spans())
    decoder = settings.decoder()

    def decode_strand(strand: Strand) -> list[list[Gene]]:
        tokens = Track(stores, TOKENS)
        scores = Track(stores, SCORES[strand], workers.check)
        return [
            decoder.genes(name, strand, Span(tokens, start, end), Span(scores, start, end))
            for name, start, end in spans
        ]

    def write() -> None:
        tokens = Track(stores, TOKENS, workers.check)
        header = settings.header(stores[0].header) | {"name": stores[0].header["name"]}
        with parts.write_part(output, header) as (texts, counts):
            for (name, start, end), forward, reverse in zip(spans, plus, minus, strict=True):
                bases = Span(tokens, start, end)
                counts.append(_finish(name, bases, forward + reverse, settings, workers, texts))

    plus, minus = workers.pool.map(decode_strand, STRANDS)
    workers.pool.submit(write).result()


def _finish(
    name: str,
    bases: Bases,
    genes: list[Gene],
    settings: GeneSettings,
    workers: Workers,
    texts: parts.Texts,
) -> tuple[int, int, SequenceCounts]:
    """Names, refines and filters one sequence's genes, and adds them to the texts."""
    genes.sort(key=_place)
    for number, gene in enumerate(genes, 1):
        gene.id = f"{name}_gene_{number}"
        for index, transcript in enumerate(gene.transcripts, 1):
            transcript.id = f"{gene.id}.t{index}"
    raw = accepted(genes, bases, settings.filter)
    texts[parts.RAW].writelines(sequence_gff3(name, bases, raw))
    refined = settings.refinement.apply(raw, bases, workers.count, workers.check).genes
    final = [gene for gene in refined if any(map(settings.filter.accepts, gene.transcripts))]
    texts[parts.FINAL].writelines(sequence_gff3(name, bases, final))
    for gene in final:
        coding, protein = products(gene, bases)
        texts[parts.CDS].write(coding)
        texts[parts.PROTEINS].write(protein)
    return len(genes), len(raw), count_sequence(name, bases, final)


def _place(gene: Gene) -> tuple[int, int, Strand]:
    return gene.start, gene.end, gene.strand
