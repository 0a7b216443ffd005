"""`genecad.write_annotation`."""

from collections import Counter
from collections.abc import Iterable
from pathlib import Path

from genecad.errors import GenecadError
from genecad.genes import Gene
from genecad.io.atomic import atomic_path
from genecad.io.gff import comment_lines, gff3_header, gff3_rows, gtf_rows


def write_annotation(genes: Iterable[Gene], path: str | Path) -> None:
    """Writes GFF3, or GTF if the file's name ends in .gtf. It appears whole or not at all.

    Raises:
        GenecadError: Two genes, or two transcripts, have one ID. Readers would merge them.
    """
    genes, path = list(genes), Path(path)
    if path.suffix.lower() == ".gz":
        raise GenecadError(f"{path}: annotations are written as plain text. Leave out the .gz.")
    transcripts = [each for gene in genes for each in gene.transcripts]
    for features in (genes, transcripts):
        for identifier, count in Counter(each.id for each in features).most_common(1):
            if count > 1:
                raise GenecadError(f"{path}: the ID {identifier!r} is used {count} times")
    is_gtf = path.suffix.lower() == ".gtf"
    with atomic_path(path) as partial, partial.open("w", encoding="utf-8") as text:
        text.write(comment_lines(["GTF from genecad"]) if is_gtf else gff3_header())
        text.writelines(map(gtf_rows if is_gtf else gff3_rows, genes))
