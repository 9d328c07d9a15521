"""Run a model, on seeded random inputs where none are given."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

import numpy as np

from ...kernels.arrays import F64, Array
from .. import options
from ..array_files import write_arrays
from ..output import Row, Table, log, print_tables


def add_arguments(parser: ArgumentParser) -> None:
    options.add_model(parser)
    options.add_inputs(parser)
    parser.add_argument("-o", "--output", type=Path, metavar="OUT.npz", help="save the outputs")
    options.add_engine(parser)
    options.add_compile_options(parser)
    options.add_json(parser)


def execute(args: Namespace) -> None:
    given = options.given_feeds(args)
    program = options.compile_model(args)
    outputs = program.run(options.feeds_for(program, given))
    if args.output is not None:
        write_arrays(args.output, outputs)
        log(f"wrote {args.output}")
    rows = [_summary(name, array) for name, array in outputs.items()]
    print_tables(Table("outputs", "Outputs", rows), as_json=args.json)


def _summary(name: str, array: Array) -> Row:
    low = mean = high = None
    if array.size and not np.iscomplexobj(array):
        values = array.astype(F64)
        with np.errstate(all="ignore"):
            low, mean, high = float(values.min()), float(values.mean()), float(values.max())
    described = {"name": name, "type": array.dtype.name, "shape": array.shape}
    return {**described, "min": low, "mean": mean, "max": high}
