"""Weight-only compression: matrices stored as 4 or 8-bit codes, with a scale for each group.

It needs no data, but uses any that it is given. A group is a run of weights along the axis that a
product sums over, which is the form that `npu.compressed_matmul` reads.
"""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from math import gcd

import numpy as np
from xdsl.dialects.builtin import ModuleOp
from xdsl.dialects.func import FuncOp
from xdsl.ir import Operation
from xdsl.rewriter import Rewriter

from ..dialects import nn, quant
from ..dialects.function import main_function
from ..dialects.names import describe, nodes_of, set_origin
from ..dialects.quant.notes import FITTED, KEEP_FLOAT, MEASURED, SNR, erase_notes
from ..dialects.tensor_data import TensorData
from ..dialects.tensor_types import Value, dtype, static_shape
from ..errors import Error, blaming
from ..kernels.arrays import F16, F32, Array
from ..progress import with_progress
from ..rewrites.pipeline import Pass
from .calibrate import choice
from .data import Calibration
from .group_fitting import Encoded, fit, round_plainly
from .keep_float import any_kept
from .layers import Product
from .lockstep import outputs_on, summed_axis, vectors_multiplied
from .noise import decibels
from .output_errors import note_errors
from .samples import choose_samples, opened

WEIGHT_ONLY_BITS = {"W8": 8, "W4": 4}
DEFAULT_GROUP_SIZES = {4: 32, 8: 128}
"""By the number of bits."""
_SMALLEST_DEFAULT = 16  # Below this, the scales take more room than they are worth.
_EFFORT = 12
"""Only the float model is run, and only once, so many more samples are affordable."""

_log = logging.getLogger("npuc")


@dataclass(frozen=True)
class CompressWeights(Pass):
    """Store the weights of matrix products and pointwise convolutions as codes, by groups."""

    name = "compress-weights"

    scheme: str = "W8"
    group_size: int | None = None
    """Where it does not divide an axis, the last group is shorter; the default always does."""
    data: str | Calibration | None = None
    """What to fit the weights to, as for `fit-layers`. Without it they are rounded to nearest."""

    def run(self, module: ModuleOp) -> None:
        bits = WEIGHT_ONLY_BITS[choice("scheme", self.scheme, WEIGHT_ONLY_BITS)]
        if self.group_size is not None:
            check_group_size(self.group_size)
        erase_notes(module, SNR, FITTED, MEASURED)
        weights = _weights(module, bits, self.group_size)
        if self.data is None:
            for weight in weights:
                weight.replace(weight.rounded())
        else:
            function = main_function(module)
            _compress_for(function, weights, opened(self.data, function))
        erase_notes(module, KEEP_FLOAT)
        if ragged := sum(len(weight.matrix) % weight.group_size > 0 for weight in weights):
            _log.warning("%d weights end in a shorter group, which OpenVINO does not load", ragged)
        if not weights:
            _log.warning("nothing was compressed: the model has no float weight matrix to take")


@dataclass(frozen=True)
class _Weight:
    constant: nn.Constant
    axis: int
    """The one that its `products` sum over."""
    products: list[Product]
    bits: int
    group_size: int

    @property
    def matrix(self) -> Array:
        """As `[depth, output]`."""
        data = np.moveaxis(self.constant.value.data, self.axis, 0)
        return data.reshape(len(data), -1)

    def rounded(self) -> Encoded:
        return round_plainly(self.matrix, self.bits, self.group_size)

    def fitted(self, inputs: Sequence[Array], fitted: int) -> Encoded:
        others = (op for op in _readers(self.constant.out) if op not in self.products)
        shared = any(not isinstance(op, nn.Transpose | nn.Identity) for op in others)
        return fit(self.matrix, self.bits, self.group_size, inputs, fitted, shared)

    def replace(self, encoded: Encoded) -> None:
        groups = encoded.groups
        codes = self._stored(encoded.codes.astype(groups.code_type))
        scale = self._stored(groups.scales)
        zero_point = self._stored(groups.zero_points.astype(groups.code_type))
        decoded = quant.Dequantize(
            codes.out, scale.out, zero_point.out, axis=self.axis, block_size=self.group_size
        )
        set_origin(decoded, nodes_of(_readers(self.constant.out)))
        SNR.set(decoded, decibels(*map(self._by_group, (encoded.decoded, self.matrix))))
        if encoded.fitted:
            FITTED.set(decoded, True)
        Rewriter.replace_op(self.constant, [codes, scale, zero_point, decoded])

    def _stored(self, matrix: Array) -> nn.Constant:
        others = np.moveaxis(self.constant.value.data, self.axis, 0).shape[1:]
        return nn.Constant(
            TensorData(np.moveaxis(matrix.reshape(-1, *others), 0, self.axis).copy())
        )

    def _by_group(self, matrix: Array) -> list[Array]:
        return np.split(matrix, range(self.group_size, len(matrix), self.group_size))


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


def _weights(module: ModuleOp, bits: int, group_size: int | None) -> list[_Weight]:
    weights: dict[nn.Constant, _Weight] = {}
    for op in module.walk():
        if not isinstance(op, Product) or not (found := _weight_of(op)):
            continue
        constant, axis = found
        if any_kept(module, list(_readers(constant.out))):  # A shared weight stays one tensor.
            continue
        if not np.isfinite(constant.value.data).all():
            with blaming(describe(op)):
                raise Error("its weights hold NaN or infinity; keep it in float")
        extent = constant.value.data.shape[axis]
        size = min(group_size or _even_group_size(extent, bits), extent)
        weight = weights.setdefault(constant, _Weight(constant, axis, [], bits, size))
        if weight.axis == axis:
            weight.products.append(op)
    return list(weights.values())


def _weight_of(op: Product) -> tuple[nn.Constant, int] | None:
    """The stored matrix that `op` multiplies by, and which of its axes is summed over."""
    value, axis = op.operands[1], summed_axis(op)
    if isinstance(op, nn.MatMul | nn.Gemm):
        rank = 2
    elif isinstance(op, nn.Conv) and _is_pointwise(op):
        rank = len(static_shape(value) or ())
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


def _compress_for(function: FuncOp, weights: Sequence[_Weight], data: Calibration) -> None:
    """Fit each weight to what it multiplies in the float model, and note the outputs' errors."""
    samples = choose_samples(function, data, _EFFORT)
    by_constant = {weight.constant: weight for weight in weights}
    products: dict[Operation, nn.Constant] = {
        op: weight.constant for weight in weights for op in weight.products
    }
    vectors = vectors_multiplied(function, products, samples.inputs)
    encoded = {
        constant: by_constant[constant].fitted(rows, samples.fitted)
        for constant, rows in with_progress(vectors, len(weights), "fitting")
    }
    exact = outputs_on(function, samples.inputs[samples.measured])
    for weight in weights:
        weight.replace(encoded.pop(weight.constant, None) or weight.rounded())
    got = outputs_on(function, samples.inputs[samples.measured])
    note_errors(function, samples, len(data), got, exact, seen=exact)
