"""The `genecad` command. Each module here with a click command named `command` is a subcommand."""

import pkgutil
import signal
from importlib import import_module
from typing import Any

import click

from genecad.errors import GenecadError
from genecad.memory import collect_garbage_rarely, describe_shortage, keep_freed_memory
from genecad.version import __version__

# The other modules hold what several commands share.
SHARED_PREFIX = "_"
INTERRUPTED = 128 + signal.SIGINT


class Commands(click.Group):
    """Imports a subcommand only when it is needed, and turns expected failures into messages."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        names = (module.name for module in pkgutil.iter_modules(__path__))
        return sorted(
            name.replace("_", "-") for name in names if not name.startswith(SHARED_PREFIX)
        )

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.list_commands(ctx):
            return None
        return import_module(f"{__name__}.{cmd_name.replace('-', '_')}").command

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except GenecadError as error:
            raise click.ClickException(str(error)) from error
        except BrokenPipeError:
            raise  # click ends quietly, as `| head` expects.
        except Exception as error:
            if shortage := describe_shortage(error):
                raise click.ClickException(shortage) from error
            if not isinstance(error, OSError):
                raise
            place = f"{error.filename}: " if error.filename else ""
            raise click.ClickException(f"{place}{error.strerror or error}") from error
        except KeyboardInterrupt:
            click.echo("Interrupted.", err=True)
            ctx.exit(INTERRUPTED)


@click.group(
    "genecad",
    cls=Commands,
    context_settings={
        "help_option_names": ["-h", "--help"],
        "show_default": True,
        "max_content_width": 100,
    },
)
@click.version_option(__version__, message="genecad %(version)s")
def main() -> None:
    """Plant gene models from DNA alone, or with RNA-seq and proteins.

    Start with `genecad example -o out`, then `genecad predict -i genome.fa -o out`.
    """
    collect_garbage_rarely()
    keep_freed_memory()
