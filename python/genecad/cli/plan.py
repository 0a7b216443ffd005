from pathlib import Path

import click

from genecad.cli._options import PATH, folder_option, options_of
from genecad.declare import parse_bases
from genecad.options import RunOptions


@click.command("plan")
@click.argument("genome", type=PATH)
@folder_option
@click.option(
    "--shard-size",
    type=parse_bases,
    metavar="BASES",
    default="100M",
    help="The most bases in a shard.",
)
@options_of(RunOptions)
def command(genome: Path, folder: Path, shard_size: int, quiet: bool) -> None:
    """Stage 2: divide a tokenized genome into shards."""
    from genecad.io.store import Store
    from genecad.progress import Progress
    from genecad.stages.plan import write_shards

    shards = write_shards(Store(genome, "genome"), folder, shard_size)
    Progress(quiet).say(f"{len(shards):,} shards: {folder}")
