"""Write the files to deploy a model: an object file and a C header, `.tflite`, or TOSA."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from .. import build_options, options
from ..output import Row, Table, log, print_tables

if TYPE_CHECKING:
    from ...api.build_cpu import CpuBuild


def add_arguments(parser: ArgumentParser) -> None:
    options.add_model(parser)
    parser.add_argument(
        "-o", "--output", type=Path, required=True, metavar="DIR", help="the folder to write"
    )
    build_options.add_arguments(parser)
    parser.add_argument(
        "--format", choices=("tflite", "tosa"), help="what to write (default: the target's own)"
    )
    parser.add_argument(
        "--triple", help="x86_64-linux-gnu or aarch64-linux-gnu (default: this machine's)"
    )
    parser.add_argument(
        "--stand-in",
        action="store_true",
        help="compile the NPU's regions for --cpu too, to run where there is no NPU",
    )
    options.add_json(parser)


def execute(args: Namespace) -> None:
    from ...api.build import build
    from ...api.build_cpu import CpuBuild
    from ..program_tables import plan_table
    from ..tflite_tables import tflite_tables

    context = build_options.context_of(args)
    cpu = replace(build_options.cpu_options(args), triple=args.triple, stand_in=args.stand_in)
    graph = options.load_model(args)
    built = build(graph, context, args.output, cpu, format=args.format, io=args.io)
    log(f"wrote {args.output}")
    files = [{"file": f.name, "bytes": f.stat().st_size} for f in sorted(args.output.iterdir())]
    tables = [Table("files", "Files", files, {"bytes": ","})]
    if isinstance(built, CpuBuild):
        tables = [plan_table(built.code.plan), _summary(built), *tables]
    elif built is not None:
        tables = [*tflite_tables(built), *tables]
    print_tables(*tables, as_json=args.json)


def _summary(built: CpuBuild) -> Table:
    code = built.code
    sizes = {"arena_bytes": code.arena_bytes, "ram_bytes": built.ram_bytes}
    if code.stack_bytes is not None:
        sizes = {"flash_bytes": built.flash_bytes, **sizes, "stack_bytes": code.stack_bytes}
    row: Row = {"triple": code.cpu.triple, "cpu": code.cpu.name, **sizes}
    title = "Built for"
    if built.regions:
        title += " (the CPU's share: without the regions' weights, commands, RAM and driver)"
    return Table("build", title, [row], dict.fromkeys(sizes, ","))
