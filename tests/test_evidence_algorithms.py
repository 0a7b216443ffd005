"""Each fast path of the evidence against a plain twin."""

from collections import Counter
from functools import cache
from itertools import pairwise

import numpy as np
import pytest
from Bio.Align import PairwiseAligner, substitution_matrices

from decoding import CONTENT, dna
from genecad.decode.decoder import Decoder
from genecad.decode.graph import Kind
from genecad.decode.options import DecodeOptions
from genecad.decode.rivals import rival_structures
from genecad.evidence import ranking
from genecad.evidence.align import GAP_EXTEND, GAP_OPEN, LONGEST, alignment_scores
from genecad.evidence.hints import Hint, new_hints, pooled
from genecad.evidence.junctions import NEIGHBOURHOOD, Junctions
from genecad.evidence.proteins import RESIDUES, ProteinCollector, encode_protein
from genecad.evidence.search import ProteinIndex
from genecad.evidence.weights import shipped_weights
from genecad.genes import Interval, Transcript, is_complete_orf, splice
from genecad.schemes import FRAMED, NO_SITE
from genecad.tokens import encode


def random_protein(random, length):
    return "".join(random.choice(list(RESIDUES[:20]), length))


def mutated(random, protein, rate):
    changed = random.random(len(protein)) < rate
    return "".join(
        random_protein(random, random.choice([0, 1, 1, 1, 1, 1, 1, 3])) if change else letter
        for letter, change in zip(protein, changed, strict=True)
    )


@pytest.mark.parametrize("seed", range(3))
def test_alignment_scores_are_biopythons(seed):
    random = np.random.default_rng(seed)
    one = random_protein(random, 80)
    many = [mutated(random, one[random.integers(40) :], random.random()) for _ in range(40)]
    aligner = PairwiseAligner(mode="local", open_gap_score=-GAP_OPEN, extend_gap_score=-GAP_EXTEND)
    aligner.substitution_matrix = substitution_matrices.load("BLOSUM62")
    found = alignment_scores(encode_protein(one), [*map(encode_protein, many)])
    assert found.tolist() == [aligner.score(one, each) for each in many]


def test_residues_left_out_at_either_end_of_either_protein_cost():
    core = random_protein(np.random.default_rng(0), 50)
    costs = np.minimum(np.arange(LONGEST + 1), 9).astype(np.int16)
    one, longer = encode_protein(core), encode_protein(f"PP{core}PPP")
    whole, less = alignment_scores(one, [one, longer], costs)
    assert less == alignment_scores(longer, [one], costs)[0] == whole - 5


def test_the_search_finds_homologs_and_nothing_else(tmp_path):
    random = np.random.default_rng(0)
    proteins = [random_protein(random, 300) for _ in range(50)]
    collector = ProteinCollector()
    collector.read(tmp_path, (line for n, p in enumerate(proteins) for line in (f">{n}", p)))
    index = ProteinIndex(collector.proteins())
    for name, protein in enumerate(proteins[:10]):
        query = encode_protein(mutated(random, protein[:150], 0.2))
        ((number, _),) = index.search(query)
        hit = index.describe(query, number)
        assert hit.title == str(name)
        assert hit[1:] == pytest.approx((0.8, 1, 0.5), abs=0.12)
        assert not index.search(encode_protein(random_protein(random, 300)))


@pytest.mark.parametrize("seed", range(3))
def test_each_junction_knows_its_strongest_rival_and_neighbour(seed):
    random = np.random.default_rng(seed)
    starts = random.integers(30_000, size=80)
    hints = new_hints(Hint.JUNCTION, 0, starts, starts + random.integers(20, 900, 80))
    hints["weight"] = random.integers(1, 99, 80)
    junctions = Junctions(pooled(hints), shipped_weights())
    starts, ends, reads = junctions.starts, junctions.ends, junctions.reads
    apart = np.maximum(starts[:, None] - ends, starts - ends[:, None])
    others = reads * ~np.eye(len(reads), dtype=bool)
    assert (junctions.rivals == (others * (apart < 0)).max(axis=1)).all()
    beside = (apart >= 0) & (apart < NEIGHBOURHOOD)
    assert (junctions.neighbours == (others * beside).max(axis=1)).all()


def all_structures(lattice, kinds):
    """Sums over every path of the lattice."""
    rows, kinds = lattice.rows[:-1].repeat(np.diff(lattice.first_node)), kinds[lattice.states]

    @cache
    def before(node):
        """The borders passed since the start codon, with their shares of the node."""
        found = Counter() if kinds[node] >= Kind.INTRON else Counter({(): 1})
        for link in lattice.links[(lattice.links["target"] == node) & (not found)]:
            border = (rows[node],) * bool(kinds[link["source"]] != kinds[node])
            for borders, share in before(int(link["source"])).items():
                found[borders + border] += share * float(link["share"])
        return found

    chances = Counter()
    for share, source, target in lattice.links[["share", "source", "target"]].tolist():
        if kinds[source] == Kind.CDS and kinds[target] < Kind.INTRON:
            for borders, part in before(source).items():
                exons = tuple(zip(borders[::2], (*borders[1::2], rows[target]), strict=True))
                chances[exons] += part * share * lattice.marginals[target]
    return chances


@pytest.mark.parametrize("seed", range(4))
def test_rivals_are_the_likeliest_orfs_with_their_probabilities(seed):
    random = np.random.default_rng(seed)
    tokens = encode(dna(random, 400))
    scores = random.integers(-8, 32, (400, len(FRAMED.channels))).astype(np.int8)
    scores[:, :CONTENT] = 0
    scores[:, CONTENT + 2 :][random.random((400, 8)) < 0.85] = NO_SITE
    decoder = Decoder(FRAMED, DecodeOptions(gene_cost=0))
    lattice = decoder.lattice(decoder.joined(decoder.view("+", tokens, scores)), 1, 399, 1.0)
    found = rival_structures(lattice, decoder.summed.kinds, 10_000, 40.0)
    expected = all_structures(lattice, decoder.summed.kinds)
    assert len(found) > 3
    assert all(is_complete_orf(splice(tokens, cds, "+")) for cds in found)
    for cds in {*found, *expected}:
        assert found.get(cds, 0) == pytest.approx(expected[cds], abs=1e-5)
    few = rival_structures(lattice, decoder.summed.kinds, 2, 8.0)
    assert max(found, key=found.get) in few.keys() <= found.keys()


@pytest.mark.parametrize("seed", range(20))
def test_regions_cover_the_strand_and_cut_no_gene(seed, monkeypatch):
    monkeypatch.setattr(ranking, "REGION", 100)
    random = np.random.default_rng(seed)
    ends = np.sort(random.choice(np.arange(0, 2001, 25), 2 * seed, replace=False)).tolist()
    genes = list(map(Interval, ends[::2], ends[1::2]))
    borders = list(ranking.region_borders([Transcript("", (g,), (g,)) for g in genes], 2000))
    assert (borders[0], borders[-1]) == (0, 2000)
    assert not any(start < border < end for border in borders for start, end in genes)
    longest = max((end - start for start, end in genes), default=0)
    assert all(0 < end - start <= 200 + longest for start, end in pairwise(borders))
