"""`--load`, which every command has."""

from argparse import ArgumentParser
from collections.abc import Generator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

from ..api.plugins import load_installed, load_plugin
from ..extensions import active_plugins, added, added_classes
from .output import log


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


def note_unplaced_passes() -> None:
    """Or a misspelt `after` would pass for a pass that changes nothing."""
    if not active_plugins():
        return
    from xdsl.passes import ModulePass

    from ..rewrites.pipeline import Placement

    placed = {placement.name for placement in added(Placement)}
    for cls in added_classes(ModulePass):
        if cls.name not in placed:
            log(f"pass {cls.name} has no `before` or `after`, so only npuc-opt can run it")


def files_to_load(argv: Sequence[str] | None) -> list[Path]:
    """Ahead of the other flags, for a parser that must know the passes."""
    parser = ArgumentParser(prog="npuc-opt", add_help=False)
    add_load(parser)
    return parser.parse_known_args(argv)[0].load
