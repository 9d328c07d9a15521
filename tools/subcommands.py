"""The `npuc` command. Each subcommand is a module in `commands/`."""

import logging
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from typing import Protocol

from ..errors import Error, reporting_limits
from ..version import __version__
from .commands import (
    bench,
    build,
    demo,
    flow,
    info,
    optimize,
    quantize,
    reduce,
    report,
    rules,
    run,
    tune,
    verify,
)
from .loading import add_load, loading, note_unplaced_passes
from .process import FAILED


class Command(Protocol):
    """A module in `commands/`. Its docstring is its help."""

    def add_arguments(self, parser: ArgumentParser) -> None: ...

    def execute(self, args: Namespace) -> None: ...


COMMANDS: dict[str, Command] = {
    "demo": demo,
    "info": info,
    "run": run,
    "bench": bench,
    "tune": tune,
    "optimize": optimize,
    "verify": verify,
    "reduce": reduce,
    "quantize": quantize,
    "flow": flow,
    "rules": rules,
    "report": report,
    "build": build,
}


def execute(argv: Sequence[str] | None) -> int:
    args = _parser().parse_args(argv)
    logging.basicConfig(format="%(message)s")
    logging.getLogger("npuc").setLevel(logging.INFO)
    try:
        with reporting_limits(), loading(args.load):
            note_unplaced_passes()
            COMMANDS[args.command].execute(args)
    except Error as error:
        print(f"npuc {args.command}: error: {error}", file=sys.stderr)
        return FAILED
    return 0


def _parser() -> ArgumentParser:
    # No abbreviations: each would be a spelling that a later flag could take away.
    parser = ArgumentParser(
        prog="npuc",
        description="An ONNX compiler for edge NPUs and the CPUs beside them.",
        allow_abbrev=False,
    )
    parser.add_argument("--version", action="version", version=f"npuc {__version__}")
    subparsers = parser.add_subparsers(dest="command", metavar="COMMAND", required=True)
    for name, command in COMMANDS.items():
        summary = command.__doc__
        subparser = subparsers.add_parser(
            name, help=summary, description=summary, allow_abbrev=False
        )
        command.add_arguments(subparser)
        add_load(subparser)
    return parser
