"""Trains the shipped protein screen. docs/refine.md describes the method.

python recipes/protein_screen.py recipes/compact.csv WORK python/genecad/data/screens/esm2
"""

import argparse
import dbm
import json
import random
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict
from functools import cache
from itertools import compress, groupby
from operator import attrgetter
from pathlib import Path
from typing import NamedTuple

import numpy as np
import xgboost

import genecad
from genecad.evaluation.genome import genes_by_record
from genecad.genes import STRANDS, is_complete_orf, splice
from genecad.io.annotation import read_annotation
from genecad.io.fasta import read_fasta
from genecad.io.products import fasta_record
from genecad.refine.encoder import Encoder, fetch_encoder
from genecad.refine.ensemble import CONFIG, SECTION, Settings, load_member
from genecad.refine.screen import needed_score
from genecad.tokens import reverse_complement, to_letters, translate
from genecad.train.data.material import gather_material
from genecad.train.data.samples import Sample, read_samples

ENCODER, REVISION = "facebook/esm2_t6_8M_UR50D", "c731040fcd8d73dceaa04b0a8e6329b345b0f5df"
MAX_RESIDUES = 256
REFERENCES = {
    "cacao": 2000,
    "arabidopsis_chr1": 700,
    "arabidopsis_chr5": 700,
    "medicago": 400,
    "maize_b73": 300,
}
"""How many proteins each of the cleaner annotations gives."""
LIBRARY_PROTEINS, TRANSPOSON_ORFS = 2000, 1200
MINED = {
    "cacao": r"NC_03085[2-5]\.1|NC_030856\.1_.*",
    "medicago": ".*",
    "ash": ".*",
    "maize_b73": ".*",
}
"""The sequences on which false genes are sought: 62 Mb, much of it rich in repeats."""
EAGER_SENSITIVITY = 4.0
"""A second decoding with this sensitivity yields more false genes."""
ORF = re.compile(r"M[^*X]{99,}")
FOLDS = (
    ("medicago",),
    ("NC_030852.1", "ash"),
    ("NC_030853.1", "maize_b73"),
    ("NC_030854.1", "NC_030856.1_14614487_21614486"),
    ("NC_030855.1",),
)
"""The genomes and cacao sequences that each member does not see. Together they are the mined."""
TRUSTED_CONFIDENCE = 0.6
RIGHT_GENES_LOST = 0.01
TREES = 200
BOOSTING = {
    "objective": "binary:logistic",
    "max_depth": 4,
    "eta": 0.12,
    "subsample": 0.7,
    "colsample_bytree": 0.25,
    "max_bin": 32,
    "min_child_weight": 4,
    "nthread": 1,
}


class Example(NamedTuple):
    protein: str
    is_real: bool
    origin: str
    sequence: str = ""


class Prediction(NamedTuple):
    example: Example
    """Real if at least half of its coding bases are coding in the reference."""
    confidence: float
    is_exact: bool


def drawn(examples: Iterable[Example], count: int) -> list[Example]:
    """Examples that the screen can tell apart. A larger count draws these and more."""
    distinct = sorted({each.protein[:MAX_RESIDUES]: each for each in examples}.values())
    random.Random(0).shuffle(distinct)
    return distinct[:count]


def reference_proteins(genome: Sample) -> Iterator[Example]:
    genes = read_annotation(genome.annotation)
    for name, bases, own in genes_by_record(genes, genome.name, genome.fasta):
        for gene in own:
            main = max(gene.transcripts, key=lambda transcript: transcript.cds_length)
            if is_complete_orf(coding := splice(bases, main.cds, gene.strand)):
                yield Example(translate(coding)[:-1], True, genome.name, name)


def sequences(samples: Sequence[Sample], role: str) -> Iterator[np.ndarray]:
    return (bases for each in samples if each.role == role for _, bases in read_fasta(each.fasta))


def library_proteins(samples: Sequence[Sample]) -> Iterator[Example]:
    """Less the relatives of genes in the development sets."""
    material = gather_material([], samples, sequences(samples, "validate"))
    for coding in np.split(material.proteins, material.protein_borders[1:-1]):
        yield Example(translate(coding)[:-1], True, "library")


def transposon_orfs(samples: Sequence[Sample]) -> Iterator[Example]:
    for bases in sequences(samples, "transposons"):
        for strand in (bases, reverse_complement(bases)):
            for frame in range(3):
                for protein in ORF.findall(translate(strand[frame:])):
                    yield Example(protein, False, "transposons")


def known_examples(samples: Sequence[Sample]) -> Iterator[Example]:
    for sample in samples:
        if sample.name in REFERENCES:
            yield from drawn(reference_proteins(sample), REFERENCES[sample.name])
    yield from drawn(library_proteins(samples), LIBRARY_PROTEINS)
    yield from drawn(transposon_orfs(samples), TRANSPOSON_ORFS)


