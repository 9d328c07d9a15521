"""Weight-only compression: matrices stored as 4 or 8-bit codes, with a scale for each group.

It needs no data. A group is a run of weights along the axis that a product sums over, which is
the form that `npu.compressed_matmul` reads.
"""

import logging
from collections.abc import Iterator
from dataclasses import dataclass
from math import gcd, inf, log10

import numpy as np
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation
from xdsl.rewriter import Rewriter

from ..dialects import nn, quant
from ..dialects.names import describe, nodes_of, set_origin
from ..dialects.quant.notes import KEEP_FLOAT, SNR, erase_notes
from ..dialects.tensor_data import TensorData
from ..dialects.tensor_types import Value, dtype, static_shape
from ..errors import Error, blaming
from ..kernels.arrays import F16, F32, F64, Array, dtype_named
from ..rewrites.pipeline import Pass
from .calibrate import choice
from .keep_float import any_kept

WEIGHT_ONLY_BITS = {"W8": 8, "W4": 4}
DEFAULT_GROUP_SIZES = {4: 32, 8: 128}
"""By the number of bits."""
_SMALLEST_DEFAULT = 16  # Below this, the scales take more room than they are worth.

_log = logging.getLogger("npuc")


@dataclass(frozen=True)
class CompressWeights(Pass):
    """Store the weights of matrix products and pointwise convolutions as codes, by groups."""

    name = "compress-weights"

    scheme: str = "W8"
    group_size: int | None = None
    """Where it does not divide an axis, the last group is shorter; the default always does."""

    def run(self, module: ModuleOp) -> None:
        bits = WEIGHT_ONLY_BITS[choice("scheme", self.scheme, WEIGHT_ONLY_BITS)]
        if self.group_size is not None:
            check_group_size(self.group_size)
        erase_notes(module, SNR)
        summed_axes: dict[nn.Constant, int] = {}
        for op in module.walk():
            if found := _weight_of(op):
                summed_axes.setdefault(*found)
        ragged = 0
        for weight, axis in summed_axes.items():
            readers = list(_readers(weight.out))
            if any_kept(module, readers):  # A shared weight stays one tensor.
                continue
            extent = weight.value.data.shape[axis]
            size = min(self.group_size or _even_group_size(extent, bits), extent)
            if extent % size:
                ragged += 1
            with blaming(describe(readers[0])):
                _compress(weight, axis, bits, size, nodes_of(readers))
        erase_notes(module, KEEP_FLOAT)
        if ragged:
            _log.warning("%d weights end in a shorter group, which OpenVINO does not load", ragged)
        if not compressed_weights(module):
            _log.warning("nothing was compressed: the model has no float weight matrix to take")


def compressed_weights(module: ModuleOp) -> dict[quant.Dequantize, float]:
    """What `compress-weights` last wrote, each with the signal-to-noise ratio of the weight."""
    ops = (op for op in module.walk() if isinstance(op, quant.Dequantize))
    return {op: snr_db for op in ops if (snr_db := SNR.get(op)) is not None}


def check_group_size(group_size: int) -> None:
    if type(group_size) is not int or group_size < 2:
        raise Error(f"the group size must be a whole number from 2 up, not {group_size!r}")


def _even_group_size(extent: int, bits: int) -> int:
    """A divisor of `extent` near the default, and a power of two if possible, to suit vectors."""
    wanted = DEFAULT_GROUP_SIZES[bits]
    if (power_of_two := gcd(extent, wanted)) >= _SMALLEST_DEFAULT:
        return power_of_two
    divisors = (size for size in range(_SMALLEST_DEFAULT, extent) if extent % size == 0)
    return min([*divisors, extent], key=lambda size: max(size / wanted, wanted / size))


def _weight_of(op: Operation) -> tuple[nn.Constant, int] | None:
    """The stored matrix that `op` multiplies by, and which of its axes is summed over."""
    if isinstance(op, nn.MatMul | nn.Gemm):
        value, axis, rank = op.b, int(isinstance(op, nn.Gemm) and op.transB), 2
    elif isinstance(op, nn.Conv) and _is_pointwise(op):
        value, axis, rank = op.w, 1, len(static_shape(op.w) or ())
    else:
        return None
    dims = static_shape(value) or ()
    if len(dims) != rank or min(dims[:2], default=0) < 2 or dtype(value) not in (F32, F16):
        return None
    while isinstance(move := value.owner, nn.Transpose | nn.Identity):
        axis = move.order(rank)[axis] if isinstance(move, nn.Transpose) else axis
        value = move.operands[0]
    return (value.owner, axis) if isinstance(value.owner, nn.Constant) else None


def _is_pointwise(op: nn.Conv) -> bool:
    taps = (static_shape(op.w) or ())[2:]
    plain = set(op.strides or ()) <= {1} and not any(op.pads or ())
    return op.group == 1 and set(taps) == {1} and plain


def _readers(value: Value) -> Iterator[Operation]:
    for op in dict.fromkeys(use.operation for use in value.uses):
        if isinstance(op, nn.Transpose | nn.Identity):
            yield from _readers(op.results[0])
        yield op


def _compress(
    weight: nn.Constant, axis: int, bits: int, group_size: int, nodes: tuple[str, ...]
) -> None:
    data = weight.value.data
    arrays, snr_db = _encode(np.moveaxis(data, axis, 0), bits, group_size)
    stored = [nn.Constant(TensorData(np.moveaxis(x, 0, axis).copy())) for x in arrays]
    codes, scale, zero_point = (constant.out for constant in stored)
    decoded = quant.Dequantize(codes, scale, zero_point, axis=axis, block_size=group_size)
    set_origin(decoded, nodes)
    SNR.set(decoded, snr_db)
    Rewriter.replace_op(weight, [*stored, decoded])


def _encode(data: Array, bits: int, group_size: int) -> tuple[list[Array], float]:
    """Codes, scales and zero points for groups along the first axis, and the SNR in decibels."""
    top = 2**bits - 1
    code_type = dtype_named(f"uint{bits}")
    starts = range(0, len(data), group_size)
    codes = np.empty(data.shape, code_type)
    scales = np.empty((len(starts), *data.shape[1:]), data.dtype)
    zero_points = np.empty(scales.shape, code_type)
    signal = noise = 0.0
    for index, start in enumerate(starts):
        group = data[start : start + group_size].astype(F64)
        if not np.isfinite(group).all():
            raise Error("its weights hold NaN or infinity; keep it in float")
        low, high = group.min(0, initial=0), group.max(0, initial=0)
        # Round with the scale as it is stored, which must not vanish in a narrow type.
        scales[index] = np.maximum((high - low) / top, np.finfo(data.dtype).smallest_subnormal)
        scale = scales[index].astype(F64)
        zero_points[index] = zero = np.rint(-low / scale).clip(0, top)
        codes[start : start + group_size] = rounded = (np.rint(group / scale) + zero).clip(0, top)
        signal += float(np.square(group).sum())
        noise += float(np.square((rounded - zero) * scale - group).sum())
    return [codes, scales, zero_points], 10 * log10(signal / noise) if noise else inf
