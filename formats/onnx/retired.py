"""The experimental operators that ONNX has dropped and ONNX Runtime still runs, in today's ops."""

from collections.abc import Callable, Sequence

import numpy as np

from ...dialects import nn
from ...dialects.nn.onnx_node import OnnxNode
from ...dialects.tensor_op import check
from ...dialects.tensor_types import Value
from ...errors import Error
from ...kernels.arrays import Ints

_END = 2**63 - 1


def _scale(x: Value, *, scale: float = 1.0) -> Value:
    return nn.Mul(x, nn.constant_like(x, scale)).out


def _affine(x: Value, *, alpha: float = 1.0, beta: float = 0.0) -> Value:
    return nn.Add(_scale(x, scale=alpha), nn.constant_like(x, beta)).out


def _image_scaler(x: Value, *, scale: float = 1.0, bias: Sequence[float]) -> Value:
    return nn.Add(_scale(x, scale=scale), nn.constant_like(x, np.reshape(bias, (-1, 1, 1)))).out


def _scaled_tanh(x: Value, *, alpha: float, beta: float) -> Value:
    return _scale(nn.Tanh(_scale(x, scale=beta)).out, scale=alpha)


def _parametric_softplus(x: Value, *, alpha: float, beta: float) -> Value:
    return _scale(nn.Softplus(_scale(x, scale=beta)).out, scale=alpha)


def _crop(x: Value, *, border: Ints, scale: Ints = ()) -> Value:
    check(min(border + scale) >= 0, "border and scale must not be negative")
    left, top, right, bottom = border
    ends = [-bottom or _END, -right or _END]
    if scale:
        height, width = scale
        ends = [top + height, left + width]
    return nn.Slice(x, nn.ints([top, left]), nn.ints(ends), nn.ints([2, 3])).out


def _dynamic_slice(x: Value, starts: Value, ends: Value, axes: Value | None = None) -> Value:
    return nn.Slice(x, starts, ends, axes).out


def _normalize(x: Value, *, across_channels: int = 0, normalize_variance: int = 1) -> Value:
    axes = (0, 1, 2, 3) if across_channels else (0, 2, 3)
    if normalize_variance:
        return nn.MeanVarianceNorm(x, axes=axes).out
    return nn.Sub(x, nn.ReduceMean(x, nn.ints(axes)).out).out


_BUILDERS: dict[str, Callable[..., Value]] = {
    "Affine": _affine,
    "Crop": _crop,
    "DynamicSlice": _dynamic_slice,
    "ImageScaler": _image_scaler,
    "MeanVarianceNormalization": _normalize,
    "ParametricSoftplus": _parametric_softplus,
    "Scale": _scale,
    "ScaledTanh": _scaled_tanh,
}
_RETIRED_IN = dict.fromkeys([*_BUILDERS, "GRUUnit", "GivenTensorFill"], 10)
_RETIRED_IN["MeanVarianceNormalization"] = 9  # A standard operator took over the name.


def is_retired(op_type: str, opset: int) -> bool:
    """Whether, at `opset`, the name stands for an operator that later opsets lack."""
    return opset < _RETIRED_IN.get(op_type, 0)


def build_retired(op_type: str, node: OnnxNode) -> Value | None:
    """The node's one result; None if npuc does not know what the operator computes."""
    if op_type not in _BUILDERS:
        return None
    check(node.outputs == 1, f"expected 1 output, got {node.outputs}")
    try:
        return _BUILDERS[op_type](*node.inputs, **node.attributes)
    except (TypeError, ValueError, AttributeError, OverflowError) as error:  # There is no schema.
        raise Error(f"its inputs or attributes do not fit the operator: {error}") from error
