"""The Tiberius family: its graph, labels, losses and network."""

import numpy as np
import pytest
import torch

from decoding import build, dna, intron, orf
from genecad.decode.decoder import Decoder
from genecad.decode.options import DecodeOptions
from genecad.decode.tiberius import EXON, INTRON, STOP, tiberius_graph
from genecad.errors import GenecadError
from genecad.genes import STRANDS, is_complete_orf, splice
from genecad.labels import ANY_CONTENT, label_sequence
from genecad.models import folder
from genecad.models.compact import CompactNetwork
from genecad.models.network import both_strands
from genecad.models.tiberius import TiberiusNetwork
from genecad.schemes import FIVE_CLASS, FRAMED, TIBERIUS
from genecad.tokens import SOFT_MASKED, encode
from genecad.train.losses.objective import Objective
from genecad.train.losses.states import ANY_INTRON, f1_loss, state_loss, states_of
from genecad.train.losses.structure import structure_loss

DECODER = Decoder(TIBERIUS, DecodeOptions(graph="tiberius"))
NONE_MISSING = torch.zeros(1)
LENGTH = 810


def spliced_gene(seed, strand="+"):
    """Tokens and a gene with an intron in each frame."""
    random = np.random.default_rng(seed)
    coding, cuts = orf(random, 100), np.array([60, 120, 180]) + random.permutation(3)
    parts = [("gap", dna(random, 150))]
    for start, end in zip([0, *cuts], [*cuts, len(coding)], strict=True):
        parts += [("cds", coding[start:end]), ("intron", intron(random, 70))]
    return build([*parts[:-1], ("gap", dna(random, 150))], strand)


def window(tokens, gene):
    """A batch of one window and its labels, each strand from its own 5' end."""
    plus, minus = label_sequence(tokens, [gene])
    return torch.from_numpy(tokens)[None], torch.from_numpy(np.stack([plus, minus[::-1]]))[None]


def certain(states):
    return torch.nn.functional.one_hot(states, len(TIBERIUS.content)).float()


def decode(tokens, strand, states):
    """The genes from scores that favour the states, which run from 5' to 3'."""
    scores = (certain(states) * 100 - 100).to(torch.int8).numpy()
    return DECODER.genes("s", strand, tokens, scores[:: 1 if strand == "+" else -1])


def test_the_graph_has_the_papers_states_and_transitions():
    graph = tiberius_graph(TIBERIUS, DecodeOptions())
    weights = {}
    for edge in graph.edges:
        pair = edge.source, edge.target
        weights[pair] = max(edge.weight, weights.get(pair, -np.inf))
    assert (len(graph.states), len(weights)) == (15, 23)
    for state in range(15):
        leaving = [weight for (source, _), weight in weights.items() if source == state]
        assert np.exp(leaving).sum() == pytest.approx(1)


@pytest.mark.parametrize("strand", STRANDS)
@pytest.mark.parametrize("seed", range(5))
def test_the_states_of_a_gene_decode_to_that_gene(seed, strand):
    tokens, gene = spliced_gene(seed, strand)
    states = states_of(window(tokens, gene)[1])[0, STRANDS.index(strand)]
    assert set(states.tolist()) == set(range(15))
    (found,) = decode(tokens, strand, states)
    assert found.transcripts[0].cds == gene.transcripts[0].cds
    assert not found.transcripts[0].partial


@pytest.mark.parametrize(
    ("offset", "letters"), [(0, "CTG"), (9, "TAA"), (9, "TAG"), (9, "TGA"), (507, "TGG")]
)
def test_codons_are_enforced_against_the_scores(offset, letters):
    tokens, gene = spliced_gene(0)
    states = states_of(window(tokens, gene)[1])[0, 0]
    tokens[150 + offset :][:3] = encode(letters)
    for found in decode(tokens, "+", states):
        (transcript,) = found.transcripts
        assert transcript.cds != gene.transcripts[0].cds
        assert transcript.partial or is_complete_orf(splice(tokens, transcript.cds, "+"))


@pytest.mark.parametrize("border", [0, -2])
def test_splice_motifs_are_enforced_against_the_scores(border):
    tokens, gene = spliced_gene(0)
    states, broken = states_of(window(tokens, gene)[1])[0, 0], gene.transcripts[0].introns[1]
    tokens[slice(*broken)][border:][:2] = encode("CC")
    assert all(broken not in each.transcripts[0].introns for each in decode(tokens, "+", states))


