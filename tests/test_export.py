import csv
import random
import subprocess

import pytest
from Bio import SeqIO
from click.testing import CliRunner

from genecad import read_genome
from genecad.cli import main
from genecad.export.assembly import Record
from genecad.export.coding import fit
from genecad.genes import Interval, Transcript, splice
from genecad.io.annotation import read_annotation
from genecad.tokens import encode, translate
from staging import run, write_fasta
from submissions import CODONS, validate, write_assembly

DAMAGED = ("frameshift", "stepped_over_stop", "inner_stop")
CUT = ("unknown_gap_in_exon", "mostly_gap", "exon_ends_in_gap")


@pytest.fixture
def proteins(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return write_assembly(tmp_path)


def export(*options, annotation="genes.gff3", genome="genome.fa", tag="ABC"):
    arguments = ["export", annotation, "-i", genome, "-o", "out", "-s", "x", *options]
    arguments += ["--locus-tag", tag] if tag else []
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)


def listed(folder, kind):
    with (folder / f"out/x.{kind}.tsv").open() as table:
        rows = csv.DictReader(table, delimiter="\t")
        return {row["transcript"] or row["gene"]: row for row in rows}


def features(path, kind):
    return [(record, each) for record in SeqIO.parse(path, kind) for each in record.features]


def feature_errors(messages):
    return [line for line in messages if "SEQ_FEAT" in line and line.startswith(("ERR", "REJ"))]


@pytest.mark.parametrize("options", [[], ["--keep-damaged"]])
def test_ncbi_accepts_isoforms_gaps_and_damage_and_reads_what_ena_gets(
    options, proteins, tool, tmp_path, caplog
):
    export(*options)
    assert ("--keep-damaged" in caplog.text) == (not options)
    assert feature_errors(validate(tool("tbl2asn"), tmp_path / "out")) == []
    export("--format", "ena", *options)

    def read(path, kind):
        return sorted(
            (each.type, str(each.location), each.qualifiers.get("locus_tag"))
            for _, each in features(path, kind)
        )

    assert read("out/x.gbf", "genbank") == read("out/x.embl", "embl")
    submitted = [row for row in listed(tmp_path, "ncbi").values() if row["transcript"] in proteins]
    translations = [f.qualifiers.get("translation") for _, f in features("out/x.gbf", "genbank")]
    assert sum(map(bool, translations)) == sum("ABC" in row["submitted_as"] for row in submitted)


