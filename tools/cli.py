"""The entry point of `npuc`."""

from collections.abc import Sequence

from .process import PIPE_CLOSED, exit_status, take_over_process


def main(argv: Sequence[str] | None = None) -> int:
    if argv is None:
        take_over_process()
    from .subcommands import execute  # Only now, as Ctrl-C may come while it loads.

    return exit_status("npuc", lambda: execute(argv), on_closed_pipe=PIPE_CLOSED)
