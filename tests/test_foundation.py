import json
import shutil

import numpy as np
import pytest
import torch
from safetensors.torch import load_file

from foundation_parts import HEAD, SIZES, bert_folder, caduceus_folder, run, settings, write_genome
from genecad import labels as label
from genecad.errors import GenecadError
from genecad.models import folder
from genecad.models.foundation import FoundationNetwork
from genecad.models.foundation.caduceus import Caduceus, Sizes
from genecad.models.foundation.head import encode, modern_bert
from genecad.models.foundation.masked import MASK, load_masked, save_masked
from genecad.models.foundation.scan import chunked_scan
from genecad.models.network import both_strands
from genecad.scoring.runner import Runner, score_sequence
from genecad.tokens import SOFT_MASKED, N
from genecad.train.losses.tags import tag_loss, tags_of


def stepwise_scan(values, writes, reads, steps, rates, skips, backward):
    outputs, state = [], 0
    for at in range(values.shape[1])[:: -1 if backward else 1]:
        step = steps[:, at, :, None, None]
        written = writes[:, at, None, :, None] * values[:, at, :, None]
        state = (step * rates[:, None, None]).exp() * state + step * written
        outputs.append(
            (reads[:, at, None, :, None] * state).sum(2) + skips[:, None] * values[:, at]
        )
    return torch.stack(outputs[:: -1 if backward else 1], dim=1)


@pytest.mark.parametrize("backward", [False, True])
@pytest.mark.parametrize("chunk, step_size", [(1, 0.1), (4, 0.01), (8, 30.0), (24, 0.1)])
def test_the_chunked_scan_and_its_gradients_equal_the_recurrence(backward, chunk, step_size):
    torch.manual_seed(chunk)
    inputs = [torch.randn(2, 24, 3, 5), torch.randn(2, 24, 4), torch.randn(2, 24, 4)]
    inputs += [step_size * torch.rand(2, 24, 3), -8 * torch.rand(3), torch.randn(3)]
    inputs = [each.double().requires_grad_() for each in inputs]
    fast, plain = chunked_scan(*inputs, chunk, backward), stepwise_scan(*inputs, backward)
    torch.testing.assert_close(fast, plain)
    torch.testing.assert_close(*(torch.autograd.grad(y.sin().sum(), inputs) for y in (fast, plain)))
    with torch.no_grad():
        torch.testing.assert_close(chunked_scan(*inputs, chunk, backward), plain)


def test_filling_the_last_chunk_changes_nothing(monkeypatch):
    torch.manual_seed(0)
    network, ids = Caduceus(Sizes(**SIZES)), torch.randint(2, 7, (2, 45))
    filled = network.masked_logits(ids)
    monkeypatch.setattr(Sizes, "chunk", 15)
    torch.testing.assert_close(filled, network.masked_logits(ids))


@pytest.mark.parametrize("length", [1, 64, 129, 300])
def test_the_head_equals_the_forward_pass_of_transformers(length):
    torch.manual_seed(length)
    encoder, states = modern_bert(16, 4, 2, 0.1).eval(), torch.randn(2, length, 16)
    for weight in encoder.parameters():
        weight.data.normal_(std=0.4)
    expected = encoder(inputs_embeds=states).last_hidden_state
    torch.testing.assert_close(encode(encoder, states), expected, atol=2e-5, rtol=0)


@pytest.mark.parametrize("make_base", [caduceus_folder, bert_folder, None])
def test_a_saved_model_opens_without_its_base_and_treats_both_strands_alike(tmp_path, make_base):
    base = make_base and str(make_base(tmp_path / "base"))
    network = FoundationNetwork(base, **HEAD)
    network.begin_training(fresh=True)
    folder.save(tmp_path / "model", network.eval(), network.default_decoder, {})
    shutil.rmtree(tmp_path / "base", ignore_errors=True)
    tokens = torch.randint(5, (2, 77), dtype=torch.uint8)
    logits = folder.load(tmp_path / "model").network(tokens)
    torch.testing.assert_close(logits, network(tokens | SOFT_MASKED))
    torch.testing.assert_close(logits, network(both_strands(tokens)[:, 1]).flip(1))


def test_bfloat16_scores_stay_close_to_float32(tmp_path):
    network = FoundationNetwork(str(caduceus_folder(tmp_path)), **HEAD)
    tokens = np.random.default_rng(0).integers(5, size=601, dtype=np.uint8)
    exact, fast = (
        score_sequence(Runner(network, "cpu", precision), tokens).astype(int)
        for precision in ("float32", "bfloat16")
    )
    assert abs(exact - fast).max() <= 1 and exact.std() > 1


@pytest.mark.parametrize("flips", [True, False])
def test_a_pretrained_model_reads_back_the_same(tmp_path, flips):
    network = Caduceus(Sizes(**SIZES, flips=flips))
    save_masked(tmp_path, network, window=64)
    loaded, ids = load_masked(str(tmp_path)), torch.randint(7, (2, 40))
    assert loaded.window == 64
    assert torch.equal(loaded.model.masked_logits(ids), network.masked_logits(ids))


