"""`genecad update`"""

import csv
import gzip
import random
import subprocess
from dataclasses import replace

import numpy as np
import pytest

from decoding import orf
from dialects import gff3
from genecad.evaluation.cds import cds_figures
from genecad.genes import Gene, Interval, Transcript
from genecad.io.annotation import read_annotation
from genecad.io.gff import gff3_rows
from genecad.io.loci import read_loci
from staging import refusal, run, write_fasta

STEP, SIZE = 500, 300
# Each locus has starts at 0, 30 and 150. Its stop codon ends at SIZE.
HALF = "ATG" + "GCC" * 9 + "ATG" + "GCC" * 39
LOCUS = HALF + "ATG" + orf(np.random.default_rng(0), 50)[3:] + "C" * (STEP - SIZE)
WHOLE, SHORTER, NO_START, NO_STOP = (0, SIZE), (30, SIZE), (3, SIZE), (0, SIZE - 30)


def gene(name, locus, span=WHOLE, confidence=None, **attributes):
    cds = (Interval(*(locus * STEP + edge for edge in span)),)
    transcript = Transcript(f"{name}.t1", cds, cds, confidence=confidence)
    return Gene(name, "B73#1#c", "+", [transcript], attributes)


class Updated:
    def __init__(self, folder, old, new, *options, genome=None):
        """Each annotation is text or genes."""
        for name, side in (("old.gff", old), ("new.gff", new)):
            own = gff3 if name == "old.gff" else lambda genes: map(gff3_rows, genes)
            (folder / name).write_text(side if isinstance(side, str) else "".join(own(side)))
        genome = genome or write_fasta(folder / "genome.fa", {"B73#1#c": LOCUS * 60})
        self.path = folder / "out.gff3"
        files = folder / "old.gff", folder / "new.gff", "-i", genome, "-o", self.path
        self.said = run("update", *files, *options)
        self.text, self.genes = self.path.read_text(), read_annotation(self.path)
        with (folder / "out.changes.tsv").open() as table:
            self.table = list(csv.DictReader(table, delimiter="\t"))
        self.changes = [(row["change"], row["gene"], row["old_genes"]) for row in self.table]


def line(kind, start, end, attributes, source="RefSeq"):
    phase = "0" if kind == "CDS" else "."
    return f"B73#1#c\t{source}\t{kind}\t{start}\t{end}\t.\t+\t{phase}\t{attributes}\n"


def test_a_broken_model_is_replaced_under_its_ids_and_all_else_stays(tmp_path, tool):
    kept = [
        line("gene", 501, 800, "ID=good;Name=ok"),
        line("mRNA", 501, 800, "ID=good.1;Parent=good", "manual"),
        line("CDS", 501, 800, "Parent=good.1;product=a%2C b"),
        "# checked\n",
        line("gene", 901, 970, "ID=trna"),
        line("tRNA", 901, 970, "ID=trna.1;Parent=trna", "tRNAscan"),
        line("pseudogene", 1501, 1800, "ID=pseudo"),
    ]
    broken = [
        line("gene", 4, 400, "ID=g;Name=ABC1;Dbxref=GeneID:1,TAIR:2;partial=true"),
        line("mRNA", 4, 300, "ID=g.1;Parent=g;tag=basic,cds_start_NF"),
        line("CDS", 4, 300, "ID=cds;Parent=g.1;product=kinase"),
        line("stop_codon", 298, 300, "Parent=g.1"),
        line("lnc_RNA", 101, 400, "ID=g.2;Parent=g"),
        line("exon", 101, 400, "Parent=g.2"),
    ]
    new = [gene("n0", 0, confidence=0.6), gene("n1", 1, SHORTER, 0.9)]
    new += [
        gene("good", 2, confidence=0.5),
        gene("n3", 3, confidence=1.0),
        gene("n4", 4, WHOLE, 0.1),
    ]
    result = Updated(tmp_path, "".join(broken + kept), new)
    assert result.changes == [("replaced", "g", "g"), ("added", "good_2", "")]
    assert result.table[0]["reason"] == "broken: no start codon"
    assert "".join(kept[:-1]) in result.text and result.text.endswith(kept[-1])
    assert "%23" not in result.text
    assert [each.main.cds for each in result.genes] == [((0, 300),), ((500, 800),), ((1000, 1300),)]
    top, mrna, _, cds, *others = read_loci(result.path).loci[0].rows()
    assert (top.end, top.tags) == (400, {"ID": "g", "Name": "ABC1", "Dbxref": "GeneID:1,TAIR:2"})
    assert (mrna.source, mrna.tags) == ("GeneCAD", {"ID": "g.1", "Parent": "g", "tag": "basic"})
    assert (cds.get("product"), list(map(str, others))) == ("kinase", broken[-2:])
    subprocess.run([tool("gt"), "gff3validator", result.path], check=True)


def test_pieces_are_merged_under_the_id_of_the_longest(tmp_path):
    old = [gene("head", 0, (0, 90)), gene("tail", 0, (120, SIZE))]
    result = Updated(tmp_path, old, [gene("n", 0, confidence=0.7)])
    assert result.changes == [("merged", "tail", "tail,head")]
    assert [(each.id, each.attributes) for each in result.genes] == [("tail", {"Alias": "head"})]


def with_caution(own, caution):
    own.main.add_caution(caution)
    return own


def with_isoform(own):
    other = replace(gene(own.id, 0, (150, SIZE)).main, id=f"{own.id}.t2")
    return replace(own, transcripts=[own.main, other])


