import gzip
import pickle
import re
from collections import Counter

import pysam
import pytest

import evidence_files as files
from evidence_files import Case
from fuzz_evidence import survives
from genecad.errors import GenecadError
from genecad.evidence import collector, gather, proteins, reads
from genecad.evidence.hints import Hint
from genecad.evidence.store import Evidence
from genecad.io.fasta import read_fasta


@pytest.fixture
def case():
    return Case(0)


@pytest.fixture
def write(tmp_path):
    def save(text, name="input"):
        (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return tmp_path / name

    return save


@pytest.mark.parametrize("seed", range(8))
def test_the_same_junctions_in_any_format_are_the_same_evidence(seed, write, tmp_path, monkeypatch):
    monkeypatch.setattr(collector, "BATCH", 5)
    monkeypatch.setattr(reads, "BATCH", 7)
    case = Case(seed)
    paths = [write(each(case), each.__name__) for each in files.JUNCTION_FORMATS]
    paths += [files.packed(files.sam(case), tmp_path / mode, mode) for mode in ("wb", "wc")]
    digests = set()
    for path in paths:
        evidence = case.gather(tmp_path, [path])
        assert case.found(evidence) == case.junctions, path.name
        digests.add(evidence.header["digest"])
    assert len(digests) == 1


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("form", [files.transcript_bed, files.gtf, files.long_reads])
def test_transcripts_give_exons_and_junctions_on_their_strand(seed, form, write, tmp_path):
    case = Case(seed)
    evidence = case.gather(tmp_path, [write(form(case))])
    assert case.found(evidence) == dict.fromkeys(case.junctions, 7)
    more = 150 * (form is files.long_reads)
    assert case.found(evidence, Hint.EXON) == {
        (name, strand, start - more * (start == mrna.start), end + more * (end == mrna.end)): 7
        for name, (strand, mrna) in case.genes.items()
        for start, end in mrna.exons
    }


def test_miniprot_gives_exons_and_names(case, write, tmp_path):
    evidence = case.gather(tmp_path, homologs=[write(files.miniprot(case))])
    assert case.found(evidence, Hint.CODING) == {
        (name, strand, *exon): 0.75
        for name, (strand, mrna) in case.genes.items()
        for exon in mrna.cds
    }
    assert sorted(evidence.alignments.values()) == [(f"protein{n}", 500, 0.75) for n in range(6)]
    assert not evidence.header["has_rna"]


@pytest.mark.parametrize(
    "change",
    [
        lambda text: "\ufeff" + text.replace("\n", "\r\n"),
        lambda text: gzip.compress(text.encode()),
        lambda text: re.sub(r"\t(\d+)(?=\t)", lambda match: f"\t{int(match[1]):e}", text),
        lambda text: re.sub(r"\t(\d+)(?=\t)", r"\t\1.0", text).replace(";", ";\xa0"),
        lambda text: "# made today\n\n" + text.replace("\t", "  ").rstrip(),
        lambda text: "chrom\tstart\tend\n" + text.replace("\n", "\t\t\n"),
    ],
)
@pytest.mark.parametrize("form", [files.star, files.junction_bed, files.augustus])
def test_files_as_people_save_them(case, form, change, write, tmp_path):
    assert case.found(case.gather(tmp_path, [write(change(form(case)))])) == case.junctions


def test_files_add_up_and_one_given_twice_counts_once(case, write, tmp_path):
    star, bed = write(files.star(case), "a"), write(files.intron_bed(case), "b")
    evidence = pickle.loads(pickle.dumps(case.gather(tmp_path, [star, bed, star])))
    assert case.found(evidence) == case.junctions + case.junctions
    assert [each["format"] for each in evidence.header["files"]] == ["SJ.out.tab", "BED"]


def test_hints_on_other_sequences_are_left_out_with_a_warning(case, write, tmp_path):
    path = write(files.star(case) + "plastid\t100\t200\t1\t1\t0\t9999\t0\t30\n")
    evidence = case.gather(tmp_path, [path])
    assert case.found(evidence) == case.junctions
    assert "plastid" in evidence.header["warnings"][0]


def shifted(case):
    case.junctions = {(*key[:2], key[2] + 1, key[3] + 1): 5 for key in case.junctions}
    return files.intron_bed(case)


def header_of(case):
    return "".join(line for line in files.sam(case).splitlines(True) if line.startswith("@"))


@pytest.mark.parametrize(
    ("option", "make", "cause"),
    [
        ("rna", lambda case: "", "is empty"),
        ("rna", lambda case: files.star(case).replace("seq|", "chr"), "such as 'chr0'.*'seq|0'"),
        ("rna", lambda case: files.sam(case).replace("seq|", "chr"), "none of its sequences"),
        ("rna", lambda case: files.sam(case).replace("LN:", "LN:1"), "another assembly: seq.0 has"),
        ("rna", lambda case: "seq|0\t5\t90000\n", "reaches base 90,000 of seq.0"),
        ("rna", shifted, "coordinates are shifted"),
        ("rna", header_of, "no spliced alignments"),
        ("rna", lambda case: "@HD\tVN:1.6\n", "not aligned"),
        ("rna", lambda case: "@read\nACGT\n+\nIIII\n", "not aligned"),
        ("rna", files.fasta, "give proteins to --homologs"),
        ("rna", files.miniprot, "give them to --homologs"),
        ("rna", lambda case: "seq|0\t9\t5\n", "line 1: a start must lie before its end"),
        ("rna", lambda case: "#\nseq|0\t5\t90\t.\t-3\n", "line 2: a count or score"),
        ("rna", lambda case: files.star(case) + "seq|0\t5", "expected a row"),
        (
            "rna",
            lambda case: "seq|0\t.\tgene\t1\t9\t.\t+\t.\tID=g\n",
            "no junctions or transcripts",
        ),
        ("homologs", files.sam, "give them to --rna"),
        ("homologs", files.gtf, "no alignments of proteins"),
        ("homologs", lambda case: ">a\nACGTTGCA\n", "DNA"),
        ("homologs", lambda case: ">a\n", "no proteins"),
        ("homologs", lambda case: ">a\nMK>b\n", "line 2: '>' is not an amino acid"),
    ],
)
def test_refusals_name_the_file_and_the_cause(case, option, make, cause, write, tmp_path):
    path = write(make(case))
    with pytest.raises(GenecadError, match=cause) as error:
        case.gather(tmp_path, **{option: [path]})
    assert str(path) in str(error.value)
    assert not (tmp_path / "evidence.npz").exists()


@pytest.mark.parametrize(("mode", "cut"), [("wb", 28), ("wb", 100), ("wc", 38), ("wc", 100)])
def test_cut_alignments_are_refused(case, mode, cut, write, tmp_path):
    whole = files.packed(files.sam(case), tmp_path / "whole", mode).read_bytes()
    with pytest.raises(GenecadError, match="truncated"):
        case.gather(tmp_path, [write(whole[:-cut])])


@pytest.mark.parametrize(
    ("module", "limit", "option", "form"),
    [
        (collector, "MAX_HINTS", "rna", files.star),
        (gather, "MAX_LINE", "rna", files.star),
        (proteins, "MAX_RESIDUES", "homologs", files.fasta),
    ],
)
def test_limits(case, module, limit, option, form, write, tmp_path, monkeypatch):
    monkeypatch.setattr(module, limit, 10)
    with pytest.raises(GenecadError, match="over 10 "):
        case.gather(tmp_path, **{option: [write(form(case))]})


def test_proteins_are_the_same_however_they_are_written(case, write, tmp_path):
    text = files.fasta(case)
    clean = case.gather(tmp_path, homologs=[write(text)])
    titles, digest = clean.proteins.titles, clean.header["digest"]
    records = [record.split("\n", 1) for record in text.split(">")[:0:-1]]
    other = "".join(f">{title}\r\n{body.lower().replace('*', '.')}\n" for title, body in records)
    assert case.gather(tmp_path, homologs=[write(other * 2)]).header["digest"] == digest
    assert sorted(titles) == ["p0 a protein", "p1 a protein", "p2 a protein"]


def test_another_file_is_no_evidence_store(write):
    with pytest.raises(GenecadError, match="not a file of `genecad evidence`"):
        Evidence(write("text"))


@pytest.fixture(scope="module")
def chr5(shared):
    case = Case(0)
    case.genome = dict(read_fasta(shared / "data/train/arabidopsis_chr5/genome.fa.gz"))
    return case


@pytest.mark.parametrize("name", ["braker_hints.gff.gz", "junctions.bed", "stringtie.gtf"])
def test_real_files_agree_with_long_reads(chr5, shared, name, tmp_path):
    ours, reads = (
        chr5.found(chr5.gather(tmp_path, [shared / f"data/evidence/chr5_{each}"]))
        for each in (name, "isoseq.bam")
    )
    assert len(ours.keys() & reads.keys()) > 0.5 * min(len(ours), len(reads)) > 10


def test_real_long_reads_give_the_introns_that_pysam_finds(chr5, shared, tmp_path):
    path = shared / "data/evidence/chr5_isoseq.bam"
    found = {key[2:]: count for key, count in chr5.found(chr5.gather(tmp_path, [path])).items()}
    with pysam.AlignmentFile(path) as alignments:
        plain = Counter(alignments.find_introns(r for r in alignments if not r.flag & 0x304))
    assert found.items() <= plain.items()
    assert sum(found.values()) > 0.95 * plain.total()


def test_a_read_before_its_sequence_is_refused(case, write, tmp_path):
    with pysam.AlignmentFile(write(files.sam(case))) as source:
        read = next(source)
        read.reference_start = -500
        with pysam.AlignmentFile(tmp_path / "a.bam", "wb", template=source) as output:
            output.write(read)
    with pytest.raises(GenecadError, match="has no position"):
        case.gather(tmp_path, [tmp_path / "a.bam"])


@pytest.mark.filterwarnings("ignore::pytest.PytestUnraisableExceptionWarning")
def test_a_damaged_bam_header_gives_our_message_alone(tmp_path, capsys):
    assert not survives(1071, tmp_path)
    assert "Traceback" not in capsys.readouterr().err


def test_damaged_files_are_read_or_refused_cleanly(tmp_path):
    assert 20 < sum(survives(seed, tmp_path) for seed in range(150)) < 130
