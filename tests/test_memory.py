"""Memory does not follow the length of a chromosome, nor the number of genes in a genome."""

import json
import tracemalloc
from functools import partial
from zipfile import ZipFile

import numpy as np

import genecad
from decoding import random_gene
from genecad.io import parts, store
from genecad.io.fasta import read_pieces
from genecad.stages import tokenize
from staging import SMALL_MODEL, Output, real_genome, run, scored, store_scores, write_fasta


def peak_of(function, *arguments, **options):
    tracemalloc.start()
    try:
        function(*arguments, **options)
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def test_memory_does_not_grow_with_the_chromosome(tmp_path, monkeypatch):
    monkeypatch.setattr(store, "CACHE_BYTES", 1 << 19)
    monkeypatch.setattr(tokenize, "read_pieces", partial(read_pieces, block=1 << 18))

    def peak(length):
        letters = real_genome((3000, 11_000))["c0"].center(length, "N")
        fasta = write_fasta(tmp_path / "g.fa", {"c": letters})
        return peak_of(genecad.predict, fasta, model=SMALL_MODEL, threads=1, shard_size=10**6)

    peak(10_000)  # Loads the libraries.
    assert peak(6 * 10**6) < peak(2 * 10**6) + 3 * 10**6


def test_merging_holds_no_genes(tmp_path):
    cases = (random_gene(np.random.default_rng(seed)) for seed in range(150))
    tokens, scores = zip(*(scored(tokens, [gene]) for tokens, gene in cases), strict=True)
    records = {"c": (np.concatenate(tokens), np.concatenate(scores, axis=1))}
    run("decode", store_scores(tmp_path, records), "-o", tmp_path / "one")
    with ZipFile(next((tmp_path / "one").iterdir())) as part:
        members = {name: part.read(name) for name in part.namelist()}
    header = json.loads(members[parts.HEADER])

    def merged(groups):
        """The peak, and the size of the GFF3, for so many copies of the group."""
        (folder := tmp_path / str(groups)).mkdir()
        for number in range(1, groups + 1):
            own = header | {"group": number, "plan": header["plan"] | {"groups": groups}}
            with ZipFile(folder / f"group{number:06}.genes.zip", "w") as part:
                for name, data in (members | {parts.HEADER: json.dumps(own)}).items():
                    part.writestr(name, data)
        peak = peak_of(run, "merge", folder, "-o", folder / "out")
        return np.array([peak, len(Output(folder / "out").text())])

    merged(1)  # Loads the libraries.
    more_memory, more_text = merged(40) - merged(4)
    assert more_memory < more_text / 4  # Each group adds its header.
