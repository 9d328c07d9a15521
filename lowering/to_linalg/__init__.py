"""`loop` IR in upstream MLIR's dialects. No compile imports this."""

from collections.abc import Sequence

import numpy as np
from xdsl.dialects import arith, cf, memref, scf
from xdsl.dialects.builtin import IndexType, ModuleOp, UnitAttr
from xdsl.dialects.func import FuncOp, ReturnOp
from xdsl.ir import Block, Operation, Region
from xdsl.rewriter import InsertPoint, Rewriter

from ...dialects import loop
from ...dialects.attributes import OUR_PREFIXES
from ...dialects.function import functions, input_names, make_function, output_names, returned
from ...dialects.loop.verifier import C_INTERFACE
from ...dialects.names import describe
from ...dialects.tensor_types import Value
from ...errors import Error, blaming
from ...kernels.arrays import I64
from .tiles import write_tile
from .writer import Writer, buffer_type, numbers


def convert_to_linalg(module: ModuleOp) -> None:
    """Replace every function, or raise an `Error` and leave the module as it was."""
    writer = Writer()
    converted = {function: _converted(writer, function) for function in functions(module)}
    for old, new in converted.items():
        Rewriter.replace_op(old, new)
    Rewriter.insert_op(list(writer.globals.values()), InsertPoint.at_start(module.body.block))
    module.attributes = {
        name: attr for name, attr in module.attributes.items() if not name.startswith(OUR_PREFIXES)
    }


def _converted(writer: Writer, function: FuncOp) -> FuncOp:
    if not loop.is_lowered(function):
        raise Error(f"@{function.sym_name.data} is not in the loop dialect; run `lower` first")
    body = Block()
    inputs = input_names(function)
    for name, argument in zip(inputs, function.args, strict=True):
        dtype, shape, _ = loop.layout_of(argument)
        with blaming(f"input {name!r}"):
            type = buffer_type(dtype, numbers(shape))
        writer.values[argument] = body.insert_arg(type, len(body.args))
    _write_block(writer, function.body.block, body, kept=returned(function))
    results = [writer.values[value] for value in returned(function)]
    converted = make_function(body, results, inputs, output_names(function))
    converted.sym_name = function.sym_name
    converted.attributes[C_INTERFACE] = UnitAttr()
    return converted


def _write_block(writer: Writer, source: Block, target: Block, kept: Sequence[Value] = ()) -> None:
    """The buffers that `source` makes are freed at its end, but for those `kept`."""
    with writer.inside(target):
        for op in source.ops:
            _write(writer, op)
        for op in source.ops:
            if isinstance(op, loop.Alloc) and op.results[0] not in kept:
                writer.add(memref.DeallocOp.get(writer.values[op.results[0]]))


def _write(writer: Writer, op: Operation) -> None:
    match op:
        case loop.Step():
            writer.location = op.location
            with blaming(describe(op)):
                _write_block(writer, op.body.block, writer.block)
        case loop.Rowwise():
            _write_block(writer, op.body.block, writer.block)
        case loop.Alloc():
            writer.values[op.results[0]] = writer.allocate(op.dtype, numbers(op.shape))
        case loop.Constant():
            writer.values[op.results[0]] = writer.constant(op.value.data)
        case loop.Sizes():
            writer.values[op.results[0]] = writer.constant(np.array(numbers(op.extents), I64))
        case loop.Iota():
            writer.values[op.results[0]] = writer.constant(
                np.arange(*numbers([op.count]), dtype=I64)
            )
        case loop.Parallel() if op.counts:
            _write_parallel(writer, op)
        case loop.Clip():
            _write_clip(writer, op)
        case loop.Loop():
            _write_for(writer, op, op.body.block.args)
        case loop.If():
            _write_if(writer, op)
        case loop.While():
            _write_while(writer, op)
        case loop.Assert():
            writer.add(cf.AssertOp(_flag_is(writer, op.failed, "eq"), op.message))
        case loop.TileOp():
            write_tile(writer, op)
        case loop.Call():
            raise Error(f"{op.callee.name} runs only in NumPy, so it has no form in linalg")
        case loop.ViewOp() | ReturnOp():
            pass  # Each user of a view takes the axes of it that it needs.
        case _:
            raise Error(f"{op.name} has no form in linalg")


def _write_parallel(writer: Writer, op: loop.Parallel) -> None:
    counts = [writer.index(count) for count in numbers(op.counts)]
    starts = [writer.index(0)] * len(counts)
    steps = [writer.index(1)] * len(counts)
    body = Block(arg_types=op.body.block.arg_types)
    writer.values.update(zip(op.body.block.args, body.args, strict=True))
    _write_block(writer, op.body.block, body)
    body.add_op(scf.ReduceOp())
    writer.add(scf.ParallelOp(starts, counts, steps, Region(body)))


def _write_for(writer: Writer, op: loop.Loop, counters: Sequence[Value]) -> None:
    if not counters:
        _write_block(writer, op.body.block, writer.block)
        return
    (count,) = numbers([loop.trip_count(counters[0])])
    body = Block(arg_types=[IndexType()])
    writer.values[counters[0]] = body.args[0]
    with writer.inside(body):
        _write_for(writer, op, counters[1:])
        writer.add(scf.YieldOp())
    writer.add(scf.ForOp(writer.index(0), writer.index(count), writer.index(1), [], body))


def _write_clip(writer: Writer, op: loop.Clip) -> None:
    position = writer.index(op.offset)
    for counter, step in op.terms:
        term = writer.add(arith.MuliOp(writer.values[counter], writer.index(step))).result
        position = writer.add(arith.AddiOp(position, term)).result
    writer.values[op.counter] = position
    (count,) = numbers(op.counts)
    is_inside = writer.add(arith.CmpiOp(position, writer.index(count), "ult")).result
    writer.add(scf.IfOp(is_inside, [], _body_of(writer, op)))


def _write_if(writer: Writer, op: loop.If) -> None:
    writer.add(scf.IfOp(_flag_is(writer, op.flag, "ne"), [], _body_of(writer, op)))


def _write_while(writer: Writer, op: loop.While) -> None:
    test = Block()
    with writer.inside(test):
        writer.add(scf.ConditionOp(_flag_is(writer, op.flag, "ne")))
    writer.add(scf.WhileOp([], [], Region(test), _body_of(writer, op)))


def _body_of(writer: Writer, op: loop.Conditional | loop.Clip) -> Region:
    body = Block()
    _write_block(writer, op.body.block, body)
    body.add_op(scf.YieldOp())
    return Region(body)


def _flag_is(writer: Writer, flag: Value, comparison: str) -> Value:
    """Compare the one element of `flag` with zero."""
    element = writer.load(writer.window(loop.View.of(flag).with_axes([])))
    return writer.result(arith.CmpiOp(element, writer.integer(0, element.type), comparison))
