"""Joining split genes, and `genecad refine` without a protein screen."""

import random as shuffling
import runpy
import subprocess
import sys
from collections import Counter
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest

import dialects
from decoding import build, dna, intron, orf, structure
from genecad.decode.decoder import Decoder
from genecad.genes import STRANDS, Gene, Interval, Transcript, is_complete_orf, splice
from genecad.io.annotation import read_annotation
from genecad.io.gff import gff3_rows
from genecad.orfs import check_orfs
from genecad.refine.join import Joiner
from genecad.refine.steps import Refiner
from genecad.tokens import to_letters
from staging import decode_and_merge, refusal, run, scored, store_scores, write_fasta

JOINER = Joiner(max_gap=1000, min_intron_length=20)
GAP = "gap", "C" * 60


def lay_out(strand, *loci):
    """Tokens, and a gene for each list of parts. Letters alone lie between the genes."""
    groups = [[("gap", locus)] if isinstance(locus, str) else locus for locus in loci]
    genes = []
    for own in groups:
        parts = [part if group is own else ("gap", part[1]) for group in groups for part in group]
        tokens, gene = build([GAP, *parts, GAP], strand)
        if gene.transcripts[0].cds:
            gene.id = f"g{len(genes) + 1}"
            gene.transcripts[0].id = f"{gene.id}.t1"
            check_orfs(gene, tokens)
            genes.append(gene)
    return tokens, genes


def cds(letters):
    return [("cds", letters)]


def refined(tokens, genes, joiner=JOINER):
    return Refiner(joiner).refine(genes, tokens).genes


HEAD, TAIL = "ATG" + "GCC" * 20 + "A", "CC" + "CCA" * 20 + "TAA"
INTRON = "GT" + "C" * 96 + "AG"


@pytest.mark.parametrize("seed", range(40))
def test_pieces_become_the_gene_that_they_were_cut_from(seed):
    random = np.random.default_rng(seed)
    strand, coding = STRANDS[seed % 2], orf(random, 200)
    cuts = sorted(random.choice(range(10, 590, 7), random.integers(1, 6), replace=False))
    whole = [("utr", dna(random, 30)), ("intron", intron(random, 50)), ("utr", dna(random, 9))]
    loci = [list(whole)]
    for start, end in pairwise([0, *cuts, len(coding)]):
        if start:
            between = intron(random, random.integers(40, 900))
            whole.append(("intron", between))
            # Both pieces have a UTR that runs into the intron.
            loci[-1].append(("utr", between[:15]))
            loci += [between[15:-15], [("utr", between[-15:])]]
        for parts in (whole, loci[-1]):
            parts.append(("cds", coding[start:end]))
    for parts in (whole, loci[-1]):
        parts.append(("utr", "ACGTTT"))
    tokens, pieces = lay_out(strand, *loci)
    for piece in pieces[1:]:
        piece.transcripts[0].lacks_start = True
    random.shuffle(pieces)
    (joined,) = refined(tokens, pieces)
    assert structure(joined) == structure(lay_out(strand, whole)[1][0])
    assert not joined.transcripts[0].partial


@pytest.mark.parametrize("strand", STRANDS)
@pytest.mark.parametrize(("donor", "acceptor"), [(-1, 2), (2, 0), (0, -1), (-2, -2)])
def test_a_border_that_is_two_bases_off_moves_to_the_splice_site(strand, donor, acceptor):
    letters = HEAD + INTRON + TAIL
    start, end = len(HEAD) + donor, len(HEAD + INTRON) + acceptor
    tokens, pieces = lay_out(strand, cds(letters[:start]), letters[start:end], cds(letters[end:]))
    (joined,) = refined(tokens, pieces)
    (transcript,) = joined.transcripts
    assert to_letters(splice(tokens, transcript.cds, strand)) == HEAD + TAIL
    assert transcript.exons == transcript.cds
    assert sorted(transcript.phases(strand)) == [0, 2]


WHOLE = "ATG" + "GCC" * 20 + "TGA"
NEVER_JOINED = {
    "complete neighbours": (cds(WHOLE), INTRON, cds(WHOLE)),
    "a complete tail": (cds(HEAD[:-1]), INTRON, cds(WHOLE)),
    "a complete gene between": (cds(HEAD), INTRON, cds(WHOLE), INTRON, cds(TAIL)),
    "too far": (cds(HEAD), "GT" + "C" * 997 + "AG", cds(TAIL)),
    "too near": (cds(HEAD), "GT" + "C" * 15 + "AG", cds(TAIL)),
    "no donor": (cds(HEAD), "CC" + INTRON[2:], cds(TAIL)),
    "no acceptor": (cds(HEAD), INTRON[:-2] + "CC", cds(TAIL)),
    "another frame": (cds(HEAD), INTRON, cds("C" + TAIL)),
    "a stop across the junction": (cds(HEAD[:-1] + "T"), INTRON, cds("AA" + TAIL[2:])),
    "no start": (cds("CCC" + HEAD), INTRON, cds(TAIL)),
    "no stop": (cds(HEAD), INTRON, cds(TAIL[:-3])),
    "an assembly gap": (cds(HEAD), INTRON[:40] + "N" * 10 + INTRON[40:], cds(TAIL)),
    "a bridged stop": ([*cds(HEAD[:9]), ("intron", "TGA"), *cds(HEAD[9:])], INTRON, cds(TAIL)),
}


