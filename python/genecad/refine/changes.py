"""Decides which genes of a new annotation enter an old one, and which old ones make way."""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Container, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from genecad.evaluation.spans import Spans
from genecad.evaluation.table import Axis, Table, other_strand
from genecad.genes import Gene, Interval
from genecad.intervals import merge
from genecad.io.attributes import END_MARKS
from genecad.io.loci import Locus
from genecad.options import UpdateOptions
from genecad.refine.join import is_incomplete

CONFIDENT = 0.8
"""New genes with this confidence are what the old annotation is judged against."""
USUAL_DISAGREEMENT, WEAK_DISAGREEMENT = 0.2, 0.35
"""Reference annotations stay under the first, and AUGUSTUS without hints is mostly over both."""
PRIOR_GENES, FEWEST_JUDGED = 10, 30
"""A source counts as usual until enough of its genes say otherwise."""
SURE_ODDS = 4
"""A disagreement must be this many times as common as an error of the new gene."""
REPAIR_CONFIDENCE = 0.5
LEAST_COVERED = 0.5
"""The share of an old CDS that its successors must keep."""
STRUCTURAL_ATTRIBUTES = {
    "ID",
    "Parent",
    "gene_id",
    "transcript_id",
    "geneID",
    "caution",
    *END_MARKS,
}
_RESERVED = re.compile(r"pseudogen|pseudo=true|\t(CDS|transposable_element_gene)\t").search
_EXCEPTION = re.compile(r"[;\t](exception|transl_except)=").search


class Change(NamedTuple):
    new: Locus | None
    old: list[Locus]
    """Those that it takes the place of. The first gives it its IDs."""
    reason: str

    @property
    def kind(self) -> str:
        if not self.new:
            return "removed"
        return ("added", "replaced", "merged")[min(len(self.old), 2)]


@dataclass
class Agreement:
    """How often the genes of one source agree with the confident new genes at their place."""

    judged: int = 0
    agreed: int = 0

    @property
    def disagreement(self) -> float:
        prior = PRIOR_GENES * USUAL_DISAGREEMENT
        return (self.judged - self.agreed + prior) / (self.judged + PRIOR_GENES)

    @property
    def weakness(self) -> float:
        """From 0 for a usual source to 1 for a weak one."""
        excess = (self.disagreement - USUAL_DISAGREEMENT) / (WEAK_DISAGREEMENT - USUAL_DISAGREEMENT)
        return min(max(excess, 0), 1) if self.judged >= FEWEST_JUDGED else 0

    @property
    def is_weak(self) -> bool:
        return self.weakness == 1

    @property
    def sure_confidence(self) -> float:
        return 1 - self.disagreement / SURE_ODDS


@dataclass(eq=False)
class Model:
    locus: Locus
    gene: Gene
    rivals: list["Model"] = field(default_factory=list)
    """The other annotation's genes that share coding bases with it."""
    opposite: list["Model"] = field(default_factory=list)
    """The same on the other strand."""
    is_confirmed: bool = False
    """Whether the other annotation has the CDS of one of its isoforms."""
    confidence: float | None = None


