"""The protein screen: its decisions, ReelProtein's format on stand-ins, and the shipped one."""

import io
import json
import shutil
import sys

import numpy as np
import pytest
import sentencepiece
import torch
import xgboost
from transformers import EsmConfig, EsmForMaskedLM, EsmModel, EsmTokenizer, T5Config, T5EncoderModel

from conftest import unavailable
from genecad.cli.example import GENOME
from genecad.errors import GenecadError
from genecad.genes import splice
from genecad.io.annotation import read_annotation
from genecad.io.fasta import read_fasta
from genecad.io.gff import gff3_rows
from genecad.refine import ensemble
from genecad.refine.encoder import Encoder, fetch_encoder
from genecad.refine.ensemble import Ensemble
from genecad.refine.screen import PROTEIN_SCORE, Screen
from genecad.refine.steps import Refiner
from genecad.tokens import to_letters, translate
from staging import decode_and_merge, refusal, run, scored, store_scores, write_fasta
from test_join import HEAD, INTRON, JOINER, TAIL, cds, lay_out

RESIDUES = "ACDEFGHIKLMNPQRSTVWXY"
WIDTH, BEST_ITERATION = 16, 3
GOOD, BAD = "ATG" + "GCC" * 40 + "TGA", "ATG" + "AAA" * 40 + "TGA"


class AlanineScorer:
    """Likes proteins with alanine, and notes what it was asked."""

    def __init__(self):
        self.asked = []

    def __call__(self, proteins):
        self.asked += proteins
        return [0.9 if "A" in protein else 0.1 for protein in proteins]


def screened(screen, tokens, genes):
    return [gene.id for gene in Refiner(JOINER, screen).refine(genes, tokens).genes]


def test_only_proteins_that_can_change_a_decision_are_scored():
    trusted = BAD.replace("AAA", "CCC")
    loci = map(cds, (GOOD, BAD, BAD, trusted, TAIL))
    tokens, genes = lay_out("-", *(each for locus in loci for each in (locus, "C" * 9)))
    genes[1].transcripts[0].confidence, genes[3].transcripts[0].confidence = 0.5, 0.8
    scorer = AlanineScorer()
    assert screened(Screen(scorer, 0.5, trusted_confidence=0.8), tokens, genes) == [
        "g1",
        "g4",
        "g5",
    ]
    assert scorer.asked == ["M" + "A" * 40, "M" + "K" * 40]
    scores = [gene.transcripts[0].attributes.get(PROTEIN_SCORE) for gene in genes]
    assert scores == ["0.900", "0.100", "0.100", None, None]


@pytest.mark.parametrize(
    ("coding", "confidence", "stays"),
    [(GOOD, 0.05, False), (GOOD, 0.1, True), (BAD, 0.7, False), (BAD, 0.75, True)],
)
def test_the_less_confident_a_gene_the_better_its_protein_must_be(coding, confidence, stays):
    tokens, genes = lay_out("+", cds(coding))
    genes[0].transcripts[0].confidence = confidence
    assert screened(Screen(AlanineScorer(), 0.5, 0.8), tokens, genes) == ["g1"] * stays


def test_a_gene_that_no_score_could_save_is_not_scored():
    tokens, genes = lay_out("+", cds(GOOD))
    genes[0].transcripts[0].confidence, scorer = 0.01, AlanineScorer()
    assert screened(Screen(scorer, 0.6, 0.8), tokens, genes) == scorer.asked == []


def test_one_good_isoform_keeps_its_gene():
    tokens, (gene, other) = lay_out("+", cds(BAD), "C" * 9, cds(GOOD))
    gene.transcripts += other.transcripts
    assert screened(Screen(AlanineScorer()), tokens, [gene]) == ["g1"]


@pytest.mark.parametrize(("codon", "ids"), [("GCC", ["concat_g1_g2"]), ("CCC", ["g1", "g2"])])
def test_a_threshold_of_zero_lets_the_score_decide_only_joins(codon, ids):
    head = HEAD.replace("GCC", codon)
    tokens, genes = lay_out("+", cds(head), INTRON, cds(TAIL), "C" * 9, cds(BAD))
    scorer = AlanineScorer()
    assert screened(Screen(scorer, min_score=0), tokens, genes) == [*ids, "g3"]
    assert len(scorer.asked) == 1


def random_proteins(count):
    random = np.random.default_rng(0)
    return ["".join(random.choice(list(RESIDUES), size)) for size in random.integers(1, 200, count)]


