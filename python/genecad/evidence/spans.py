"""Where evidence expects exons, so that the network scores there whatever its first pass says."""

import numpy as np
from numpy.typing import NDArray

from genecad.evidence.hints import Hint, Hints, of_kind
from genecad.evidence.junctions import Junctions
from genecad.evidence.weights import shipped_weights
from genecad.genes import Interval
from genecad.intervals import merge

EXON_SIDE, INTRON_SIDE = 300, 50
LEAST_LOG_ODDS = -1.0
LONGEST_EXON = 10_000


def spans_to_score(hints: Hints, length: int) -> NDArray[np.int64]:
    """`hints` are those of one strand."""
    junctions = Junctions(hints, shipped_weights())
    likely = junctions.log_odds > LEAST_LOG_ODDS
    introns = of_kind(hints, Hint.INTRON)
    starts = np.concatenate([junctions.starts[likely], introns["start"]])
    ends = np.concatenate([junctions.ends[likely], introns["end"]])
    exons = hints[np.isin(hints["kind"], (Hint.EXON, Hint.CODING)) & (hints["strand"] != 0)]
    exons = exons[exons["end"] - exons["start"] <= LONGEST_EXON]
    firsts = np.concatenate([starts - EXON_SIDE, ends - INTRON_SIDE, exons["start"] - INTRON_SIDE])
    lasts = np.concatenate([starts + INTRON_SIDE, ends + EXON_SIDE, exons["end"] + INTRON_SIDE])
    spans = map(Interval, firsts.clip(min=0).tolist(), lasts.clip(max=length).tolist())
    return np.array(merge(spans), dtype=np.int64).reshape(-1, 2)
