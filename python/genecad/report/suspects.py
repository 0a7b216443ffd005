"""The genes to look at before trusting them, each with its reasons."""

from typing import NamedTuple

from genecad.evaluation.display import tab_separated
from genecad.genes import Gene, Transcript
from genecad.options import MASKED_FRACTION

LOW_CONFIDENCE = 0.1
SHORT_PROTEIN = 50
CAUTION_REASONS = {
    "gap": "spans a gap",
    "frameshift": "frameshift",
    "inner_stop": "inner stop codon",
    "transposon": "transposon domain",
}


class Suspect(NamedTuple):
    gene: str
    sequence: str
    start: int
    """Counted from 1."""
    end: int
    strand: str
    confidence: float | None
    reasons: list[str]

    def rank(self) -> tuple[int, float]:
        """Those with the most reasons come first, and then the least confident."""
        return -len(self.reasons), self.confidence or 0

    def row(self) -> str:
        return tab_separated([[*self[:-1], "; ".join(self.reasons)]])


SUSPECTS_HEADER = tab_separated([Suspect._fields])


def is_mostly_masked(transcript: Transcript) -> bool:
    try:
        return float(transcript.attributes.get(MASKED_FRACTION, 0)) > 0.5
    except ValueError:  # Another tool's attribute of the same name.
        return False


def suspect(gene: Gene, has_orf: bool) -> Suspect | None:
    """The gene as a suspect, if its main transcript gives any reason."""
    transcript = gene.main
    confidence = transcript.confidence
    signs = {
        "no complete ORF": transcript.is_intact and not has_orf,
        "no start codon": transcript.lacks_start,
        "no stop codon": transcript.lacks_stop,
        "mostly soft-masked": is_mostly_masked(transcript),
        f"under {SHORT_PROTEIN} amino acids": transcript.cds_length <= 3 * SHORT_PROTEIN,
        f"confidence under {LOW_CONFIDENCE}": confidence is not None
        and confidence < LOW_CONFIDENCE,
    }
    reasons = [CAUTION_REASONS.get(caution, caution) for caution in transcript.cautions]
    reasons += [reason for reason, shown in signs.items() if shown]
    if not reasons:
        return None
    return Suspect(
        gene.id, gene.sequence, gene.start + 1, gene.end, gene.strand, confidence, reasons
    )