@pytest.fixture(scope="module")
def t5(tmp_path_factory):
    """A ProtT5 in miniature, with random weights and a vocabulary that is not unigram."""
    folder, vocabulary = tmp_path_factory.mktemp("t5"), io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=map(" ".join, random_proteins(50)),
        model_writer=vocabulary,
        model_type="word",
        vocab_size=len(RESIDUES) + 3,
        minloglevel=2,
        **{"pad_id": 0, "eos_id": 1, "unk_id": 2, "bos_id": -1},
    )
    (folder / "spiece.model").write_bytes(vocabulary.getvalue())
    torch.manual_seed(0)
    config = T5Config(vocab_size=32, d_model=WIDTH, d_kv=4, d_ff=32, num_layers=2, num_heads=2)
    config.save_pretrained(folder)
    torch.save(T5EncoderModel(config).half().state_dict(), folder / "pytorch_model.bin")
    return folder


def plain_t5_means(folder, proteins):
    model = T5EncoderModel.from_pretrained(folder).float()
    pieces = sentencepiece.SentencePieceProcessor(model_file=str(folder / "spiece.model"))
    for protein in proteins:
        ids = [pieces.piece_to_id("▁" + ("X" if each in "UZO" else each)) for each in protein + "*"]
        yield model(torch.tensor([[*ids, 1]]))[0][0, :-1].mean(0).detach().numpy()


@pytest.fixture(scope="module")
def published(tmp_path_factory, t5):
    """An ensemble laid out like ReelProtein's, which likes half of all proteins."""
    folder = tmp_path_factory.mktemp("reel")
    vectors = Encoder(fetch_encoder(str(t5)), exact=True).embed(random_proteins(100))
    for number in range(1, 4):
        labels = vectors[:, number] > np.median(vectors[:, number])
        data = xgboost.DMatrix(vectors, labels, feature_names=list(map(str, range(WIDTH))))
        member = xgboost.train({"objective": "binary:logistic", "nthread": 1}, data, 24)
        member.set_attr(best_iteration=str(BEST_ITERATION))
        member.save_model(folder / f"Chr{number}.json")
    (folder / "config.json").write_text('{"model_type": "xgboost"}')
    return folder


def test_a_published_ensemble_scores_as_its_plain_description(published, t5):
    proteins = [*random_proteins(30), "MUZOK", "M" + "AC" * 600]
    vectors = np.array(list(plain_t5_means(t5, proteins)))
    data = xgboost.DMatrix(vectors, feature_names=list(map(str, range(WIDTH))))
    members = [xgboost.Booster(model_file=file) for file in published.glob("Chr*.json")]
    best, every = (
        np.mean([member.predict(data, iteration_range=(0, end)) for member in members], axis=0)
        for end in (BEST_ITERATION + 1, 0)
    )
    found = Encoder(fetch_encoder(str(t5)), exact=True).embed(proteins, threads=2)
    np.testing.assert_allclose(found, vectors, atol=1e-5)
    # The last two took no part in training, so none of their features lies on a split.
    scores = Ensemble(str(published), str(t5)).score(proteins[-2:])
    np.testing.assert_allclose(scores, best[-2:], atol=1e-5)
    assert np.abs(best - every)[-2:].max() > 0.01


def test_batches_of_esm_equal_one_protein_at_a_time(tmp_path):
    words = ["<cls>", "<pad>", "<eos>", "<unk>", *RESIDUES, "<mask>"]
    (tmp_path / "vocab.txt").write_text("\n".join(words))
    tokenizer = EsmTokenizer(str(tmp_path / "vocab.txt"))
    tokenizer.save_pretrained(tmp_path)
    sizes = {"hidden_size": WIDTH, "intermediate_size": 32, "num_attention_heads": 2}
    config = EsmConfig(
        vocab_size=len(words),
        pad_token_id=1,
        mask_token_id=len(words) - 1,
        num_hidden_layers=2,
        position_embedding_type="rotary",
        token_dropout=True,
        **sizes,
    )
    torch.manual_seed(0)
    EsmForMaskedLM(config).save_pretrained(tmp_path)
    model, proteins = EsmModel.from_pretrained(tmp_path), random_proteins(30)
    plain = [model(**tokenizer(each, return_tensors="pt"))[0][0, 1:-1].mean(0) for each in proteins]
    found = Encoder(fetch_encoder(str(tmp_path)), exact=True).embed(proteins, threads=2)
    np.testing.assert_allclose(found, torch.stack(plain).detach(), atol=1e-5)


