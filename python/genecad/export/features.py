"""A gene as the INSDC features that NCBI's and ENA's formats both spell out."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from genecad.export.assembly import Record
from genecad.export.coding import IN_GAP, LOW_QUALITY, Fitted, fit, open_ends
from genecad.export.models import NCRNA_CLASSES, RNA_KEYS, Model, Rna
from genecad.export.naming import Product, Products
from genecad.export.product_names import archive_text
from genecad.genes import Gene, Interval, Strand
from genecad.io.gff_row import Row

PSEUDOGENE_TYPES = ("processed", "unprocessed", "unitary", "allelic")
DATABASES = ("InterPro:", "PFAM:", "RFAM:", "UniProtKB/Swiss-Prot:", "UniProtKB/TrEMBL:")
"""The databases whose cross-references are passed on."""

Qualifiers = list[tuple[str, str]]


@dataclass(slots=True)
class Feature:
    key: str
    strand: Strand
    intervals: Sequence[Interval]
    open_ends: tuple[bool, bool] = (False, False)
    """Whether it goes on past its low, and past its high coordinate."""
    qualifiers: Qualifiers = field(default_factory=list)
    """A qualifier without a value, such as pseudo, has an empty one."""
    name: str = ""
    """Of its transcript: the locus tag, followed by a number for further isoforms."""
    phases: Sequence[int] = ()
    protein: str = ""

    @property
    def codon_start(self) -> int:
        return self.phases[0 if self.strand == "+" else -1] + 1


class Entry(NamedTuple):
    """A row of the table that says what became of each transcript."""

    gene: str
    transcript: str
    locus_tag: str
    submitted_as: str
    product: str = ""
    product_source: str = ""
    changes: str = ""


class Submitted(NamedTuple):
    tag: str
    features: list[Feature]
    """The gene first, and each CDS after its mRNA. Empty if the gene is left out."""
    entries: list[Entry]


@dataclass
class Features:
    """Makes the features of one sequence's genes."""

    record: Record
    products: Products
    keep_damaged: bool
    _places: set[tuple[str, Strand, tuple[Interval, ...]]] = field(default_factory=set)

    def of(self, model: Model, tag: str) -> Submitted:
        top = model.top
        strand: Strand = model.gene.strand if model.gene else "-" if top.strand == "-" else "+"
        submitted = Submitted(tag, [], [])
        pseudo: Qualifiers = []
        if model.gene:
            pseudo = self._add_coding(model, model.gene, submitted)
        elif model.is_pseudogene:
            kind = top.get("pseudogene")
            pseudo = [("pseudogene", kind if kind in PSEUDOGENE_TYPES else "unknown")]
        elif top.get("pseudo") == "true":
            pseudo = [("pseudo", "")]
        for rna in () if pseudo else model.rnas:
            self._add_rna(model, rna, strand, submitted)
        if pseudo and not model.gene:
            submitted.entries.append(Entry(top.id, "", tag, "gene", changes=pseudo[0][0]))

        gene = None
        if submitted.features:
            gene = _gene_around(submitted.features)
        elif pseudo:
            gene = self._bare_gene(top, strand)
        if not gene or not self._is_new(gene):
            reason = "left out: " + (
                "another gene has its place" if gene else "no usable transcript"
            )
            entries = [
                each._replace(locus_tag="", submitted_as="", changes=reason)
                for each in submitted.entries
            ]
            return Submitted("", [], entries or [Entry(top.id, "", "", "", changes=reason)])
        symbol = archive_text(top.get("gene"))
        gene.qualifiers = [("gene", symbol)] * bool(symbol) + pseudo + _notes(top)
        submitted.features.insert(0, gene)
        return submitted

    def _is_new(self, feature: Feature) -> bool:
        """The archives refuse two features of one kind in the same place."""
        count = len(self._places)
        self._places.add((feature.key, feature.strand, tuple(feature.intervals)))
        return len(self._places) > count

    def _add_coding(self, model: Model, gene: Gene, submitted: Submitted) -> Qualifiers:
        """Returns the gene's qualifiers, if every isoform is damaged."""
        tag, features, entries = submitted
        products = self.products.of_gene(gene, model.coding)
        isoforms = [
            fit(each, gene.strand, self.record, self.keep_damaged) for each in gene.transcripts
        ]
        is_damaged = all(each.damage for each in isoforms)
        for number, fitted in enumerate(isoforms, 1):
            transcript = fitted.transcript
            name, product = _numbered(tag, number), products[transcript.id]
            entry = Entry(gene.id, transcript.id, tag, name, *product, "; ".join(fitted.changes))
            if fitted.damage:
                outcome = "pseudo" if is_damaged else "left out"
                entry = entry._replace(
                    submitted_as="gene" if is_damaged else "", changes=f"{outcome}: {fitted.damage}"
                )
            else:
                mrna, cds = _pair(fitted, gene.strand, name, product, model.coding[transcript.id])
                if len(isoforms) > 1:
                    mrna.qualifiers.append(("note", f"transcript variant {number}"))
                    cds.qualifiers.append(("note", f"encoded by transcript variant {number}"))
                if self._is_new(mrna):
                    features += mrna, cds
                else:
                    entry = entry._replace(
                        submitted_as="", changes="left out: another mRNA has its exons"
                    )
            entries.append(entry)
        if not is_damaged:
            return []
        product = products[gene.main.id]
        similar = [("note", product.name)] if product.source else []
        return [("pseudo", ""), *similar, ("note", isoforms[0].damage)]

    def _add_rna(self, model: Model, rna: Rna, strand: Strand, submitted: Submitted) -> None:
        row, top, (tag, features, entries) = rna.row, model.top, submitted
        key, name = RNA_KEYS[row.kind], _numbered(tag, len(entries) + 1)
        product = self.products.given((row.id, top.id), (row, top)) or Product(
            {"tRNA": "tRNA-Xxx", "rRNA": "ribosomal RNA"}.get(key, ""), ""
        )
        qualifiers = [("ncRNA_class", NCRNA_CLASSES[row.kind])] if key == "ncRNA" else []
        qualifiers += [("product", product.name)] if product.name else []
        qualifiers += _notes(row) if row is not top else []
        feature = Feature(key, strand, rna.exons, qualifiers=qualifiers, name=name)
        edges = (edge for start, end in rna.exons for edge in (start, end - 1))
        entry = Entry(top.id, row.id, tag, "", *product)
        if any(self.record.gaps_within(edge, edge + 1) for edge in edges):
            entries.append(entry._replace(changes="left out: an exon ends in a gap"))
        elif not self._is_new(feature):
            entries.append(entry._replace(changes=f"left out: another {key} has its exons"))
        else:
            features.append(feature)
            entries.append(entry._replace(submitted_as=name))

    def _bare_gene(self, row: Row, strand: Strand) -> Feature | None:
        """A gene without a transcript. An end that lies in a gap is moved to the gap's edge."""
        start, end = row.start, row.end
        for gap in self.record.gaps_within(start, end):
            start = gap.end if gap.start <= row.start else start
            end = gap.start if gap.end >= row.end else end
        ends = start != row.start, end != row.end
        return Feature("gene", strand, [Interval(start, end)], ends) if start < end else None