def predictions(
    genome: Sample, model: str | None, work: Path, sensitivity: float
) -> Iterator[Prediction]:
    """The complete genes that the model finds. Its scores are kept in `work`."""
    reference = read_annotation(genome.annotation)
    records = {
        name: (bases, own)
        for name, bases, own in genes_by_record(reference, genome.name, genome.fasta)
        if re.fullmatch(MINED[genome.name], name)
    }
    fasta = work / f"{genome.name}.fa"
    fasta.write_text("".join(fasta_record(name, to_letters(records[name][0])) for name in records))
    found = genecad.predict(
        fasta, work, model=model, sensitivity=sensitivity, keep_scores=True, drop_partial=True
    )
    for name, genes in groupby(found, attrgetter("sequence")):
        bases, known = records[name]
        chains = {(gene.strand, each.cds) for gene in known for each in gene.transcripts}
        is_coding = {strand: np.zeros(len(bases), bool) for strand in STRANDS}
        for strand, chain in chains:
            for start, end in chain:
                is_coding[strand][start:end] = True
        for gene in genes:
            (transcript,) = gene.transcripts
            protein = translate(splice(bases, transcript.cds, gene.strand))[:-1]
            shared = sum(is_coding[gene.strand][start:end].sum() for start, end in transcript.cds)
            example = Example(protein, bool(2 * shared >= transcript.cds_length), genome.name, name)
            is_exact = (gene.strand, transcript.cds) in chains
            yield Prediction(example, transcript.confidence, is_exact)


@cache
def encoder() -> Encoder:
    return Encoder(fetch_encoder(ENCODER, REVISION))


def embeddings(examples: Sequence[Example], work: Path) -> np.ndarray:
    proteins = [example.protein[:MAX_RESIDUES] for example in examples]
    with dbm.open(work / f"embeddings-{REVISION[:8]}", "c") as known:
        if new := sorted({protein for protein in proteins if protein not in known}):
            for protein, vector in zip(new, encoder().embed(new), strict=True):
                known[protein] = vector.tobytes()
        return np.array([np.frombuffer(known[protein], np.float32) for protein in proteins])


def doubtful(found: Iterable[Prediction]) -> list[Prediction]:
    return [each for each in found if each.confidence < TRUSTED_CONFIDENCE]


def training_set(
    known: Iterable[Example], usual: Sequence[Prediction], eager: Iterable[Prediction]
) -> tuple[list[Example], np.ndarray, np.ndarray]:
    """Examples, labels and weights. False genes are few, and are what the screen is for."""
    false = [each.example for each in (*usual, *eager) if not each.example.is_real]
    real = [each for each in doubtful(usual) if each.example.is_real]
    rows = [
        *((each, each.is_real, 1 if each.is_real else 0.5) for each in known),
        *((each, False, 4) for each in drawn(false, len(false))),
        *((each.example, each.is_exact, 2 if each.is_exact else 1) for each in real),
    ]
    print(f"{len(rows):,} examples, of which {sum(row[1] for row in rows):,} are positive")
    examples, labels, weights = zip(*rows, strict=True)
    return list(examples), np.array(labels), np.array(weights)


def in_fold(examples: Iterable[Example], fold: Sequence[str]) -> np.ndarray:
    return np.array([each.origin in fold or each.sequence in fold for each in examples])


def threshold(usual: Sequence[Prediction], scores: dict[Prediction, float]) -> float:
    """The highest that loses few enough right genes, by the members that did not see them."""
    right = sum(each.is_exact for each in usual)
    for min_score in (step / 100 for step in range(100, -1, -1)):
        kept = [
            each.is_exact
            for each in usual
            if scores.get(each, 1) >= needed_score(min_score, each.confidence, TRUSTED_CONFIDENCE)
        ]
        if sum(kept) >= (1 - RIGHT_GENES_LOST) * right:
            break
    print(f"Held back: {right:,} of {len(usual):,} genes are right")
    print(f"At {min_score}: {sum(kept):,} of {len(kept):,}")
    return min_score


def member_files(output: Path) -> Iterator[tuple[Path, Sequence[str]]]:
    return ((output / f"member{number}.ubj", fold) for number, fold in enumerate(FOLDS, 1))


def train(
    examples: Sequence[Example], labels: np.ndarray, weights: np.ndarray, work: Path, output: Path
) -> None:
    vectors = embeddings(examples, work)
    output.mkdir(parents=True, exist_ok=True)
    for file, fold in member_files(output):
        seen = ~in_fold(examples, fold)
        data = xgboost.DMatrix(vectors[seen], labels[seen], weight=weights[seen])
        xgboost.train(BOOSTING, data, TREES).save_model(file)


def write_settings(usual: Sequence[Prediction], work: Path, output: Path) -> None:
    judged, scores = doubtful(usual), {}
    for file, fold in member_files(output):
        unseen = list(compress(judged, in_fold((each.example for each in judged), fold)))
        vectors = embeddings([each.example for each in unseen], work)
        scores.update(zip(unseen, load_member(file).inplace_predict(vectors), strict=True))
    settings = Settings(
        ENCODER,
        REVISION,
        MAX_RESIDUES,
        bfloat16=True,
        min_score=threshold(usual, scores),
        trusted_confidence=TRUSTED_CONFIDENCE,
    )
    (output / CONFIG).write_text(json.dumps({SECTION: asdict(settings)}, indent=2) + "\n")


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    for name in ("sheet", "work", "output"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--model", help="The gene model whose false genes are the negatives.")
    parser.add_argument("--threshold-only", action="store_true", help="Keep the members.")
    given = parser.parse_args()
    given.work.mkdir(parents=True, exist_ok=True)
    samples = read_samples(given.sheet)

    def mined(sensitivity: float) -> Iterator[Prediction]:
        for genome in (sample for sample in samples if sample.name in MINED):
            yield from predictions(genome, given.model, given.work, sensitivity)

    usual = list(mined(0.0))
    if not given.threshold_only:
        rows = training_set(known_examples(samples), usual, mined(EAGER_SENSITIVITY))
        train(*rows, given.work, given.output)
    write_settings(usual, given.work, given.output)


if __name__ == "__main__":
    main()
