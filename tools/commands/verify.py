"""Compare two models, or one with its program, and name the first tensor or step to differ."""

from argparse import ArgumentParser, Namespace
from dataclasses import asdict
from pathlib import Path

from ...api.compare import compare
from ...api.graph import Graph, load
from ...dialects.function import main_function
from ...dialects.loop import is_lowered
from ...errors import Error, blaming
from ...rewrites.settings import set_target
from ...targets.files import load_target
from .. import options
from ..named_values import blaming_flags, given_shapes
from ..output import Table, print_tables


def add_arguments(parser: ArgumentParser) -> None:
    options.add_model(parser)
    parser.add_argument(
        "other",
        type=Path,
        nargs="?",
        metavar="OTHER",
        help="the model to compare it with (default: MODEL, in the native engine)",
    )
    parser.add_argument(
        "--engine",
        choices=options.ENGINES,
        help="compile OTHER and run it in this engine",
    )
    parser.add_argument(
        "--target", help="compile OTHER for this (default: the one that it names, or cpu)"
    )
    options.add_inputs(parser)
    options.add_json(parser)


def execute(args: Namespace) -> None:
    model = options.load_model(args)
    engine = args.engine or (None if args.other and not args.target else "native")
    other = _load_other(args) if args.other else model
    if args.target:
        other = _for_target(other, args.target)
    comparison = compare(model, other, options.given_feeds(args), engine=engine)
    if args.json:
        print_tables(Table("comparison", "Comparison", [asdict(comparison)]), as_json=True)
    else:
        print(comparison)
    if comparison.verdict != "same":
        outcome = "differ" if comparison.verdict == "different" else "were not compared"
        raise Error(f"{args.model} and {args.other or 'its program'} {outcome}")


def _for_target(graph: Graph, name: str) -> Graph:
    if is_lowered(main_function(graph.module)):
        raise Error("--target: loop IR is compiled already, and runs as it stands")
    target = load_target(name)
    if target.portable:
        raise Error(f"--target: {target.name} is no processor; name one, such as cpu")
    module = graph.module.clone()
    set_target(module, target)
    return Graph(module)


def _load_other(args: Namespace) -> Graph:
    """It is run at the shapes of the first. A `.tflite` file has to be read for them."""
    shapes = given_shapes(args) if args.other.suffix.lower() == ".tflite" else None
    if not args.output_tensor and not shapes:
        return load(args.other)
    with blaming("OTHER"), blaming_flags():
        return load(args.other, input_shapes=shapes, outputs=args.output_tensor)
