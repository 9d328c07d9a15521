"""Compare two models, and name the first tensor that differs."""

from argparse import ArgumentParser, Namespace
from dataclasses import asdict
from pathlib import Path

from ...api.compare import compare
from ...api.graph import Graph, load
from ...errors import Error, blaming
from .. import options
from ..named_values import blaming_flags
from ..output import Table, print_tables


def add_arguments(parser: ArgumentParser) -> None:
    options.add_model(parser)
    parser.add_argument("other", type=Path, metavar="OTHER", help="the model to compare it with")
    options.add_inputs(parser)
    options.add_json(parser)


def execute(args: Namespace) -> None:
    comparison = compare(options.load_model(args), _load_other(args), options.given_feeds(args))
    if args.json:
        print_tables(Table("comparison", "Comparison", [asdict(comparison)]), as_json=True)
    else:
        print(comparison)
    if comparison.verdict != "same":
        outcome = "differ" if comparison.verdict == "different" else "were not compared"
        raise Error(f"{args.model} and {args.other} {outcome}")


def _load_other(args: Namespace) -> Graph:
    """It is run at the shapes of the first."""
    if not args.output_tensor:
        return load(args.other)
    with blaming("OTHER"), blaming_flags():
        return load(args.other, outputs=args.output_tensor)