def _numbered(tag: str, number: int) -> str:
    return tag if number == 1 else f"{tag}-{number}"


def _pair(
    fitted: Fitted, strand: Strand, name: str, product: Product, rows: Sequence[Row]
) -> tuple[Feature, Feature]:
    """The mRNA and the CDS. An mRNA is partial on each side that has no UTR."""
    transcript = fitted.transcript
    exons, coding = transcript.exons, transcript.cds
    no_utr = exons[0].start == coding[0].start, exons[-1].end == coding[-1].end
    mrna = Feature("mRNA", strand, exons, no_utr, [("product", product.name)], name)
    qualifiers = [("product", product.name), *dict.fromkeys(_of_protein(rows[:-1]))]
    qualifiers += [("note", IN_GAP)] if IN_GAP in fitted.changes else []
    if LOW_QUALITY in fitted.changes:
        for own in (mrna.qualifiers, qualifiers):
            own.append(("exception", LOW_QUALITY))
    ends, phases = open_ends(transcript, strand), transcript.phases(strand)
    return mrna, Feature("CDS", strand, coding, ends, qualifiers, name, phases, fitted.protein)


def _of_protein(rows: Sequence[Row]) -> Iterator[tuple[str, str]]:
    for row in rows:
        yield from _notes(row)
        for number in (*row.values("EC_number"), *row.values("ec_number")):
            yield "EC_number", archive_text(number)
        for link in row.values("Dbxref"):
            if link.startswith(DATABASES):
                yield "db_xref", archive_text(link)


def _notes(row: Row) -> Qualifiers:
    notes = (archive_text(row.get(key)) for key in ("Note", "note"))
    return [("note", note) for note in notes if note not in ("", "concatenated")]


def _gene_around(features: Sequence[Feature]) -> Feature:
    start = min(each.intervals[0].start for each in features)
    end = max(each.intervals[-1].end for each in features)
    low = any(each.open_ends[0] for each in features if each.intervals[0].start == start)
    high = any(each.open_ends[1] for each in features if each.intervals[-1].end == end)
    return Feature("gene", features[0].strand, [Interval(start, end)], (low, high))
