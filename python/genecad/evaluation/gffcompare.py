"""Sensitivity and precision as GffCompare counts them (Pertea and Pertea, 2020)."""

from collections import defaultdict

import numpy as np

from genecad.evaluation.figures import Level, Section, accuracy, base_accuracy, span_accuracy
from genecad.evaluation.spans import Flags, Integers, Spans, count_distinct
from genecad.evaluation.table import Table

END_TOLERANCE = 100
"""How far the outer end of a first or last exon may be from the reference's."""


def same_structure(reference: Table, known: Integers, predicted: Table, made: Integers) -> Flags:
    """Whether each pair has the same introns, or is two single exons that mostly overlap."""
    known_chain, made_chain = reference.introns.numbers, predicted.introns.numbers
    first, second = reference.exons.extents.take(known), predicted.exons.extents.take(made)
    shared = np.minimum(first.ends, second.ends) - np.maximum(first.starts, second.starts)
    longer = np.maximum(first.lengths, second.lengths)
    close = (shared >= 0.8 * first.lengths) & (shared >= 0.7 * longer)
    return (known_chain[known] == made_chain[made]) & (close | (made_chain[made] > 0))


def matches(reference: Table, predicted: Table) -> tuple[Integers, Integers]:
    """The pairs of transcripts with the same structure, from left to right."""
    known, made = reference.exons.extents.overlaps(predicted.exons.extents)
    same = same_structure(reference, known, predicted, made)
    known, made = known[same], made[same]
    first, second = reference.exons.extents.take(known), predicted.exons.extents.take(made)
    order = np.lexsort((known, first.ends, first.starts, made, second.ends, second.starts))
    return known[order], made[order]


def duplicates(table: Table) -> dict[int, int]:
    """Transcripts that lie within another of the same structure, each with one that holds it."""
    inner, outer = matches(table, table)
    first, second = table.exons.extents.take(inner), table.exons.extents.take(outer)
    within = (second.starts <= first.starts) & (first.ends <= second.ends)
    within &= (first.lengths < second.lengths) | (outer < inner)
    return dict(zip(inner[within].tolist(), outer[within].tolist(), strict=True))


def gffcompare_section(reference: Table, predicted: Table, strict: bool) -> Section:
    """With `strict`, the figures of `gffcompare --strict-match -e 0`."""
    known_kept, made_kept = _without_duplicates(reference, predicted)
    known, made = matches(reference, predicted)
    kept = known_kept[known] & made_kept[made]
    known, made = known[kept], made[kept]
    counts = _same_ends(reference, known, predicted, made) if strict else np.ones(len(known), bool)
    chains, transcripts = _pair_off(known, made, counts, predicted.introns.counts[made] > 0)
    known_loci, made_loci = _loci(reference, known_kept), _loci(predicted, made_kept)
    return {
        "base": base_accuracy(reference.exons.distinct, predicted.exons.distinct),
        "exon": _exon_accuracy(
            _exons(reference, known_kept),
            _exons(predicted, made_kept),
            0 if strict else END_TOLERANCE,
        ),
        "intron": span_accuracy(reference.introns.distinct, predicted.introns.distinct),
        "intron_chain": accuracy(
            chains,
            (made_kept & (predicted.introns.counts > 0)).sum(),
            (known_kept & (reference.introns.counts > 0)).sum(),
        ),
        "transcript": accuracy(transcripts, made_kept.sum(), known_kept.sum()),
        "locus": accuracy(
            count_distinct(made_loci[made[counts]]),
            count_distinct(made_loci[made_kept]),
            count_distinct(known_loci[known_kept]),
            found=count_distinct(known_loci[known[counts]]),
        ),
    }


def _same_ends(reference: Table, known: Integers, predicted: Table, made: Integers) -> Flags:
    first, second = reference.exons.extents.take(known), predicted.exons.extents.take(made)
    return (first.starts == second.starts) & (first.ends == second.ends)


