"""The entry point of `npuc-opt`."""

from collections.abc import Sequence

from .process import exit_status, take_over_process


def main(args: Sequence[str] | None = None) -> int:
    if args is None:
        take_over_process()
    from .opt_driver import execute  # Only now, as Ctrl-C may come while it loads.

    return exit_status("npuc-opt", lambda: execute(args), on_closed_pipe=0)
