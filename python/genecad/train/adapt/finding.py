"""The genes of pieces of a genome, found on the CPU."""

import copy
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from genecad.decode.decoder import Decoder
from genecad.decode.options import DecodeOptions
from genecad.evidence.genes import guided_genes
from genecad.evidence.hints import Hints
from genecad.evidence.spans import spans_to_score
from genecad.evidence.store import Evidence
from genecad.genes import STRANDS, Strand
from genecad.models.compact import CompactNetwork
from genecad.orfs import open_frames
from genecad.refine.transposons import mark_transposons
from genecad.scoring.runner import NO_SPANS, Runner, score_sequence
from genecad.train.adapt.markov import MAGNIFIED, MarkovChains
from genecad.train.adapt.orfs import MIDDLING_ORF, Mask
from genecad.train.adapt.predicted import Predicted
from genecad.train.adapt.sample import Piece

LIFTED = ("start", "stop", *(f"{side}{n}" for side in ("donor", "acceptor") for n in range(3)))
LIFTED_CHANCE = 0.25
"""Times the first pass's threshold."""
MARKOV_WEIGHT = 0.45


class Finder:
    """A network as it is now. Any number of threads may call it at once."""

    def __init__(
        self,
        network: CompactNetwork,
        options: DecodeOptions,
        lift: float = 0.0,
        chains: MarkovChains | None = None,
    ) -> None:
        """`lift`, in nats, is for a genome whose genes the network takes for none.

        It still ranks their sites well, so with all sites raised it finds many of them.
        """
        if lift:
            network = copy.deepcopy(network)
            assert network.first_pass
            network.first_pass.least_chance *= LIFTED_CHANCE
            network.body.output.bias.data[list(map(network.scheme.channels.index, LIFTED))] += lift
            options = _lifted(options, lift)
        if chains:
            weight = MARKOV_WEIGHT / MAGNIFIED
            options = replace(options, content_weight=weight, coding_bonus=0.0, beam=30.0)
        self._runner, self._decoder = Runner(network), Decoder(network.scheme, options)
        self._lift, self._chains = lift, chains

    def predict(
        self, piece: Piece, repeats: Mask | None = None, evidence: Evidence | None = None
    ) -> Predicted:
        """Genes are in the piece's coordinates, each with its main isoform alone."""
        name, tokens = piece.sequence, piece.tokens
        local = _PieceEvidence(evidence, piece) if evidence else None
        hinted = [local.spans(name, strand) if local else NO_SPANS for strand in STRANDS]
        if self._lift:  # The first pass may be as blind as the network.
            orfs = (open_frames(tokens, strand, MIDDLING_ORF) for strand in STRANDS)
            hinted = list(map(np.concatenate, zip(hinted, orfs, strict=True)))
        both = score_sequence(self._runner, tokens, hinted=hinted)
        if self._chains:
            self._chains.rescore(tokens, both)
        genes = []
        for strand, scores in zip(STRANDS, both, strict=True):
            if local:
                genes += guided_genes(self._decoder, local, name, strand, tokens, scores)
            else:
                genes += self._decoder.genes(name, strand, tokens, scores)
        for gene in genes:
            del gene.transcripts[1:]
        mark_transposons(genes, tokens)
        return Predicted(piece, np.zeros(len(tokens), bool) if repeats is None else repeats, genes)


def _lifted(options: DecodeOptions, lift: float) -> DecodeOptions:
    """Genes and introns each gain twice the lift. The costs keep tiny ones from paying off."""
    return replace(
        options,
        coding_bonus=options.coding_bonus + 0.0025 * lift,
        gene_cost=3 + 0.7 * lift,
        intron_cost=2.8 * lift - 6.5,
        coding_loss_weight=0.0,  # The network takes these genes for non-coding.
        site_loss_weight=0.5,
    )


class _PieceEvidence(Evidence):
    """The hints that lie within a piece, in its coordinates."""

    def __init__(self, whole: Evidence, piece: Piece) -> None:
        self.header, self.alignments = whole.header, whole.alignments
        self._whole, self._start, self._length = whole, piece.start, len(piece.tokens)

    def hints(self, name: str, strand: Strand) -> Hints:
        hints = self._whole.hints(name, strand)
        hints = hints[
            (hints["start"] >= self._start) & (hints["end"] <= self._start + self._length)
        ]
        hints["start"] -= self._start
        hints["end"] -= self._start
        return hints

    def spans(self, name: str, strand: Strand) -> NDArray[np.int64]:
        return spans_to_score(self.hints(name, strand), self._length)

    def protein_index(self) -> None:
        """Searching proteins in every round would cost more than the training."""
