"""Prints as FASTA short pieces centred on the starts, stops and splice sites of a sheet's genes.

A tiny language model sees too few such sites in whole genomes to learn them within minutes. Other
pieces are centred near a site but not on it, so that the model must judge by the context.
"""

import random
from pathlib import Path

import click

from genecad.curate.sites import sites_of
from genecad.tokens import BASE_BITS, to_letters
from genecad.train.data.prepare import annotated_sequences
from genecad.train.data.samples import read_samples

REACH = 15
MOTIF = slice(REACH - 2, REACH + 3)
"""Only these bases are upper case, so that they count most in the loss."""
DRAWS, DECOYS, DECOY_DISTANCE = 3, 4, (3, 100)


@click.command(help=__doc__)
@click.argument("sheet", type=click.Path(exists=True, dir_okay=False, path_type=Path))
def main(sheet: Path) -> None:
    draw, number = random.Random(0), 0
    for sample in read_samples(sheet):
        for _, tokens, genes in annotated_sequences(sample):
            for gene in genes:
                longest = max(gene.transcripts, key=lambda transcript: transcript.cds_length)
                kinds = list(filter(None, sites_of(longest, gene.strand)))
                sites = [draw.choice(kind)[0] for kind in DRAWS * kinds]
                decoys = [
                    site + draw.choice([-1, 1]) * draw.randint(*DECOY_DISTANCE)
                    for site in draw.choices(sites, k=DECOYS if sites else 0)
                ]
                for middle in sites + decoys:
                    bases = tokens[max(0, middle - REACH) :][: 2 * REACH + 1] & BASE_BITS
                    piece, number = list(to_letters(bases).lower()), number + 1
                    piece[MOTIF] = map(str.upper, piece[MOTIF])
                    print(f">{number}\n{''.join(piece)}")


if __name__ == "__main__":
    main()
