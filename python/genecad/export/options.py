"""The options of `genecad export`."""

import re
from dataclasses import dataclass

from genecad.declare import Checked, option
from genecad.errors import GenecadError

LINKAGE_EVIDENCE = (
    "unspecified",
    "paired-ends",
    "proximity-ligation",
    "map",
    "align-genus",
    "align-xgenus",
    "align-trnscpt",
)


@dataclass(frozen=True)
class ExportOptions(Checked):
    format: str = option("ncbi", "What to write.", choices=("ncbi", "ena", "gff3"))
    locus_tag: str | None = option(
        None, "The locus tag prefix that is registered for your project. Not needed for gff3."
    )
    products: str | None = option(
        None, "A table of product names: a gene's or transcript's ID, and its name."
    )
    organism: str | None = option(None, "The scientific name, such as 'Ziziphus jujuba'.")
    keep_damaged: bool = option(
        False,
        "Keep the CDS of a gene that bridges a frameshift or an inner stop, marked as a "
        "low-quality sequence region. Otherwise it becomes a pseudo gene.",
    )
    min_gap_length: int = option(10, "The shortest run of N that is a gap.", low=1, high=10**6)
    linkage_evidence: str = option(
        "unspecified", "For ena: what joins the contigs across gaps.", choices=LINKAGE_EVIDENCE
    )
    name: str | None = option(None, "The start of the files' names.  [default: the GFF's]", "-s")

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.locus_tag is None:
            if self.format != "gff3":
                raise GenecadError(
                    f"--format {self.format} needs --locus-tag PREFIX, which you get when you "
                    "register the project"
                )
        elif not re.fullmatch("[A-Za-z][A-Za-z0-9]{2,11}", self.locus_tag):
            raise GenecadError(
                f"--locus-tag is {self.locus_tag!r}: give 3 to 12 letters and digits, a letter "
                "first, without the underscore"
            )
        elif self.format == "ena" and self.locus_tag != self.locus_tag.upper():
            raise GenecadError(f"--locus-tag is {self.locus_tag!r}: ENA's are in upper case")
        if self.organism is not None and not re.fullmatch(
            r'[^\[\]="\x00-\x1f\x7f-\U0010ffff]+', self.organism
        ):
            raise GenecadError(
                f"--organism is {self.organism!r}: give the name as NCBI Taxonomy has it, in "
                "ASCII and without brackets (x for a hybrid)"
            )