@pytest.mark.parametrize("options", [[], ["--keep-damaged"]])
def test_biopython_reads_the_same_proteins_from_the_embl_file(options, proteins, tmp_path):
    export("--format", "ena", "--organism", "Zea mays", *options)
    found = []
    for record, each in features("out/x.embl", "embl"):
        if each.type == "CDS":
            coding = each.extract(record.seq)[int(each.qualifiers["codon_start"][0]) - 1 :]
            found.append(str(coding[: len(coding) // 3 * 3].translate()).removesuffix("*"))
            assert each.qualifiers.get("translation", found[-1:]) == found[-1:]
    rows = [row for name, row in listed(tmp_path, "ena").items() if name in proteins]
    names = [row["transcript"] for row in rows if "ABC" in row["submitted_as"]]
    for name, protein in zip(names, found, strict=True):
        if name.startswith(CUT):
            assert len(protein) >= 60 and "X" not in protein
            assert protein in proteins[name]
        else:
            assert protein == proteins[name]
    pseudo = {row["gene"][:-1] for row in rows if row["submitted_as"] == "gene"}
    assert pseudo == set(DAMAGED[2:] if options else DAMAGED)
    assert max(map(len, (tmp_path / "out/x.embl").read_text().splitlines())) == 80


def test_every_sequence_is_submitted_with_its_own_letters(proteins, tmp_path, caplog):
    export("--organism", "Zea mays")
    export("--format", "ena")
    given = [record.seq.upper() for record in SeqIO.parse("genome.fa", "fasta")]
    assert [record.seq for record in SeqIO.parse("out/x.embl", "embl")] == given
    written = list(SeqIO.parse("out/x.fsa", "fasta"))
    assert [record.seq for record in written] == given
    assert written[0].description == "chr#1 [organism=Zea mays] [chromosome=1]"
    assert written[1].id == "ENA_b" and "such as ENA|b (ENA_b)" in caplog.text
    assert "AC * _ENA_b\n" in (tmp_path / "out/x.embl").read_text()


def test_the_gff3_for_table2asn_has_the_features_of_the_table(proteins, tool, tmp_path):
    export()
    subprocess.run([tool("gt"), "gff3validator", "out/x.ncbi.gff"], check=True, capture_output=True)
    validate(tool("tbl2asn"), tmp_path / "out")
    expected = {
        each.qualifiers["protein_id"][0].partition(":")[2]: (
            sorted((part.start, part.end) for part in each.location.parts),
            int(each.qualifiers["codon_start"][0]) - 1,
            "<" in str(each.location) or ">" in str(each.location),
        )
        for _, each in features("out/x.gbf", "genbank")
        if each.type == "CDS"
    }
    found = {
        each.id.removeprefix("rna-"): (list(each.cds), each.phase, each.partial)
        for gene in read_annotation("out/x.ncbi.gff")
        for each in gene.transcripts
    }
    assert found == expected
    assert (tmp_path / "out/x.ncbi.gff").read_text().count("pseudo=true") == 2 * len(DAMAGED)


@pytest.mark.parametrize(("source", "least"), [("reference", 700), ("prediction", 15)])
def test_ncbi_finds_no_feature_error_in_a_real_genome(
    source, least, shared, tool, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    jujube = shared / "data/dev/jujube"
    annotation, genome = jujube / "annotation.gff3.gz", jujube / "genome.fa.gz"
    if source == "prediction":
        with_many_gaps = {"NC_029680_cluster006": read_genome(genome)["NC_029680_cluster006"]}
        genome = write_fasta(tmp_path / "genome.fa", with_many_gaps)
        run("predict", "-i", genome, "-o", ".", "-c", 1)
        annotation = "genome_GeneCAD_final.gff"
    export(annotation=annotation, genome=genome)
    assert feature_errors(validate(tool("tbl2asn"), tmp_path / "out")) == []
    assert (tmp_path / "out/x.gbf").read_text().count("/translation=") > least


@pytest.mark.parametrize("seed", range(100))
def test_a_transcript_cut_by_gaps_keeps_its_frame_and_avoids_them(seed):
    rng = random.Random(seed)
    strand, coding = rng.choice("+-"), "ATG" + "".join(rng.choices(CODONS, k=200)) + "TAA"
    cut = rng.randrange(1, len(coding))
    text = "C" * 50 + coding[:cut] + "C" * 120 + coding[cut:] + "C" * 50
    cds = [(50, 50 + cut), (170 + cut, len(text) - 50)]
    if strand == "-":
        text = text.translate(str.maketrans("ACGT", "TGCA"))[::-1]
        cds = [(len(text) - end, len(text) - start) for start, end in cds[::-1]]
    cds = tuple(Interval(*each) for each in cds)
    gaps = [Interval(at, at + 100) for at in (rng.randrange(300), rng.randrange(401, 720))]
    for start, end in gaps:
        text = text[:start] + "N" * 100 + text[end:]
    given = Transcript("t", (Interval(0, cds[0].end), Interval(cds[1].start, len(text))), cds)
    fitted = fit(given, strand, Record("s", [], b"", encode(text), gaps), keep_damaged=False)
    if not fitted.damage:
        kept = fitted.transcript
        assert all("N" not in text[start:end] for start, end in kept.exons)
        protein = translate(splice(encode(text), kept.cds, strand)[kept.phase :])
        assert protein in translate(encode(coding))
        assert kept.lacks_stop != protein.endswith("*")
        assert kept.lacks_start or translate(encode(coding)).startswith(protein)
    assert fitted.damage in ("", "gap found within coding sequence")


def test_products_come_from_the_table_then_the_annotation_then_a_homolog(proteins, tmp_path):
    gff = tmp_path / "genes.gff3"
    text = gff.read_text()
    for start, tags in {
        "ID=sound+.1;": "product=ignored",
        "ID=sound-.1.CDS.1;": "product=2%2C3-bisphosphoglycerate mutase",
        "ID=isoforms+.1;": "homolog_description=Actin-7 OS%3DZea mays",
        "ID=no_utrs+.1;": "homolog_description=uncharacterized protein LOC1 [Zea mays]",
    }.items():
        text = text.replace(start, f"{start}{tags};")
    gff.write_text(text)
    odd = "5'-3' \"exo\"; a=b " + "very " * 20 + "long nuclease"
    (tmp_path / "names.tsv").write_text(f"sound+\tβ-amylase\nno_utrs-.1\t{odd}\nlnc\tCOOLAIR\n")
    expected = {
        "sound+.1": "beta-amylase",
        "sound-.1": "2,3-bisphosphoglycerate mutase",
        "isoforms+.1": "actin-7",
        "isoforms+.2": "actin-7",
        "no_utrs+.1": "hypothetical protein",
        "no_utrs-.1": odd.replace('"', "'"),
        "lnc.1": "COOLAIR",
    }
    for kind in ("ncbi", "ena", "gff3"):
        export("--format", kind, "--products", "names.tsv")
        rows = listed(tmp_path, kind)
        assert {name: rows[name]["product"] for name in expected} == expected
    in_embl = {f.qualifiers.get("product", [""])[0] for _, f in features("out/x.embl", "embl")}
    assert in_embl >= set(expected.values())
    for path in ("out/x.gff3", "out/x.ncbi.gff"):
        genes = read_annotation(path)
        in_gff = {each.attributes["product"] for gene in genes for each in gene.transcripts}
        assert in_gff == set(expected.values()) - {"COOLAIR"}


def test_gff3_keeps_every_row_and_a_later_export_keeps_the_tags(proteins, tmp_path):
    def places(path):
        rows = (line.split("\t")[:8] for line in path.read_text().splitlines() if line[0] != "#")
        return sorted(rows)

    export("--format", "gff3")
    assert places(tmp_path / "out/x.gff3") == places(tmp_path / "genes.gff3")
    before = {name: row["locus_tag"] for name, row in listed(tmp_path, "gff3").items()}
    assert [before["sound+.1"], before["sound-.1"]] == ["ABC_000010", "ABC_000020"]
    text = (tmp_path / "out/x.gff3").read_text()
    (tmp_path / "new.gff3").write_text(text.replace(";locus_tag=ABC_000010", ""))
    export(annotation="new.gff3")
    after = {name: row["locus_tag"] for name, row in listed(tmp_path, "ncbi").items()}
    assert after == before | {"sound+.1": "ABC_000370"}


@pytest.mark.parametrize(
    ("options", "given", "message"),
    [
        ([], {"tag": None}, "needs --locus-tag"),
        ([], {"tag": "ABC_"}, "without the underscore"),
        (["--format", "ena"], {"tag": "Abc"}, "upper case"),
        (["--organism", "a [b=c]"], {}, "without brackets"),
        (["--products", "genome.fa"], {}, "no row has the ID"),
        ([], {"genome": "short.fa"}, "Is this the same assembly?"),
        ([], {"genome": "one.fa"}, "has genes on"),
        (["--format", "gff3", "-o", ".", "-s", "genes"], {}, "would be overwritten"),
    ],
)
def test_mistakes_are_refused_and_leave_no_file(options, given, message, proteins, tmp_path):
    (tmp_path / "short.fa").write_text(">chr#1\nACGT\n")
    (tmp_path / "one.fa").write_text((tmp_path / "genome.fa").read_text().partition(">ENA")[0])
    result = export(*options, **given)
    assert result.exit_code and message in result.output
    assert not list(tmp_path.glob("out/*"))
