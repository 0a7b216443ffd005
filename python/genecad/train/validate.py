"""Scores a network as users would: by the genes that it gives."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor

import torch
from numpy.typing import NDArray

from genecad.decode.decoder import Decoder
from genecad.decode.options import DecodeOptions
from genecad.evaluation.cds import cds_figures
from genecad.genes import STRANDS, Gene
from genecad.io.numeric import Values
from genecad.models.network import Network
from genecad.scoring.first_pass import exon_odds
from genecad.scoring.replicas import Replicas
from genecad.scoring.runner import Runner, score_sequence
from genecad.tokens import Tokens

Annotated = Sequence[tuple[str, Tokens, list[Gene]]]


def validate(
    network: Network,
    options: DecodeOptions,
    genomes: dict[str, Annotated],
    device: torch.device,
    tracks: dict[str, dict[str, Values]] | None = None,
) -> dict[str, dict[str, float]]:
    """Gene and exon F1 for each genome. Numeric `tracks` go by genome and sequence."""
    runner, decoder = Runner(network, device), Decoder(network.scheme, options)
    figures = {}
    with ThreadPoolExecutor(torch.get_num_threads()) as pool:
        for genome, sequences in genomes.items():
            values = (tracks or {}).get(genome, {})
            decoding = [
                pool.submit(decoder.genes, name, strand, tokens, scores)
                for name, tokens, _ in sequences
                for strand, scores in zip(
                    STRANDS,
                    score_sequence(runner, tokens, values.get(name)),
                    strict=True,
                )
            ]
            predicted = [gene for task in decoding for gene in task.result()]
            cds = cds_figures([gene for *_, genes in sequences for gene in genes], predicted)
            figures[genome] = {
                "gene_f1": round(cds["locus"]["f1"], 4),
                "exon_f1": round(cds["main_exon"]["f1"], 4),
            }
    return figures


def first_pass_of(network: Network, device: torch.device) -> Callable[[Tokens], NDArray]:
    """The network's first pass as it is now, from strands (rows, bases) to log-odds."""
    replicas = Replicas(network, device, "auto", skip_intergenic=True)
    return lambda strands: replicas.call(exon_odds, strands[:, None])[:, 0]
