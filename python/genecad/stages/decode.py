"""From the scores of a group of sequences to its genes."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from functools import partial
from hashlib import sha256
from pathlib import Path
from typing import Any, NamedTuple

from genecad.declare import build, pick
from genecad.decode.decoder import Decoder
from genecad.decode.options import DecodeOptions, stored_settings
from genecad.errors import GenecadError
from genecad.evidence.genes import check_decoder, guided_genes
from genecad.evidence.store import Evidence
from genecad.evidence.support import count_support
from genecad.genes import STRANDS, Bases, Gene, Strand
from genecad.identifiers import gene_id, locus_label, rename
from genecad.io import parts, products
from genecad.io.formats import Header
from genecad.io.store import SCORES, TOKENS, Span, Store, Track
from genecad.options import GeneFilter, IdOptions, RefineOptions
from genecad.refine.settings import Refinement, accepted, sequence_gff3
from genecad.refine.transposons import mark_transposons
from genecad.refine.utrs import trim_utrs
from genecad.report.tally import Tally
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
    ids: IdOptions
    evidence: Evidence | None

    @classmethod
    def resolve(
        cls, model: Header, given: dict[str, Any], evidence: Evidence | None = None
    ) -> "GeneSettings":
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
        settings = cls(
            model, decoding, build(GeneFilter, given), refinement, build(IdOptions, given), evidence
        )
        decoder = settings.decoder()  # Options that do not suit the model fail before any scoring.
        refinement.record()  # So does a protein screen that cannot be loaded.
        if evidence:
            check_decoder(decoder)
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
            "evidence": self.evidence and self.evidence.header,
        }

    def _options(self) -> dict[str, Any]:
        options = asdict(self.decoding) | asdict(self.filter) | self.refinement.record()
        options |= asdict(self.ids) if self.ids.id_prefix else {}
        if (matrix := Path(self.decoding.transitions)).is_file():
            # What decides the genes is the file's contents, not where it lies.
            options["transitions"] = f"file:{sha256(matrix.read_bytes()).hexdigest()[:16]}"
        return options

    def has_decoded(self, shard: Header, path: Path) -> bool:
        return has_header(lambda: parts.Part(path).header, self.header(shard))


class Decoded(NamedTuple):
    """One sequence's genes, named and in order, before the filter and the refinement."""

    name: str
    bases: Bases
    genes: list[Gene]


def decode_sequences(
    stores: Sequence[Store], settings: GeneSettings, workers: Workers
) -> Iterator[Decoded]:
    """Decodes a group's two strands side by side on the workers."""
    sequences = stores[0].sequences()
    spans = list(sequences.spans())
    labels = _labels(stores[0], sequences.names, settings.ids)
    decoder, evidence = settings.decoder(), settings.evidence
    find = partial(guided_genes, decoder, evidence) if evidence else decoder.genes

    def decode_strand(strand: Strand) -> list[list[Gene]]:
        tokens = Track(stores, TOKENS)
        scores = Track(stores, SCORES[strand], workers.check)
        return [
            find(name, strand, Span(tokens, start, end), Span(scores, start, end))
            for name, start, end in spans
        ]

    def named(plus: list[list[Gene]], minus: list[list[Gene]]) -> Iterator[Decoded]:
        tokens = Track(stores, TOKENS, workers.check)
        for (name, *span), label, forward, reverse in zip(spans, labels, plus, minus, strict=True):
            bases, genes = Span(tokens, *span), forward + reverse
            trim_utrs(genes, bases)
            genes.sort(key=_place)
            for number, gene in enumerate(genes, 1):
                rename(gene, gene_id(settings.ids.id_prefix, name, label, number))
            yield Decoded(name, bases, genes)

    return named(*workers.pool.map(decode_strand, STRANDS))


def _place(gene: Gene) -> tuple[int, int, Strand]:
    return gene.start, gene.end, gene.strand


def _labels(store: Store, names: Sequence[str], ids: IdOptions) -> Sequence[str | None]:
    if ids.id_style != "locus":
        return [None] * len(names)
    if (before := store.header["shard"].get("sequences_before")) is None:
        raise GenecadError(
            f"{store.path}: these scores are too old for --id-style locus. Score the genome again."
        )
    chromosomes = store.header["plan"]["chromosomes"]
    return [locus_label(name, index, chromosomes) for index, name in enumerate(names, before)]


def final_genes(
    raw: Sequence[Gene], bases: Bases, settings: GeneSettings, workers: Workers
) -> list[Gene]:
    """Refines one sequence's genes that passed the filter, and filters them again."""
    refined = settings.refinement.apply(raw, bases, workers.count, workers.check)
    if settings.ids.id_style == "locus":
        for pieces, gene in refined.joins:
            rename(gene, min(pieces, key=_place).id)
    mark_transposons(refined.genes, bases)
    return [gene for gene in refined.genes if settings.filter.accepts(gene.transcripts[0])]


def decode_group(
    stores: Sequence[Store], output: Path, settings: GeneSettings, workers: Workers
) -> None:
    """Writes a group's part of each result file."""

    def write(sequences: Iterator[Decoded]) -> None:
        header = settings.header(stores[0].header) | {"name": stores[0].header["name"]}
        tally, rows, counts = Tally(), [], {"raw": 0, "filtered": 0}
        support = Counter[str]()
        with parts.write_part(output, header) as (texts, figures):
            for name, bases, genes in sequences:
                raw = accepted(genes, bases, settings.filter)
                texts[parts.RAW].writelines(sequence_gff3(name, bases, raw))
                final = final_genes(raw, bases, settings, workers)
                _write_final(name, bases, final, texts)
                rows.append(tally.add(name, bases, final, texts[parts.SUSPECTS]))
                counts["raw"] += len(raw)
                counts["filtered"] += len(genes) - len(raw)
                if settings.evidence:
                    support.update(count_support(settings.evidence, name, final))
            figures[parts.SEQUENCES] = rows
            figures[parts.TOTALS] = {"tally": tally.as_json(), "genes": counts, "support": support}

    workers.pool.submit(write, decode_sequences(stores, settings, workers)).result()


def _write_final(name: str, bases: Bases, genes: Sequence[Gene], texts: parts.Texts) -> None:
    texts[parts.FINAL].writelines(sequence_gff3(name, bases, genes))
    for gene in genes:
        proteins = products.fasta_records(products.protein, gene, bases)
        texts[parts.PROTEINS].write(proteins[0])
        texts[parts.ISOFORMS].writelines(proteins)
        texts[parts.CDS].write(products.fasta_records(products.coding_sequence, gene, bases)[0])
        texts[parts.TRANSCRIPTS].writelines(
            products.fasta_records(products.spliced_sequence, gene, bases)
        )
