"""Read an annotation whole, so that it can be changed and written again with nothing lost."""

import shutil
import sys
import zlib
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryFile
from urllib.parse import unquote

from genecad.genes import Gene, Transcript
from genecad.io.annotation import build_genes, paused_gc, sequence_name
from genecad.io.annotation_rows import Feature, Link, Rows
from genecad.io.gff import escape_name, gff3_header
from genecad.io.gff_row import Row, parse_rows, rows_text
from genecad.io.locus_rows import Line, conformed, linked_rows, parents_first
from genecad.io.text import open_text

MAX_DEPTH = 20
"""Parents are followed this far, so that a cycle of them ends."""


@dataclass(slots=True, eq=False)
class Locus:
    """A feature without a parent, such as a gene or a repeat, and all the rows below it."""

    sequence: str
    gene: Gene | None = None
    """Its coding transcripts, if it has any and is no pseudogene."""
    start: int = 0
    end: int = 0
    source: str = ""
    sequence_column: str = ""
    """The sequence's name as `text` spells it."""
    comments: list[str] = field(default_factory=list)
    """The lines that follow it."""
    # Packed, the rows take an eighth of the memory.
    _own: bytes = b""
    _linked: bytes = b""

    def hold(self, text: str, linked: str = "") -> None:
        """`linked` is the same as a tree, parents first, unless `text` is one already."""
        self.sequence_column, self.source = map(sys.intern, text.split("\t", 2)[:2])
        self._own = zlib.compress(text.encode(), 1)
        self._linked = zlib.compress(linked.encode(), 1) if linked else self._own

    @property
    def text(self) -> str:
        """Its rows as GFF3. They are the file's own lines, unless it is GTF or repeats an ID."""
        return zlib.decompress(self._own).decode()

    def given_rows(self) -> list[Row]:
        """A linked GFF3 tree, in which each row comes after its parent."""
        return parse_rows(zlib.decompress(self._linked).decode())

    def rows(self) -> list[Row]:
        """The same, with the attributes, phases and partial marks that `gene` has now."""
        return conformed(self.given_rows(), self.gene) if self.gene else self.given_rows()


class Names:
    """The IDs of one file."""

    def __init__(self, taken: Iterable[str] = ()) -> None:
        self.taken, self._copies = set(taken), Counter[str]()

    def claim(self, name: str, avoided: Collection[str] = ()) -> str:
        """The name, or the first of NAME_2, NAME_3 and so on that is free."""
        free = name
        while free in self.taken or (free != name and free in avoided):
            self._copies[name] += 1
            free = f"{name}_{self._copies[name] + 1}"
        self.taken.add(free)
        return free


@dataclass
class Annotation:
    entries: list[Locus | str]
    """The loci in the order of the file, and the directives and comments that belong to none."""
    fasta: list[str]
    """The lines from ##FASTA on."""
    names: Names

    @property
    def loci(self) -> list[Locus]:
        return [entry for entry in self.entries if isinstance(entry, Locus)]

    @property
    def genes(self) -> list[Gene]:
        return [locus.gene for locus in self.loci if locus.gene]

    def gff3(self, texts: Iterable[str], comments: Iterable[str] = ()) -> Iterator[str]:
        """The file again, with a text in the place of each of `loci`."""
        yield gff3_header(comments)
        texts = iter(texts)
        for entry in self.entries:
            yield entry if isinstance(entry, str) else next(texts)
        yield from texts
        if self.fasta:
            yield "##FASTA\n"
            yield from self.fasta


@paused_gc()
def read_loci(path: str | Path) -> Annotation:
    """Every row and comment of a GFF3 or GTF file. Its genes are those of `read_annotation`.

    A gene or transcript whose ID is already in use is renamed, with a warning in the log.
    """
    # Rows come in any order, so they are read twice, and a pipe cannot be.
    with TemporaryFile("w+", encoding="utf-8") as copy:
        with open_text(path) as lines:
            shutil.copyfileobj(lines, copy)
        copy.seek(0)
        grouping = _Grouping(Rows(path, copy, every_row=True))
        copy.seek(0)
        return grouping.annotation(copy)


