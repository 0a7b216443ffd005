"""Brings a coding transcript within the archives' rules on gaps, ends and reading frames."""

from copy import copy
from itertools import pairwise
from typing import NamedTuple

from genecad.export.assembly import Record
from genecad.genes import Gene, Interval, Strand, Transcript, gaps, splice
from genecad.intervals import merge
from genecad.orfs import check_orfs
from genecad.tokens import translate

SHORTEST_INTRON = 11
SHORTEST_CDS = 30
UNKNOWN_GAP_LENGTH = 100
"""By convention, exactly this many N stand for a gap of unknown length."""

FRAMESHIFT = "nonfunctional due to frameshift"
INNER_STOP = "nonfunctional due to internal stop codon"
IN_GAP = "gap found within coding sequence"
LOW_QUALITY = "low-quality sequence region"
TOO_SHORT = "coding sequence too short to annotate"


class Fitted(NamedTuple):
    transcript: Transcript
    protein: str = ""
    damage: str = ""
    """Why it cannot have a CDS, as a note for the archive."""
    changes: tuple[str, ...] = ()


def fit(given: Transcript, strand: Strand, record: Record, keep_damaged: bool) -> Fitted:
    """With `keep_damaged`, false introns that restore the reading frame are allowed."""
    damage = _damage(given)
    steps = _false_introns(given.cds) if damage and keep_damaged else []
    # Overlapping intervals, which read a base twice, are not allowed either way.
    if damage and not (steps and all(start < end for start, end in steps)):
        return Fitted(given, damage=damage)
    for may_cross in (True, False):
        transcript = _largest_piece(given, strand, _breaks(given, record, may_cross))
        was_cut = transcript.cds != given.cds
        if transcript.cds_length < SHORTEST_CDS:
            return Fitted(given, damage=IN_GAP if was_cut else TOO_SHORT)
        protein = _protein(transcript, strand, record)
        if 2 * protein.count("X") <= len(protein.removesuffix("*")):
            break
    else:
        return Fitted(given, damage=IN_GAP)

    changes = [IN_GAP] if was_cut else []
    is_whole = protein[0] == "M" and protein.find("*") == len(protein) - 1
    if not is_whole or (transcript.cds_length - transcript.phase) % 3:
        if "*" not in protein and not was_cut and _take_in_stop(transcript, strand, record):
            changes.append("stop codon added")
        ends = transcript.lacks_start, transcript.lacks_stop
        transcript.attributes = {}
        check_orfs(Gene("", "", strand, [transcript]), record.bases)
        if transcript.cautions:
            return Fitted(given, damage=damage or _damage(transcript))
        if (transcript.lacks_start, transcript.lacks_stop) != ends:
            changes.append("marked partial")
    if _false_introns(transcript.cds):
        changes.append(LOW_QUALITY)
    if protein.endswith("*"):
        transcript.lacks_stop = False
    _drop_utrs_of_open_ends(transcript, strand)
    if transcript.exons != given.exons and not changes:
        changes.append("UTR shortened")
    return Fitted(transcript, protein.removesuffix("*"), changes=tuple(changes))


def open_ends(transcript: Transcript, strand: Strand) -> tuple[bool, bool]:
    """Whether the CDS goes on past its low, and past its high coordinate."""
    ends = transcript.lacks_start, transcript.lacks_stop
    return ends if strand == "+" else ends[::-1]


def _damage(transcript: Transcript) -> str:
    cautions = transcript.cautions
    if "inner_stop" in cautions and "frameshift" not in cautions:
        return INNER_STOP
    return FRAMESHIFT if "frameshift" in cautions or _false_introns(transcript.cds) else ""


def _false_introns(intervals: tuple[Interval, ...]) -> list[Interval]:
    return [each for each in gaps(intervals) if each.end - each.start < SHORTEST_INTRON]


def _protein(transcript: Transcript, strand: Strand, record: Record) -> str:
    return translate(splice(record.bases, transcript.cds, strand)[transcript.phase :])


def _breaks(transcript: Transcript, record: Record, may_cross: bool) -> list[Interval]:
    """Where the transcript cannot go on. Only a gap of known length in a CDS may be crossed."""
    breaks = [each for each in _false_introns(transcript.exons) if each not in gaps(transcript.cds)]
    for gap in record.gaps_within(transcript.start, transcript.end):
        in_exon = any(start < gap.end and gap.start < end for start, end in transcript.exons)
        in_cds = any(start < gap.start and gap.end < end for start, end in transcript.cds)
        if in_exon and not (may_cross and in_cds and gap.end - gap.start != UNKNOWN_GAP_LENGTH):
            breaks.append(gap)
    return sorted(breaks)


def _largest_piece(transcript: Transcript, strand: Strand, breaks: list[Interval]) -> Transcript:
    """A copy of the piece between two breaks that has the most coding sequence."""
    piece = copy(transcript)
    if not breaks:
        return piece
    limits = [Interval(0, 0), *breaks, Interval(transcript.end, transcript.end)]
    spans = (Interval(left.end, right.start) for left, right in pairwise(limits))
    start, end = span = max(spans, key=lambda span: _length(_clip(transcript.cds, span)))
    piece.exons, piece.cds = _clip(transcript.exons, span), _clip(transcript.cds, span)
    low = _length(_clip(transcript.cds, Interval(0, start)))
    high = _length(_clip(transcript.cds, Interval(end, transcript.end)))
    lost_before, lost_after = (low, high) if strand == "+" else (high, low)
    piece.phase = (transcript.phase - lost_before) % 3
    piece.lacks_start |= bool(lost_before)
    piece.lacks_stop |= bool(lost_after)
    return piece


def _clip(intervals: tuple[Interval, ...], span: Interval) -> tuple[Interval, ...]:
    clipped = (Interval(max(start, span.start), min(end, span.end)) for start, end in intervals)
    return tuple(each for each in clipped if each.start < each.end)


def _length(intervals: tuple[Interval, ...]) -> int:
    return sum(end - start for start, end in intervals)


def _take_in_stop(transcript: Transcript, strand: Strand, record: Record) -> bool:
    """Some tools end a CDS before its stop codon, and give the codon no row of its own."""
    last = transcript.cds[-1].end if strand == "+" else transcript.cds[0].start
    codon = Interval(last, last + 3) if strand == "+" else Interval(last - 3, last)
    beyond = Interval(last, transcript.end) if strand == "+" else Interval(transcript.start, last)
    if (
        transcript.lacks_stop
        or (transcript.cds_length - transcript.phase) % 3
        or not 0 <= codon.start < codon.end <= len(record.bases)
        or (beyond.start < beyond.end and _clip(transcript.exons, codon) != (codon,))
        or translate(splice(record.bases, [codon], strand)) != "*"
    ):
        return False
    transcript.cds = merge([*transcript.cds, codon])
    transcript.exons = merge([*transcript.exons, codon])
    return True


def _drop_utrs_of_open_ends(transcript: Transcript, strand: Strand) -> None:
    low, high = open_ends(transcript, strand)
    if low or high:
        start = transcript.cds[0].start if low else transcript.start
        end = transcript.cds[-1].end if high else transcript.end
        transcript.exons = _clip(transcript.exons, Interval(start, end))
