"""The command line as a process of its own."""

import atexit
import os
import sys

from genecad.cli import main


def run() -> None:
    status = None

    @atexit.register  # Before any other handler, so that it runs after them all.
    def leave_at_once() -> None:
        """Python would take half a second to free PyTorch's objects one by one."""
        if status == 0:
            sys.stdout.flush()
            sys.stderr.flush()
            os._exit(0)

    try:
        main(prog_name="genecad")
    except SystemExit as ending:
        status = ending.code
        raise


if __name__ == "__main__":
    run()
