"""Operators that reshape, join, split, pad or fill."""

from collections.abc import Sequence

import numpy as np

from ....dialects import nn
from ....dialects.nn.shapes import normalize_axis
from ....dialects.tensor_types import Value, dtype, extents, static_shape
from ....errors import Error
from ....kernels.arrays import I64, U8, Ints, common_shape, is_integer
from .node import TO_NCHW, Node, rank_of, reads, reshaped
from .slicing import reversed_along, sliced


@reads("RESHAPE", options="Reshape")
def reshape(node: Node) -> Value:
    """The shape is an input if that is a vector, and otherwise an option."""
    x = node.moved(0)
    stated: Ints = node.option("new_shape") or ()
    if node.has(1) and rank_of(node.stored(1)) == 1:
        if nn.constant_value(node.stored(1)) is None:
            return nn.Reshape(x, nn.cast(node.stored(1), I64), allowzero=True).out
        return reshaped(x, node.ints(1))
    return reshaped(x, () if stated == (0,) else stated or node.output.shape)


@reads("SQUEEZE", options="Squeeze")
def squeeze(node: Node) -> Value:
    x = node.moved(0)
    axes = sorted({normalize_axis(axis, rank_of(x)) for axis in node.option("squeeze_dims") or ()})
    return nn.Squeeze(x, nn.ints(axes) if axes else None).out


@reads("EXPAND_DIMS")
def expand_dims(node: Node) -> Value:
    return nn.Unsqueeze(node.moved(0), nn.ints([node.integer(1)])).out


@reads("TRANSPOSE")
def transpose(node: Node) -> Value:
    x = node.moved(0)
    return nn.Transpose(x, tuple(normalize_axis(axis, rank_of(x)) for axis in node.ints(1))).out


@reads("CONCATENATION", options="Concatenation")
def concatenation(node: Node) -> Value:
    """Only the uint8 kernel rescales."""
    part = node.real if node.output.dtype == U8 else node.moved
    positions = range(len(node.inputs) or 1)
    if all(rank_of(node.stored(n)) == 4 for n in positions):
        node.follow_images(*positions)
    parts = [part(n) for n in positions]
    return nn.Concat(parts, node.axis(node.option("axis"), parts[0])).out


@reads("PACK", options="Pack")
def pack(node: Node) -> Value:
    axis = node.option("axis")
    count = max(node.option("values_count"), 1)
    parts = [nn.Unsqueeze(node.moved(n), nn.ints([axis])).out for n in range(count)]
    return nn.Concat(parts, axis).out


@reads("UNPACK", options="Unpack")
def unpack(node: Node) -> Sequence[Value]:
    axis = node.option("axis")
    parts = _split(node.moved(0), axis, [1] * _part_count(node, "num"))
    return [nn.Squeeze(part, nn.ints([axis])).out for part in parts]


