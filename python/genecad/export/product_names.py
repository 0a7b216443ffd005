"""Product names: from a homolog's FASTA header to a name that follows NCBI's guidelines."""

import re
import unicodedata
from functools import lru_cache

HYPOTHETICAL = "hypothetical protein"
MAX_HOMOLOG_NAME = 100

_PUNCTUATION = str.maketrans(
    dict.fromkeys("\u2010\u2011\u2012\u2013\u2014\u2212", "-")
    | dict.fromkeys('"\u2018\u2019\u201c\u201d\u2032', "'")
)
_GREEK = re.compile("[\u0391-\u03c9]")

# Applied in this order. The first ones take the name out of each database's kind of header.
_REWRITES = [
    (re.compile(pattern), replacement)
    for pattern, replacement in (
        (r"^(pep|cds) .*\bdescription:", ""),  # Ensembl
        (r"^\| *Symbols:[^|]*\| *([^|]*)\|.*", r"\1"),  # TAIR
        (r".*\[protein=([^\]]*)\].*", r"\1"),  # NCBI's translated CDS
        (r"^protein\|", ""),  # MSU's rice
        (r" *\bOS=.*", ""),  # UniProt
        (r" n=\d+ Tax=.*", ""),  # UniRef
        (r"^RecName: Full=([^;]*).*", r"\1"),  # Swiss-Prot at NCBI
        (r" *\[(Source:.*|[A-Z][a-z]+ [a-z][^\]]*)\] *$", ""),
        (r"^((PREDICTED|LOW QUALITY PROTEIN|MULTISPECIES|TPA\w*): *)+", ""),
        (r" *\((Fragments?|EC [\d.n-]+)\)|, partial\b| isoform X?\d+\b|\.$", ""),
        (r",( (chloroplastic|mitochondrial|peroxisomal|cytosolic|cytoplasmic)|/\w+)+", ""),
        (r" (At|AT)[1-5CM][gG]\d{5}| Os\d\dg\d{7}| LOC\d+", ""),
        (r" *\(DUF\d+\)$", ""),
        (r"^([Pp]robable|[Pp]ossible|[Pp]otential|Putative) ", "putative "),
        (r"^(.*), putative(, expressed)?$", r"putative \1"),
        (r", expressed$", ""),
        (r" homolog(ue)?( [0-9A-Z]{1,2})?$", r"-like protein\2"),
        (r"\b[Pp]rotein (\S+)-like protein\b", r"\1-like protein"),
        (r"\b(domain|repeat) containing\b", r"\1-containing"),
        (r"(?<!protein)\b (domain|repeat|motif)$", r" \1-containing protein"),
        (r"^(?!.*\b[Pp]rotein\b)(.*(-like|-related|family|-containing|-binding))$", r"\1 protein"),
        (r"^(putative )?(?!Golgi)([A-Z][a-z]{3,})(?=[ ,/-]|$)", lambda match: match[0].lower()),
    )
]
_NO_NAME = re.compile(
    r"(?i:uncharacteri[sz]ed|hypothetical|unknown|unnamed|predicted|similar|homolog|ortholog|"
    r"paralog|fragment|partial|contig|scaffold|chromosome[ :]\d|\bgenom(e|ic)\b|\bclone\b|"
    r"arabidopsis|\b(expressed|transcript|unplaced|kDa|len|length|locus)\b|^(gene|primary)\b)"
    r"|[=|_;@#%?]|(?<!DUF)(?<!UPF)(?<!\d)\d{4}|^\W*(putative )?(conserved )?(protein|gene)?\W*$"
)
_HAS_WORD = re.compile(r"\b[a-z]{4,}\b")


def plain_text(text: str) -> str:
    """One line of ASCII without double quotes, if only Greek letters and accents stand in the way.

    Other characters stay as they are.
    """
    text = text.translate(_PUNCTUATION)
    if not text.isascii():
        text = unicodedata.normalize("NFKD", text)
        text = _GREEK.sub(_greek_name, "".join(c for c in text if not unicodedata.combining(c)))
    return " ".join(text.split())


def _greek_name(letter: re.Match[str]) -> str:
    name = unicodedata.name(letter[0], "?").split()[-1].lower()
    return "lambda" if name == "lamda" else name


@lru_cache(maxsize=64)
def archive_text(text: str) -> str:
    """The same, with ? for what is still not printable ASCII."""
    return re.sub("[^ -~]", "?", plain_text(text))


@lru_cache(maxsize=64)
def name_from_homolog(description: str) -> str:
    """The protein's name in a FASTA header, or nothing if it holds no informative one."""
    name = archive_text(description[: 10 * MAX_HOMOLOG_NAME])
    for pattern, replacement in _REWRITES:
        name = pattern.sub(replacement, name).strip()  # type: ignore[call-overload]
    is_balanced = name.count("(") == name.count(")") and name.count("[") == name.count("]")
    is_good = is_balanced and _HAS_WORD.search(name) and not _NO_NAME.search(name)
    return name if is_good and len(name) <= MAX_HOMOLOG_NAME else ""
