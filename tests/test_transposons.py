import numpy as np
import pytest
from pyhmmer import hmmsearch
from pyhmmer.easel import TextSequence

from genecad.genes import Gene, Interval, Transcript
from genecad.io.fasta import read_fasta
from genecad.refine.transposons import ALPHABET, domains, mark_transposons
from genecad.tokens import AMINO_ACIDS, encode, reverse_complement, translate


def coding(protein):
    numbers = map(AMINO_ACIDS.index, protein)
    return "".join("ACGT"[number >> shift & 3] for number in numbers for shift in (4, 2, 0))


def random_protein(rng, length):
    return "".join(rng.choice(list(ALPHABET.symbols[:20]), length))


@pytest.mark.parametrize("strand", "+-")
def test_a_domain_in_one_isoform_marks_the_gene(strand):
    integrase = next(each for each in domains().models if each.name == "rve").consensus.upper()
    plain = coding(random_protein(np.random.default_rng(0), 100))
    letters = plain + "A" + coding(f"{integrase[:60]}*{integrase[61:]}*")
    bases = encode(letters) if strand == "+" else reverse_complement(encode(letters))

    def transcript(start, end, phase=0):
        span = (start, end) if strand == "+" else (len(letters) - end, len(letters) - start)
        return Transcript("t", (Interval(*span),), (Interval(*span),), phase)

    host = Gene("host", "s", strand, [transcript(0, 300)])
    mobile = Gene("mobile", "s", strand, [transcript(0, 300), transcript(300, len(letters), 1)])
    mobile.transcripts[1].add_caution("inner_stop")
    mark_transposons([host, mobile], bases)
    found = [each.cautions for each in host.transcripts + mobile.transcripts]
    assert found == [(), ("transposon",), ("inner_stop", "transposon")]


def test_each_model_is_found_at_either_end_of_a_protein_and_in_no_random_one():
    rng = np.random.default_rng(0)
    consensus = [each.consensus.upper() for each in domains().models]
    true = [*(each + random_protein(rng, 50) for each in consensus), *("X" + c for c in consensus)]
    false = ["", "M", "*", "X" * 200, *(random_protein(rng, 400) for _ in range(200))]
    assert domains().search(true + false) == set(range(len(true)))


def test_the_filter_loses_little_of_what_hmmer_alone_finds(shared):
    proteins = [
        orf
        for _, bases in read_fasta(shared / "data/train_extra/transposons/rice_ltr.fa.gz")
        for frame in range(3)
        for orf in translate(bases[frame:]).split("*")
        if len(orf) > 200
    ][:400]
    targets = [
        TextSequence(name=str(number), sequence=protein).digitize(ALPHABET)
        for number, protein in enumerate(proteins)
    ]
    searches = hmmsearch(domains().models, targets, cpus=1, bit_cutoffs="gathering")
    expected = {int(hit.name) for hits in searches for hit in hits.included}
    found = domains().search(proteins)
    assert found <= expected
    assert len(found) >= 0.97 * len(expected) > 100
