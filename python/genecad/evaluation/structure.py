"""Exact matches of whole transcripts' parts, UTRs included."""

import numpy as np

from genecad.evaluation.figures import Level, Section, accuracy, base_accuracy, span_accuracy
from genecad.evaluation.spans import Integers, count_distinct
from genecad.evaluation.table import Table, five_and_three_prime


def structure_section(reference: Table, predicted: Table) -> Section:
    known, made = (set(table.introns.numbers.tolist()) - {0} for table in (reference, predicted))
    return {
        "base": base_accuracy(reference.exons.distinct, predicted.exons.distinct),
        "exon": span_accuracy(reference.exons.distinct, predicted.exons.distinct),
        "intron": span_accuracy(reference.introns.distinct, predicted.introns.distinct),
        "intron_chain": accuracy(len(known & made), len(made), len(known)),
        "locus": accuracy(
            predicted.genes_with(predicted.introns.among(reference.introns)).sum(),
            predicted.genes_with(predicted.introns.counts > 0).sum(),
            reference.genes_with(reference.introns.counts > 0).sum(),
        ),
    }


def site_section(reference: Table, predicted: Table) -> Section:
    known, made = _sites(reference), _sites(predicted)
    return {name: _site_accuracy(known[name], made[name]) for name in known if name in made}


def _sites(table: Table) -> dict[str, Integers]:
    sites = {}
    if table.has_cds:
        sites["start"], sites["stop"] = five_and_three_prime(table.cds.extents)
    sites["donor"], sites["acceptor"] = five_and_three_prime(table.introns.distinct)
    return sites


def _site_accuracy(reference: Integers, predicted: Integers) -> Level:
    known, made, either = map(
        count_distinct, (reference, predicted, np.append(reference, predicted))
    )
    return accuracy(known + made - either, made, known)
