"""`genecad transitions`"""

import json
from pathlib import Path

import click

from genecad.cli._options import PATH, fasta_option


@click.command("transitions")
@fasta_option
@click.option("--annotation", required=True, type=PATH, help="Its genes, as GFF3 or GTF.")
@click.option("-o", "--output", required=True, type=PATH, help="The JSON file to write.")
def command(fasta: Path, annotation: Path, output: Path) -> None:
    """Estimate a matrix for --transitions from an annotated genome."""
    import numpy as np

    from genecad.decode.transitions import count_transitions, estimate
    from genecad.errors import GenecadError
    from genecad.io.atomic import atomic_path, protect_input
    from genecad.train.data.prepare import annotated_sequences
    from genecad.train.data.samples import Sample

    for source in (fasta, annotation):
        protect_input(source, [output])
    sequences = annotated_sequences(Sample(fasta.name, fasta, annotation))
    # A sequence without genes was probably not annotated, and would make genes seem rarer.
    counts = [count_transitions(len(tokens), genes) for _, tokens, genes in sequences if genes]
    if not counts:
        raise GenecadError(f"{annotation}: there are no protein-coding genes")
    with atomic_path(output) as temporary:
        temporary.write_text(json.dumps(estimate(np.sum(counts, axis=0)), indent=2) + "\n")
