"""Integer products, arranged for instructions that multiply and add several neighbours at once.

All of them are exact. On x86 the operands widen to 16 bits, because the 8-bit multiply of AVX2
saturates; the copy that widens the activations also takes out their zero point and pads them.
"""

from collections.abc import Callable
from dataclasses import replace
from math import prod
from typing import NamedTuple

import numpy as np

from ...dialects import nn, npu
from ...dialects.loop import View
from ...dialects.tensor_types import Value, dtype, exact_shape
from ...kernels.arrays import F32, F64, I8, I16, I32, I64, U8, Array, DType
from ...kernels.extents import Extent, ceil_div, evaluate
from ...kernels.scalar import Formula, Scalar, argument, constant
from ..register_blocks import typical
from .emitter import Emitter
from .placement import Halo


class Factors(NamedTuple):
    """What a tile op multiplies, and an epilogue that makes up for any difference from the op."""

    x: View
    w: View
    extras: list[View]
    epilogue: Formula
    run: int = 1
    """How many neighbours along the inner axis one instruction takes."""


def is_narrow(op: npu.Kernel) -> bool:
    return op.precision.kind in "iu" and op.precision.itemsize < 4


def _known_zero_point(op: npu.Product) -> int | None:
    known = nn.constant_value(op.zero_point)
    return 0 if op.zero_point is None else None if known is None else int(known.item())


def _converted(
    inputs: list[View], element: Scalar, channels: Extent, halo: Halo | None, emitter: Emitter
) -> View:
    """`element` of `inputs` in a new buffer, with padding, and with its last axis filled up."""
    *rows, present = inputs[0].shape
    shape, fill = (*rows, channels), constant(halo.fill if halo else 0, element.dtype)
    out = (
        emitter.padded(element.dtype, shape, halo)
        if halo
        else emitter.scratch(element.dtype, shape)
    )
    emitter.map([out.slice(-1, 0, present)], inputs, Formula.of(element))
    if channels != present:
        emitter.map([out.slice(-1, present, channels - present)], [], Formula.of(fill))
    return out


def centred(op: npu.Product, channels: Extent, halo: Halo | None, emitter: Emitter) -> View:
    x = op.operands[0]
    inputs, element = [emitter.view(x)], argument(0, dtype(x)).astype(I16)
    if (known := _known_zero_point(op)) is not None:
        element = element - known
    elif op.zero_point is not None:
        inputs.append(emitter.view(op.zero_point))
        element = element - argument(1, dtype(op.zero_point)).astype(I16)
    return _converted(inputs, element, channels, halo and replace(halo, fill=0), emitter)


def _derived(w: Value, key: object, make: Callable[[Array], Array], emitter: Emitter) -> View:
    assert isinstance(w.owner, nn.Constant)
    return emitter.constant(w.owner.value.derive(key, make))


def _weights(w: Value, element: DType, depth: Extent, emitter: Emitter) -> View:
    """`w[..., K, N]` as `element`, with zeros up to `depth` on its inner axis."""
    source = emitter.view(w)
    if isinstance(w.owner, nn.Constant):
        widths = [
            *[(0, 0)] * (source.rank - 2),
            (0, evaluate(depth - source.shape[-2], {})),
            (0, 0),
        ]
        return _derived(w, (element, depth), lambda a: np.pad(a.astype(element), widths), emitter)
    rows = _converted(
        [source.move_axis(-2, -1)], argument(0, source.dtype).astype(element), depth, None, emitter
    )
    return rows.move_axis(-1, -2)


def _less_zero_point(
    op: npu.Product, w: Value, zero: int, summed: int, accumulator: DType, emitter: Emitter
) -> tuple[list[View], Formula]:
    """`Σ (x - zero) w` is `Σ x w - zero Σ w`, over the first `summed` axes of the weights."""
    extras = [emitter.view(extra).broadcast_to(exact_shape(op.out)) for extra in op.extras]
    elements = [argument(1 + i, view.dtype) for i, view in enumerate(extras)]
    total = argument(0, accumulator).astype(op.core_type().dtype)
    if zero:
        axes = tuple(range(summed))
        sums = _derived(w, ("sum", zero), lambda a: a.sum(axes, I32) * I32.type(zero), emitter)
        total = total - argument(1 + len(extras), I32)
        extras.append(sums.broadcast_to(exact_shape(op.out)))
    return extras, Formula.of(*op.formula(total, *elements))


