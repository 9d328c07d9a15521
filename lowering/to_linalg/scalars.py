"""Scalar regions are `arith` and `math` already, but npuc defines cases that MLIR leaves open."""

from collections.abc import Callable, Sequence
from typing import cast

from xdsl.dialects import arith
from xdsl.dialects.builtin import IndexType, IntegerType, i32, i64
from xdsl.ir import Block, BlockArgument, Operation

from ...dialects.loop.scalar_region import Load, Lookup
from ...dialects.tensor_types import Value, element_dtype
from .writer import Writer

ReadTable = Callable[[int, Value], Value]
"""Loads the element that lies a distance after the argument with that number."""


def inline(
    writer: Writer, block: Block, arguments: Sequence[Value], read_table: ReadTable
) -> list[Value]:
    """Write the ops of `block`, and return what it yields."""
    values: dict[Value, Value] = dict(zip(block.args, arguments, strict=True))
    *ops, end = block.ops
    for op in ops:
        operands = [values[operand] for operand in op.operands]
        if isinstance(op, Load):
            assert isinstance(op.table, BlockArgument)
            values[op.results[0]] = read_table(op.table.index, _as_index(writer, operands[1]))
        else:
            values[op.results[0]] = _write(writer, op, operands)
    return [values[operand] for operand in end.operands]


def _write(writer: Writer, op: Operation, operands: list[Value]) -> Value:
    result_type = op.results[0].type
    match op:
        case Lookup():
            return writer.load(writer.constant(op.entries.data), _as_index(writer, *operands))
        case arith.DivSIOp() | arith.DivUIOp() | arith.RemSIOp() | arith.RemUIOp():
            return _divide(writer, op, *operands)
        case arith.ShLIOp() | arith.ShRUIOp() | arith.ShRSIOp():
            return _shift(writer, op, *operands)
        case arith.FPToSIOp() | arith.FPToUIOp() if element_dtype(result_type).itemsize < 4:
            wide = writer.result(arith.FPToSIOp(operands[0], i32))  # So that it wraps.
            return writer.result(arith.TruncIOp(wide, cast(IntegerType, result_type)))
        case _:
            return _like(writer, op, *operands)


def _like(writer: Writer, op: Operation, *operands: Value) -> Value:
    return writer.result(
        op.create(operands=operands, result_types=op.result_types, properties=op.properties)
    )


def _as_index(writer: Writer, unsigned: Value) -> Value:
    wide = unsigned if unsigned.type == i64 else writer.result(arith.ExtUIOp(unsigned, i64))
    return writer.result(arith.IndexCastOp(wide, IndexType()))


def _divide(writer: Writer, op: Operation, a: Value, b: Value) -> Value:
    """Dividing by 0, or the lowest integer by -1, would trap. The quotient is then `a * b`."""
    traps = writer.result(arith.CmpiOp(b, writer.integer(0, b.type), "eq"))
    if isinstance(op, arith.DivSIOp | arith.RemSIOp):
        negates = writer.result(arith.CmpiOp(b, writer.integer(-1, b.type), "eq"))
        traps = writer.result(arith.OrIOp(traps, negates))
    divisor = writer.result(arith.SelectOp(traps, writer.integer(1, b.type), b))
    result = _like(writer, op, a, divisor)
    if isinstance(op, arith.RemSIOp | arith.RemUIOp):
        return result
    return writer.result(arith.SelectOp(traps, writer.result(arith.MuliOp(a, b)), result))


def _shift(writer: Writer, op: Operation, a: Value, b: Value) -> Value:
    """A shift by the whole width or more moves every bit out."""
    last = writer.integer(8 * element_dtype(b.type).itemsize - 1, b.type)
    shifted = _like(writer, op, a, writer.result(arith.MinUIOp(b, last)))
    if isinstance(op, arith.ShRSIOp):
        return shifted
    fits = writer.result(arith.CmpiOp(b, last, "ule"))
    return writer.result(arith.SelectOp(fits, shifted, writer.integer(0, b.type)))