@pytest.mark.parametrize(
    ("file", "content", "message"),
    [
        ("Chr2.json", "", "Chr2.json: damaged"),
        ("notes.json", '{"a": 1}', "notes.json: damaged"),
        ("config.json", "[", "not the settings"),
        ("config.json", '{"protein_screen": {"colour": 1}}', "colour"),
        ("config.json", '{"protein_screen": {"min_score": "high"}}', "min_score"),
        ("config.json", '{"protein_screen": {"trusted_confidence": 60}}', "cannot be 60"),
    ],
)
def test_a_damaged_ensemble_is_refused_by_name(published, t5, tmp_path, file, content, message):
    folder = shutil.copytree(published, tmp_path / "copy")
    (folder / file).write_text(content)
    with pytest.raises(GenecadError, match=message):
        Ensemble(str(folder), str(t5))


def test_an_unfit_or_unknown_screen_is_refused(t5, tmp_path):
    with pytest.raises(GenecadError, match="takes 320 features"):
        Ensemble("esm2", str(t5))
    with pytest.raises(GenecadError, match="has no XGBoost models"):
        Ensemble(str(tmp_path))
    with pytest.raises(GenecadError, match="Give esm2, reelprotein"):
        Ensemble("esm")


def test_a_missing_extra_is_named(tmp_path, monkeypatch):
    monkeypatch.delitem(sys.modules, ensemble.__name__)
    monkeypatch.setitem(sys.modules, "xgboost", None)
    scores = store_scores(tmp_path, {"s": scored(*lay_out("+", cds(GOOD)))})
    assert "[protein] extra" in refusal("decode", scores, "-o", tmp_path, "--protein-screen", "x")


def test_decode_and_refine_screen_alike(published, t5, tmp_path):
    codons = "GCC", "AAA", "CCC", "GAT", "TTT", "CTG"
    loci = [cds(GOOD.replace("GCC", codon * 2)) for codon in codons]
    tokens, genes = lay_out("+", *(each for locus in loci for each in (locus, "C" * 300)))
    proteins = [translate(splice(tokens, gene.transcripts[0].cds, "+"))[:-1] for gene in genes]
    expected = np.array(Ensemble(str(published), str(t5)).score(proteins))
    limit = (expected.min() + expected.max()) / 2
    (folder := tmp_path / "screen").mkdir()
    for file in published.glob("Chr*"):
        shutil.copy(file, folder)
    settings = {"encoder": str(t5), "min_score": float(limit)}
    (folder / "config.json").write_text(json.dumps({"protein_screen": settings}))

    scores = store_scores(tmp_path, {"s": scored(tokens, genes)})
    output = decode_and_merge(scores, tmp_path, "--protein-screen", folder)
    kept = [gene.start for gene, score in zip(genes, expected, strict=True) if score >= limit]
    assert 0 < len(kept) < len(genes) == output.summary["genes"]["raw"]
    assert [gene.start for gene in output.genes] == kept
    assert output.text("proteins.faa").count(">") == len(kept)
    assert "protein_screen=screen:" in output.text()
    assert str(tmp_path) not in output.text()

    fasta = write_fasta(tmp_path / "genome.fa", {"s": to_letters(tokens)})
    again = tmp_path / "again.gff"
    run("refine", output.path("raw.gff"), "-i", fasta, "-o", again, "--protein-screen", folder)
    assert again.read_text().endswith("".join(map(gff3_rows, output.genes)))


def test_the_shipped_screen_tells_real_proteins_from_other_frames():
    settings = json.loads((ensemble.SHIPPED / "esm2/config.json").read_text())[ensemble.SECTION]
    try:
        fetch_encoder(settings["encoder"], settings["encoder_revision"])
    except GenecadError:
        unavailable("needs facebook/esm2_t6_8M_UR50D from Hugging Face")
    ((_, bases),) = read_fasta(GENOME)
    genes = read_annotation(GENOME.with_name("arabidopsis.gff3.gz"))[:20]
    coding = [splice(bases, gene.transcripts[0].cds, gene.strand) for gene in genes]
    screen = Ensemble("esm2")
    real = screen.score([translate(each)[:-1] for each in coding])
    shifted = screen.score(["M" + translate(each[1:400]).replace("*", "") for each in coding])
    assert np.mean(np.array(real) >= screen.settings.min_score) >= 0.9
    assert np.median(shifted) < 0.5 < np.median(real)
