"""Gene and exon F1 of a foundation model's kept scores under each decoder, raw and refined.

SCORES is the folder that `genecad predict --keep-scores` leaves.
"""

import json
from pathlib import Path

import click

from genecad.evaluation.cds import cds_figures
from genecad.genes import STRANDS, Gene
from genecad.io.annotation import read_annotation
from genecad.io.stage_files import expand, group_scores
from genecad.io.store import SCORES, TOKENS, Span, Store, Track
from genecad.stages.decode import GeneSettings

DECODERS = (
    '{"graph": "five-state", "transitions": "none"}',
    '{"graph": "five-state"}',
    '{"graph": "tiberius"}',
    '{"graph": "grammar"}',
)
TINY_CDS = 33
"""Up to this length the GeneCAD authors call a gene tiny."""
EXISTING = click.Path(exists=True, path_type=Path)


def raw_and_refined(groups: list[list[Store]], given: dict) -> tuple[list[Gene], list[Gene]]:
    settings = GeneSettings.resolve(groups[0][0].header["model"], given)
    decoder, raw, refined = settings.decoder(), [], []
    for stores in groups:
        for name, start, end in stores[0].sequences().spans():
            bases, genes = Span(Track(stores, TOKENS), start, end), []
            for strand in STRANDS:
                scores = Span(Track(stores, SCORES[strand]), start, end)
                genes += decoder.genes(name, strand, bases, scores)
            raw += genes
            refined += settings.refinement.apply(genes, bases).genes
    return raw, refined


@click.command(help=__doc__)
@click.argument("scores", type=EXISTING)
@click.argument("annotation", type=EXISTING)
@click.option("--decoder", multiple=True, default=DECODERS, help="Decoder settings, as JSON.")
def main(scores: Path, annotation: Path, decoder: tuple[str, ...]) -> None:
    groups = list(group_scores(expand([scores], "scores")).values())
    reference = list(read_annotation(annotation))
    for given in decoder:
        results = raw_and_refined(groups, json.loads(given))
        for stage, genes in zip(("raw", "refined"), results, strict=True):
            cds = cds_figures(reference, genes)
            gene, exon, base = (100 * cds[level]["f1"] for level in ("locus", "main_exon", "base"))
            tiny = sum(each.transcripts[0].cds_length <= TINY_CDS for each in genes)
            click.echo(
                f"{given} {stage}: gene {gene:.1f}, exon {exon:.1f}, base {base:.1f}, "
                f"{len(genes):,} genes, {tiny:,} tiny"
            )


if __name__ == "__main__":
    main()
