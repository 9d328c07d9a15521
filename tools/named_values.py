"""Flags of the form NAME=VALUE. Unlike `options`, this loads no engine."""

import os
import re
from argparse import ArgumentParser, ArgumentTypeError
from collections.abc import Iterable
from pathlib import Path
from typing import TypeVar

from ..errors import Error
from ..kernels.arrays import Ints

T = TypeVar("T")


def add_shape(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--shape",
        type=_named_shape,
        action="append",
        default=[],
        metavar="NAME=1x3x224x224",
        help="fix the shape of an input (repeatable)",
    )


def by_name(flag: str, pairs: Iterable[tuple[str, T]]) -> dict[str, T]:
    values: dict[str, T] = {}
    for name, value in pairs:
        if name in values:
            raise Error(f"{flag} is given twice for {name!r}")
        values[name] = value
    return values


def _named_shape(text: str) -> tuple[str, Ints]:
    """`NAME=` alone is a scalar."""
    match = re.fullmatch(r"(.+)=([0-9]+(?:x[0-9]+)*)?", text)
    if match is None:
        raise ArgumentTypeError(f"expected NAME=1x3x224x224, not {text!r}")
    return match[1], tuple(map(int, match[2].split("x"))) if match[2] else ()


def named_file(text: str) -> tuple[str, Path]:
    name, _, file = text.partition("=")
    if not (name and file):
        raise ArgumentTypeError(f"expected NAME=FILE, not {text!r}")
    return name, Path(os.path.expanduser(file))  # Shells leave a ~ after = alone.
