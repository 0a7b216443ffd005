"""The result files, from scores that are known to hold certain genes."""

import re
import subprocess
from collections import Counter

import numpy as np
import pytest

from decoding import build, dna, ideal_scores, intron, orf, random_gene, structure
from genecad.genes import Gene, Interval, Transcript
from genecad.io.annotation import read_annotation
from genecad.io.gff import gff3_rows
from genecad.labels import label_sequence
from genecad.tokens import SOFT_MASKED, C, N, T
from staging import decode_and_merge, predict, real_genome, run, scored, store_scores

ODD_NAMES = ["ENA|X1|X1.1", "a:1-5", "a;b=c,d", "50%25", "#1", "../up", "a~b", "pâte", 'q"&<b>']


def fasta_records(text):
    records = (record.split("\n") for record in text.removeprefix(">").split("\n>"))
    return {header.split()[0]: "".join(lines) for header, *lines in records}


def rows_of(text):
    return [line.split("\t") for line in text.splitlines() if not line.startswith("#")]


def simple_gene(codons, strand="+", utr=0):
    random = np.random.default_rng(codons)
    gap = ("gap", dna(random, 300))
    tail = [("utr", dna(random, utr))] if utr else []
    tokens, gene = build([gap, ("cds", orf(random, codons)), *tail, gap], strand)
    return scored(tokens, [gene])


@pytest.fixture(scope="module")
def truth():
    return {f"c{seed}": random_gene(np.random.default_rng(seed)) for seed in range(60)}


@pytest.fixture(scope="module")
def output(truth, tmp_path_factory):
    folder = tmp_path_factory.mktemp("output")
    records = {name: scored(tokens, [gene]) for name, (tokens, gene) in truth.items()}
    return decode_and_merge(store_scores(folder, records, shard_size=20_000), folder)


@pytest.fixture(scope="module")
def cut_output(tmp_path_factory):
    """Genes that a contig's ends cut at each place of a codon, and one with an N."""
    folder = tmp_path_factory.mktemp("cut")
    records = {}
    for strand, word in (("+", "plus"), ("-", "minus")):
        tokens, scores = simple_gene(400, strand)
        for cut in range(600, 603):
            records[f"low{word}{cut}"] = tokens[cut:], scores[:, cut:]
            records[f"high{word}{cut}"] = tokens[:-cut], scores[:, :-cut]
    tokens, _ = records["gap"] = simple_gene(300)
    tokens[600:606] = N
    return decode_and_merge(store_scores(folder, records), folder)


@pytest.fixture(scope="module")
def real_output(tmp_path_factory):
    """The shipped model's genes on real sequence, whole and in pieces that cut genes."""
    pieces = ((start, start + 1500) for start in range(23_000, 47_000, 1500))
    return predict(tmp_path_factory.mktemp("real"), real_genome((0, 120_000), *pieces), "--gtf")


each_output = pytest.mark.parametrize("case", ["output", "cut_output", "real_output"])


def test_the_known_genes_come_out_with_stable_ids(truth, output):
    assert [structure(gene) for gene in output.genes] == [structure(g) for _, g in truth.values()]
    assert [gene.transcripts[0].id for gene in output.genes] == [f"{n}_gene_1.t1" for n in truth]
    assert output.summary["genes"]["valid_orf_share"] == 1


@each_output
def test_genometools_accepts_the_gff3(request, tool, case):
    path = request.getfixturevalue(case).path("final.gff")
    checked = subprocess.run([tool("gt"), "gff3validator", path], capture_output=True, text=True)
    assert (checked.returncode, checked.stderr) == (0, "")


@each_output
@pytest.mark.parametrize("annotation", ["final.gff", "final.gtf"])
def test_gffread_gives_our_proteins_and_coding_sequences(request, tool, tmp_path, case, annotation):
    output = request.getfixturevalue(case)
    genome = output.folder.parent / "genome.fa"
    options = ["-g", genome, "-y", tmp_path / "proteins.faa", "-x", tmp_path / "cds.fna"]
    subprocess.run([tool("gffread"), output.path(annotation), *options], check=True)
    for ending in ("proteins.faa", "cds.fna"):
        assert fasta_records((tmp_path / ending).read_text()) == fasta_records(output.text(ending))


@each_output
def test_gffread_gives_our_spliced_transcripts(request, tool, tmp_path, case):
    output = request.getfixturevalue(case)
    options = ["-g", output.folder.parent / "genome.fa", "-w", tmp_path / "w.fna"]
    subprocess.run([tool("gffread"), output.path("final.gff"), *options], check=True)
    expected = fasta_records((tmp_path / "w.fna").read_text())
    assert fasta_records(output.text("transcripts.fna")) == expected


