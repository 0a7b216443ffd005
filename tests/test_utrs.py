import copy
import random

import pytest

from dialects import random_genes
from genecad.refine.utrs import trim_utrs
from genecad.tokens import N, encode


@pytest.mark.parametrize("seed", range(20))
def test_no_utr_ends_on_an_n_or_next_to_an_exon(seed):
    rng, genes = random.Random(seed), random_genes(seed, count=60, spacing=7)
    bases = encode("".join(rng.choice("ACGTNn") * rng.choice((1, 3, 40)) for _ in range(3000)))
    before = copy.deepcopy(genes)
    trim_utrs(genes, bases)
    old, new = ([t for gene in side for t in gene.transcripts] for side in (before, genes))
    assert old != new
    starts, ends = ({exon[side] for t in new for exon in t.exons} for side in (0, 1))
    for was, now in zip(old, new, strict=True):
        assert now.cds == was.cds and set(now.introns) <= set(was.introns)
        assert was.start <= now.start <= now.cds[0].start and now.cds[-1].end <= now.end <= was.end
        if now.start < now.cds[0].start:
            assert bases[now.start] & 7 != N and now.start not in ends
        if now.end > now.cds[-1].end:
            assert bases[now.end - 1] & 7 != N and now.end not in starts


def test_other_utrs_stay_as_they_are():
    genes = random_genes(0, count=30)
    for gene in genes:
        del gene.transcripts[1:]
    before = copy.deepcopy(genes)
    trim_utrs(genes, encode("A" * 100_000))
    assert genes == before