@pytest.mark.parametrize("strand", STRANDS)
@pytest.mark.parametrize("case", NEVER_JOINED)
def test_these_stay_apart(case, strand):
    tokens, genes = lay_out(strand, *NEVER_JOINED[case])
    assert refined(tokens, genes) == genes


def test_only_the_same_strand_counts():
    between = "GT" + "C" * 30 + "TCA" + "GGC" * 20 + "CAT" + "C" * 30 + "AG"
    tokens, (head, tail) = lay_out("+", cds(HEAD), between, cds(TAIL))
    span = (Interval(head.end + 32, head.end + 98),)
    opposite = Gene("opposite", "s", "-", [Transcript("opposite.t1", span, span)])
    genes = refined(tokens, [head, opposite, tail])
    assert [gene.id for gene in genes] == ["concat_g1_g2", "opposite"]
    tail.strand = "-"
    assert refined(tokens, [head, tail]) == [head, tail]


def test_a_join_has_the_confidence_of_its_weakest_piece():
    tokens, pieces = lay_out("-", cds(HEAD), INTRON, cds(TAIL))
    for piece, confidence in zip(pieces, (0.9, 0.4), strict=True):
        piece.transcripts[0].confidence = confidence
        piece.transcripts[0].cds_confidence = (confidence,)
    (transcript,) = refined(tokens, pieces)[0].transcripts
    assert (transcript.confidence, transcript.cds_confidence) == (0.4, (0.4, 0.9))


def test_a_join_keeps_the_cautions_that_still_hold():
    tokens, (head, tail) = lay_out("+", cds(HEAD), INTRON, cds("CC" + "CTA" + "ACC" + TAIL[2:]))
    head.main.add_caution("transposon")
    tail.main.add_caution("inner_stop")
    assert refined(tokens, [head, tail])[0].main.cautions == ("transposon",)


def test_a_gene_with_isoforms_is_not_joined():
    tokens, genes = lay_out("+", cds(HEAD), INTRON, cds(TAIL))
    genes[1].transcripts *= 2
    assert refined(tokens, genes) == genes


def test_complete_genes_are_not_even_read():
    _, genes = lay_out("+", cds(WHOLE), INTRON, cds(WHOLE))
    assert refined(None, genes) == genes


def test_real_genes_are_rejoined(shared, monkeypatch):
    folder = Path(__file__).parents[1] / "benchmarks"
    monkeypatch.syspath_prepend(folder)
    benchmark = runpy.run_path(str(folder / "refine.py"))
    counts = benchmark["join_counts"](shared / "data/dev/rice")
    assert counts["split"] > 200
    assert min(counts["exact"], counts["trimmed"]) >= 0.9 * counts["split"]
    assert counts["complete joined"] == 0


@pytest.fixture
def locus(tmp_path):
    """Files with a complete gene, a split one and a lone piece, and the genes."""
    tokens, genes = lay_out(
        "-",
        [("utr", "CCCC"), *cds(WHOLE)],
        "C" * 50,
        [("utr", "ACAC"), *cds(HEAD), ("utr", INTRON[:10])],
        INTRON[10:],
        [*cds(TAIL[:30]), ("intron", INTRON), *cds(TAIL[30:]), ("utr", "TT")],
        "C" * 50,
        cds(TAIL),
    )
    for gene in genes:
        gene.sequence = "ENA|c1,x"
    write_fasta(tmp_path / "genome.fa", {"bare": "ACGT", "ENA|c1,x": to_letters(tokens)})
    (tmp_path / "in.gff").write_text("".join(dialects.gff3(genes)))
    return tokens, genes


def arguments(folder, output="out.gff"):
    return "refine", folder / "in.gff", "-i", folder / "genome.fa", "-o", folder / output


def coding(genes):
    return Counter(part for gene in genes for each in gene.transcripts for part in each.cds)