@each_output
def test_every_gene_is_one_complete_orf_or_marked_partial(request, case):
    output = request.getfixturevalue(case)
    genome = fasta_records((output.folder.parent / "genome.fa").read_text())
    whole = [gene for gene in output.genes if not gene.transcripts[0].partial]
    assert whole and {len(gene.transcripts) for gene in output.genes} == {1}
    for gene in whole:
        coding = "".join(genome[gene.sequence][slice(*part)] for part in gene.transcripts[0].cds)
        if gene.strand == "-":
            coding = coding[::-1].translate(str.maketrans("ACGT", "TGCA"))
        assert re.fullmatch("ATG((?!TAA|TAG|TGA)...)*(TAA|TAG|TGA)", coding)


def test_both_strands_have_all_three_phases(output):
    phases = {(row[6], row[7]) for row in rows_of(output.text()) if row[2] == "CDS"}
    assert phases == {(strand, phase) for strand in "+-" for phase in "012"}


def test_exons_are_the_union_of_cds_and_utrs(output):
    covered = {"exon": Counter(), "rest": Counter()}
    for name, _, kind, start, end, *_ in rows_of(output.text()):
        if kind not in ("gene", "mRNA"):
            bases = ((name, base) for base in range(int(start), int(end) + 1))
            covered["exon" if kind == "exon" else "rest"].update(bases)
    assert covered["exon"] == covered["rest"]
    assert "five_prime_UTR" in output.text() and "three_prime_UTR" in output.text()


def test_ids_are_unique_and_parents_come_first(output):
    seen = set()
    for row in rows_of(output.text()):
        attributes = dict(pair.split("=") for pair in row[8].split(";"))
        assert attributes["ID"] not in seen
        assert row[2] == "gene" or attributes["Parent"] in seen
        assert (row[5] != ".") == (row[2] in ("mRNA", "CDS"))
        seen.add(attributes["ID"])


def test_the_gtf_holds_the_same_genes(output, cut_output):
    for each in (output, cut_output):
        assert read_annotation(each.path("final.gtf")) == each.genes


def test_cut_genes_are_marked_partial_at_the_right_end(cut_output):
    genes = [row for row in rows_of(cut_output.text()) if row[2] == "mRNA" and row[0] != "gap"]
    assert len(genes) == 12
    for name, _, _, start, end, *_, attributes in genes:
        mark = f"start_range=.,{start}" if name.startswith("low") else f"end_range={end},."
        assert attributes.endswith(f"partial=true;{mark}")
    assert cut_output.summary["genes"]["partial"] == 12


def test_proteins_hold_only_amino_acid_letters(output, cut_output):
    proteins = fasta_records(cut_output.text("proteins.faa") + output.text("proteins.faa"))
    assert all(protein.isalpha() for protein in proteins.values())
    assert "XX" in proteins["gap_gene_1.t1"]


def test_a_stop_formed_across_a_splice_junction_is_never_inside_a_protein(tmp_path):
    random = np.random.default_rng(0)
    gap, coding = ("gap", dna(random, 300)), orf(random, 200)
    halves = ("cds", coding[:300] + "T"), ("cds", "AA" + coding[300:])
    tokens, gene = build([gap, halves[0], ("intron", intron(random, 90)), halves[1], gap])
    tokens[600] = C  # The scores are those of the gene without the stop.
    record = scored(tokens, [gene])
    tokens[600] = T
    output = decode_and_merge(store_scores(tmp_path, {"s": record}), tmp_path)
    assert structure(gene) not in map(structure, output.genes)
    assert "*" not in output.text("proteins.faa")
    assert all(found.transcripts[0].partial for found in output.genes) or (
        output.summary["genes"]["valid_orf_share"] == 1
    )


def test_odd_sequence_names_are_escaped_and_come_back(tmp_path, tool):
    scores = store_scores(tmp_path, dict.fromkeys(ODD_NAMES, simple_gene(100)), shard_size=2000)
    output = decode_and_merge(scores, tmp_path)
    assert [gene.sequence for gene in output.genes] == ODD_NAMES
    assert read_annotation(output.path("final.gtf")) == output.genes
    assert list(fasta_records(output.text("proteins.faa"))) == [f"{n}_gene_1.t1" for n in ODD_NAMES]
    assert "a%3Bb%3Dc%2Cd\t" in output.text() and "ENA|X1|X1.1\t" in output.text()
    assert "a;b=c,d is written as a%3Bb%3Dc%2Cd" in output.summary["warnings"][-1]
    subprocess.run([tool("gt"), "gff3validator", output.path("final.gff")], check=True)
    again, genome = tmp_path / "again.gff", tmp_path / "genome.fa"
    run("refine", output.path("raw.gff"), "-i", genome, "-o", again)
    assert read_annotation(again) == output.genes


