"""Flags that name the tensors of a model. Unlike `options`, this loads no engine."""

import os
import re
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Generator, Iterable
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

from ..api.input_shapes import Dims, InputShapes
from ..errors import Error

T = TypeVar("T")

_FLAGS = {"input_shapes": "--shape", "outputs": "--output-tensor"}
"""The flag for each argument of `load`."""


def add_narrowing(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--shape",
        type=_named_shape,
        action="append",
        default=[],
        metavar="NAME=1x3x224x224",
        help="fix an input's shape, where ? leaves a dim open, or a dim by its name (repeatable)",
    )
    parser.add_argument(
        "--output-tensor",
        action="append",
        metavar="NAME",
        help="make any tensor an output, and leave out all that is then unused (repeatable)",
    )


def given_shapes(args: Namespace) -> InputShapes | None:
    return by_name("--shape", args.shape) or None


@contextmanager
def blaming_flags() -> Generator[None]:
    """Where an `Error` from this block blames an argument of `load`, name its flag."""
    try:
        yield
    except Error as error:
        culprit, colon, problem = str(error).partition(": ")
        error.args = (f"{_FLAGS.get(culprit, culprit)}{colon}{problem}",)
        raise


def by_name(flag: str, pairs: Iterable[tuple[str, T]]) -> dict[str, T]:
    values: dict[str, T] = {}
    for name, value in pairs:
        if name in values:
            raise Error(f"{flag} is given twice for {name!r}")
        values[name] = value
    return values


def _named_shape(text: str) -> tuple[str, Dims]:
    """`NAME=` alone is a scalar."""
    name, _, shape = text.rpartition("=")
    dims = parse_dims(shape) if shape else ()
    if not name or dims is None:
        raise ArgumentTypeError(f"expected NAME=1x3x224x224, not {text!r}")
    return name, dims


def parse_dims(text: str) -> Dims | None:
    """From such as `?x3x224x224`. None if the text is not of that form."""
    parts = text.split("x")
    if not all(re.fullmatch(r"[0-9]{1,18}|\?", part) for part in parts):
        return None
    return tuple(None if part == "?" else int(part) for part in parts)


def named_file(text: str) -> tuple[str, Path]:
    name, _, file = text.partition("=")
    if not (name and file):
        raise ArgumentTypeError(f"expected NAME=FILE, not {text!r}")
    return name, Path(os.path.expanduser(file))  # Shells leave a ~ after = alone.
