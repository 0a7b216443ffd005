"""Damaged evidence files must give hints that fit the genome, or a GenecadError.

For a long run: python tests/fuzz_evidence.py SECONDS [FIRST_SEED]
"""

import gzip
import random
import sys
import time
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pysam

from decoding import ideal_scores
from evidence_files import RNA_FORMATS, Case, fasta, miniprot, packed, sam
from genecad.decode.decoder import Decoder
from genecad.decode.options import DecodeOptions
from genecad.errors import GenecadError
from genecad.evidence.genes import guided_genes
from genecad.genes import STRANDS, Gene, is_complete_orf, splice
from genecad.schemes import FRAMED

FRAGMENTS = [
    *(bytes([byte]) for byte in b'\t\n\r ;=,"%#>@.+-*?012NMD\0\xff'),
    *b"CDS exon intron start mRNA Parent= ID= transcript_id mult= src=P Target= nan inf".split(),
    *(b"", b"1e3", b"0.5", b"9" * 11, b"9" * 25, b"9" * 5000, "²\ufeff".encode(), b"\x1f\x8b"),
]


@cache
def materials(seed):
    case = Case(seed, sequences=2)
    scores = {
        name: ideal_scores(case.genome[name], [Gene("", name, strand, [mrna])])
        for name, (strand, mrna) in case.genes.items()
    }
    return case, scores, {each: each(case) for each in (*RNA_FORMATS, miniprot, fasta)}


@cache
def decoder():
    return Decoder(FRAMED, DecodeOptions())


def damaged_text(rng, text):
    rows = [line.split(b"\t") for line in text.encode().splitlines(keepends=True)]
    for _ in range(rng.choice((1, 1, 2, 5))):
        columns, other = rng.choice(rows), rng.choice(rows)
        at = rng.randrange(len(columns))
        cut = rng.randint(0, len(columns[at]))
        match rng.randrange(6):
            case 0:
                columns[at] = rng.choice(FRAGMENTS)
            case 1:
                columns[at] = columns[at][:cut] + rng.choice(FRAGMENTS) + columns[at][cut:]
            case 2:
                columns[at] = other[min(at, len(other) - 1)]
            case 3:
                rows.insert(rng.randrange(len(rows)), list(columns))
            case 4:
                columns[at] = columns[at][:cut] + columns[at][cut + rng.randint(1, 9) :]
            case 5:
                columns[:] = [b""]
    data = b"".join(b"\t".join(columns) for columns in rows)
    return gzip.compress(data) if rng.random() < 0.1 else data


def damaged_bytes(rng, data):
    data = bytearray(data)
    for _ in range(rng.choice((1, 3))):
        data[rng.randrange(len(data))] = rng.randrange(256)
    return bytes(data[: rng.randint(1, len(data))] if rng.random() < 0.2 else data)


def survives(seed, folder):
    """Whether the file was read. Any other failure than a clean refusal is raised."""
    rng, path = random.Random(seed), folder / "damaged"
    case, scores, texts = materials(rng.randrange(4))
    kind = rng.choice([*texts, "bam", "cram"])
    if kind == "cram":
        path.write_bytes(damaged_bytes(rng, packed(texts[sam], path, "wc").read_bytes()))
    elif kind == "bam":  # Under the compression, whose checksums would catch everything.
        plain = gzip.decompress(packed(texts[sam], path).read_bytes())
        with pysam.BGZFile(str(path), "wb") as output:
            output.write(damaged_bytes(rng, plain))
    else:
        data = damaged_text(rng, texts[kind])
        path.write_bytes(damaged_bytes(rng, data) if data and rng.random() < 0.1 else data)
    try:
        evidence = case.gather(
            folder, **{"homologs" if kind in (miniprot, fasta) else "rna": [path]}
        )
    except GenecadError as error:
        assert str(path) in str(error)
        return False
    for name, tokens in case.genome.items():
        for strand, track in zip(STRANDS, scores[name], strict=True):
            hints, spans = evidence.hints(name, strand), evidence.spans(name, strand)
            assert np.all((hints["start"] >= 0) & (hints["start"] < hints["end"]))
            assert np.all(hints["end"] <= len(tokens)) and np.isfinite(hints["weight"]).all()
            assert np.all(np.diff([-1, *spans.ravel(), len(tokens) + 1]) > 0)
            for gene in guided_genes(decoder(), evidence, name, strand, tokens, track):
                for mrna in gene.transcripts:
                    assert np.all(np.diff(np.ravel(mrna.exons)) > 0)
                    assert not mrna.is_intact or is_complete_orf(splice(tokens, mrna.cds, strand))
    return True


if __name__ == "__main__":
    deadline, read = time.process_time() + float(sys.argv[1]), 0
    seed = int(sys.argv[2]) - 1 if sys.argv[2:] else 0
    with TemporaryDirectory() as folder:
        try:
            while time.process_time() < deadline:
                seed += 1
                read += survives(seed, Path(folder))
        finally:
            print(f"stopped at seed {seed}: {read} files were read, and the others refused")
