"""`--load`, which every command has."""

from argparse import ArgumentParser
from collections.abc import Generator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

from ..api.plugins import load_installed, load_plugin


def add_load(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--load",
        "--rules",
        type=Path,
        action="append",
        default=[],
        metavar="FILE.py",
        help="load a plugin: rules, passes, ops, routes or emitters (repeatable)",
    )


@contextmanager
def loading(files: Sequence[Path]) -> Generator[None]:
    load_installed()
    with ExitStack() as loaded:
        for file in files:
            loaded.enter_context(load_plugin(file))
        yield


def files_to_load(argv: Sequence[str] | None) -> list[Path]:
    """Ahead of the other flags, for a parser that must know the passes."""
    parser = ArgumentParser(prog="npuc-opt", add_help=False)
    add_load(parser)
    return parser.parse_known_args(argv)[0].load
