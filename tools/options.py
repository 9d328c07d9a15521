"""Options that several subcommands share: each `add_*` declares flags, and a reader follows it."""

from __future__ import annotations

from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from ..api.graph import Graph, Source, load
from ..api.input_shapes import InputShapes
from ..api.random_feeds import complete_feeds
from ..dialects.tensor_types import tensor
from ..kernels.arrays import Array
from .array_files import read_array
from .named_values import add_narrowing, blaming_flags, by_name, given_shapes, named_file
from .output import log

if TYPE_CHECKING:  # It loads LLVM, which `npuc-opt` seldom needs.
    from ..api.program import Program

ENGINES = ("native", "numpy")


def add_model(parser: ArgumentParser) -> None:
    parser.add_argument(
        "model", type=Path, metavar="MODEL", help="an .onnx, .tflite, .mlir or .pt2 file"
    )
    add_narrowing(parser)


def load_model(args: Namespace) -> Graph:
    with blaming_flags():
        return load(args.model, input_shapes=given_shapes(args), outputs=args.output_tensor)


def add_inputs(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--input",
        type=named_file,
        action="append",
        default=[],
        metavar="NAME=FILE",
        help="read an input from .npy or .npz (repeatable); the others are seeded random values",
    )


def given_feeds(args: Namespace) -> dict[str, Array]:
    files: dict[str, Path] = by_name("--input", args.input)
    return {name: read_array(path, name) for name, path in files.items()}


def feeds_for(program: Program, given: Mapping[str, Array]) -> dict[str, Array]:
    from ..api.program import signature_of

    signature = signature_of(program)
    feeds = complete_feeds(signature.inputs, signature.defaults, given)
    for name, array in feeds.items():
        if name not in given:
            log(f"input {name!r}: random {tensor(array.dtype, array.shape)}")
    return feeds


def add_engine(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--engine",
        choices=ENGINES,
        default="native",
        help="generated vector code, or the NumPy interpreter (default: native)",
    )


def add_compile_options(parser: ArgumentParser) -> None:
    add_kernel_options(parser)
    add_goal(parser)


def add_kernel_options(parser: ArgumentParser) -> None:
    parser.add_argument("--target", default="cpu", help="what to compile for (default: cpu)")
    parser.add_argument(
        "--threads", type=positive, metavar="N", help="threads to run on (default: one per CPU)"
    )
    add_disable(parser)
    add_rounding(parser)


def add_goal(parser: ArgumentParser, default: str | None = "time") -> None:
    parser.add_argument(
        "--optimize-for",
        choices=("time", "memory"),
        default=default,
        help="the shortest run, or the smallest arena "
        f"(default: {default or 'time, but memory on a Cortex-M'})",
    )
    parser.add_argument(
        "--arena-bytes",
        type=positive,
        metavar="N",
        help="fit the arena in N bytes with the least extra work, or say what it needs",
    )


def add_rounding(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--round-activations",
        action="store_true",
        help="let products with compressed weights round their activations to int8",
    )


def add_disable(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--disable",
        type=_names,
        action="extend",
        default=[],
        metavar="NAME,...",
        help="switch off rules, routes or passes (repeatable)",
    )


def compile_source(
    args: Namespace,
    source: Source,
    engine: str,
    shapes: InputShapes | None = None,
    outputs: list[str] | None = None,
) -> Program:
    from ..api.program import compile

    return compile(
        source,
        target=args.target,
        engine=engine,
        threads=args.threads,
        input_shapes=shapes,
        outputs=outputs,
        disable=args.disable,
        round_activations=args.round_activations,
        optimize_for=args.optimize_for,
        arena_bytes=args.arena_bytes,
    )


def compile_model(args: Namespace) -> Program:
    """From the path, not from a graph, so that the program can come from the disk cache."""
    with blaming_flags():
        return compile_source(args, args.model, args.engine, given_shapes(args), args.output_tensor)


def add_json(parser: ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print JSON in place of tables")


def positive(text: str) -> int:
    if not text.isdecimal() or int(text) == 0:
        raise ArgumentTypeError(f"expected a positive whole number, not {text!r}")
    return int(text)


def _names(text: str) -> list[str]:
    return text.replace(",", " ").split()