class _Grouping:
    """Knows the locus of each line. A locus goes by its topmost feature, its root."""

    def __init__(self, rows: Rows) -> None:
        self.rows, self.genes = rows, build_genes(rows)
        self.coding = {each for own in self.genes.values() for each in own.transcripts}
        self.ids: dict[Feature, str] = {}
        self.irregular: set[Feature] = set()
        """Roots whose lines lack rows or parents."""
        self.rewritten: set[Feature] = set()
        """Roots whose lines cannot be written as they are."""
        self.last_lines: dict[Feature, int] = {}
        self._follow_links()
        self.names = self._make_ids_unique()

    def _resolved(self, feature: Feature) -> Feature:
        """The feature whose row a child of this one has as its parent."""
        feature = feature.same_as or feature
        parent = feature.parent
        if parent and parent.kind and parent.name == feature.name and not feature.kind:
            return feature if feature in self.coding else parent
        return feature

    def _follow_links(self) -> None:
        links = self.rows.links
        before: Link = None
        after: Link = None
        roots: list[Feature] = []
        for index, link in enumerate(links):
            if link is not before:
                before = after = link
                if isinstance(link, list):
                    after = list(dict.fromkeys(map(self._resolved, link)))
                features = _features(after)
                roots = list(dict.fromkeys(map(_root, features)))
                if after != link or not all(map(_is_regular, features)):
                    self.irregular.update(roots)
                if len(roots) > 1:
                    self.rewritten.update(roots)
            links[index] = after
            for root in roots:
                self.last_lines[root] = index

    def _make_ids_unique(self) -> Names:
        """Files repeat IDs from sequence to sequence, or give a gene that of its transcript."""
        rows = self.rows
        pairs: list[tuple[Feature, Gene | Transcript]] = [
            pair
            for gene, transcripts in self.genes.values()
            for pair in zip(transcripts, gene.transcripts, strict=True)
        ]
        pairs += ((feature, own.gene) for feature, own in self.genes.items())
        others = [
            feature
            for feature in (*rows.features.values(), *rows.genes.values())
            if feature not in self.coding and feature not in self.genes
        ]
        names = Names(unquote(feature.name) for feature in others if feature.kind)
        avoided = {model.id for _, model in pairs}
        for feature, model in sorted(pairs, key=lambda pair: not pair[0].kind):
            wanted = model.id
            if not feature.kind and wanted in names.taken:
                namesake = feature.is_gene or (
                    feature.parent and feature.parent.name == feature.name
                )
                wanted += (".gene" if feature.is_gene else ".t1") if namesake else ""
            if (name := names.claim(wanted, avoided)) != model.id:
                self.ids[feature] = model.id = name
                self.irregular.add(_root(feature))
                if feature.kind:
                    self.rewritten.add(_root(feature))
                    rows.warn("renamed {} genes and transcripts whose ID was in use", name)
        for feature in others:
            if not feature.kind and not feature.same_as and (feature.is_gene or feature.exons):
                name = unquote(feature.name)
                if self._resolved(feature) is feature and (free := names.claim(name)) != name:
                    self.ids[feature] = free
        rows.log_warnings()
        return names

    def annotation(self, lines: Iterable[str]) -> Annotation:
        annotation = Annotation([], [], self.names)
        unfinished: dict[Feature, tuple[Locus, list[Line]]] = {}
        latest: Locus | None = None
        before: Link = None
        in_fasta = False
        for index, (line, link) in enumerate(zip(lines, self.rows.links, strict=True)):
            line = line if line[-1] == "\n" else f"{line}\n"
            if link is None:
                in_fasta |= line.startswith((">", "##FASTA"))
                if in_fasta and not line.startswith("#"):
                    annotation.fasta.append(line)
                elif comment := _comment(line):
                    latest = None if comment.startswith("##") and comment[2] != "#" else latest
                    (latest.comments if latest else annotation.entries).append(comment)
                continue
            if link is not before:
                before, by_root, in_fasta = link, _by_root(link), False
            for root, own in by_root:
                if root not in unfinished:
                    unfinished[root] = Locus(""), []
                    annotation.entries.append(unfinished[root][0])
                latest, gathered = unfinished[root]
                gathered.append((line, own))
                if self.last_lines[root] == index:
                    self._finish(*unfinished.pop(root), root)
            if not by_root:
                annotation.entries.append(latest := Locus(""))
                self._finish(latest, [(line, link)], None)
        return annotation

    def _finish(self, locus: Locus, lines: list[Line], root: Feature | None) -> None:
        rows, text = self.rows, "".join([line for line, _ in lines])
        locus.sequence = sys.intern(sequence_name(rows, text[: text.index("\t")]))
        locus.gene = gene = self.genes[root].gene if root in self.genes else None
        spans: Sequence[Gene | Row] = [gene] if gene else parse_rows(text)
        locus.start, locus.end = min(each.start for each in spans), max(each.end for each in spans)
        rewritten = rows.is_gtf or rows.has_quotes or root in self.rewritten
        if not rewritten and root not in self.irregular:
            is_tree = _parents_come_first(lines)
            locus.hold(text, "" if is_tree else rows_text(parents_first(parse_rows(text))))
            return
        linked = parents_first(linked_rows(lines, self.ids))
        for row in linked if rows.is_gtf else ():
            row.sequence = escape_name(locus.sequence)
        if rewritten:
            locus.hold(rows_text(conformed(linked, gene) if gene else linked))
        else:
            locus.hold(text, rows_text(linked))


def _features(link: Link) -> list[Feature]:
    return [link] if isinstance(link, Feature) else link or []


def _root(feature: Feature) -> Feature:
    for _ in range(MAX_DEPTH):
        if feature.is_gene or not feature.parent:
            break
        feature = feature.parent
    return feature


def _is_regular(feature: Feature) -> bool:
    """Whether it has a row with an ID, which names its parent and is named by its parts."""
    if feature.implied or "ID=" not in feature.text:
        return False
    parent = feature.parent
    return not (parent and feature.has_parts) or bool(parent.kind and feature.parent_name)


def _parents_come_first(lines: Iterable[Line]) -> bool:
    """May be False where they do, as for a row whose parent is a CDS row."""
    seen: set[Feature] = set()
    for _, link in lines:
        if isinstance(link, Feature):
            parent = link.parent
            if parent and not (parent in seen and link.parent_name == parent.name):
                return False
            seen.add(link)
        elif not seen.issuperset(link):
            return False
    return True


def _by_root(link: Feature | list[Feature]) -> list[tuple[Feature, Feature | list[Feature]]]:
    """An exon may be shared by transcripts of several genes."""
    if isinstance(link, Feature):
        return [(_root(link), link)]
    by_root = defaultdict(list)
    for feature in link:
        by_root[_root(feature)].append(feature)
    return list(by_root.items())


def _comment(line: str) -> str:
    """What GFF3 can hold of a line that is no row."""
    line = line.lstrip("\ufeff \t")
    if line.startswith(("##gff-version", "##gtf-version", "##FASTA")):
        return ""
    return line if line.startswith("#") or not line.strip() else f"# {line}"
