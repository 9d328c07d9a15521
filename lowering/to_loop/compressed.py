"""`npu.compressed_matmul` as its tile op: codes by group, word and column."""

import numpy as np

from ...dialects import loop, nn, npu
from ...dialects.loop import View
from ...dialects.npu.compressed import axis_order
from ...dialects.tensor_data import TensorData
from ...dialects.tensor_types import Value, dtype
from ...kernels.arrays import F32, I8, I32, U8, Array
from ...kernels.compressed import LARGEST_CODE, activation_code, in_planes, pack
from ...kernels.extents import Extents
from ...kernels.scalar import Formula, argument
from .emitter import Emitter
from .kernels import extras, reduce_into, with_rows_joined
from .movement import Lowerings, lengthened
from .rows import mapped, statistic

_WORD_BITS = 32
_LONGEST_GROUP = 256
"""A kernel takes the zero point out after each group's sum, which costs a long sum its digits."""


def _words(array: Array, order: str, bits: int, packed: bool, depth: int) -> Array:
    """Constant codes as `[N, words]`, `depth` of them to a column."""
    if not packed:
        columns = array.transpose(axis_order(order, "NKGS"))
        columns = columns.reshape(len(columns), -1)
        array = pack(np.pad(columns, [(0, 0), (0, depth - columns.shape[1])]), bits)
    width = depth * bits // 8
    if array.shape[1] < width:
        array = np.pad(array, [(0, 0), (0, width - array.shape[1])])
    return np.ascontiguousarray(array[:, :width]).view("<u4")


def _codes(op: npu.CompressedMatMul, emitter: Emitter) -> tuple[View, int]:
    """The codes as `[groups, words, N]`, and how many share a word."""
    groups, size, fields = op.groups, op.group_size, _WORD_BITS // op.bits
    if isinstance(source := op.codes.owner, nn.Constant) and (groups == 1 or size % fields == 0):
        words = -(-size // fields)
        recipe = op.codes_order, op.bits, op.packed, groups * words * fields
        data = source.value.derive(recipe, lambda array: _words(array, *recipe))
        return emitter.constant(data).split(1, groups, words).move_axis(0, -1), fields
    view = emitter.view(op.codes).permute(axis_order(op.codes_order, "KGSN"))
    fields = 8 // op.bits if op.packed else 1
    words = -(-size // fields)
    return (
        lengthened(emitter, view, 0, groups * words).split(0, groups, words)
        if view.rank == 2
        else view
    ), fields


def _in_short_groups(codes: View, fields: int) -> View:
    """One long group as several equal ones, which share its parameters."""
    groups, words, _ = codes.shape
    lengths = [n for n in range(16 // fields, _LONGEST_GROUP // fields + 1) if words % n == 0]
    if groups != 1 or not lengths:
        return codes
    return codes.pick(0, 0).split(0, words // lengths[-1], lengths[-1])


def _parameter(value: Value | None, order: str, shape: Extents, emitter: Emitter) -> View:
    view = (
        emitter.constant(TensorData.of(np.zeros((), U8))) if value is None else emitter.view(value)
    )
    axes = dict(zip(order, view.axes, strict=True))
    return view.with_axes([axes.get(letter, (1, 0)) for letter in "GN"]).broadcast_to(shape)


def _parameters(op: npu.CompressedMatMul, codes: View, emitter: Emitter) -> list[View]:
    """The scale and the zero point, as `[groups, N]`."""
    groups, _, columns = codes.shape
    return [
        _parameter(op.scale, op.scale_order, (groups, columns), emitter),
        _parameter(op.zero_point, op.zero_point_order, (groups, columns), emitter),
    ]


def _rounded(emitter: Emitter, a: View) -> tuple[View, View, View]:
    """For `a[*M, groups, size]`: int8 codes, and each group's step and sum of codes."""
    codes, last = emitter.scratch(I8, a.shape), a.rank - 1
    step, total = (emitter.scratch(F32, (*a.shape[:-1], 1)) for _ in range(2))
    x, peak = argument(0, F32), argument(1, F32)
    with emitter.rowwise(last):
        peaks = statistic(emitter, mapped(emitter, [a], abs(x)), (last,), "max", x)
        emitter.map([codes], [a, peaks], Formula.of(activation_code(x, peak)))
        emitter.map([step], [peaks], Formula.of(x / LARGEST_CODE))
        reduce_into(
            emitter, total, codes, (last,), "add", [], Formula.of(argument(0, I32).astype(F32))
        )
    return codes, step.pick(-1, 0), total.pick(-1, 0)


def _in_integers(op: npu.CompressedMatMul, emitter: Emitter) -> list[View]:
    """The factors of a `loop.compressed_dot`."""
    source = op.codes.owner
    assert isinstance(source, nn.Constant)
    size, planes = op.activation_block, 8 // op.bits
    groups, words = -(-op.depth // size), size // planes // 4
    recipe = op.codes_order, op.bits, op.packed, groups * size
    data = source.value.derive(
        (*recipe, "planes"), lambda array: in_planes(_words(array, *recipe), op.bits)
    )
    codes = emitter.constant(data).split(1, groups, words).move_axis(0, -1)
    a, *of_groups = _rounded(
        emitter, lengthened(emitter, emitter.view(op.a), -1, groups * size).split(-1, groups, size)
    )
    return [a.split(-1, words, planes, 4), codes, *_parameters(op, codes, emitter), *of_groups]


def _in_floats(op: npu.CompressedMatMul, emitter: Emitter) -> list[View]:
    """The factors of a `loop.compressed_matmul`."""
    codes, fields = _codes(op, emitter)
    codes = _in_short_groups(codes, fields)
    groups, words, _ = codes.shape
    a = lengthened(emitter, emitter.view(op.a), -1, groups * words * fields)
    return [a.split(-1, groups, words, fields), codes, *_parameters(op, codes, emitter)]


def _compressed_matmul(op: npu.CompressedMatMul, emitter: Emitter) -> None:
    kind, factors = (
        (loop.CompressedDot, _in_integers)
        if op.activation_block
        else (loop.CompressedMatMul, _in_floats)
    )
    with emitter.step(op, op.route):
        inputs, signed = factors(op, emitter), dtype(op.codes).kind == "i"
        out, more = emitter.destination(op.out), extras(op, emitter)
        if kind is loop.CompressedMatMul:
            out, inputs[0], *more = with_rows_joined([out, inputs[0], *more], out.rank - 1)
        emitter.accumulate(kind, out, inputs, more, op.formula, bits=op.bits, signed=signed)


LOWERINGS: Lowerings = {npu.CompressedMatMul: _compressed_matmul}
