"""Write a smaller model that computes the same thing."""

from argparse import ArgumentParser, Namespace
from functools import partial
from pathlib import Path

from ...api.graph import Graph
from ...api.optimize import optimize_in_place, output_opset
from ...errors import Error
from ...rewrites.report import Report
from .. import options
from ..optimizer_tables import (
    check_node,
    measure,
    measure_source,
    miss_table,
    opset_table,
    rule_tables,
    size_table,
    verification_tables,
)
from ..output import log, print_tables


def add_arguments(parser: ArgumentParser) -> None:
    options.add_model(parser)
    parser.add_argument(
        "-o", "--output", type=Path, required=True, metavar="OUT", help="an .onnx or .mlir file"
    )
    parser.add_argument(
        "--target", default="onnx", help="a shipped target or a .yaml file (default: onnx)"
    )
    parser.add_argument(
        "--opset",
        type=int,
        metavar="N",
        help="the opset to write, 11 or later (default: the model's, or 13)",
    )
    parser.add_argument(
        "--no-verify", action="store_true", help="check neither the rewrites nor the result"
    )
    parser.add_argument(
        "--explain",
        nargs="?",
        const="",
        metavar="NODE",
        help="list the rules that nearly fired and why they did not, or all those tried on NODE",
    )
    options.add_inputs(parser)
    options.add_disable(parser)
    options.add_json(parser)


def execute(args: Namespace) -> None:
    if args.input and args.no_verify:
        raise Error("--input is for verification, which --no-verify switches off")
    graph = options.load_model(args)
    if args.explain:
        check_node(graph, args.explain)
    before = measure_source(graph, args.model, is_cut=bool(args.output_tensor))
    outcome = optimize_in_place(
        graph,
        target=args.target,
        opset=args.opset,
        verify=not args.no_verify,
        disable=args.disable,
        feeds=options.given_feeds(args),
    )
    graph.save(args.output)
    log(f"wrote {args.output}")
    loops, totals = rule_tables(outcome.report)
    tables = [loops, totals] if args.json else [loops]
    tables += [size_table(before, measure(graph, args.output)), *verification_tables(outcome)]
    if args.explain is not None:
        opset = output_opset(graph, args.opset)
        tables.append(miss_table(graph, outcome.report, args.explain, opset))
        if not args.explain:
            later = opset_table(graph, outcome.report, opset, partial(_try_opset, args))
            tables += [later] if later.rows or args.json else []
    print_tables(*tables, as_json=args.json)


def _try_opset(args: Namespace, graph: Graph, opset: int) -> Report:
    return optimize_in_place(
        graph, target=args.target, opset=opset, verify=False, disable=args.disable
    ).report
