"""The Python calls, and the examples of docs/python.md."""

import doctest
import inspect
import re
import shutil
from pathlib import Path

import pytest

import genecad
from decoding import structure
from genecad.api import finder as finder_module
from genecad.cli.example import GENOME, REFERENCE
from genecad.io.products import fasta_record
from staging import SMALL_MODEL, predict, real_genome, write_fasta

RECORDS = real_genome((2000, 15_000), (3400, 6000))


@pytest.fixture(scope="module")
def finder():
    return genecad.GeneFinder(model=SMALL_MODEL, threads=1)


@pytest.fixture(scope="module")
def output(tmp_path_factory):
    return predict(tmp_path_factory.mktemp("api"), RECORDS, "--model", SMALL_MODEL, "--gtf")


def test_the_examples_in_the_docs_run(tmp_path, monkeypatch):
    shutil.copy(GENOME, tmp_path / "genome.fa.gz")
    shutil.copy(REFERENCE, tmp_path / "reference.gff3.gz")
    monkeypatch.chdir(tmp_path)
    page = (Path(__file__).parents[1] / "docs" / "python.md").read_text()
    examples = "\n".join(re.findall(r"```pycon\n(.*?)```", page, re.DOTALL))
    test = doctest.DocTestParser().get_doctest(examples, {}, "python.md", None, 0)
    failed, attempted = doctest.DocTestRunner().run(test)
    assert attempted and not failed
    assert all(name in page for name in genecad.__all__ if name != "__version__")


def test_sequences_in_memory_get_the_genes_of_the_command(finder, output):
    found = [gene for name in RECORDS for gene in finder.find_genes(RECORDS[name], name)]
    assert found == output.genes != []
    assert finder.find_genes(RECORDS["c1"].encode(), "c1") == finder.find_genes(RECORDS["c1"], "c1")
    assert finder.find_genes("") == finder.find_genes("A") == finder.find_genes("N" * 500) == []
    assert "min_confidence" in inspect.signature(genecad.GeneFinder).parameters


def test_a_region_gets_whole_genes_in_the_sequences_coordinates(finder, monkeypatch):
    monkeypatch.setattr(finder_module, "FLANK", 9000)
    sequence = "N" * 20_000 + RECORDS["c1"] + "N" * 20_000
    middle = 20_000 + len(RECORDS["c1"]) // 2
    offset = middle - 9000
    (near,) = finder.find_genes(sequence[offset : middle + 9001], start=9000, end=9001)
    (gene,) = finder.find_genes(sequence, start=middle, end=middle + 1)
    assert (gene.start, gene.end) == (near.start + offset, near.end + offset)
    assert genecad.protein(gene, sequence) == genecad.protein(near, sequence[offset:])
    assert finder.find_genes(sequence, start=15_000, end=19_000) == []


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((">a\nACGT",), "'>' at 0 in sequence"),
        (("ACGé",), "at 3 in sequence"),
        (("ACGT", "two words"), "one word"),
        (("ACGT", "a", 2, 5), "not within a"),
    ],
)
def test_bad_sequences_and_regions_are_refused(finder, arguments, message):
    with pytest.raises(genecad.GenecadError, match=message):
        finder.find_genes(*arguments)


def test_a_genes_sequences_are_those_of_the_result_files(output):
    genome = genecad.read_genome(output.folder.parent / "genome.fa")
    assert genome == RECORDS
    for call, ending in [
        (genecad.protein, "proteins.faa"),
        (genecad.coding_sequence, "cds.fna"),
        (genecad.spliced_sequence, "transcripts.fna"),
    ]:
        records = [fasta_record(f"{gene.id}.t1", call(gene, genome)) for gene in output.genes]
        assert "".join(records) == output.text(ending)
    for other, message in (({}, "no sequence"), ("ACGT", "has 4 bases")):
        with pytest.raises(genecad.GenecadError, match=message):
            genecad.protein(output.genes[0], other)


def test_a_genome_keeps_its_letters_and_can_be_read_in_part(tmp_path):
    fasta = write_fasta(tmp_path / "g.fa", {"a x": "AC\ngtRy", "empty": "", "b": "T"})
    assert genecad.read_genome(fasta) == {"a": "ACgtRy", "empty": "", "b": "T"}
    assert genecad.read_genome(fasta, ["b"]) == {"b": "T"}
    with pytest.raises(genecad.GenecadError, match="no sequence 'c'"):
        genecad.read_genome(fasta, ["b", "c"])


@pytest.mark.parametrize("name", ["genes.gff3", "genes.gtf"])
def test_written_annotations_read_back(tmp_path, name):
    genes = genecad.read_annotation(REFERENCE)
    genecad.write_annotation(iter(genes), tmp_path / name)
    assert ('gene_id "' in (tmp_path / name).read_text()) == name.endswith("gtf")
    assert list(map(structure, genecad.read_annotation(tmp_path / name))) == list(
        map(structure, genes)
    )
    with pytest.raises(genecad.GenecadError, match="used 2 times"):
        genecad.write_annotation([*genes, genes[0]], tmp_path / name)