@reads("SPLIT", options="Split")
def split(node: Node) -> Sequence[Value]:
    node.follow_images(1)
    x = node.moved(1)
    axis = node.axis(node.integer(0), x)
    count = _part_count(node, "num_splits")
    return _split(x, axis, [extents(x)[axis] // count] * count)


@reads("SPLIT_V", options="SplitV")
def split_v(node: Node) -> Sequence[Value]:
    node.follow_images(0)
    x = node.moved(0)
    axis = node.axis(node.integer(2), x)
    sizes = list(node.ints(1))
    if len(sizes) != _part_count(node, "num_splits"):
        raise Error(f"it has {len(sizes)} sizes for {len(node.outputs)} outputs")
    if -1 in sizes:
        sizes[sizes.index(-1)] = extents(x)[axis] - sum(sizes) - 1
    return _split(x, axis, sizes)


def _part_count(node: Node, option: str) -> int:
    if (count := node.option(option)) != len(node.outputs) or not count:
        raise Error(f"{option} is {count}, and it has {len(node.outputs)} outputs")
    return count


def _split(x: Value, axis: int, sizes: Sequence[int]) -> Sequence[Value]:
    return nn.Split(x, nn.ints(sizes), axis=axis, outputs=len(sizes)).results


def _margins(node: Node, position: int, count: int) -> tuple[Ints, Ints]:
    """What goes before and after each of `count` axes."""
    margins = node.ints(position)
    if len(margins) != 2 * count or min(margins, default=0) < 0:
        raise Error(f"input {position} must be {count} pairs of numbers that are not negative")
    axes = TO_NCHW if node.images else range(count)
    return tuple(margins[2 * n] for n in axes), tuple(margins[2 * n + 1] for n in axes)


@reads("PAD", "PADV2")
def pad(node: Node) -> Value:
    node.follow_images(0)
    x = node.moved(0)
    before, after = _margins(node, 1, rank_of(x))
    filler = _scalar(node.moved(2)) if node.has(2) else None
    return nn.Pad(x, nn.ints(before + after), filler).out


def _scalar(x: Value) -> Value:
    """A constant if it can be, even where the file has a code."""
    source = x.owner
    if isinstance(source, nn.NN):
        operands = [nn.constant_value(operand) for operand in source.operands]
        arrays = [array for array in operands if array is not None and array.size == 1]
        if arrays and len(arrays) == len(operands) and source.name == "quant.dequantize":
            x = nn.constant(source.evaluate(arrays)[0])
    return reshaped(x, ())


@reads("MIRROR_PAD", options="MirrorPad")
def mirror_pad(node: Node) -> Value:
    node.follow_images(0)
    x = node.moved(0)
    before, after = _margins(node, 1, rank_of(x))
    mode = node.choice("mode", "MirrorPadMode")
    if mode not in ("REFLECT", "SYMMETRIC"):
        raise Error(f"{mode} is unknown")
    margins = list(zip(before, after, extents(x), strict=True))
    if any(max(head, tail) > max(n - (mode == "REFLECT"), 0) for head, tail, n in margins):
        raise Error("its padding is wider than what it mirrors")
    if mode == "REFLECT":
        return nn.Pad(x, nn.ints(before + after), mode="reflect").out
    for axis, (head, tail, extent) in enumerate(margins):
        if head or tail:
            mirror = reversed_along(x, [axis])
            first = sliced(mirror, {axis: range(extent - head, extent)})
            last = sliced(mirror, {axis: range(tail)})
            x = nn.Concat([first] * (head > 0) + [x] + [last] * (tail > 0), axis).out
    return x


def _blocks(node: Node, x: Value) -> Ints:
    blocks = node.ints(1)
    if not 0 < len(blocks) < rank_of(x) or min(blocks) < 1:
        raise Error(f"{list(blocks)} are not blocks of {list(extents(x))}")
    return blocks


@reads("SPACE_TO_BATCH_ND")
def space_to_batch(node: Node) -> Value:
    x = node.moved(0)
    blocks = _blocks(node, x)
    count = len(blocks)
    before, after = _margins(node, 2, count)
    untouched = (0,) * (rank_of(x) - count - 1)
    x = nn.Pad(x, nn.ints((0, *before, *untouched, 0, *after, *untouched))).out
    batch, *dims = extents(x)
    coarse = [extent // block for extent, block in zip(dims, blocks, strict=False)]
    pairs = [extent for pair in zip(coarse, blocks, strict=True) for extent in pair]
    x = reshaped(x, [batch, *pairs, *dims[count:]])
    end = 2 * count + 1
    x = nn.Transpose(x, (*range(2, end, 2), 0, *range(1, end, 2), *range(end, rank_of(x)))).out
    return reshaped(x, [-1, *coarse, *dims[count:]])


@reads("BATCH_TO_SPACE_ND")
def batch_to_space(node: Node) -> Value:
    x = node.moved(0)
    blocks = _blocks(node, x)
    count = len(blocks)
    dims = extents(x)[1:]
    x = reshaped(x, [*blocks, -1, *dims])
    pairs = [axis for block in range(count) for axis in (count + 1 + block, block)]
    x = nn.Transpose(x, (count, *pairs, *range(2 * count + 1, rank_of(x)))).out
    fine = [extent * block for extent, block in zip(dims, blocks, strict=False)]
    x = reshaped(x, [-1, *fine, *dims[count:]])
    crops = enumerate(zip(fine, *_margins(node, 2, count), strict=True), 1)
    return sliced(x, {axis: range(head, extent - tail) for axis, (extent, head, tail) in crops})


def _shape_operand(node: Node, position: int) -> Value:
    given = node.stored(position)
    if not is_integer(dtype(given)):
        raise Error(f"a shape cannot be {dtype(given)}")
    return nn.cast(given, I64) if nn.constant_value(given) is None else nn.ints(node.ints(position))


@reads("BROADCAST_TO")
def broadcast_to(node: Node) -> Value:
    return nn.Expand(node.moved(0), _shape_operand(node, 1)).out


@reads("BROADCAST_ARGS")
def broadcast_args(node: Node) -> Value:
    try:
        return nn.constant(np.array(common_shape(node.ints(0), node.ints(1))), node.output.dtype)
    except ValueError as error:
        raise Error(str(error)) from error


@reads("FILL")
def fill(node: Node) -> Value:
    return nn.Expand(reshaped(node.moved(1), ()), _shape_operand(node, 0)).out


@reads("ZEROS_LIKE")
def zeros_like(node: Node) -> Value:
    """Codes of 0, whatever they stand for."""
    return nn.Expand(nn.constant(0, node.output.dtype), nn.Shape(node.stored(0)).out).out


@reads("SHAPE", options="Shape")
def shape(node: Node) -> Value:
    stated = node.choice("out_type", "TensorType")
    if not is_integer(node.output.dtype) or stated not in (node.output.type, "FLOAT32"):
        raise Error(f"its out_type is {stated}, and its output {node.output.type}")
    x = node.stored(0)
    dims = static_shape(x)
    return nn.cast(nn.Shape(x).out if dims is None else nn.ints(dims), node.output.dtype)
