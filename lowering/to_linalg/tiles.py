"""Tile ops as `linalg.generic`. One that accumulates is three: a fill, the sum and the epilogue."""

from collections.abc import Sequence

from xdsl.dialects import arith, memref
from xdsl.dialects.builtin import AffineMapAttr, i32
from xdsl.dialects.linalg.attrs import IteratorTypeAttr
from xdsl.dialects.linalg.ops import GenericOp, IndexOp, YieldOp
from xdsl.ir import Block, Region
from xdsl.ir.affine import AffineExpr, AffineMap

from ...dialects import loop
from ...dialects.loop.scalar_region import scalar_type, to_region
from ...dialects.tensor_types import Value
from ...kernels import scalar
from ...kernels.arrays import F32, I32, U32, DType, Ints
from ...kernels.reduce import identity
from ...kernels.scalar import Formula, Scalar
from .scalars import inline
from .writer import Writer, numbers


def write_tile(writer: Writer, op: loop.TileOp) -> None:
    kept, summed = op.axes()
    axes = [*kept, *summed]
    # Each operand gets all the axes, with a stride of 0 on those that it does not vary along.
    views = [
        loop.View.of(operand).with_axes([(axis.extent, axis.strides[i]) for axis in axes])
        for i, operand in enumerate(op.operands)
    ]
    outs = views[: len(op.outs)]
    ins = views[len(op.outs) :]
    if not isinstance(op, loop.Accumulating):
        region = op.body if isinstance(op, loop.Map) else _region(op.formula, ins)
        _generic(writer, ins, outs, region, len(kept))
        return

    def per_result(view: loop.View) -> loop.View:
        return view.with_axes(view.axes[: len(kept)])

    total = _accumulator(writer, op)
    repeated = total.with_axes([*total.axes, *((axis.extent, 0) for axis in summed)])
    factors = ins[: len(op.ins)]
    extras = [per_result(view) for view in ins[len(op.ins) :]]
    combiner = op.combiner if isinstance(op, loop.Reduce) else "add"
    start = scalar.constant(identity(combiner, total.dtype), total.dtype)
    _generic(writer, [], [total], to_region(Formula.of(start), []), len(kept))
    update = _update(op, combiner, [view.dtype for view in factors], len(axes))
    _generic(writer, factors, [repeated], update, len(kept))
    _generic(writer, [total, *extras], [per_result(outs[0])], op.epilogue, len(kept))
    writer.add(memref.DeallocOp.get(writer.values[total.buffer]))


def _region(formula: Formula, views: Sequence[loop.View]) -> Region:
    return to_region(formula, [view.dtype for view in views])


def _accumulator(writer: Writer, op: loop.Accumulating) -> loop.View:
    buffer = loop.Alloc(op.accumulator, op.shape).results[0]
    writer.values[buffer] = writer.allocate(op.accumulator, numbers(op.shape))
    return loop.View.of(buffer)


def _update(op: loop.Accumulating, combiner: str, factors: Sequence[DType], rank: int) -> Region:
    """The next total, from the factors, the total so far and the position on each axis."""
    is_packed = isinstance(op, loop.Compressed)
    types = [*factors, op.accumulator, *[I32] * (rank if is_packed else 0)]
    arguments = [scalar.argument(i, dtype) for i, dtype in enumerate(types)]
    elements = arguments[: len(factors)]
    total, *position = arguments[len(factors) :]
    if isinstance(op, loop.Compressed):
        term = _compressed_term(op, elements, position)
    else:
        term, *others = (element.astype(total.dtype) for element in elements)
        term = term * others[0] if others else term
    return to_region(Formula.of(scalar.apply(combiner, total, term)), types)


def _compressed_term(op: loop.Compressed, elements: list[Scalar], position: list[Scalar]) -> Scalar:
    a, word, scale, zero, *rest = elements
    if isinstance(op, loop.CompressedDot):
        *_, plane, byte = position
        lowest_bit = byte * 8 + plane * op.bits
        a = a.astype(F32) * rest[0]
    else:
        lowest_bit = position[-1] * op.bits
    on_top = scalar.apply("shl", word.astype(I32), lowest_bit * -1 + (32 - op.bits))
    on_top = on_top.astype(I32 if op.signed else U32)
    code = scalar.apply("shr", on_top, scalar.constant(32 - op.bits, on_top.dtype))
    return a * ((code.astype(F32) - zero.astype(F32)) * scale)


def _generic(
    writer: Writer, ins: Sequence[loop.View], outs: Sequence[loop.View], region: Region, kept: int
) -> None:
    """All the views have one shape, whose axes after the first `kept` are summed over.

    `region` takes an element of each of `ins`, and may go on with `outs` and then the position.
    """
    views = [*ins, *outs]
    rank = outs[0].rank
    used = _axes_used(views)
    windows = [
        writer.window(view.with_axes([view.axes[axis] for axis in axes]))
        for view, axes in zip(views, used, strict=True)
    ]
    maps = [AffineMap(rank, 0, tuple(map(AffineExpr.dimension, axes))) for axes in used]
    iterators = [IteratorTypeAttr.parallel()] * kept + [IteratorTypeAttr.reduction()] * (
        rank - kept
    )
    generic = GenericOp(
        windows[: len(ins)],
        windows[len(ins) :],
        Region(_body(writer, views, region.block)),
        [AffineMapAttr(each) for each in maps],
        iterators,
    )
    writer.add(generic).location = writer.location


def _axes_used(views: Sequence[loop.View]) -> list[Ints]:
    """A view drops the axes that it repeats along. linalg needs each axis in one operand."""
    axes = range(views[0].rank)
    used = [{axis for axis in axes if view.strides[axis] != 0} for view in views]
    used[0] |= set(axes).difference(*used)
    return [tuple(sorted(own)) for own in used]


def _body(writer: Writer, views: Sequence[loop.View], source: Block) -> Block:
    def read_table(number: int, distance: Value) -> Value:
        view = views[number]
        moves = [
            (writer.result(IndexOp(axis)), stride)
            for axis, stride in enumerate(numbers(view.strides))
            if stride
        ]
        place = writer.position(writer.start_of(view), moves)
        return writer.load(writer.flat(view.buffer), writer.result(arith.AddiOp(place, distance)))

    body = Block(arg_types=[scalar_type(view.dtype) for view in views])
    with writer.inside(body):
        arguments: list[Value] = list(body.args[: len(source.args)])
        for axis in range(len(source.args) - len(views)):
            arguments.append(writer.result(arith.IndexCastOp(writer.result(IndexOp(axis)), i32)))
        writer.add(YieldOp(*inline(writer, source, arguments, read_table)))
    return body
