"""From the options to the filter and the refiner, for `decode` and `refine` alike."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from functools import lru_cache, partial
from typing import TYPE_CHECKING, Any

from genecad.decode.options import DecodeOptions
from genecad.errors import needing_extra
from genecad.genes import Bases, Gene
from genecad.io.gff import gff3_rows, sequence_region
from genecad.options import MASKED_FRACTION, GeneFilter, RefineOptions
from genecad.refine.join import Joiner
from genecad.refine.screen import Screen
from genecad.refine.steps import Refined, Refiner
from genecad.report.summary import masked_fraction

if TYPE_CHECKING:
    from genecad.refine.ensemble import Ensemble


@lru_cache(maxsize=1)
def _load(source: str, encoder: str | None, device: str) -> "Ensemble":
    with needing_extra("protein"):
        from genecad.refine.ensemble import Ensemble
    return Ensemble(source, encoder, device)


@dataclass(frozen=True)
class Refinement:
    """Holds no model, so it can be sent to another process."""

    options: RefineOptions
    min_intron_length: int = DecodeOptions.min_intron_length
    device: str = "cpu"

    def record(self) -> dict[str, Any]:
        """The options for a result's header. The screen is named by its contents, not its path."""
        options = asdict(self.options) | {"protein_encoder": None}
        if ensemble := self._ensemble():
            options["protein_screen"] = ensemble.description
        return {key: value for key, value in options.items() if value is not None}

    def apply(
        self,
        genes: Sequence[Gene],
        bases: Bases,
        threads: int = 1,
        check: Callable[[], None] = lambda: None,
    ) -> Refined:
        """`check` is called between batches of proteins, and may raise to end the work."""
        options, screen = self.options, None
        if ensemble := self._ensemble():
            settings, given = ensemble.settings, options.min_protein_score
            screen = Screen(
                partial(ensemble.score, threads=threads, check=check),
                settings.min_score if given is None else given,
                settings.trusted_confidence,
            )
        joiner = Joiner(options.merge_max_gap if options.refine else 0, self.min_intron_length)
        refined = Refiner(joiner, screen, options.drop_partial).refine(genes, bases)
        _note_masking([join.gene for join in refined.joins], bases)
        return refined

    def _ensemble(self) -> "Ensemble | None":
        source, encoder = self.options.protein_screen, self.options.protein_encoder
        return _load(str(source), encoder and str(encoder), self.device) if source else None


def accepted(genes: Sequence[Gene], bases: Bases, rules: GeneFilter) -> list[Gene]:
    """The genes with an isoform that passes the filter."""
    _note_masking(genes, bases)
    return [gene for gene in genes if any(map(rules.accepts, gene.transcripts))]


def _note_masking(genes: Sequence[Gene], bases: Bases) -> None:
    for gene in genes:
        for transcript in gene.transcripts:
            fraction = round(masked_fraction(transcript, bases), 3)
            transcript.attributes[MASKED_FRACTION] = str(fraction)


def sequence_gff3(name: str, bases: Bases, genes: Sequence[Gene]) -> list[str]:
    return [sequence_region(name, len(bases)), *map(gff3_rows, genes)] if genes else []
