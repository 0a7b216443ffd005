"""From RNA alignments and homologs to one file of evidence, for scoring and decoding."""

import json
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from genecad.errors import GenecadError
from genecad.evidence.gather import gather
from genecad.evidence.store import Evidence
from genecad.io.stage_files import expand, group_scores, in_order
from genecad.io.store import TOKENS, Span, Store, Track
from genecad.options import EvidenceOptions
from genecad.progress import Progress
from genecad.version import __version__


def open_genome(paths: Sequence[Path]) -> list[Store]:
    """The stores that hold a whole genome's bases: that of `tokenize`, or all of its scores."""
    if len(paths) == 1 and paths[0].is_file() and ".scores." not in paths[0].name:
        return [Store(paths[0], "genome")]
    groups = group_scores(expand(paths, "scores"))
    numbered = [(number, stores[0].path) for number, stores in groups.items()]
    in_order(numbered, groups[min(groups)][0].header["plan"]["groups"], "group {}")
    return [store for stores in groups.values() for store in stores]


def gather_evidence(
    genome: Sequence[Store], options: EvidenceOptions, output: Path, progress: Progress
) -> Evidence:
    tokens = Track(genome, TOKENS)
    sequences = {
        name: Span(tokens, start, end)
        for store in genome
        for name, start, end in store.sequences().spans()
    }
    rna, homologs = (list(map(Path, each)) for each in (options.rna, options.homologs))
    with progress.task("Reading the evidence"):
        evidence = gather(rna, homologs, sequences, output, genome[0].header["genome"]["digest"])
    for file in evidence.header["files"]:
        counts = (f"{n:,} {kind}" for kind, n in file.items() if isinstance(n, int) and n)
        progress.say(f"{file['name']} ({file['format']}): {', '.join(counts)}")
    return evidence


def resume_evidence(
    genome: Store, options: EvidenceOptions, output: Path, progress: Progress
) -> Evidence:
    """Takes what an interrupted run gathered from the same files, as a BAM file is slow to read."""
    sources = [__version__, genome.header["genome"]["digest"]]
    sources += [list(map(_identity, each)) for each in (options.rna, options.homologs)]
    record = output.with_suffix(".json")
    with suppress(OSError, ValueError, GenecadError):
        if json.loads(record.read_text()) == sources and all(p.is_file() for p in options.files):
            return Evidence(output)
    record.unlink(missing_ok=True)
    evidence = gather_evidence([genome], options, output, progress)
    record.write_text(json.dumps(sources))
    return evidence


def _identity(path: str | Path) -> list[str | int]:
    status = Path(path).stat()
    return [str(path), status.st_size, status.st_mtime_ns, status.st_ctime_ns]


def check_genome(evidence: Evidence | None, store: Store) -> None:
    if evidence and evidence.header["genome"] != store.header["genome"]["digest"]:
        raise GenecadError(
            f"{evidence.path}: this evidence is for another genome than {store.path}"
        )
