"""Write the files to deploy a model: an object file and a C header, `.tflite`, or TOSA."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from .. import options
from ..output import Table, log, print_tables
from ..program_tables import plan_table


def add_arguments(parser: ArgumentParser) -> None:
    options.add_model(parser)
    parser.add_argument(
        "-o", "--output", type=Path, required=True, metavar="DIR", help="the folder to write"
    )
    parser.add_argument("--target", default="cpu", help="what to build for (default: cpu)")
    parser.add_argument(
        "--format", choices=("tflite", "tosa"), help="what to write (default: the target's own)"
    )
    parser.add_argument(
        "--io",
        choices=("model", "native"),
        default="model",
        help="native: inputs and outputs are integer codes, and images channels-last",
    )
    parser.add_argument(
        "--triple", help="x86_64-linux-gnu or aarch64-linux-gnu (default: this machine's)"
    )
    parser.add_argument(
        "--cpu",
        metavar="NAME",
        help="such as x86-64-v3, cortex-a55 or native (default: x86-64-v2, or any Armv8-A)",
    )
    options.add_disable(parser)
    options.add_rounding(parser)
    options.add_goal(parser)
    options.add_json(parser)


def execute(args: Namespace) -> None:
    from ...api.build import build
    from ...api.compiler import context_for
    from ...formats.tflite.writer.subgraph import Subgraph
    from ..tflite_tables import tflite_tables

    context = context_for(
        args.target,
        args.disable,
        round_activations=args.round_activations,
        optimize_for=args.optimize_for,
        arena_bytes=args.arena_bytes,
    )
    graph = options.load_model(args)
    built = build(
        graph, context, args.output, args.triple, args.cpu, format=args.format, io=args.io
    )
    log(f"wrote {args.output}")
    files = [{"file": f.name, "bytes": f.stat().st_size} for f in sorted(args.output.iterdir())]
    tables = [Table("files", "Files", files, {"bytes": ","})]
    if isinstance(built, Subgraph):
        tables = [*tflite_tables(built), *tables]
    elif built is not None:
        row = {"triple": built.cpu.triple, "cpu": built.cpu.name, "arena_bytes": built.arena_bytes}
        summary = Table("build", "Built for", [row], {"arena_bytes": ","})
        tables = [plan_table(built.plan), summary, *tables]
    print_tables(*tables, as_json=args.json)