def test_a_stop_across_a_splice_junction_is_not_called_a_complete_gene():
    random = np.random.default_rng(0)
    exons = "ATG" + "GCA" * 20 + "T", "AA" + "GCA" * 20 + "TAA"
    parts = [("cds", exons[0]), ("intron", intron(random, 60)), ("cds", exons[1])]
    tokens, gene = build([("gap", "C" * 50), *parts, ("gap", "C" * 50)])
    sound = tokens.copy()
    sound[50 + len(exons[0]) - 1] = encode("C")[0]
    (found,) = decode(tokens, "+", states_of(window(sound, gene)[1])[0, 0])
    assert found.transcripts[0].partial


def test_an_intron_keeps_its_frame_in_any_window_that_shows_an_exon():
    tokens, gene = spliced_gene(1)
    labels = window(tokens, gene)[1]
    whole = states_of(labels)
    for start, end in gene.transcripts[0].introns:
        for span in (slice(start + 5, end + 5), slice(start - 5, end - 5)):
            assert torch.equal(states_of(labels[:, :, span]), whole[..., span])
        inside = labels[:, :1, start + 5 : end - 5]
        assert (states_of(inside) == ANY_INTRON).all()
        for frame in range(3):
            guess = certain(torch.full(inside.shape[:3], INTRON + frame))
            assert state_loss(guess, inside, NONE_MISSING, 2.0) == pytest.approx(0, abs=1e-5)


def test_the_loss_equals_its_formula():
    labels = window(*spliced_gene(2))[1]
    probabilities = torch.randn(1, 2, LENGTH, 15, generator=torch.manual_seed(0)).softmax(-1)
    truth = certain(states_of(labels))
    f1_terms = 0
    for exon_class in range(EXON, STOP + 1):
        found, true = probabilities[0, 0, :, exon_class], truth[0, 0, :, exon_class]
        precision, recall = (found @ true) / found.sum(), (found @ true) / true.sum()
        f1_terms += 1 - 2 * precision * recall / (precision + recall)
    without_exons = probabilities[0, 1, :, EXON:].sum(-1).mean()
    cross_entropy = -(truth * probabilities.log()).sum(-1).mean()
    expected = cross_entropy + 2 * (f1_terms + without_exons) / 2
    assert state_loss(probabilities, labels, NONE_MISSING, 2.0) == pytest.approx(
        expected.item(), 1e-4
    )
    assert state_loss(truth, labels, NONE_MISSING, 2.0) == pytest.approx(0, abs=1e-4)


def test_doubtful_labels_cost_less():
    labels = window(*spliced_gene(2))[1]
    wrong = certain(states_of(labels)[:, [0, 0]])  # The gene again, on the empty strand.
    costs = [state_loss(wrong, labels, torch.tensor([missing]), 2.0) for missing in (0.0, 0.5)]
    assert costs[0] > 5 * costs[1] > 0
    labels[:, 1, :, 1] = ANY_CONTENT
    assert state_loss(wrong, labels, NONE_MISSING, 2.0) == pytest.approx(0, abs=1e-4)


def test_the_f1_loss_has_a_finite_gradient_without_any_exon():
    predicted = torch.zeros(1, 10, 3, requires_grad=True)
    f1_loss(predicted, torch.zeros(1, 10, 3), torch.ones(1, 10)).backward()
    torch.testing.assert_close(predicted.grad, torch.full((1, 10, 3), 0.1))


@pytest.mark.parametrize("hmm", [False, True])
@pytest.mark.parametrize("scheme", [FRAMED, FIVE_CLASS], ids=["compact", "foundation"])
def test_the_losses_suit_the_other_families_schemes(scheme, hmm):
    tokens, labels = window(*spliced_gene(3, "-"))
    main = labels[..., 0].long()
    right = torch.full((1, 2, LENGTH, len(scheme.channels)), -30.0)
    for content, name in enumerate(FRAMED.content):
        right[..., scheme.channel(name)][main & 7 == content] = 0
    for site, name in enumerate(scheme.sites, 1):
        right[..., scheme.channel(name)][main >> 3 == site] = 30
    loss = structure_loss(scheme, hmm, f1=1.0)
    assert not loss.state_dict()
    assert loss(right, both_strands(tokens), labels, NONE_MISSING) == pytest.approx(0, abs=1e-2)
    assert loss(right.flip(1), both_strands(tokens), labels, NONE_MISSING) > 0.4


