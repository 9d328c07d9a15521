"""A product with `(codes - zero point) * scale` becomes one `npu.compressed_matmul`."""

from collections.abc import Sequence
from math import prod
from typing import Any

import numpy as np

from ...dialects import nn, npu, quant
from ...dialects.tensor_types import Value, dtype, exact_shape, extents
from ...kernels.arrays import F16, F32, I8, U8, is_float, is_unsigned, number_info
from ...kernels.compressed import LARGEST_CODE
from ...rewrites.matching import Miss, producer, require
from ...rewrites.rule import Context, rule
from ...targets.routes import matmul_route
from .decompression import Decompression, trace
from .images import biased
from .matrices import gemm_epilogue
from .support import (
    channels_first,
    channels_last,
    constant_result,
    follows_from_constants,
    reshaped,
    supported,
    transposed,
)

_UNGROUPED_BLOCK = 64
"""How many activations share a step where the weights have no groups to follow."""


def _lettered(value: Value, letters: dict[int, str], rank: int) -> tuple[Value, str]:
    """`value` without its unit axes, and the letters of the others."""
    dims = (1,) * (rank - len(extents(value))) + extents(value)
    kept = [axis for axis in range(rank) if dims[axis] > 1]
    known = constant_result(value)
    value = value if known is None else nn.constant(known)
    return reshaped(value, [dims[axis] for axis in kept]), "".join(letters[axis] for axis in kept)


def _widened(value: Value) -> Value:
    """The kernel reads float32 and integers of whole bytes, unless they are packed."""
    if dtype(value) == F32 or dtype(value).kind in "iu":
        return value
    wide = F32 if is_float(dtype(value)) else U8 if is_unsigned(dtype(value)) else I8
    known = nn.constant_value(value)
    return nn.cast(value, wide) if known is None else nn.constant(known.astype(wide))


def _compressed(
    a: Value, found: Decompression, inner: list[int], columns: list[int], epilogue: npu.Epilogue
) -> Value:
    codes, dims = found.codes, extents(found.codes)
    require({dtype(a), dtype(found.scale)} <= {F16, F32}, "it is not in float16 or float32")
    a = nn.cast(a, F32)
    require(len(inner) in (1, 2) and len(columns) == 1, "the weights' axes do not form a matrix")
    require(
        found.blocked_axis in (None, inner[0]) and not (found.block and len(inner) > 1),
        "the blocks do not run along the inner axis",
    )
    if found.ragged_axis is not None:
        require(found.ragged_axis == inner[-1], "the weights are sliced")
        unused = prod(dims[axis] for axis in inner) - exact_shape(a)[-1]
        a = nn.Pad(a, nn.dims([*[0] * (2 * len(exact_shape(a)) - 1), unused])).out
    letters = dict(zip(inner, "GS" if len(inner) > 1 else "K", strict=True)) | {columns[0]: "N"}
    grouped = letters | {inner[0]: "G"} if found.block else letters
    scale, scale_order = _lettered(found.scale, grouped, len(dims))
    zero_point, zero_point_order = None, ""
    if found.zero_point is not None:
        zero_point, zero_point_order = _lettered(found.zero_point, grouped, len(dims))
    require(set(scale_order + zero_point_order) <= {"G", "N"}, "the parameters vary within a group")
    bits, group_size = (
        number_info(dtype(codes)).bits,
        min(found.block or dims[inner[-1]], dims[inner[-1]]),
    )
    unpack = codes.owner if isinstance(codes.owner, quant.Unpack) else None
    packed = unpack is not None and letters == {0: "N", 1: "K"} and len(dims) == 2
    packed = packed and (group_size % 4 == 0 or group_size == dims[1])
    if unpack and packed:
        codes, codes_order, bits = unpack.x, "NK", unpack.bits
    else:
        codes, codes_order = _lettered(codes, letters, len(dims))
    return npu.CompressedMatMul(
        a,
        _widened(codes),
        _widened(scale),
        None if zero_point is None else _widened(zero_point),
        bits=bits,
        group_size=group_size,
        codes_order=codes_order,
        scale_order=scale_order,
        zero_point_order=zero_point_order,
        packed=packed,
        route="compressed",
        **epilogue.finish(),
    ).out


def _grouped_weights(x: Value, scale: Value) -> nn.NN:
    codes = nn.constant(np.arange(48).reshape(3, 2, 8) * 5 % 251, U8)
    weights = nn.Mul(nn.Sub(nn.cast(codes, F32), nn.constant(99.0)).out, scale).out
    return nn.MatMul(x, nn.Transpose(nn.Reshape(weights, nn.ints([3, 16])).out).out)


def _constant_weights(x: Value) -> nn.NN:
    return _grouped_weights(x, nn.constant(np.arange(1, 7).reshape(3, 2, 1), F32))


def _permissive_product(x: Value) -> Sequence[Value]:
    codes, scales = nn.constant(np.arange(48).reshape(3, 2, 8) * 5, U8), nn.constant([0.5] * 6)
    a = nn.Sign(x).out  # Rounding leaves these as they are.
    return quant.MatMulNBits(a, codes, scales, K=32, N=3, block_size=16, accuracy_level=4).expand()


