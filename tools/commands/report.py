"""Show what runs where and why, with cycles, flash and RAM, in one HTML file."""

from argparse import ArgumentParser, Namespace
from dataclasses import replace
from pathlib import Path

from ...dialects.names import nodes_of
from ...errors import Error, blaming
from ...formats.files import writing
from .. import build_options, options
from ..output import log, print_tables


def add_arguments(parser: ArgumentParser) -> None:
    options.add_model(parser)
    parser.add_argument(
        "-o", "--output", type=Path, metavar="OUT.html", help="the page (default: text only)"
    )
    build_options.add_arguments(parser)
    parser.add_argument(
        "--errors",
        type=Path,
        metavar="FILE.json",
        help="each layer's quantization error, from `npuc quantize --json` or a flow's report "
        "(default: the report beside the model, if a flow wrote both)",
    )
    parser.add_argument(
        "--vela", action="store_true", help="show the figures of Arm's Vela in place of estimates"
    )
    parser.add_argument("--vela-config", type=Path, metavar="FILE.ini", help="(default: Arm's)")
    parser.add_argument("--vela-system", metavar="NAME", help="(default: the target's)")
    parser.add_argument("--vela-memory-mode", metavar="NAME", help="(default: the target's)")
    options.add_json(parser)


def execute(args: Namespace) -> None:
    from ...api.build import make_io_native
    from ...api.layer_errors import errors_beside, read_errors
    from ...api.report import built_footprint, survey
    from ...api.vela import Vela
    from ..flow.file import REPORT_FILE
    from ..report.page import page
    from ..report.tables import all_tables, brief_tables

    context = build_options.context_of(args)
    settings = args.vela_config, args.vela_system, args.vela_memory_mode
    if any(settings) and not args.vela:
        raise Error("--vela-config, --vela-system and --vela-memory-mode need --vela")
    vela = Vela.for_target(context.target, *settings) if args.vela else None
    graph = options.load_model(args)
    if args.errors:
        errors = read_errors(args.errors)
        if errors.keys().isdisjoint(nodes_of(graph.module.walk())):
            raise Error(f"{args.errors} names no node of {args.model}")
    else:
        errors = errors_beside(args.model, args.model.parent / REPORT_FILE)
    with blaming(f"cannot lay out {args.model} as a build"):
        if args.io == "native":
            make_io_native(graph.module, context)
        built = built_footprint(graph, context, build_options.cpu_options(args))
        found = survey(graph, context, errors, vela)
    found = replace(found, footprint=built or found.footprint)
    if args.output is not None:
        with writing(args.output) as stream:
            stream.write(page(found, args.model.name).encode())
        log(f"wrote {args.output}")
    print_tables(*(all_tables if args.json else brief_tables)(found), as_json=args.json)