def tiny_compact(**options):
    return CompactNetwork((8, 16, 16, 16), ((1, 2), (1,), (1,)), head_width=8, **options)


def test_compact_models_keep_their_weights_and_default_loss():
    plain, both = tiny_compact(), tiny_compact(hmm=True, f1=0.1)
    assert Objective(plain).structure_loss is None
    assert plain.state_dict().keys() == both.state_dict().keys()
    assert Objective(CompactNetwork(**both.architecture)).structure_loss is not None


@pytest.mark.parametrize(
    "make",
    [
        lambda: TiberiusNetwork((8, 8), hmm=True),
        lambda: tiny_compact(hmm=True, f1=0.1),
        lambda: tiny_compact(f1=0.1),
    ],
    ids=["tiberius", "compact hmm", "compact f1"],
)
def test_a_step_on_the_structure_loss_alone_lowers_it(make, monkeypatch):
    torch.manual_seed(0)
    network, (tokens, labels) = make(), window(*spliced_gene(4))
    batch = tokens, labels[:, :1] if network.first_pass else labels
    output = getattr(network, "body", network).output
    torch.nn.init.zeros_(output.bias)  # Posteriors of exactly 0 or 1 have no gradient.
    torch.nn.init.normal_(output.weight, std=0.01)
    objective, optimizer = Objective(network), torch.optim.Adam(network.parameters(), 1e-5)
    objective.label_loss = lambda *_: 0
    monkeypatch.setattr("genecad.train.losses.objective.first_pass_loss", lambda *_: 0)
    losses = []
    for _ in range(2):
        optimizer.zero_grad()
        losses.append(objective(*batch, NONE_MISSING))
        losses[-1].backward()
        optimizer.step()
    assert losses[-1] < losses[0]
    assert all(
        weight.grad.isfinite().all() for weight in getattr(network, "body", network).parameters()
    )


@pytest.mark.parametrize(("size", "millions"), [("8M", 8), ("2M", 2)])
def test_the_two_sizes(size, millions):
    weights = sum(weight.numel() for weight in TiberiusNetwork(size).parameters())
    assert weights / 1e6 == pytest.approx(millions, rel=0.05)


@pytest.mark.parametrize("stranded", [False, True])
def test_a_reverse_complement_with_its_tracks_gives_mirrored_logits(stranded):
    network = TiberiusNetwork((8, 8), soft_mask=True, tracks=2, stranded=stranded)
    tokens = window(*spliced_gene(0))[0]
    tokens[:, 100:200] |= SOFT_MASKED
    tracks = torch.randn(1, LENGTH, network.inputs.track_columns)
    mirrored = both_strands(tokens)[:, 1], tracks.flip(1).roll(2, dims=-1)
    torch.testing.assert_close(network(*mirrored).flip(1), network(tokens, tracks))


@pytest.mark.parametrize("soft_mask", [False, True])
def test_only_a_model_with_the_soft_mask_sees_case(soft_mask):
    network, tokens = TiberiusNetwork((8, 8), soft_mask), window(*spliced_gene(0))[0]
    assert torch.equal(network(tokens), network(tokens | SOFT_MASKED)) != soft_mask


def test_weights_that_share_a_buffer_as_on_a_gpu_are_saved(tmp_path):
    network = TiberiusNetwork((8, 8))
    weights = list(network.lstm.parameters())
    torch.nn.utils.vector_to_parameters(torch.nn.utils.parameters_to_vector(weights), weights)
    assert len({weight.untyped_storage().data_ptr() for weight in weights}) == 1
    folder.save(tmp_path, network, network.default_decoder, {})
    torch.testing.assert_close(folder.load(tmp_path).network.state_dict(), network.state_dict())


def test_the_other_graphs_refuse_the_scheme():
    with pytest.raises(GenecadError, match="which the model lacks"):
        Decoder(TIBERIUS, DecodeOptions(graph="grammar"))