@rule(_permissive_product, (4, 32), exactness="approximate", stage="lowering", target="cpu")
def quant_round_activations(op: nn.MatMul | nn.Gemm, context: Context) -> Value:
    """A compressed product -> one on int8 activations, if the model or the user allows that"""
    require(not context.target.quantized, "the target's integers have fixed scales")
    source = trace(op.b)[0].codes.owner
    allowed = isinstance(source, quant.Unpack) and source.accuracy_level == 4
    require(allowed or context.round_activations, "neither the model nor the user allows it")
    at_run_time = not follows_from_constants(op.b)
    exact = producer(_compressed_linear(op, context, at_run_time=at_run_time), npu.CompressedMatMul)
    codes = constant_result(exact.codes)
    if codes is None:
        raise Miss("the codes are not constant")
    block = exact.group_size if exact.groups > 1 else _UNGROUPED_BLOCK
    require(block % 16 == 0, "the groups are not a multiple of 16")
    require(block * LARGEST_CODE << exact.bits < 2**31, "a group's sum might overflow int32")
    return exact.replacing(codes=nn.constant(codes), activation_block=block).out


@rule(_constant_weights, (4, 16), stage="lowering", target="cpu")
def quant_compressed_linear(op: nn.MatMul | nn.Gemm, context: Context) -> Value:
    """x @ ((codes - zero point) * scale) -> npu.compressed_matmul"""
    return _compressed_linear(op, context, at_run_time=False)


@rule(_grouped_weights, (4, 16), (3, 2, 1), stage="lowering", target="cpu")
def quant_runtime_parameters(op: nn.MatMul | nn.Gemm, context: Context) -> Value:
    """The same where the codes, scale or zero point are model inputs, which become its operands"""
    return _compressed_linear(op, context, at_run_time=True)


def _compressed_linear(op: nn.MatMul | nn.Gemm, context: Context, *, at_run_time: bool) -> Value:
    require(not isinstance(op.b.owner, nn.Constant), "the weights are not compressed")
    supported(matmul_route, op, context.disabled)
    found, axes = trace(op.b)
    varies = not follows_from_constants(op.b)
    require(varies == at_run_time, f"the weights are {'not ' * varies}constant")
    require(len(axes) == 2 and exact_shape(op.a), "the weights are not one matrix")
    if isinstance(op, nn.MatMul):
        return _compressed(op.a, found, axes[0], axes[1], npu.Epilogue.of_sums(dtype(op.a)))
    a = transposed(op.a, (1, 0)) if op.transA else op.a
    inner, columns = reversed(axes) if op.transB else axes
    return _compressed(a, found, inner, columns, gemm_epilogue(op))


def _pointwise(x: Value) -> nn.NN:
    codes = nn.constant(np.arange(24).reshape(3, 8, 1, 1) * 11 - 128, I8)
    return nn.Conv(x, quant.Dequantize(codes, nn.constant([0.1, 0.2, 0.3]), axis=0).out)


@rule(_pointwise, (1, 8, 3, 3), stage="lowering", target="cpu")
def quant_compressed_conv(op: nn.Conv, context: Context) -> Value:
    """A 1x1 Conv with compressed weights -> T, npu.compressed_matmul, T"""
    require(not isinstance(op.w.owner, nn.Constant), "the weights are not compressed")
    supported(matmul_route, op, context.disabled)
    found, (columns, inner, *taps) = trace(op.w)
    pointwise = op.group == 1 and not any(taps) and exact_shape(op.x)[2:] == exact_shape(op.out)[2:]
    require(
        pointwise and op.window and not any(op.window.pads), "it is not a pointwise convolution"
    )
    return channels_first(
        _compressed(channels_last(op.x), found, inner, columns, biased(op.x, op.bias))
    )


def _transposed_scale(x: Value, scale: Value) -> Value:
    codes, scale = nn.constant(np.arange(48).reshape(16, 3), U8), nn.Transpose(scale).out
    orders = {"codes_order": "KN", "scale_order": "GN"}
    fields: dict[str, Any] = {**orders, **npu.Epilogue(F32).finish()}
    return npu.CompressedMatMul(
        x, codes, scale, bits=8, group_size=8, route="compressed", **fields
    ).out


@rule(_transposed_scale, (4, 16), (3, 2), exactness="exact", stage="lowering", target="cpu")
def layout_track_scale_order(op: npu.CompressedMatMul) -> Value:
    """A transpose of the codes, scale or zero point -> a change to the order that the op records"""
    for name in ("scale", "zero_point", *([] if op.packed else ["codes"])):
        operand, order = getattr(op, name), getattr(op, f"{name}_order")
        if operand is not None and isinstance(source := operand.owner, nn.Transpose):
            before = "".join(order[axis] for axis in np.argsort(source.order(len(order))))
            return op.replacing(**{name: source.x, f"{name}_order": before}).out
    raise Miss("no operand is transposed")


def _equal_zero_points(x: Value) -> Value:
    codes = nn.constant(np.arange(48).reshape(16, 3), U8)
    scale, zero_point = nn.constant(0.5), nn.constant([8, 8, 8], U8)
    orders = {"codes_order": "KN", "scale_order": "", "zero_point_order": "N"}
    fields: dict[str, Any] = {**orders, **npu.Epilogue(F32).finish()}
    return npu.CompressedMatMul(
        x, codes, scale, zero_point, bits=8, group_size=16, route="compressed", **fields
    ).out


@rule(_equal_zero_points, (4, 16), exactness="exact", stage="lowering", target="cpu")
def quant_share_zero_point(op: npu.CompressedMatMul) -> Value:
    """Zero points that are all alike, as those of symmetric weights -> a single one"""
    known = nn.constant_value(op.zero_point)
    if known is None:
        raise Miss("it has no constant zero point")
    require(known.size > 1, "it has one zero point")
    require((known == known.flat[0]).all(), "its zero points differ")
    return op.replacing(zero_point=nn.constant(known.flat[0], known.dtype), zero_point_order="").out
