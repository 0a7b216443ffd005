"""Turns predicted genes into training labels. What is doubtful teaches nothing."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from genecad.genes import Gene, splice
from genecad.labels import ANY_CONTENT, INTERGENIC, label_sequence
from genecad.tokens import Tokens
from genecad.train.adapt.orfs import MIDDLING_ORF, Mask, mask_of, unexplained_orfs
from genecad.train.adapt.predicted import Predicted
from genecad.train.data.prepare import Prepared, intron_interiors
from genecad.train.data.samples import Sample

UNKNOWN_END = 500
"""A piece's ends cut genes."""
MISSING = 0.25
"""The chance that a gene is right although it lies where none was predicted."""


def labelled(predictions: Sequence[Predicted], keep_utrs: bool) -> Prepared:
    borders = np.cumsum([0, *(len(each.piece.tokens) for each in predictions)])
    labels = np.empty((borders[-1], 2, 2), dtype=np.uint8)
    spans: list[tuple[int, int]] = []
    coding: list[Tokens] = [np.empty(0, np.uint8)]
    introns: list[Tokens] = [np.empty(0, np.uint8)]
    for predicted, origin in zip(predictions, borders.tolist(), strict=False):
        tokens, trusted = predicted.piece.tokens, predicted.trusted()
        genes = trusted if keep_utrs else list(map(_without_utrs, trusted))
        own = label_sequence(tokens, genes, labels[origin:][: len(tokens)].transpose(1, 0, 2))
        own[..., 1][_doubtful(predicted, trusted) & (own[..., 0] == INTERGENIC)] = ANY_CONTENT
        for gene in genes:
            spans.append((origin + gene.start, origin + gene.end))
            coding.append(splice(tokens, gene.main.cds, gene.strand))
            introns += intron_interiors(tokens, gene.main, gene.strand)
    return Prepared(
        Sample("", Path(), missing=MISSING),
        tokens=np.concatenate([each.piece.tokens for each in predictions]),
        labels=labels,
        borders=borders,
        genes=np.array(spans),
        decoys=np.empty((0, 2), dtype=np.int64),
        coding=np.concatenate(coding),
        introns=np.concatenate(introns),
        counts=np.array([len(spans), 0, 0]),
    )


def _without_utrs(gene: Gene) -> Gene:
    return replace(gene, transcripts=[replace(gene.main, exons=gene.main.cds)])


def _doubtful(predicted: Predicted, trusted: list[Gene]) -> Mask:
    """For each strand and base, whether it may be in a gene that is not trusted."""
    tokens = predicted.piece.tokens
    doubtful = np.zeros((2, len(tokens)), dtype=np.bool_)
    doubtful[:, :UNKNOWN_END] = doubtful[:, -UNKNOWN_END:] = True
    known = set(map(id, trusted))
    for gene in predicted.genes:
        if id(gene) not in known and "transposon" not in gene.main.cautions:
            doubtful[int(gene.strand == "-"), gene.start : gene.end] = True
    coding = mask_of((exon for gene in trusted for exon in gene.main.cds), len(tokens))
    return doubtful & ~coding | unexplained_orfs(tokens, coding | predicted.repeats, MIDDLING_ORF)
