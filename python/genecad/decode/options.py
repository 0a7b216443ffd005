"""The decoder's settings. A model stores the values that suit it, and users may override some."""

from dataclasses import dataclass
from typing import Any

from genecad.declare import Checked, option

# Each names a function from a scheme and options to a graph.
GRAPHS = {
    "grammar": "genecad.decode.grammar:gene_grammar",
    "five-state": "genecad.decode.five_state:five_state_graph",
    "tiberius": "genecad.decode.tiberius:tiberius_graph",
}


@dataclass(frozen=True, kw_only=True)
class DecodeOptions(Checked):
    """Costs and bonuses are in nats."""

    graph: str = option("grammar", "The decoder's state graph.", choices=GRAPHS, from_model=True)
    min_intron_length: int = option(
        20,
        "The shortest intron that a gene may have.",
        low=4,
        high=500,
        bases=True,
        from_model=True,
    )
    sensitivity: float = option(
        0.0,
        "Above 0 finds more genes and more false ones; below 0 fewer. Try steps of 2.",
        from_model=True,
    )
    transitions: str = option(
        "plant",
        "For the five-state graph: plant, animal, plant-partial, animal-partial, none, or a file "
        "from `genecad transitions`.",
        from_model=True,
    )
    content_weight: float = option(0.02, low=0)
    """Neighbouring bases repeat each other's evidence, so each counts for only this much."""
    site_weight: float = option(1.0, low=0)
    inner_start_cost: float = 3.5
    """Ribosomes take the first ATG, so one with another in frame before it is seldom the start."""
    phase_weight: float = 0.6
    """The splice sites around an exon all repeat its frame, so each one's evidence counts less."""
    gene_cost: float = 5.0
    """Paid once a gene. A tiny ORF has too few bases to earn it back."""
    intron_cost: float = 0.0
    """Paid for each intron in a CDS."""
    long_intron: float = option(5000.0, above=0)
    long_intron_cost: float = option(0.0, low=0)
    """Paid for an intron of `long_intron` bases or more, and in proportion for a shorter one."""
    intron_decay: float = option(30_000.0, above=0)
    """On top of that, each stretch of this many bases in an intron costs a nat."""
    coding_bonus: float = 0.0
    """Earned by each coding base."""
    micro_exon_cost: float = 3.0
    damage_cost: float = 1.5
    """Paid for each frameshift or inner stop."""
    utr_cost: float = 0.1
    partial_cost: float = 5.0
    """Paid for each gap, or end of a sequence, that cuts a coding region."""
    gap_cost: float = 7.0
    """Paid on top of that at a gap."""
    beam: float = option(30.0, above=0)
    """A path is pruned once it falls this far behind the best."""
    temperature: float = option(1.0, above=0)
    """Divides path scores when confidences are computed."""
    site_loss_weight: float = 0.5
    """How much the cross-entropy of a gene's sites lowers its confidence."""
    coding_loss_weight: float = 0.0
    """The same for the cross-entropy of its CDS being coding, on average over the bases."""


def stored_settings(model: dict[str, Any]) -> dict[str, Any]:
    """The decoder settings for a store's scores, from the model's part of its header."""
    if model.get("raw_sites"):
        return model["decoder"]
    # The first release stored sites with the rules already applied.
    return model["decoder"] | {"inner_start_cost": 0.0, "phase_weight": 1.0}
