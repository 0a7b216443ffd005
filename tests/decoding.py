"""Builds sequences with known genes, and the scores that a good model would give them."""

import numpy as np

from genecad.decode.decoder import Decoder
from genecad.decode.options import DecodeOptions
from genecad.genes import STRANDS, Gene, Interval, Transcript
from genecad.labels import CONTENT_BITS, SITE_SHIFT, label_sequence
from genecad.schemes import FRAMED, FRAMED_WITH_DAMAGE, NO_SITE
from genecad.tokens import AMINO_ACIDS, STOP_CODONS, encode, reverse_complement

CONTENT = len(FRAMED.content)
SENSE = [
    "".join("ACGT"[number >> shift & 3] for shift in (4, 2, 0))
    for number, amino_acid in enumerate(AMINO_ACIDS)
    if amino_acid != "*"
]


def dna(random, length):
    return "".join(random.choice(list("ACGT"), length))


def orf(random, codons):
    return "ATG" + "".join(random.choice(SENSE, codons - 2)) + random.choice(STOP_CODONS)


def intron(random, length):
    return random.choice(["GT", "GC"]) + dna(random, length - 4) + "AG"


def build(parts, strand="+"):
    """Tokens and one gene from pairs of a kind (gap, utr, cds or intron) and letters."""
    tokens = encode("".join(letters for _, letters in parts))
    exons, cds, position = [], [], 0
    for kind, letters in parts:
        span = Interval(position, position + len(letters))
        position = span.end
        if kind == "cds":
            cds.append(span)
        if kind in ("cds", "utr"):
            touching = exons and exons[-1].end == span.start
            exons.append(Interval(exons.pop().start, span.end) if touching else span)
    if strand == "-":
        tokens = reverse_complement(tokens)
        exons, cds = (
            [Interval(position - end, position - start) for start, end in reversed(spans)]
            for spans in (exons, cds)
        )
    return tokens, Gene("", "s", strand, [Transcript("", tuple(exons), tuple(cds))])


def random_gene(random):
    """Introns fall anywhere in the transcript, and often inside or beside its start and stop."""
    five, three = (dna(random, random.choice([0, 80])) for _ in range(2))
    coding = orf(random, random.integers(40, 120))
    kinds = ["utr"] * len(five) + ["cds"] * len(coding) + ["utr"] * len(three)
    near = [len(five) + step for step in (0, 1, 2, 3)]
    near += [len(five) + len(coding) - step for step in (0, 1, 2, 3)]
    # No exon of a UTR is tiny.
    near = [random.choice(near[:4]), random.choice(near[4:])]
    anywhere = [*range(near[0] % 20 + 20, len(kinds) - 20, 20)]
    anywhere = [cut for cut in anywhere if abs(cut - near[1]) >= 10 or cut < len(five + coding)]
    cuts = {*near, *random.choice(anywhere, random.integers(4))}
    parts = [["gap", dna(random, 200)]]
    for index, (kind, letter) in enumerate(zip(kinds, five + coding + three, strict=True)):
        if index in cuts and index > 0:
            parts.append(["intron", intron(random, random.integers(20, 150))])
        if parts[-1][0] != kind:
            parts.append([kind, ""])
        parts[-1][1] += letter
    return build([*parts, ("gap", dna(random, 200))], random.choice(STRANDS).item())


def ideal_scores(tokens, genes, site=64, scheme=FRAMED):
    return scores_of(label_sequence(tokens, genes), site, scheme)


def scores_of(labels, site, scheme):
    main = labels[..., 0].astype(int)
    scores = np.full((*main.shape, len(scheme.channels)), NO_SITE, dtype=np.int8)
    scores[..., :CONTENT] = -16
    np.put_along_axis(scores, main[..., None] & CONTENT_BITS, 0, axis=-1)
    strands, positions = np.nonzero(main >> SITE_SHIFT)
    scores[strands, positions, CONTENT - 1 + (main[strands, positions] >> SITE_SHIFT)] = site
    return scores


def damaged_gene(random, damage, site=64):
    """The tokens, scores and labels of a gene on the plus strand, and the place of its damage."""
    gap = ("gap", dna(random, 200))
    tokens, gene = build([gap, ("cds", orf(random, 100)), gap])
    labels, place = label_sequence(tokens, [gene]), int(random.integers(300, 400))
    if damage == "inner_stop":
        place += 2 - (place - 200) % 3
        tokens[place - 2 : place + 1] = encode(random.choice(STOP_CODONS))
    else:
        copies = np.ones(len(tokens), dtype=int)
        copies[place] = 0 if damage == "deletion" else 2
        tokens, labels = tokens.repeat(copies), labels.repeat(copies, axis=1)
    labels[0, place, 0] |= 1 + FRAMED_WITH_DAMAGE.sites.index(damage) << SITE_SHIFT
    return tokens, scores_of(labels, site, FRAMED_WITH_DAMAGE), labels, place


def decode(tokens, scores, **options):
    scheme = FRAMED if scores.shape[-1] == len(FRAMED.channels) else FRAMED_WITH_DAMAGE
    decoder = Decoder(scheme, DecodeOptions(**options))
    return [
        gene
        for strand, track in zip(STRANDS, scores, strict=True)
        for gene in decoder.genes("s", strand, tokens, track)
    ]


def structure(gene):
    return gene.strand, gene.transcripts[0].exons, gene.transcripts[0].cds
