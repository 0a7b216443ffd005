"""How well MMLR tells reference transcripts from copies with a shifted start or splice site.

Each gene gives its longest trusted isoform and one copy. A copy's site moves by 3 to 30 bases,
either to any base or to the nearest one that shows the same motif.
"""

import json
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import click
import numpy as np

from genecad.curate import mmlr
from genecad.curate.sites import sites_of, transcript_features
from genecad.genes import Interval, Strand, Transcript
from genecad.labels import is_trusted
from genecad.models.foundation.masked import load_masked
from genecad.tokens import BASE_BITS, Tokens
from genecad.train.data.prepare import annotated_sequences
from genecad.train.data.samples import Sample

SHIFTS = [sign * size for size in range(3, 31) for sign in (1, -1)]
FILE = click.Path(exists=True, dir_okay=False, path_type=Path)


def moved(transcript: Transcript, border: int, shift: int) -> Transcript | None:
    """The transcript with a border of its exons or CDS moved, if they all keep some bases."""
    exons, cds = (
        tuple(Interval(*(at + shift * (at == border) for at in part)) for part in parts)
        for parts in (transcript.exons, transcript.cds)
    )
    sound = all((np.diff(np.ravel(parts)) > 0).all() for parts in (exons, cds))
    return replace(transcript, exons=exons, cds=cds) if sound else None


def shifted_copy(
    tokens: Tokens, original: Transcript, strand: Strand, keep_motif: bool, seed: int
) -> tuple[str, Transcript] | None:
    def motifs(transcript: Transcript) -> bytes:
        positions = [at for group in sites_of(transcript, strand) for site in group for at in site]
        return (tokens.take(positions, mode="clip") & BASE_BITS).tobytes()

    random = np.random.default_rng(seed)
    splices = np.ravel(original.cds)[1:-1]
    kind = "splice" if len(splices) and random.random() < 0.5 else "start"
    start = original.cds[0].start if strand == "+" else original.cds[-1].end
    border = random.choice(splices) if kind == "splice" else start
    for shift in SHIFTS if keep_motif else random.permutation(SHIFTS):
        copy = moved(original, int(border), int(shift))
        if copy and (not keep_motif or motifs(copy) == motifs(original)):
            return kind, copy
    return None


def auroc(pairs: np.ndarray) -> float:
    """For rows of a true transcript's score and a copy's, over all pairings of the two."""
    copies = np.sort(pairs[:, 1])
    beaten = sum(np.searchsorted(copies, pairs[:, 0], side) for side in ("left", "right"))
    return round(float(np.mean(beaten)) / 2 / len(copies), 3)


@click.command(help=__doc__)
@click.argument("model")
@click.argument("fasta", type=FILE)
@click.argument("annotation", type=FILE)
@click.option("--coefficients", type=FILE, multiple=True, help="Besides the published ones.")
@click.option("--window", type=int)
def main(
    model: str, fasta: Path, annotation: Path, coefficients: tuple[Path, ...], window: int | None
) -> None:
    masked = load_masked(model).place("auto")
    features = defaultdict(list)
    for _, tokens, genes in annotated_sequences(Sample("", fasta, annotation)):
        names, transcripts = [], []
        for number, gene in enumerate(genes):
            main = max(gene.transcripts, key=lambda transcript: transcript.cds_length)
            for target in ("any base", "same motif") if is_trusted(tokens, gene, main) else ():
                if found := shifted_copy(tokens, main, gene.strand, target != "any base", number):
                    names.append((target, f"{target}, {found[0]}"))
                    transcripts += [(main, gene.strand), (found[1], gene.strand)]
        rows = transcript_features(tokens, transcripts, masked.recovery, window or masked.window)
        for groups, pair in zip(names, rows.reshape(-1, 2, rows.shape[1]), strict=True):
            for group in groups:
                features[group].append(pair)
    sets = {"published": mmlr.PUBLISHED} | {str(p): mmlr.read_coefficients(p) for p in coefficients}
    for group, pairs in sorted(features.items()):
        figures = {
            name: auroc(mmlr.log_odds(np.concatenate(pairs), each).reshape(-1, 2))
            for name, each in sets.items()
        }
        click.echo(f"{group} ({len(pairs)} pairs): {json.dumps(figures)}")


if __name__ == "__main__":
    main()
