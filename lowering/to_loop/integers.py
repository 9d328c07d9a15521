"""Integer products, arranged for instructions that multiply and add several neighbours at once.

All of them are exact. Bytes are multiplied as they are where the machine can. Elsewhere they widen
to 16 bits, because the 8-bit multiply of AVX2 saturates; the copy that widens the activations also
takes out their zero point and pads them.
"""

from collections.abc import Callable
from dataclasses import replace
from math import prod
from typing import NamedTuple

import numpy as np

from ...dialects import nn, npu
from ...dialects.loop import View
from ...dialects.tensor_data import TensorData
from ...dialects.tensor_types import Value, dtype, exact_shape
from ...kernels.arrays import F32, F64, I8, I16, I32, I64, U8, Array, DType, integer_range
from ...kernels.extents import Extent, ceil_div, evaluate
from ...kernels.scalar import Formula, Scalar, argument
from ...targets.machine import Machine
from ..register_blocks import typical
from .channels import fill_channels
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
    shape = (*inputs[0].shape[:-1], channels)
    out = (
        emitter.padded(element.dtype, shape, halo)
        if halo
        else emitter.scratch(element.dtype, shape)
    )
    fill_channels(emitter, out, inputs, element, halo.fill if halo else 0)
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


def _as_is(op: npu.Product, accumulator: DType, emitter: Emitter) -> tuple[list[View], Formula]:
    """The op's own extras and epilogue, for sums in `accumulator`."""
    extras = [emitter.view(extra).broadcast_to(exact_shape(op.out)) for extra in op.extras]
    elements = [argument(1 + i, view.dtype) for i, view in enumerate(extras)]
    total = argument(0, accumulator).astype(op.core_type().dtype)
    return extras, Formula.of(*op.formula(total, *elements))


def _less_zero_point(
    op: npu.Product, shift: int, accumulator: DType, emitter: Emitter
) -> tuple[list[View], Formula]:
    """`Σ (x - zero) w` is `Σ x w - zero Σ w`. The codes `x` are `shift` more than the op's."""
    extras, epilogue = _as_is(op, accumulator, emitter)
    known, w = _known_zero_point(op), op.operands[1]
    if known is not None and known + shift == 0:
        return extras, epilogue
    assert isinstance(w.owner, nn.Constant)
    sums = w.owner.value.derive("sums", lambda a: a.sum(tuple(range(a.ndim - 1)), I32))
    if known is not None and (bias := _bias(op)) is not None:
        number, steps = bias
        folded = TensorData.of(steps - sums.data * I32.type(known + shift))
        extras[number] = emitter.constant(folded).broadcast_to(exact_shape(op.out))
        return extras, epilogue
    elements = [argument(1 + i, view.dtype) for i, view in enumerate(extras)]

    def read(view: View) -> Scalar:
        extras.append(view.broadcast_to(exact_shape(op.out)))
        return argument(len(extras), view.dtype).astype(I32)

    if known is not None:
        offset = read(emitter.constant(TensorData.of(sums.data * I32.type(known + shift))))
    else:
        assert op.zero_point is not None
        offset = read(emitter.constant(sums)) * (read(emitter.view(op.zero_point)) + shift)
    total = argument(0, accumulator).astype(I32) - offset
    return extras, Formula.of(*op.formula(total, *elements))


def _bias(op: npu.Product) -> tuple[int, Array] | None:
    """The number and values of a constant extra that is added to the sum, and only there."""
    total, *elements = op.epilogue.block.args
    add = total.get_user_of_unique_use()
    for number, (element, extra) in enumerate(zip(elements, op.extras, strict=True)):
        is_added = isinstance(add, nn.Add) and element.get_user_of_unique_use() is add
        if is_added and (known := nn.constant_value(extra)) is not None:
            return number, known
    return None


def _wide_factors(op: npu.Product, emitter: Emitter) -> Factors:
    """Sums of 48 bits are exact in float64, which has a multiply-add; int64 has none."""
    x, w = op.operands[:2]
    halo = None if isinstance(op, npu.MatMul) else Halo.needed_by(op)
    if emitter.machine.dots_across and _sums_fit_32_bits(w):
        return _wide_integers(op, halo, emitter)
    element = argument(0, I16).astype(F64)
    codes = _converted([emitter.view(x)], element, exact_shape(x)[-1], halo, emitter)
    weights = _weights(w, F64, exact_shape(w)[-2], emitter)
    return Factors(codes, weights, *_as_is(op, F64, emitter))


def _sums_fit_32_bits(w: Value) -> bool:
    """Whatever int16 codes these weights meet."""
    if (known := nn.constant_value(w)) is None or known.dtype != I8:
        return False
    magnitudes = np.abs(known.astype(I64)).sum(tuple(range(known.ndim - 1)))
    return bool(magnitudes.max(initial=0) * 2**15 < 2**31)


def _wide_integers(op: npu.Product, halo: Halo | None, emitter: Emitter) -> Factors:
    """For a microcontroller, which has neither the flash nor the FPU for float64."""
    x, w = op.operands[:2]
    codes = emitter.view(x)
    if not emitter.is_padded(x, halo) or codes.strides[-1] != 1:
        codes = _converted([codes], argument(0, I16), codes.shape[-1], halo, emitter)
    return Factors(codes, emitter.view(w), *_as_is(op, I32, emitter), emitter.machine.lanes(2))


