"""From the genes of every group to the result files. No more than one group is ever in memory."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import Any, BinaryIO, cast

from genecad.errors import GenecadError
from genecad.io import parts
from genecad.io.adaptation import record_in, remove_adaptation
from genecad.io.annotation import read_annotation
from genecad.io.atomic import atomic_path
from genecad.io.formats import Header
from genecad.io.gff import comment_lines, escape_name, gff3_header, gtf_rows
from genecad.io.results import GENOME_COMMENT, GTF, MODEL, REPORT, STATISTICS, SUMMARY, Results
from genecad.io.stage_files import check_same_run, files_in, in_order
from genecad.io.store import Store
from genecad.progress import Progress
from genecad.report import render_report
from genecad.report.statistics import statistics_tsv
from genecad.report.summary import summarize, summary_json
from genecad.report.suspects import SUSPECTS_HEADER
from genecad.report.tally import SequenceCounts, Tally

GTF_START = b"# genecad "


def open_parts(paths: Sequence[Path]) -> list[parts.Part]:
    """The parts in order, once they are known to be all the groups of one run."""
    opened = {path: parts.Part(path) for path in paths}
    headers = [(path, opened[path].header) for path in paths]
    check_same_run(
        headers, ("genome", "plan", "model", "options", "evidence", "genecad", "scoring_version")
    )
    numbered = ((header["group"], path) for path, header in headers)
    ordered = in_order(numbered, headers[0][1]["plan"]["groups"], "group {}")
    return [opened[path] for path in ordered]


def merge(groups: Sequence[parts.Part], results: Results, gtf: bool, progress: Progress) -> None:
    """Writes the result files. The final GFF3 appears last."""
    header = groups[0].header
    comments = _provenance(header)
    summary, tally = _summary(groups, results.name)
    gff3 = gff3_header(comments)
    heads = {parts.FINAL: gff3, parts.RAW: gff3, parts.SUSPECTS: SUSPECTS_HEADER}
    unwanted = [] if header["evidence"] else [parts.ISOFORMS]
    with ExitStack() as stack:

        def staged(ending: str) -> Path:
            return stack.enter_context(atomic_path(results.path(ending)))

        for member in parts.TEXTS:
            if member not in unwanted:
                with staged(member).open("wb") as output:
                    output.write(heads.get(member, "").encode())
                    for group in groups:
                        group.copy(member, output)
        if gtf or _is_our_gtf(results.path(GTF)):  # An earlier run's would have other genes.
            with staged(GTF).open("w", encoding="utf-8") as text:
                text.write(comment_lines(comments))
                for group in groups:
                    text.writelines(_gtf_rows(group))
        with staged(SUMMARY).open("w", encoding="utf-8") as text:
            text.writelines(summary_json(summary, _sequences(groups)))
        staged(REPORT).write_text(render_report(summary, tally), "utf-8", errors="replace")
        staged(STATISTICS).write_text(statistics_tsv(summary), "utf-8", errors="replace")
        replaces = results.genome_digest() not in (None, header["genome"]["digest"])
        # A kill between the renames must not leave an earlier GFF3 beside the new proteins.
        for ending in (parts.FINAL, *unwanted):
            results.path(ending).unlink(missing_ok=True)
        _remove_foreign_scores(results.path("scores"), header, progress)
        _remove_foreign_model(results.path(MODEL), header, progress)
    if replaces:
        progress.alert(f"another genome's results named {results.name} were replaced.")
    for warning in summary["warnings"]:
        progress.say(f"Warning: {warning}")
    progress.say(
        f"{summary['genes']['final']:,} genes in {summary['genome']['bases']:,} bases: "
        f"{results.path(parts.FINAL)}"
    )


def _remove_foreign_scores(folder: Path, header: Header, progress: Progress) -> None:
    """Kept scores are a result too, and must be of the same genome and model as the others."""

    def is_foreign(path: Path) -> bool:
        try:
            found = Store(path, "scores").header
        except GenecadError:
            return False  # What cannot be read is not ours to judge.
        return any(found[key]["digest"] != header[key]["digest"] for key in ("genome", "model"))

    if foreign := list(filter(is_foreign, files_in(folder, "scores"))):
        for path in foreign:
            path.unlink()
        if not any(folder.iterdir()) and not folder.is_symlink():
            folder.rmdir()
        progress.alert(f"the kept scores of another genome or model were removed from {folder}")


def _remove_foreign_model(folder: Path, header: Header, progress: Progress) -> None:
    if record_in(folder).get("digest") not in (None, header["model"]["digest"]):
        remove_adaptation(folder)
        progress.alert(f"the adapted model of an earlier run was removed from {folder}")


def _gtf_rows(group: parts.Part) -> Iterator[str]:
    with NamedTemporaryFile(prefix="genecad-") as text:
        text.write(gff3_header().encode())
        group.copy(parts.FINAL, cast(BinaryIO, text))
        text.flush()
        return map(gtf_rows, read_annotation(text.name))


def _is_our_gtf(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as text:
        return text.read(len(GTF_START)) == GTF_START


def _model(header: Header) -> Header:
    """What identifies the scores. Their scheme is left out, and the decoder is in the options."""
    left_out = ("scheme", "decoder", "adaptation")
    return {key: value for key, value in header["model"].items() if key not in left_out}


def _adaptation(header: Header) -> Header:
    """Empty unless adapting was tried."""
    return {k: v for k, v in header["model"].get("adaptation", {}).items() if k != "warning"}


def _pairs(values: Header) -> str:
    return " ".join(f"{key}={value}" for key, value in values.items())


def _provenance(header: Header) -> list[str]:
    adaptation = _adaptation(header)
    return [
        f"genecad {header['genecad']}",
        f"model: {_pairs(_model(header)).removeprefix('name=')}",
        *([f"adaptation: {_pairs(adaptation)}"] if adaptation else []),
        GENOME_COMMENT + header["genome"]["digest"],
        f"options: {_pairs(header['options'])}",
        *([f"evidence: digest={header['evidence']['digest']}"] if header["evidence"] else []),
    ]


def _sequences(groups: Sequence[parts.Part]) -> Iterator[SequenceCounts]:
    return (SequenceCounts(*row) for group in groups for row in group.load(parts.SEQUENCES))


def _summary(groups: Sequence[parts.Part], name: str) -> tuple[dict[str, Any], Tally]:
    header, tally, genes, support = groups[0].header, Tally(), Counter[str](), Counter[str]()
    for group in groups:
        totals = group.load(parts.TOTALS)
        tally.update(Tally.from_json(totals["tally"]))
        genes.update(totals["genes"])
        support.update(totals["support"])
    genome = header["genome"]
    run = {
        "genecad": header["genecad"],
        "name": name,
        "model": _model(header),
        "options": header["options"],
        "genome": {
            key: genome[key] for key in ("digest", "skipped", "skipped_names") if key in genome
        },
        "genes": dict(genes),
        "warnings": [],
    }
    if adaptation := _adaptation(header):
        run["adaptation"] = adaptation
        run["warnings"] += filter(None, [header["model"]["adaptation"]["warning"]])
    if evidence := header["evidence"]:
        run["evidence"] = {key: evidence[key] for key in ("digest", "files", "warnings")}
        run["evidence"]["counts"] = dict(support)
    names = (row.name for row in _sequences(groups) if row.genes)
    if odd := next((each for each in names if escape_name(each) != each), None):
        run["warnings"].append(
            f"GFF3 escapes some characters of sequence names: {odd} is written as "
            f"{escape_name(odd)}. For tools that do not undo this, use the GTF from --gtf."
        )
    return summarize(tally, run), tally