def _wide_factors(op: npu.Product, emitter: Emitter) -> Factors:
    """Sums of 48 bits are exact in float64, which has a multiply-add; int64 has none."""
    x, w = op.operands[:2]
    halo = None if isinstance(op, npu.MatMul) else Halo.needed_by(op)
    element = argument(0, I16).astype(F64)
    codes = _converted([emitter.view(x)], element, exact_shape(x)[-1], halo, emitter)
    weights = _weights(w, F64, exact_shape(w)[-2], emitter)
    return Factors(codes, weights, *_less_zero_point(op, w, 0, 0, F64, emitter))


def _gains_from_row_pairs(op: npu.Conv | npu.MatMul, groups: Extent) -> bool:
    """Whether runs of 8 save more steps than it takes to pair the rows and to part their sums."""
    *taps, depth, _ = map(typical, exact_shape(op.operands[1]))
    rows = typical(prod(exact_shape(op.out)[:-1]))
    saved = prod(taps) * (ceil_div(depth, 4) - ceil_div(depth, 8))
    return rows > 1 and saved > 1 and (groups == 1 or depth % 8 == 0)


def dense_factors(op: npu.Conv | npu.MatMul, emitter: Emitter) -> Factors:
    """The activations come padded, and both factors' inner axes are a multiple of `run`."""
    if op.accumulator == I64:
        return _wide_factors(op, emitter)
    x, w = op.operands[:2]
    is_conv, depth = isinstance(op, npu.Conv), exact_shape(w)[-2]
    groups, halo = (
        exact_shape(x)[-1] // depth,
        Halo.needed_by(op) if isinstance(op, npu.Conv) else None,
    )
    zero, fixed = _known_zero_point(op), isinstance(w.owner, nn.Constant)
    bytewise = emitter.machine.dot_run >= 4 and zero is not None and fixed and dtype(w) == I8
    bytewise = bytewise and dtype(x).itemsize == 1 and (is_conv or len(exact_shape(w)) == 2)
    run = 4 if bytewise else min(emitter.machine.dot_run, 2)
    if bytewise and emitter.machine.dot_run == 8 and _gains_from_row_pairs(op, groups):
        run = 8
    run = 1 if groups != 1 and depth % run else run
    depth = ceil_div(depth, run) * run
    if bytewise and zero is not None:
        shift = 128 if dtype(x) == U8 else 0
        signed, zero = (argument(0, dtype(x)) ^ shift).astype(I8), zero - shift
        padding = halo and replace(halo, fill=zero)
        codes = _converted([emitter.view(x)], signed, depth * groups, padding, emitter)
    else:
        codes, zero = centred(op, depth * groups, halo, emitter), 0
    rest = _less_zero_point(op, w, zero, len(exact_shape(w)) - 1, I32, emitter)
    return Factors(codes, _weights(w, codes.dtype, depth, emitter), *rest, run)


def depthwise_factors(
    op: npu.DepthwiseConv, padded: Callable[[], View], emitter: Emitter
) -> Factors:
    """Few enough products add up exactly in float32, whose multiply-add is the quickest."""
    if op.accumulator == I64:
        return _wide_factors(op, emitter)
    zero, taps = _known_zero_point(op), prod(op.kernel_shape)
    if zero is None or not isinstance(op.w.owner, nn.Constant) or taps * 255**2 > 2**24:
        x = centred(op, exact_shape(op.x)[-1], Halo.needed_by(op), emitter)
        return Factors(x, emitter.view(op.w), *_less_zero_point(op, op.w, 0, 0, I32, emitter))
    w = _derived(op.w, F32, lambda array: array.astype(F32), emitter)
    return Factors(padded(), w, *_less_zero_point(op, op.w, zero, w.rank - 1, F32, emitter))