def test_a_base_with_tokens_of_several_bases_is_refused(tmp_path):
    tokenizer = json.loads((file := bert_folder(tmp_path) / "tokenizer.json").read_text())
    tokenizer["model"]["vocab"]["acg"] = 7
    file.write_text(json.dumps(tokenizer))
    with pytest.raises(GenecadError, match="none for several bases"):
        FoundationNetwork(str(tmp_path), **HEAD)


def labels_of(contents, allowed=None):
    allowed = allowed or [1 << content for content in contents]
    return torch.tensor([contents, allowed], dtype=torch.uint8).T.view(1, 1, -1, 2)


def test_tags_mark_first_inner_last_and_single_bases():
    contents = [label.UTR5, label.UTR5, label.CDS0, label.CDS1, label.CDS2, label.INTRON]
    contents += [label.CDS0, label.UTR3, label.UTR_INTRON, label.UTR_INTRON, label.INTERGENIC]
    assert tags_of(labels_of(contents)).flatten().tolist() == [6, 7, 9, 10, 11, 4, 12, 16, 1, 3, 0]


@pytest.mark.parametrize("weighted", [False, True])
def test_the_loss_is_cross_entropy_with_clipped_root_weights(weighted):
    labels = labels_of([label.INTERGENIC] * 400 + [label.INTRON] * 101)
    logits, weights = torch.randn(1, 1, 501, 17), torch.ones(17)
    weights[1], weights[2] = 10, 2
    expected = torch.nn.functional.cross_entropy(
        logits[0, 0], tags_of(labels)[0, 0].long(), weights if weighted else None
    )
    torch.testing.assert_close(tag_loss(logits, labels, torch.zeros(1), weighted), expected)


def test_unknown_bases_teach_nothing_and_an_unknown_utr_only_that_it_is_not_coding():
    logits, zero = torch.randn(1, 1, 1, 17), torch.zeros(1)
    unknown, flank = (labels_of([0], [each]) for each in (label.ANY_CONTENT, label.ANY_NONCODING))
    assert tag_loss(logits, unknown, zero, True) == pytest.approx(0, abs=1e-6)
    noncoding = 1 - logits.softmax(-1)[..., 9:13].sum()
    torch.testing.assert_close(tag_loss(logits, flank, zero, True), -noncoding.log())


def test_pretraining_hides_spans_of_known_bases(tmp_path):
    from genecad.train.pretrain import RECIPE, MaskedWindows

    corpus = np.repeat(np.array([0, 1 | SOFT_MASKED], np.uint8), [3000, 1500])
    corpus.tofile(tmp_path / "tokens")
    windows = MaskedWindows(tmp_path / "tokens", np.array([0, 3000, 4500]), RECIPE, [0])
    tokens, bases, weights = next(iter(windows))
    assert all(set(row.tolist()) in ({0}, {1, N}) for row in bases)
    assert torch.equal(tokens == MASK, weights > 0) and not weights[bases == N].any()
    assert 0.12 < (tokens == MASK)[bases < N].float().mean() < 0.16
    assert weights[bases == 1].max() == pytest.approx(0.1)


def test_pretraining_learns_resumes_and_keeps_to_its_own_run(tmp_path):
    (fasta := tmp_path / "genome.fa").write_text(f">a\n{'AACGT' * 200}\n")
    command = ["pretrain", fasta, "-o", tmp_path / "run", *settings(SIZES), "--window", 32, "-c", 1]
    command += ["--learning-rate", 0.03, "--device", "cpu"]
    run(*command, "--steps", 10, "--reviews", 1)
    run(*command, "--steps", 50, "--reviews", 5)
    log = [json.loads(line) for line in (tmp_path / "run/log.jsonl").read_text().splitlines()]
    assert [line["steps"] for line in log] == [10, 20, 30, 40, 50]
    assert log[-1]["loss"] < 0.7 * log[0]["loss"]
    fasta.write_text(">a\nACGT\n")
    assert "differs in: genomes" in run(*command, "--steps", 60, fails=True)
    assert "even number" in run(*command, "--set", "layers=3", fails=True)


@pytest.mark.parametrize("frozen", [True, False])
def test_the_base_is_frozen_or_tuned(tmp_path, frozen):
    write_genome(tmp_path)
    (tmp_path / "sheet.csv").write_text("fasta,annotation\ngenome.fa,genes.gff3\n")
    base = caduceus_folder(tmp_path / "base", seed=1)
    architecture = settings(HEAD | {"base": base, "frozen": json.dumps(frozen), "f1": 2})
    run(
        *("train", "--family", "foundation", "--samples", tmp_path / "sheet.csv", *architecture),
        *("-o", tmp_path / "run", "--steps", 2, "--window", 256, "--windows-per-step", 4),
    )
    before = load_masked(str(base)).model.embedding.weight
    after = load_file(tmp_path / "run/model/model.safetensors")["base.embedding.weight"]
    assert torch.equal(before, after) == frozen
    torch.testing.assert_close(before, after, atol=1e-4, rtol=0)
    assert folder.load(tmp_path / "run/model").decoder == {"graph": "grammar"}
