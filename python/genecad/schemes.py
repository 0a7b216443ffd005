"""What a model's per-base scores mean.

Scores are int8 arrays of shape (bases, channels), one per strand, in genome order. The content
channels come first, then the site channels.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Scores = NDArray[np.int8]

NO_SITE = -128
"""The score of a site that is too unlikely to be worth a number."""
CONTENT_FLOOR, SITE_FLOOR = -8.0, -7.0
"""In nats, for the framed schemes. Lower scores say nothing more, and flat stretches are cheap."""


class Island(NamedTuple):
    """A scored stretch of one strand, in genome order."""

    start: int
    scores: Scores


@dataclass(frozen=True)
class Scheme:
    name: str
    content: tuple[str, ...]
    """Classes of base. Each holds its log-probability, less that of the likeliest class."""
    content_step: float
    """Nats per unit of a content score."""
    sites: tuple[str, ...] = ()
    """Borders between features. Each holds its log-odds against there being no border."""
    site_step: float = 1.0
    aliases: Mapping[str, str] = field(default_factory=dict)
    """The channel that stands in for a class of `FRAMED` which this scheme lacks."""

    @property
    def channels(self) -> tuple[str, ...]:
        return self.content + self.sites

    def channel(self, name: str) -> int | None:
        """The index of the channel that scores `name`, if there is one."""
        name = self.aliases.get(name, name)
        return self.channels.index(name) if name in self.channels else None


# The digit of a cds class is the base's place in its codon. That of a donor or acceptor is the
# number of bases of the split codon before the intron. A start is scored on the first base of
# its codon, a stop on the last, a donor on an intron's first base and an acceptor on its last.
FRAMED = Scheme(
    name="framed",
    content=("intergenic", "utr5", "utr3", "utr_intron", "intron", "cds0", "cds1", "cds2"),
    content_step=0.5,
    sites=(
        *("start", "stop"),
        *("donor0", "donor1", "donor2", "utr_donor"),
        *("acceptor0", "acceptor1", "acceptor2", "utr_acceptor"),
    ),
    site_step=0.125,
)

# Damage to a reading frame. A deletion is scored on the base after a missing one, an insertion on
# the surplus base, and an inner stop on the last base of its codon.
DAMAGE_SITES = ("deletion", "insertion", "inner_stop")
FRAMED_WITH_DAMAGE = replace(FRAMED, name="framed-with-damage", sites=FRAMED.sites + DAMAGE_SITES)

# The GeneCAD paper's 17 tags, summed by feature.
FIVE_CLASS = Scheme(
    name="five-class",
    content=("intergenic", "intron", "utr5", "cds", "utr3"),
    content_step=0.125,
    aliases={"utr_intron": "intron", "cds0": "cds", "cds1": "cds", "cds2": "cds"},
)

# The Tiberius paper's 15 states. Borders are classes of their own: the first base of the start
# codon, the last of the stop, and the exon's base before and after an intron. Digits are as above.
TIBERIUS = Scheme(
    name="tiberius",
    content=(
        *("intergenic", "intron0", "intron1", "intron2", "cds0", "cds1", "cds2", "start_codon"),
        *("exon_end0", "exon_end1", "exon_end2", "exon_start0", "exon_start1", "exon_start2"),
        "stop_codon",
    ),
    content_step=0.0625,
)


def skipped_row(scheme: Scheme) -> Scores:
    """The scores of a base that a first pass left out: far from exons, in an intron or not."""
    row = np.full(len(scheme.channels), NO_SITE, dtype=np.int8)
    row[: len(scheme.content)] = CONTENT_FLOOR / scheme.content_step
    row[[scheme.content.index(name) for name in ("intergenic", "utr_intron", "intron")]] = 0
    return row


def reversed_rows(scores: NDArray) -> NDArray:
    # Each row moves as one element, which is many times faster than byte by byte.
    rows = np.ascontiguousarray(scores).view((np.void, scores.shape[1] * scores.itemsize))
    return rows[::-1].copy().view(scores.dtype)
