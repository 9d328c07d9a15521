"""Show what runs where and why, with estimated cycles and memory, in one HTML file."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from ...api.compiler import context_for
from ...api.report import survey
from ...errors import blaming
from ...formats.files import writing
from .. import options
from ..output import log, print_tables
from ..report.page import page
from ..report.tables import all_tables, brief_tables


def add_arguments(parser: ArgumentParser) -> None:
    options.add_model(parser)
    parser.add_argument(
        "-o", "--output", type=Path, metavar="OUT.html", help="the page (default: text only)"
    )
    parser.add_argument(
        "--target", default="cpu", help="a shipped target or a .yaml file (default: cpu)"
    )
    options.add_disable(parser)
    options.add_rounding(parser)
    options.add_json(parser)


def execute(args: Namespace) -> None:
    context = context_for(args.target, args.disable, round_activations=args.round_activations)
    graph = options.load_model(args)
    with blaming(f"cannot lay out {args.model} as a build"):
        found = survey(graph, context)
    if args.output is not None:
        with writing(args.output) as stream:
            stream.write(page(found, args.model.name).encode())
        log(f"wrote {args.output}")
    print_tables(*(all_tables if args.json else brief_tables)(found), as_json=args.json)