@pytest.mark.parametrize(
    ("option", "dropped"),
    [
        (("--min-cds-length", 150), "short"),
        (("--max-masked-fraction", 0.4), "masked"),
        (("-l", 700), "plain"),
        (("--min-confidence", 0.9), "unsure"),
    ],
)
def test_a_filter_applies_to_every_file_without_new_inference(tmp_path, option, dropped):
    records = {
        "short": simple_gene(7, utr=900),
        "masked": simple_gene(300),
        "plain": simple_gene(200),
    }
    records["masked"][0][:750] |= SOFT_MASKED
    # Two starts of equal score, a codon apart.
    tokens, unsure = records["unsure"] = simple_gene(400)
    tokens[303:306], unsure[:, 303:306] = tokens[300:303], unsure[:, 300:303]
    scores = store_scores(tmp_path, records)
    before = decode_and_merge(scores, tmp_path)
    assert "masked_fraction=0.5" in before.text()
    ids = {gene.sequence: gene.id for gene in before.genes}
    assert set(ids) == set(records)
    after = decode_and_merge(scores, tmp_path, *option)
    for ending in ("raw.gff", "final.gff", "final.gtf", "proteins.faa", "cds.fna"):
        assert {name for name in ids if ids[name] not in after.text(ending)} == {dropped}
    assert after.summary["genes"]["filtered"] == 1


@pytest.mark.parametrize(
    ("names", "style", "expected"),
    [
        ("Chr2 a", "sequence", "Zj_Chr2_gene_{} Zj_a_gene_{}"),
        ("Chr10 ctg7 chr2A 3", "locus", "Zj10g0000{}0 ZjU2g0000{}0 Zj02Ag0000{}0 Zj03g0000{}0"),
        ("CM9.1 CM7.1", "locus", "Zj01g0000{}0 Zj02g0000{}0"),
        ("chr5 LG5", "locus", "Zj01g0000{}0 Zj02g0000{}0"),
    ],
)
def test_ids_take_a_prefix_and_a_style_in_every_file(tmp_path, names, style, expected):
    tokens, scores = simple_gene(100)
    twice = np.tile(tokens, 2), np.tile(scores, (1, 2, 1))
    stored = store_scores(tmp_path, dict.fromkeys(names.split(), twice), shard_size=4000)
    output = decode_and_merge(stored, tmp_path, "--id-prefix", "Zj", "--id-style", style)
    ids = [each.format(number) for each in expected.split() for number in (1, 2)]
    assert [gene.id for gene in output.genes] == ids
    assert [gene.id for gene in read_annotation(output.path("raw.gff"))] == ids
    for ending in ("proteins.faa", "cds.fna", "transcripts.fna"):
        assert list(fasta_records(output.text(ending))) == [f"{each}.t1" for each in ids]


def test_saved_scores_give_a_weak_gene_at_a_higher_sensitivity(tmp_path):
    random = np.random.default_rng(0)
    gap = ("gap", dna(random, 200))
    tokens, gene = build([gap, ("cds", orf(random, 7)), gap])
    scores = store_scores(tmp_path, {"s": (tokens, ideal_scores(tokens, [gene], site=0))})
    assert decode_and_merge(scores, tmp_path, "--sensitivity", -8).genes == []
    found = decode_and_merge(scores, tmp_path, "--sensitivity", 12).genes
    assert list(map(structure, found)) == [structure(gene)]


@pytest.mark.parametrize("seed", range(4))
def test_any_shard_size_gives_the_same_files(tmp_path_factory, seed):
    random = np.random.default_rng(seed)
    records = {}
    for name, count in enumerate(random.permutation([1, 1, 5])):
        genes = [random_gene(random) for _ in range(count)]
        tokens, scores = zip(*(scored(tokens, [gene]) for tokens, gene in genes), strict=True)
        records[f"c{name}"] = np.concatenate(tokens), np.concatenate(scores, axis=1)

    def output(shard_size):
        folder = tmp_path_factory.mktemp("shards")
        return decode_and_merge(store_scores(folder, records, shard_size), folder)

    whole = output(10**6)
    assert len(whole.genes) == 7
    assert output(int(random.integers(300, 2500))).files == whole.files


@pytest.mark.parametrize("seed", range(3))
def test_the_genes_of_labels_give_those_labels_again(tmp_path, seed):
    random = np.random.default_rng(seed)
    pairs = {f"c{number}": random_gene(random) for number in range(20)}
    records = {name: scored(tokens, [gene]) for name, (tokens, gene) in pairs.items()}
    found = decode_and_merge(store_scores(tmp_path, records), tmp_path).genes
    for (tokens, gene), again in zip(pairs.values(), found, strict=True):
        assert np.array_equal(label_sequence(tokens, [again]), label_sequence(tokens, [gene]))


def test_coordinates_past_2_to_the_32_are_written_in_full():
    span = (Interval(2**32, 2**32 + 90),)
    rows = rows_of(gff3_rows(Gene("g", "s", "+", [Transcript("t", span, span)])))
    assert {(row[3], row[4]) for row in rows} == {("4294967297", "4294967386")}
