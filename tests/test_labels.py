import numpy as np
import pytest
import torch

from decoding import build, dna, intron, orf, random_gene
from genecad import labels as label
from genecad.genes import Interval, Transcript, is_complete_orf, splice
from genecad.labels import label_sequence
from genecad.models.framed import CONTENT
from genecad.tokens import BASE_BITS, encode, reverse_complement, to_letters
from genecad.train.data.augment import Drift, Material, augment, draw_drift
from genecad.train.data.codons import rewriting_table
from genecad.train.data.material import gather_material
from genecad.train.data.samples import Sample
from genecad.train.losses.framed import distillation_loss, framed_loss


@pytest.fixture
def random():
    return np.random.default_rng(0)


def two_exons(random, letters=None):
    coding = orf(random, 50)
    parts = [("cds", coding[:61]), ("intron", letters or intron(random, 80)), ("cds", coding[61:])]
    return build(
        [("gap", dna(random, 1500)), ("utr", dna(random, 50)), *parts, ("gap", "C" * 1500)]
    )


def test_sites_and_frames_are_where_the_scheme_says(random):
    tokens, gene = two_exons(random)
    main = label_sequence(tokens, [gene])[0, :, 0]
    sites = {int(place): main[place] >> 3 for place in np.flatnonzero(main >> 3)}
    assert sites == {
        1550: label.START,
        1611: label.DONOR0 + 1,
        1690: label.ACCEPTOR0 + 1,
        1779: label.STOP,
    }
    assert list(main[[1549, 1550, 1551, 1610, 1611, 1691]] & 7) == [1, 5, 6, 5, 4, 6]


def test_only_a_missing_utr_is_unknown(random):
    tokens, gene = two_exons(random)
    allowed = label_sequence(tokens, [gene])[0, :, 1]
    assert (allowed[:1500] == 1 << label.INTERGENIC).all()
    assert (allowed[1780:2780] == label.ANY_NONCODING).all()
    assert (allowed[2780:] == 1 << label.INTERGENIC).all()


@pytest.mark.parametrize("letters", ["AT" + "C" * 50 + "AC", "GTCCCAG"])
def test_a_gene_that_the_grammar_cannot_give_is_masked(random, letters):
    tokens, gene = two_exons(random, letters)
    labels = label_sequence(tokens, [gene])[0]
    assert (labels[gene.start : gene.end, 1] == label.ANY_CONTENT).all()
    assert not labels[:, 0].any()


def test_another_isoforms_start_is_allowed_but_not_required(random):
    tokens, gene = build(
        [("gap", "C" * 20), ("cds", "ATGCCC" + orf(random, 30)), ("gap", "C" * 20)]
    )
    shorter = (Interval(26, gene.end),)
    gene.transcripts.insert(0, Transcript("short", gene.transcripts[0].exons, shorter))
    labels = label_sequence(tokens, [gene])[0]
    assert labels[20, 0] == label.CDS0 | label.START << 3
    assert labels[26, 0] == label.CDS0 | label.START << 3 | label.OPTIONAL
    assert labels[20, 1] == 1 << label.CDS0 | 1 << label.UTR5


def test_the_loss_is_cross_entropy_on_known_bases_and_nothing_on_unknown_ones():
    logits = torch.randn(1, 2, 50, 21, generator=torch.manual_seed(0))
    labels = torch.zeros(1, 2, 50, 2, dtype=torch.uint8)
    labels[..., 0], labels[..., 1] = label.CDS0 | label.START << 3, 1 << label.CDS0
    sites = torch.nn.functional.pad(logits[..., CONTENT:], (1, 0)).log_softmax(-1)
    plain = -logits[..., :CONTENT].log_softmax(-1)[..., label.CDS0] - 100 * sites[..., label.START]
    assert framed_loss(logits, labels, torch.tensor([0.3])) == pytest.approx(
        plain.mean().item(), rel=1e-5
    )
    labels[..., 0], labels[..., 1] = 0, 1
    assert framed_loss(logits, labels, torch.ones(1) / 3) < framed_loss(
        logits, labels, torch.zeros(1)
    )
    labels[..., 1] = label.ANY_CONTENT
    assert framed_loss(logits, labels, torch.zeros(1)) == 0
    assert distillation_loss(logits, logits) == 0 < distillation_loss(logits, -logits)


@pytest.mark.parametrize("seed", range(25))
def test_augmented_genes_are_still_the_genes_that_their_labels_say(seed):
    random = np.random.default_rng(seed)
    proteins = [encode(orf(random, 150)) for _ in range(5)]
    pool = encode(dna(random, 300))
    borders = np.arange(6) * 450
    material = Material(pool, pool, np.concatenate(proteins), borders, rewriting_table(proteins))
    tokens, gene = random_gene(random)
    drift = draw_drift(random, 2)._replace(indel_rate=0.005, codon_rate=0.5)
    changed, labels = augment(tokens, label_sequence(tokens, [gene]), material, drift, random)

    bases, main = changed & BASE_BITS, labels[0, :, 0]
    if gene.strand == "-":
        bases, main = reverse_complement(bases), labels[1, ::-1, 0]
    coding = bases[main & 7 >= label.CDS0]
    original = splice(tokens, gene.transcripts[0].cds, gene.strand)
    assert is_complete_orf(coding)
    assert len(coding) == len(original) and (coding != original).any()
    for place in np.flatnonzero(main >> 3 >= label.DONOR0):
        if main[place] >> 3 < label.ACCEPTOR0:
            assert to_letters(bases[place : place + 2]) in ("GT", "GC")
        else:
            assert to_letters(bases[place - 1 : place + 1]) == "AG"


def test_windows_like_a_grass_get_the_gc_richest_proteins(tmp_path):
    codons = ["AAA"] * 4 + ["GCC"] + ["TTT"] * 2
    fasta = tmp_path / "cds.fa"
    fasta.write_text("".join(f">p{n}\nATG{each * 130}TAA\n" for n, each in enumerate(codons)))
    material = gather_material([], [Sample("cds", fasta, None, role="cds")], [])
    random = np.random.default_rng(0)
    tokens, gene = build([("gap", dna(random, 50)), ("cds", orf(random, 100)), ("gap", "ACGT")])
    drift = Drift(indel_rate=0, graft_share=1, codon_rate=0, base_rate=0, gc=0.5, grass=True)
    for _ in range(5):
        changed, _ = augment(tokens, label_sequence(tokens, [gene]), material, drift, random)
        assert "GCC" * 90 in to_letters(changed)
