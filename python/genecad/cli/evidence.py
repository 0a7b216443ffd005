from pathlib import Path
from typing import Any

import click

from genecad.cli._options import PATH, options_of
from genecad.options import EvidenceOptions, RunOptions, build


@click.command("evidence")
@click.argument("genome", type=PATH, nargs=-1, required=True)
@click.option("-o", "--output", type=PATH, required=True, help="The file to write: NAME.npz.")
@options_of(EvidenceOptions, RunOptions)
def command(genome: tuple[Path, ...], output: Path, quiet: bool, **given: Any) -> None:
    """Optional stage: check RNA and homologs, and store them for infer and decode.

    GENOME is the file from `genecad tokenize`, or all of a genome's scores, or their folder.
    """
    from genecad.io.atomic import protect_input
    from genecad.progress import Progress
    from genecad.stages.evidence import gather_evidence, open_genome

    options = build(EvidenceOptions, given)
    if not options.files:
        raise click.UsageError("Give --rna or --homologs.")
    stores = open_genome(genome)
    for store in stores:
        protect_input(store.path, [output])
    gather_evidence(stores, options, output, Progress(quiet))