class Comparison:
    """Two annotations, whose genes `check_orfs` has seen."""

    def __init__(self, old: Sequence[Locus], new: Sequence[Locus], options: UpdateOptions) -> None:
        self.options = options
        self.old, self.new = (
            [Model(locus, locus.gene) for locus in side if locus.gene] for side in (old, new)
        )
        self._pair()
        # One score for all genes, as some tools write, is no confidence.
        if len({model.gene.main.confidence for model in self.new}) > 1 or len(self.new) == 1:
            for model in self.new:
                model.confidence = model.gene.main.confidence
        self.sources: dict[str, Agreement] = defaultdict(Agreement)
        for model in self.new:
            if (model.confidence or 0) >= CONFIDENT:
                intact = (rival for rival in model.rivals if not is_incomplete(rival.gene))
                for source in {rival.locus.source for rival in intact}:
                    self.sources[source].judged += 1
                    self.sources[source].agreed += model.is_confirmed
        self._reserved = _Regions(_reserved_regions(old))
        self._searched: dict[str, Interval] = {}
        for gene in (model.gene for model in self.new):
            start, end = self._searched.get(gene.sequence, (gene.start, gene.end))
            self._searched[gene.sequence] = Interval(min(start, gene.start), max(end, gene.end))

    def _pair(self) -> None:
        axis = Axis()
        old, new = (Table([model.gene for model in side], axis) for side in (self.old, self.new))

        def pairs(spans: Spans) -> Iterator[tuple[Model, Model]]:
            first, second = old.cds.spans.overlaps(spans)
            genes = old.gene_of[old.cds.owners[first]], new.gene_of[new.cds.owners[second]]
            known, made = Spans(*genes).distinct()
            for left, right in zip(known.tolist(), made.tolist(), strict=True):
                yield self.old[left], self.new[right]

        for known, made in pairs(new.cds.spans):
            known.rivals.append(made)
            made.rivals.append(known)
        for known, made in pairs(other_strand(new.cds.spans)):
            made.opposite.append(known)
        for models, own, other in ((self.old, old, new), (self.new, new, old)):
            for model, flag in zip(models, own.genes_with(own.cds.among(other.cds)), strict=True):
                model.is_confirmed = bool(flag)

    def changes(self) -> list[Change]:
        candidates = dict.fromkeys(filter(self._is_candidate, self.new))
        reasons = {old: why for old in self.old if (why := self._why_it_goes(old, candidates))}

        def has_room(new: Model) -> bool:
            return new in candidates and all(old in reasons for old in new.rivals + new.opposite)

        # An old gene stays if its successors cannot enter, and that may keep others out.
        waiting = [old for old in reasons if old.rivals]
        for old in waiting:
            if old in reasons and not self._why_it_goes(old, set(filter(has_room, old.rivals))):
                del reasons[old]
                waiting += (other for new in old.rivals for other in new.rivals if other in reasons)
        entering = [new for new in candidates if has_room(new)]
        closest = {
            old: _closest(old, filter(has_room, old.rivals)) for old in reasons if old.rivals
        }
        changes = [
            Change(None, [old.locus], reasons[old]) for old in reasons if not closest.get(old)
        ]
        for new in entering:
            own = [old for old in new.rivals if closest[old] is new]
            own.sort(key=lambda old: -_shared_bases(old.gene, [new.gene]))
            if own:
                reason = "; ".join(dict.fromkeys(reasons[old] for old in own))
            elif new.rivals:
                reason = f"split from {new.rivals[0].gene.id}"
            else:
                reason = "the old annotation has no gene here"
            changes.append(Change(new.locus, [old.locus for old in own], reason))
        return changes

    def _is_candidate(self, new: Model) -> bool:
        gene = new.gene
        return (
            not new.is_confirmed
            and (new.confidence is None or new.confidence >= self.options.min_confidence)
            and "transposon" not in gene.main.cautions
            and not self._reserved.overlap(gene)
        )

    def _why_it_goes(self, old: Model, candidates: Container[Model]) -> str:
        """Empty if it stays."""
        gene, source = old.gene, self.sources[old.locus.source]
        replace = self.options.replace
        # An exception is a curator's word that the model is right, however it looks.
        if old.is_confirmed or replace == "none" or _EXCEPTION(old.locus.text):
            return ""
        successors = [new for new in old.rivals if new in candidates]
        trusted = (
            new
            for new in successors
            if new.confidence is None or new.confidence >= REPAIR_CONFIDENCE
        )
        if is_incomplete(gene) and _cover(trusted, gene):
            return _damage(gene)
        if replace == "broken":
            return ""
        if source.weakness and _is_uncurated(gene, old.locus):
            needed = source.sure_confidence * (1 - source.weakness)
            if any((new.confidence or 0) >= needed for new in successors):
                return "its source is less accurate"
            start, end = self._searched.get(gene.sequence, (0, 0))
            is_missing = not old.rivals and start < gene.start and gene.end < end
            # A UTR may come from RNA, which would show that there is a gene.
            has_utr = gene.main.exons != gene.main.cds
            if is_missing and source.is_weak and self.options.remove and not has_utr:
                return "its source is weak, and the new annotation has no gene here"
        is_one_to_one = len(old.rivals) == 1 and len(old.rivals[0].rivals) == 1
        sure = (new for new in successors if (new.confidence or 0) >= source.sure_confidence)
        if len(gene.transcripts) == 1 and is_one_to_one and _cover(sure, gene):
            return "the new model is very likely right"
        return ""


def _damage(gene: Gene) -> str:
    main = gene.main
    found = {
        "no start codon": main.lacks_start,
        "no stop codon": main.lacks_stop,
        "a frameshift": "frameshift" in main.cautions,
        "an inner stop codon": "inner_stop" in main.cautions,
    }
    return "broken: " + ", ".join(name for name in found if found[name])


def _is_uncurated(gene: Gene, locus: Locus) -> bool:
    """Whether it has one transcript, and no attribute from a curator or from evidence."""
    rows, ids = locus.rows(), (gene.id, gene.main.id)
    return sum(gene.id in row.parents for row in rows) == 1 and all(
        key in STRUCTURAL_ATTRIBUTES or row.get(key) in ids for row in rows for key in row.tags
    )


def _cover(successors: Iterable[Model], old: Gene) -> bool:
    """Whether the intact ones keep enough of the old CDS."""
    intact = [new.gene for new in successors if new.gene.main.is_intact]
    return bool(intact) and _shared_bases(old, intact) >= LEAST_COVERED * old.main.cds_length


def _shared_bases(old: Gene, others: Iterable[Gene]) -> int:
    def length(intervals: Iterable[Interval]) -> int:
        return sum(end - start for start, end in merge(intervals))

    own, tclosest = old.main.cds, [part for gene in others for part in gene.main.cds]
    return length(own) + length(tclosest) - length([*own, *tclosest])


def _closest(old: Model, successors: Iterable[Model]) -> Model | None:
    return max(successors, key=lambda new: _shared_bases(old.gene, [new.gene]), default=None)


def _reserved_regions(loci: Iterable[Locus]) -> Iterator[tuple[tuple[str, str], Interval]]:
    """Where the old annotation has a pseudogene, a transposon's gene or a CDS that was not read."""
    for locus in loci:
        if not locus.gene and _RESERVED(locus.text):
            rows = locus.rows()
            for row in [row for row in rows if row.kind in ("exon", "CDS")] or rows:
                yield (locus.sequence, row.strand), Interval(row.start, row.end)


class _Regions:
    def __init__(self, regions: Iterable[tuple[tuple[str, str], Interval]]) -> None:
        found = defaultdict(list)
        for key, interval in regions:
            found[key].append(interval)
        self._merged = {key: merge(intervals) for key, intervals in found.items()}

    def overlap(self, gene: Gene) -> bool:
        regions = self._merged.get((gene.sequence, gene.strand), ())
        return any(
            (after := bisect_left(regions, (end,))) and regions[after - 1].end > start
            for start, end in gene.main.cds
        )
