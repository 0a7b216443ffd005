"""What the genome says of a gene's reading frame, where its file may not."""

import numpy as np
from numpy.typing import NDArray

from genecad.genes import Bases, Gene, Strand, splice
from genecad.tokens import BASE_BITS, A, G, N, T, Tokens, reverse_complement, translate


def open_frames(tokens: Tokens, strand: Strand, shortest: int) -> NDArray[np.int64]:
    """The start and end of each run of codons from one stop codon or N to before the next."""
    bases = (tokens if strand == "+" else reverse_complement(tokens)) & BASE_BITS
    first, second, third = bases[:-2], bases[1:-1], bases[2:]
    stops = (second == A) & ((third == A) | (third == G)) | (second == G) & (third == A)
    closed = (first == T) & stops | (first == N)
    found = []
    for frame in range(3):
        ends = 3 * np.flatnonzero(closed[frame::3]) + frame
        long = np.flatnonzero(np.diff(ends) >= shortest)
        found.append(np.column_stack([ends[long], ends[long + 1]]))
    orfs = np.concatenate(found)
    return orfs if strand == "+" else len(tokens) - orfs[:, ::-1]


def settle_phases(gene: Gene, bases: Bases) -> None:
    """Gives each transcript whose file has no phases an open frame, if there is one."""
    for transcript in gene.transcripts:
        if transcript.has_phase or not transcript.cds:
            continue
        coding = splice(bases, transcript.cds, gene.strand)
        proteins = [translate(coding[phase:]) for phase in range(3)]
        is_open = ["*" not in protein[:-1] for protein in proteins]
        has_start = proteins[0].startswith("M") and not transcript.lacks_start
        if not has_start and any(is_open):
            to_stop = len(coding) % 3
            likeliest = [to_stop] if proteins[to_stop].endswith("*") else []
            likeliest += [transcript.phase, 0, 1, 2]
            transcript.phase = next(phase for phase in likeliest if is_open[phase])
            transcript.lacks_start |= transcript.phase != 0
        transcript.has_phase = True


def check_orfs(gene: Gene, bases: Bases) -> None:
    """Marks the missing ends and the damage that the sequence shows."""
    for transcript in gene.transcripts:
        coding = splice(bases, transcript.cds, gene.strand)[transcript.phase :]
        protein, in_frame = translate(coding), len(coding) % 3 == 0
        has_inner_stop = "*" in (protein[:-1] if in_frame else protein)
        if in_frame:
            has_stop = protein.endswith("*")
        else:  # Three bases that spell a stop are one only if the frame was lost before them.
            has_stop = has_inner_stop and translate(coding[-3:]) == "*"
        transcript.lacks_start |= not protein.startswith("M")
        transcript.lacks_stop |= not has_stop
        if has_inner_stop:
            transcript.add_caution("frameshift" if has_stop and not in_frame else "inner_stop")
