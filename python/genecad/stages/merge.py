"""From the genes of every group to the result files."""

import json
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from genecad.genes import Gene
from genecad.io import parts
from genecad.io.annotation import read_annotation
from genecad.io.atomic import atomic_path
from genecad.io.formats import Header
from genecad.io.gff import comment_lines, escape_name, gff3_header, gtf_rows
from genecad.io.results import GTF, REPORT, SUMMARY, SUMMARY_VERSION, Results
from genecad.io.stage_files import check_same_run, in_order
from genecad.progress import Progress
from genecad.report import render_report
from genecad.report.summary import SequenceCounts, summarize

GTF_START = b"# genecad "


def open_parts(paths: Sequence[Path]) -> list[parts.Part]:
    """The parts in order, once they are known to be all the groups of one run."""
    opened = {path: parts.Part(path) for path in paths}
    headers = [(path, opened[path].header) for path in paths]
    check_same_run(headers, ("genome", "plan", "model", "options", "genecad", "scoring_version"))
    numbered = ((header["group"], path) for path, header in headers)
    ordered = in_order(numbered, headers[0][1]["plan"]["groups"], "group {}")
    return [opened[path] for path in ordered]


def merge(
    groups: Sequence[parts.Part], results: Results, gtf: bool, progress: Progress
) -> list[Gene]:
    """Writes the result files, and returns the final genes. The final GFF3 appears last."""
    header = groups[0].header
    comments = _provenance(header)
    with ExitStack() as stack:

        def staged(ending: str) -> Path:
            return stack.enter_context(atomic_path(results.path(ending)))

        final = staged(parts.FINAL)
        for member in parts.TEXTS:
            with (final if member == parts.FINAL else staged(member)).open("wb") as output:
                if member in (parts.RAW, parts.FINAL):
                    output.write(gff3_header(comments).encode())
                for group in groups:
                    group.copy(member, output)
        genes = read_annotation(final)
        if gtf or _is_our_gtf(results.path(GTF)):  # An earlier run's would have other genes.
            with staged(GTF).open("w", encoding="utf-8") as text:
                text.write(comment_lines(comments))
                text.writelines(map(gtf_rows, genes))
        summary = _summary(groups, results.name, genes)
        with staged(SUMMARY).open("w", encoding="utf-8") as text:
            text.writelines(_to_json(summary))
        staged(REPORT).write_text(render_report(summary, genes), encoding="utf-8", errors="replace")
        # A kill between the renames must not leave an earlier GFF3 beside the new proteins.
        results.path(parts.FINAL).unlink(missing_ok=True)
    for warning in summary["warnings"]:
        progress.say(f"Warning: {warning}")
    progress.say(
        f"{len(genes):,} genes in {summary['genome']['bases']:,} bases: {results.path(parts.FINAL)}"
    )
    return genes


def _is_our_gtf(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as text:
        return text.read(len(GTF_START)) == GTF_START


def _model(header: Header) -> Header:
    """What identifies the scores. Their scheme is left out, and the decoder is in the options."""
    return {
        key: value for key, value in header["model"].items() if key not in ("scheme", "decoder")
    }


def _provenance(header: Header) -> list[str]:
    model = " ".join(f"{key}={value}" for key, value in _model(header).items())
    options = " ".join(f"{key}={value}" for key, value in header["options"].items())
    return [
        f"genecad {header['genecad']}",
        f"model: {model.removeprefix('name=')}",
        f"genome: digest={header['genome']['digest']}",
        f"options: {options}",
    ]


def _summary(groups: Sequence[parts.Part], name: str, genes: list[Gene]) -> dict[str, Any]:
    header = groups[0].header
    counts = []
    decoded = raw = 0
    for group in groups:
        for decoded_here, raw_here, sequence in group.load(parts.SEQUENCES):
            decoded, raw = decoded + decoded_here, raw + raw_here
            counts.append(SequenceCounts(*sequence))
    figures = summarize(genes, counts, header["genome"]["skipped"])
    figures["genome"]["digest"] = header["genome"]["digest"]
    names = (gene.sequence for gene in genes)
    if odd := next((each for each in names if escape_name(each) != each), None):
        figures["warnings"].append(
            f"GFF3 escapes some characters of sequence names: {odd} is written as "
            f"{escape_name(odd)}. Tools that do not undo this will not find it in the FASTA file."
        )
    figures["genes"] |= {"raw": raw, "filtered": decoded - raw}
    return {
        "format_version": SUMMARY_VERSION,
        "genecad": header["genecad"],
        "name": name,
        "model": _model(header),
        "options": header["options"],
    } | figures


def _to_json(summary: dict[str, Any]) -> Iterator[str]:
    """Indented JSON with one line for each sequence, as there may be millions."""
    head = json.dumps({key: summary[key] for key in summary if key != "sequences"}, indent=2)
    yield head.removesuffix("\n}") + ',\n  "sequences": ['
    for index, row in enumerate(summary["sequences"]):
        yield f"{',' if index else ''}\n    {json.dumps(row)}"
    yield "\n  ]\n}\n"
