"""The flags that say what a build is for, which `build` and `report` share."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from typing import TYPE_CHECKING

from ..errors import Error
from . import options

if TYPE_CHECKING:
    from ..api.build_cpu import CpuOptions
    from ..rewrites.rule import Context


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--target", default="cpu", help="a shipped target or a .yaml file (default: cpu)"
    )
    parser.add_argument(
        "--io",
        choices=("model", "native"),
        default="model",
        help="native: inputs and outputs are integer codes, and images channels-last",
    )
    parser.add_argument(
        "--cpu",
        metavar="NAME",
        help="such as x86-64-v3, cortex-a55, cortex-m55 or native "
        "(default: x86-64-v2, any Armv8-A, or cortex-m4)",
    )
    parser.add_argument(
        "--ram",
        type=options.positive,
        metavar="BYTES",
        help="fit the arena, the inputs and the outputs in BYTES, or say what they need",
    )
    options.add_goal(parser, default=None)
    options.add_disable(parser)
    options.add_rounding(parser)


def context_of(args: Namespace) -> Context:
    from ..api.compiler import context_for

    if args.ram and args.arena_bytes:
        raise Error("give --ram or --arena-bytes, not both")
    return context_for(
        args.target,
        args.disable,
        round_activations=args.round_activations,
        optimize_for=args.optimize_for or "time",
        arena_bytes=args.arena_bytes,
    )


def cpu_options(args: Namespace) -> CpuOptions:
    from ..api.build_cpu import CpuOptions

    return CpuOptions(cpu=args.cpu, ram=args.ram, for_time=args.optimize_for == "time")