def _without_duplicates(reference: Table, predicted: Table) -> tuple[Flags, Flags]:
    """Which transcripts of each side count, once the reference's duplicates are left out.

    A prediction that has exact copies of both loses the inner one too. GffCompare would count it
    as wrong, and so score an annotation below 100% against itself.
    """
    pairs = duplicates(reference).items()
    known_kept = np.ones(len(reference.transcripts), dtype=bool)
    known_kept[[duplicate for duplicate, _ in pairs]] = False

    made_kept = np.ones(len(predicted.transcripts), dtype=bool)
    keys = reference.exons.numbers.tolist()
    wanted = {keys[transcript] for pair in pairs for transcript in pair}
    copies = defaultdict(list)
    for transcript, key in enumerate(predicted.exons.numbers.tolist()):
        if key in wanted:
            copies[key].append(transcript)
    # The last copy goes only if the prediction also has the longer transcript that holds it.
    held = {
        keys[inner]
        for inner, outer in pairs
        if keys[inner] != keys[outer] and keys[outer] in copies
    }
    for duplicate, _ in pairs:
        own = copies.get(keys[duplicate], [])
        if len(own) > (keys[duplicate] not in held):
            made_kept[own.pop()] = False
    return known_kept, made_kept


def _pair_off(known: Integers, made: Integers, counts: Flags, spliced: Flags) -> tuple[int, int]:
    """The matching intron chains and transcripts, when each transcript has one partner at most."""
    known_used, made_used, chains = set(), set(), 0
    for first, second, is_match, has_introns in zip(
        known.tolist(), made.tolist(), counts.tolist(), spliced.tolist(), strict=True
    ):
        if first not in known_used and second not in made_used:
            chains += has_introns
            if is_match:
                known_used.add(first)
                made_used.add(second)
    return chains, len(made_used)


def _exons(table: Table, kept: Flags) -> tuple[Spans, Flags, Flags]:
    """The distinct exons, and whether each begins, and ends, some transcript."""
    chosen = kept[table.exons.owners]
    exons, places = table.exons.spans.take(chosen).numbered()
    owners = table.exons.owners[chosen]
    begins, ends = np.zeros((2, exons.size), dtype=bool)
    begins[places[np.diff(owners, prepend=-1) != 0]] = True
    ends[places[np.diff(owners, append=-1) != 0]] = True
    return exons, begins, ends


def _exon_accuracy(
    reference: tuple[Spans, Flags, Flags], predicted: tuple[Spans, Flags, Flags], tolerance: int
) -> Level:
    (first, first_begins, first_ends), (second, second_begins, second_ends) = reference, predicted
    known, made = first.overlaps(second)
    left = tolerance * (first_begins[known] & second_begins[made])
    right = tolerance * (first_ends[known] & second_ends[made])
    same = abs(first.starts[known] - second.starts[made]) <= left
    same &= abs(first.ends[known] - second.ends[made]) <= right
    right_exons, found = (int(np.count_nonzero(np.bincount(side[same]))) for side in (made, known))
    return accuracy(right_exons, second.size, first.size, found)


def _loci(table: Table, kept: Flags) -> Integers:
    """A label for each transcript, shared by those that overlapping exons connect."""
    chosen = kept[table.exons.owners]
    exons, owners = table.exons.spans.take(chosen), table.exons.owners[chosen]
    order = np.argsort(exons.starts, kind="stable")
    exons, owners = exons.take(order), owners[order]
    linked = exons.starts[1:] < np.maximum.accumulate(exons.ends)[:-1]
    left, right = owners[:-1][linked], owners[1:][linked]
    labels = np.arange(len(kept))
    while len(left):
        np.minimum.at(labels, np.maximum(left, right), np.minimum(left, right))
        while not np.array_equal(labels, roots := labels[labels]):
            labels = roots
        left, right = labels[left], labels[right]
        left, right = left[left != right], right[left != right]
    return labels
