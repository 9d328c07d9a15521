"""Run the steps of a YAML file: optimize, quantize, compress."""

import json
from argparse import ArgumentParser, Namespace
from pathlib import Path

from .. import options
from ..output import Table, print_tables


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("file", type=Path, metavar="run.yaml", help="the model, data and steps")
    parser.add_argument(
        "--check", action="store_true", help="check the file, its model and its data; run nothing"
    )
    options.add_json(parser)


def execute(args: Namespace) -> None:
    # On demand, so that the other commands do not pay for the quantizer.
    from ..flow.file import read_flow
    from ..flow.runner import run_flow

    flow = read_flow(args.file)
    if args.check:
        rows = [
            {"step": name, "options": json.dumps(action.options)} for name, action in flow.steps
        ]
        print_tables(Table("steps", "Steps that would run", rows), as_json=args.json)
    else:
        run_flow(flow, as_json=args.json)
