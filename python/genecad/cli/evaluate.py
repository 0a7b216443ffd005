"""genecad evaluate"""

import json
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Literal

import click

INPUT = click.Path(exists=True, dir_okay=False, path_type=Path)
OUTPUT = click.Path(dir_okay=False, path_type=Path)


@click.command("evaluate")
@click.option("--ref", "reference", type=INPUT, help="The trusted annotation, as GFF3 or GTF.")
@click.option(
    "--pred",
    "predictions",
    type=INPUT,
    multiple=True,
    required=True,
    help="The annotation to judge. Repeat it to compare several.",
)
@click.option("--fasta", type=INPUT, help="The genome, for splice motifs, frames and BUSCO.")
@click.option("--genes", type=INPUT, help="Names of reference genes whose recovery is counted.")
@click.option("--repeats", type=INPUT, help="Transposons: BED, GFF or RepeatMasker's .out.")
@click.option("--output", "-o", type=OUTPUT, help="Write the text here instead of printing it.")
@click.option("--json", "json_path", type=OUTPUT, help="Also write the figures as JSON.")
@click.option("--tsv", type=OUTPUT, help="Also write the figures as TSV.")
@click.option("--transcripts", type=OUTPUT, help="Write each transcript's class code as TSV.")
@click.option("--strict", is_flag=True, help="Count as `gffcompare --strict-match -e 0` does.")
@click.option(
    "--shared-sequences",
    is_flag=True,
    help="Leave out sequences on which only one annotation has genes.",
)
@click.option(
    "--busco/--skip-busco",
    default=None,
    help="Run BUSCO.  [default: only if --lineage or a --busco option is given]",
)
@click.option(
    "--lineage", help="BUSCO's lineage: a folder or a name.  [default: embryophyta_odb10]"
)
@click.option(
    "--busco-mode",
    type=click.Choice(["proteins", "transcriptome"]),
    help="What BUSCO reads.  [default: proteins]",
)
@click.option("--busco-cmd", help="The command that starts BUSCO.  [default: busco]")
@click.option("--busco-out", type=click.Path(path_type=Path), help="A new folder for its results.")
@click.option("--cpu", type=click.IntRange(1), default=1, help="Threads for BUSCO.")
def command(
    reference: Path | None,
    predictions: tuple[Path, ...],
    fasta: Path | None,
    genes: Path | None,
    repeats: Path | None,
    output: Path | None,
    json_path: Path | None,
    tsv: Path | None,
    transcripts: Path | None,
    strict: bool,
    shared_sequences: bool,
    busco: bool | None,
    lineage: str | None,
    busco_mode: Literal["proteins", "transcriptome"] | None,
    busco_cmd: str | None,
    busco_out: Path | None,
    cpu: int,
) -> None:
    """Score annotations from any tool, with or without a reference."""
    from genecad.evaluation.busco import Busco
    from genecad.evaluation.display import as_text, as_tsv, tab_separated
    from genecad.evaluation.evaluator import TRANSCRIPT_COLUMNS, Evaluator
    from genecad.io.annotation import paused_gc
    from genecad.io.atomic import atomic_path, protect_input

    click.get_current_context().with_resource(paused_gc())
    if not (reference or fasta or repeats):
        raise click.UsageError("Give --ref, --fasta or --repeats to judge the prediction by.")
    if transcripts and not reference:
        raise click.UsageError("--transcripts needs --ref.")
    outputs = [path for path in (output, json_path, tsv, transcripts) if path]
    if len({path.resolve() for path in outputs}) < len(outputs):
        raise click.UsageError("Give each output a file of its own.")
    for source in filter(None, (reference, *predictions, fasta, genes, repeats)):
        protect_input(source, outputs)
    runner = None
    if busco or (busco is None and (lineage or busco_mode or busco_cmd or busco_out)):
        mode, program = busco_mode or Busco.mode, busco_cmd or Busco.command
        runner = Busco(lineage or Busco.lineage, mode, cpu, program, busco_out)

    evaluator = Evaluator(reference, fasta, genes, repeats, strict, shared_sequences)
    results, rows = {}, [("prediction", *TRANSCRIPT_COLUMNS)]
    for number, (name, path) in enumerate(_named(predictions).items(), 1):
        if runner and busco_out and len(predictions) > 1:
            runner = replace(runner, keep=busco_out / str(number))
        result = evaluator.score(path, runner)
        results[name] = result.figures
        if transcripts:
            rows += [(name, *row) for row in result.transcripts()]
        del result  # Its genes would otherwise stay in memory beside the next prediction's.

    figures = results if len(predictions) > 1 else next(iter(results.values()))
    if not output:
        click.echo(as_text(results), nl=False)
    for destination, text in (
        (output, as_text(results)),
        (json_path, json.dumps(figures, indent=2) + "\n"),
        (tsv, as_tsv(results)),
        (transcripts, tab_separated(rows)),
    ):
        if destination:
            with atomic_path(destination) as partial:
                partial.write_text(text, encoding="utf-8")


def _named(paths: Sequence[Path]) -> dict[str, Path]:
    """Each file by its name, or by its path where names repeat."""
    by_name = {click.format_filename(path.name): path for path in paths}
    return (
        by_name
        if len(by_name) == len(paths)
        else {click.format_filename(path): path for path in paths}
    )
