"""Write a smaller model that computes the same thing."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from ...api.optimize import optimize
from .. import options
from ..output import Row, Table, log, print_tables


def add_arguments(parser: ArgumentParser) -> None:
    options.add_model(parser)
    parser.add_argument(
        "-o", "--output", type=Path, required=True, metavar="OUT", help="an .onnx or .mlir file"
    )
    parser.add_argument("--target", default="onnx", help="what to optimize for (default: onnx)")
    parser.add_argument(
        "--opset", type=int, metavar="N", help="the opset to write (default: the model's, or 13)"
    )
    parser.add_argument(
        "--no-verify", action="store_true", help="do not compare the result with the original"
    )
    options.add_disable(parser)
    options.add_json(parser)


def execute(args: Namespace) -> None:
    graph = optimize(
        options.load_model(args),
        target=args.target,
        opset=args.opset,
        verify=not args.no_verify,
        disable=args.disable,
    )
    graph.save(args.output)
    log(f"wrote {args.output}")
    rows: list[Row] = [{"rule": name, "applied": count} for name, count in graph.applied.items()]
    print_tables(Table("rules", "Rules", rows), as_json=args.json)
