"""Shrink a model for as long as a command still fails on it."""

import shlex
import subprocess
from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from ...api.reduce import Excerpts, shrink
from ...dialects.names import describe
from ...dialects.nn import NN
from ...errors import Error
from ...formats.files import check_folder_writable
from .. import options
from ..output import log

_PLACEHOLDER = "{}"


def add_arguments(parser: ArgumentParser) -> None:
    options.add_model(parser)
    parser.add_argument(
        "-o", "--output", type=Path, required=True, metavar="OUT", help="an .onnx or .mlir file"
    )
    parser.add_argument(
        "--test",
        required=True,
        metavar="COMMAND",
        help="a command that fails on the model, with {} for its path; no shell runs it",
    )
    parser.add_argument(
        "--message", default="", metavar="TEXT", help="count only failures that print this"
    )
    parser.add_argument(
        "--timeout",
        type=options.positive,
        default=600,
        metavar="SECONDS",
        help="end a run of the command after this long, and count it as no failure (default: 600)",
    )
    options.add_inputs(parser)


def execute(args: Namespace) -> None:
    command = _words(args.test)
    if args.output.suffix.lower() not in (".onnx", ".mlir"):
        raise Error(f"cannot write {args.output}: a graph is saved as .onnx or .mlir")
    check_folder_writable(args.output.parent)
    graph = options.load_model(args)
    excerpts = Excerpts(graph, options.given_feeds(args))
    with TemporaryDirectory(prefix="npuc-reduce-") as folder:
        path = Path(folder, f"trial{args.output.suffix}")
        graph.save(path)
        if not (status := _failure(command, path, args)):
            how = f" with {args.message!r}" if args.message else ""
            raise Error(f"the command does not fail{how} on {args.model} within {args.timeout} s")

        def fails(nodes: Sequence[NN]) -> bool:
            try:
                excerpts.of(nodes).save(path)
            except Error as error:
                log(f"{len(nodes)} nodes: not a model: {error}")
                return False
            is_alike = _failure(command, path, args) == status
            log(f"{len(nodes)} nodes: {'fails' if is_alike else 'does not fail'}")
            return is_alike

        kept = shrink(excerpts.nodes, fails)
    (graph if len(kept) == len(excerpts.nodes) else excerpts.of(kept)).save(args.output)
    print(f"{len(kept)} of {len(excerpts.nodes)} nodes remain in {args.output}:")
    for op in kept:
        print(f"  {describe(op)}")


def _words(command: str) -> list[str]:
    try:
        words = shlex.split(command)
    except ValueError as error:
        raise Error(f"--test: {error}") from None
    if not any(_PLACEHOLDER in word for word in words):
        raise Error(f"--test: the command needs {_PLACEHOLDER} where the model's path goes")
    return words


def _failure(command: Sequence[str], model: Path, args: Namespace) -> int:
    """The command's exit status, or 0 for a failure that does not count."""
    words = [word.replace(_PLACEHOLDER, str(model)) for word in command]
    try:
        done = subprocess.run(
            words, stdin=subprocess.DEVNULL, capture_output=True, timeout=args.timeout, check=False
        )
    except subprocess.TimeoutExpired:
        return 0
    except OSError as error:
        raise Error(f"--test: cannot run {words[0]}: {error.strerror}") from error
    printed = (done.stdout + done.stderr).decode(errors="replace")
    return done.returncode if args.message in printed else 0