STAYS = {
    "the new model is not sure": ([gene("o", 0)], [gene("n", 0, SHORTER, 0.9)]),
    "the new model has no confidence": ([gene("o", 0)], [gene("n", 0, SHORTER)]),
    "it has isoforms": ([with_isoform(gene("o", 0))], [gene("n", 0, SHORTER, 0.99)]),
    "an isoform agrees": ([with_isoform(gene("o", 0))], [gene("n", 0, (150, SIZE), 0.99)]),
    "the new model is broken too": ([gene("o", 0, NO_START)], [gene("n", 0, NO_STOP, 0.99)]),
    "its stop codon is left out": ([gene("o", 0, (0, SIZE - 3))], [gene("n", 0, WHOLE, 0.99)]),
    "the new model is a sliver": ([gene("o", 0, (3, 210))], [gene("n", 0, (150, SIZE), 0.9)]),
    "a complete neighbour would go": (
        [gene("o", 0, (0, 90)), gene("p", 0, (150, SIZE))],
        [gene("n", 0, WHOLE, 0.99)],
    ),
    "the new gene is a transposon's": (
        [gene("o", 0)],
        [with_caution(gene("n", 1, WHOLE, 0.99), "transposon")],
    ),
    "the new gene is antisense": ([gene("o", 0)], [replace(gene("n", 0, WHOLE, 0.99), strand="-")]),
}


@pytest.mark.parametrize("case", STAYS)
def test_the_old_annotation_stays(case, tmp_path):
    old, new = STAYS[case]
    result = Updated(tmp_path, old, new)
    assert (result.changes, result.text) == ([], "".join(["##gff-version 3\n", *gff3(old)]))


@pytest.mark.parametrize(("mode", "replaced"), [("beaten", "ab"), ("broken", "a"), ("none", "")])
def test_replace_limits_what_is_replaced(mode, replaced, tmp_path):
    old = [gene("a", 0, NO_STOP), gene("b", 1)]
    new = [gene("n0", 0, WHOLE, 0.6), gene("n1", 1, SHORTER, 0.99)]
    assert [name for _, name, _ in Updated(tmp_path, old, new, "--replace", mode).changes] == [
        *replaced
    ]


def test_only_the_bare_predictions_of_a_weak_source_are_removed(tmp_path):
    new = [gene(f"n{locus}", locus, SHORTER, 0.85) for locus in range(1, 40)]
    new += [gene("unsure", 40, SHORTER, 0.3), gene("last", 50, WHOLE, 0.9)]
    old = gff3([gene(f"o{locus}", locus) for locus in (*range(42), 55)])
    old += gff3([gene("named", 42)], "ID={g};Name=ABC1")
    old += [row.replace("\tsrc\t", "\tmanual\t") for row in gff3([gene("curated", 43)])]
    result = Updated(tmp_path, "".join(old), new)
    assert "counts as weak" in result.said
    assert [name for change, _, name in result.changes if change == "removed"] == ["o41"]
    assert sum(change == "replaced" for change, *_ in result.changes) == 40
    assert "removed" not in str(Updated(tmp_path, "".join(old), new, "--no-remove").changes)


@pytest.fixture(scope="module")
def real(shared):
    folder = shared / "fixtures/evaluation"
    texts = (
        gzip.decompress((folder / f"{name}.gff3.gz").read_bytes()).decode()
        for name in ("reference", "augustus")
    )
    return *texts, folder / "genome.fa.gz", read_annotation(folder / "reference.gff3.gz")


def as_predicted(genes):
    rng = random.Random(0)
    return [
        Gene(
            f"n{n}",
            own.sequence,
            own.strand,
            [replace(own.main, id=f"n{n}.t1", confidence=rng.uniform(0.3, 1))],
        )
        for n, own in enumerate(genes)
    ]


def test_a_reference_updated_with_itself_is_the_same_file(real, tmp_path):
    reference, _, genome, _ = real
    result = Updated(tmp_path, reference, reference, genome=genome)
    assert (result.changes, result.text) == ([], reference)


def test_missing_genes_are_restored_and_no_other_is_renamed(real, tmp_path):
    _, _, genome, genes = real
    old = [each for number, each in enumerate(genes) if number % 10]
    result = Updated(tmp_path, old, as_predicted(genes), genome=genome)
    assert {change for change, *_ in result.changes} == {"added"}
    assert {each.id for each in old} < {each.id for each in result.genes}
    assert cds_figures(genes[::10], result.genes)["locus"]["recall"] > 0.9


def test_augustus_gains_most_of_what_the_new_annotation_has(real, tmp_path, tool):
    _, augustus, genome, genes = real
    result = Updated(tmp_path, augustus, as_predicted(genes), genome=genome)
    before, after = (read_annotation(tmp_path / name) for name in ("old.gff", "out.gff3"))
    assert cds_figures(genes, before)["locus"]["f1"] < 0.7
    assert cds_figures(genes, after)["locus"]["f1"] > 0.9
    subprocess.run([tool("gt"), "gff3validator", result.path], check=True)


def test_bad_input_is_refused_and_nothing_is_written(tmp_path):
    Updated(tmp_path, [gene("o", 0)], [gene("n", 59)])
    old, new, genome = (tmp_path / name for name in ("old.gff", "new.gff", "genome.fa"))
    arguments = "update", old, new, "-i", genome, "-o"
    assert "would be overwritten" in refusal(*arguments, old)
    write_fasta(genome, {"B73#1#c": LOCUS})
    assert "new.gff does not fit" in refusal(*arguments, tmp_path / "x.gff")
    new.write_text("##gff-version 3\n")
    assert "no protein-coding genes" in refusal(*arguments, tmp_path / "x.gff")
    assert not list(tmp_path.glob("*x.*"))