def _gains_from_row_pairs(op: npu.Conv | npu.MatMul, groups: Extent) -> bool:
    """Whether runs of 8 save more steps than it takes to pair the rows and to part their sums."""
    *taps, depth, _ = map(typical, exact_shape(op.operands[1]))
    rows = typical(prod(exact_shape(op.out)[:-1]))
    saved = prod(taps) * (ceil_div(depth, 4) - ceil_div(depth, 8))
    return rows > 1 and saved > 1 and (groups == 1 or depth % 8 == 0)


def _multiplies_bytes(op: npu.Product, machine: Machine) -> bool:
    """The zero point is then made up for later, which takes constant weights and known padding."""
    x, w = op.operands[:2]
    is_padded = isinstance(op, npu.Windowed) and Halo.needed_by(op) is not None
    return (
        machine.dot_codes is not None
        and (dtype(x).itemsize, dtype(w)) == (1, I8)
        and isinstance(w.owner, nn.Constant)
        and (isinstance(op, npu.Windowed) or len(exact_shape(w)) == 2)
        and (_known_zero_point(op) is not None or not is_padded)
    )


def _bytes(op: npu.Product, channels: Extent, run: int, emitter: Emitter) -> tuple[View, int]:
    """The padded activations with the machine's sign, and how much that adds to each code."""
    x, codes = emitter.view(op.operands[0]), emitter.machine.dot_codes
    assert codes is not None
    needed = Halo.needed_by(op) if isinstance(op, npu.Windowed) else None
    is_padded = emitter.is_padded(op.operands[0], needed)
    distances = [x.offset, *(stride for extent, stride in x.moves[:-1] if extent != 1)]
    in_runs = x.axes[-1] == (channels, 1) and all(distance % run == 0 for distance in distances)
    if x.dtype == codes and is_padded and in_runs:
        return x, 0
    shift = integer_range(codes)[0] - integer_range(x.dtype)[0]
    element = argument(0, x.dtype).astype(U8)
    element = (element ^ 128 if shift else element).astype(codes)
    halo = needed and replace(needed, fill=needed.fill + shift)
    return _converted([x], element, channels, halo, emitter), shift


def longest_run(length: Extent, most: int) -> int:
    return next(run for run in range(most, 0, -1) if length % run == 0)


def _depth_for_runs(op: npu.Conv | npu.MatMul, depth: Extent, most: int) -> Extent:
    """The least that parts a row of a patch into runs that are long enough, or into one."""
    width = op.kernel_shape[-1] if isinstance(op, npu.Conv) and op.window.dilations[-1] == 1 else 1
    for granule in range(1, most):
        length = width * (padded := ceil_div(depth, granule) * granule)
        run = longest_run(length, most)
        if run == most or (most > 4 and (run == length or 2 * run >= most)):
            return padded
    return ceil_div(depth, most) * most


def _run_and_depth(
    op: npu.Conv | npu.MatMul, groups: Extent, machine: Machine, *, bytewise: bool
) -> tuple[int, Extent]:
    """How many terms one instruction takes, and the inner axis once it is filled up for that."""
    depth = exact_shape(op.operands[1])[-2]
    if machine.dots_across:
        run = machine.lanes(1 if bytewise else 2)
        return run, _depth_for_runs(op, depth, run) if groups == 1 else depth
    run = 4 if bytewise else min(machine.dot_run, 2)
    if bytewise and machine.dot_run == 8 and _gains_from_row_pairs(op, groups):
        run = 8
    run = 1 if groups != 1 and depth % run else run
    return run, ceil_div(depth, run) * run


def dense_factors(op: npu.Conv | npu.MatMul, emitter: Emitter) -> Factors:
    """The activations come padded, and both factors' inner axes are a multiple of `run`."""
    if op.accumulator == I64:
        return _wide_factors(op, emitter)
    x, w = op.operands[:2]
    groups = exact_shape(x)[-1] // exact_shape(w)[-2]
    bytewise = _multiplies_bytes(op, emitter.machine)
    run, depth = _run_and_depth(op, groups, emitter.machine, bytewise=bytewise)
    if bytewise:
        codes, shift = _bytes(
            op, depth * groups, 1 if emitter.machine.dots_across else run, emitter
        )
        rest = _less_zero_point(op, shift, I32, emitter)
        return Factors(codes, _weights(w, I8, depth, emitter), *rest, run)
    halo = Halo.needed_by(op) if isinstance(op, npu.Conv) else None
    codes = centred(op, depth * groups, halo, emitter)
    return Factors(codes, _weights(w, I16, depth, emitter), *_as_is(op, I32, emitter), run)


def depthwise_factors(
    op: npu.DepthwiseConv, padded: Callable[[], View], emitter: Emitter
) -> Factors:
    """Without a dot product of bytes, a few products add up quickest in float32, and exactly."""
    if op.accumulator == I64:
        return _wide_factors(op, emitter)
    channels = exact_shape(op.x)[-1]
    if _multiplies_bytes(op, emitter.machine):
        codes, shift = _bytes(op, channels, 1, emitter)
        return Factors(codes, emitter.view(op.w), *_less_zero_point(op, shift, I32, emitter))
    is_known = _known_zero_point(op) is not None and isinstance(op.w.owner, nn.Constant)
    if not is_known or prod(op.kernel_shape) * 255**2 > 2**24:
        x = centred(op, channels, Halo.needed_by(op), emitter)
        return Factors(x, emitter.view(op.w), *_as_is(op, I32, emitter))
    w = _derived(op.w, F32, lambda array: array.astype(F32), emitter)
    return Factors(padded(), w, *_less_zero_point(op, 0, F32, emitter))
