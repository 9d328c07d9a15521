"""Run a model, on seeded random inputs where none are given."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

import numpy as np

from ...api.compare import flattened
from ...api.program import signature_of
from ...dialects.function import main_function, output_names
from ...dialects.loop import is_lowered
from ...dialects.names import tensor_names
from ...errors import Error, blaming
from ...kernels.arrays import F64, Array
from .. import options
from ..array_files import write_arrays
from ..output import Row, Table, log, print_tables


def add_arguments(parser: ArgumentParser) -> None:
    options.add_model(parser)
    options.add_inputs(parser)
    parser.add_argument("-o", "--output", type=Path, metavar="OUT.npz", help="save the outputs")
    parser.add_argument(
        "--dump",
        type=Path,
        metavar="ALL.npz",
        help="save every tensor of the model, by its name",
    )
    options.add_engine(parser)
    options.add_compile_options(parser)
    options.add_json(parser)


def execute(args: Namespace) -> None:
    given = options.given_feeds(args)
    program = options.compile_model(args)
    feeds = options.feeds_for(program, given)
    outputs = program.run(feeds)
    if args.dump is not None:
        with blaming("--dump"):
            tensors = _every_tensor(args, feeds)
        write_arrays(args.dump, tensors)
        log(f"wrote {len(tensors)} tensors to {args.dump}")
    if args.output is not None:
        write_arrays(args.output, outputs)
        log(f"wrote {args.output}")
    rows = [_summary(name, array) for name, array in outputs.items()]
    print_tables(Table("outputs", "Outputs", rows), as_json=args.json)


def _every_tensor(args: Namespace, feeds: dict[str, Array]) -> dict[str, Array]:
    """From a second program, which has them all as outputs and so fuses none away."""
    graph = options.load_model(args)
    function = main_function(graph.module)
    if is_lowered(function):
        raise Error("loop IR has buffers, not tensors; run the model that it was lowered from")
    computed = (name for op in function.body.ops for name in tensor_names(op) if name)
    names = list(dict.fromkeys([*computed, *output_names(function)]))
    program = options.compile_source(args, graph, args.engine, outputs=names)
    used = {name: array for name, array in feeds.items() if name in signature_of(program).inputs}
    return feeds | dict(flattened(program.run(used).items()))


def _summary(name: str, array: Array) -> Row:
    low = mean = high = None
    if array.size and not np.iscomplexobj(array):
        values = array.astype(F64)
        with np.errstate(all="ignore"):
            low, mean, high = float(values.min()), float(values.mean()), float(values.max())
    described = {"name": name, "type": array.dtype.name, "shape": array.shape}
    return {**described, "min": low, "mean": mean, "max": high}