def test_shuffled_rows_and_a_split_gene_give_every_cds_once(locus, tmp_path, tool):
    tokens, genes = locus
    run(*arguments(tmp_path, "ordered.gff"))
    rows = dialects.gff3(genes)
    shuffling.Random(0).shuffle(rows)
    (tmp_path / "in.gff").write_text("".join(rows))
    said = run(*arguments(tmp_path), "--proteins", tmp_path / "out.faa")
    assert "2 were joined into 1 and 0 dropped" in said
    shuffled, ordered = ((tmp_path / name).read_text() for name in ("out.gff", "ordered.gff"))
    assert sorted(shuffled.splitlines()) == sorted(ordered.splitlines())
    lone, joined, whole = after = sorted(
        read_annotation(tmp_path / "out.gff"), key=lambda g: g.start
    )
    assert coding(after) == coding(genes)
    assert (joined.id, joined.attributes) == ("concat_g2_g3", {"Note": "concatenated"})
    five, three = joined.transcripts[0].utrs("-")
    assert [to_letters(splice(tokens, utr, "-")) for utr in (five, three)] == ["ACAC", "TT"]
    assert structure(whole) == structure(genes[0])
    assert lone.transcripts[0].lacks_start
    assert f">concat_g2_g3.t1\nM{'A' * 20}T{'P' * 20}\n" in (tmp_path / "out.faa").read_text()
    subprocess.run([tool("gt"), "gff3validator", tmp_path / "out.gff"], check=True)


@pytest.mark.parametrize(
    ("options", "kept", "rejected"),
    [
        (["--drop-partial"], ["g1", "concat_g2_g3"], ["g4"]),
        (["--merge-max-gap", "0.09k"], ["g1", "g2", "g3", "g4"], []),
        (["--no-refine", "--min-cds-length", "66"], ["g1"], ["g2", "g3", "g4"]),
    ],
)
def test_what_is_dropped_is_written_apart(locus, tmp_path, options, kept, rejected):
    run(*arguments(tmp_path), "--rejected", tmp_path / "rejected.gff", *options)
    for name, ids in (("out.gff", kept), ("rejected.gff", rejected)):
        assert [gene.id for gene in read_annotation(tmp_path / name)] == ids


def test_ids_come_out_unique(locus, tmp_path):
    _, genes = locus
    genes[3].transcripts[0].id = "g1.t1_2"
    (tmp_path / "in.gff").write_text("".join(dialects.gff3(genes, None, "ID={t}")))
    run(*arguments(tmp_path), "--no-refine")
    after = read_annotation(tmp_path / "out.gff")
    assert len({each.id for gene in after for each in (gene, *gene.transcripts)}) == 8


def test_bad_input_is_refused_and_nothing_is_written(locus, tmp_path):
    assert "would be overwritten" in refusal(*arguments(tmp_path, "in.gff"))
    assert "a file of its own" in refusal(*arguments(tmp_path), "--rejected", tmp_path / "out.gff")
    assert "need --protein-screen" in refusal(*arguments(tmp_path), "--min-protein-score", "0.2")
    assert "--no-refine" in refusal(*arguments(tmp_path), "--no-refine", "--drop-partial")
    write_fasta(tmp_path / "genome.fa", {"ENA|c1,x": "ACGT"})
    assert "same assembly" in refusal(*arguments(tmp_path))
    assert {path.name for path in tmp_path.iterdir()} == {"genome.fa", "in.gff"}


def test_joining_needs_no_torch(locus, tmp_path):
    code = "import sys; sys.modules['torch'] = None; from genecad.cli import main; main()"
    subprocess.run([sys.executable, "-c", code, *arguments(tmp_path)], check=True)


def test_decode_joins_between_the_raw_and_the_final_genes(locus, tmp_path, monkeypatch):
    tokens, genes = locus
    scores = store_scores(tmp_path, {"s": scored(tokens, [])})
    for gene in genes:
        gene.sequence = "s"
    # The grammar splits no gene like this; the five-state graph does.
    monkeypatch.setattr(Decoder, "genes", lambda _, __, strand, *___: genes * (strand == "-"))
    output = decode_and_merge(scores, tmp_path)
    assert [output.summary["genes"][key] for key in ("raw", "final")] == [4, 3]
    joined = output.genes[1]
    assert is_complete_orf(splice(tokens, joined.transcripts[0].cds, "-"))
    assert f">{joined.id}.t1\nMAAA" in output.text("proteins.faa")
    run(
        "refine", output.path("raw.gff"), "-i", tmp_path / "genome.fa", "-o", tmp_path / "again.gff"
    )
    assert (tmp_path / "again.gff").read_text().endswith("".join(map(gff3_rows, output.genes)))
    plain = decode_and_merge(scores, tmp_path, "--no-refine")
    assert plain.text() == plain.text("raw.gff")
