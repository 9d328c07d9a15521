"""An op and what the target applies to its result before storing it."""

from ...dialects import nn
from ...dialects.nn.elementwise import Unary
from ...dialects.tensor_types import Value
from ...targets.target import Producer
from ..examples import positive, rand
from ..matching import known_array, producer, require
from ..rule import Context, Replacement, rule
from .groups import as_module, is_constant, require_quantized


def _conv_members(value: Value) -> list[nn.NN]:
    """The Conv that computes `value`, and its BatchNorm if it has one."""
    last = producer(value, (nn.Conv, nn.ConvTranspose, nn.BatchNorm))
    if not isinstance(last, nn.BatchNorm):
        return [last]
    require(all(map(is_constant, last.operands[1:])), "a statistic is not a constant")
    return [producer(last.x, (nn.Conv, nn.ConvTranspose)), last]


def _require_fused(unit: Producer, activation: nn.Elementwise, context: Context) -> None:
    require_quantized(activation, context)
    fused = context.target.fuses(unit, type(activation))
    require(fused, f"the target does not fuse {activation.name} into its {unit} unit")
    if context.target.arithmetic == "tflite":
        require(isinstance(activation, nn.Relu | nn.Clip), "TFLite rounds before all but a clamp")
    require(all(map(is_constant, activation.operands[1:])), "a bound or slope is not a constant")


def _looks_up_bytes(activation: nn.Elementwise, context: Context) -> bool:
    """A tool chain rounds a sum before its table, so calibration had better choose that scale."""
    is_table = not isinstance(activation, nn.Relu | nn.Clip | nn.PRelu)
    return is_table and context.target.export != "none"


def _require_joined(unit: Producer, activation: nn.Elementwise, context: Context) -> None:
    _require_fused(unit, activation, context)
    require(not _looks_up_bytes(activation, context), "the target looks it up from codes")


def _conv(x: Value) -> Value:
    return nn.Conv(x, rand(2, 2, 1, 1)).out


def _gated_conv(x: Value) -> nn.NN:
    y = _conv(x)
    return nn.Mul(nn.Sigmoid(y).out, y)


@rule(_gated_conv, (1, 2, 3, 3), exactness="exact", stage="marking", target="npu")
def combine_gated_activation(op: nn.Mul, context: Context) -> Replacement:
    """Conv, Sigmoid, Mul -> one module"""
    require_quantized(op, context)
    y, gate = (op.b, op.a) if isinstance(op.a.owner, nn.Sigmoid | nn.HardSigmoid) else (op.a, op.b)
    sigmoid = producer(gate, (nn.Sigmoid, nn.HardSigmoid))
    require(sigmoid.x is y, "the gate is computed from another value")
    _require_fused("conv", sigmoid, context)
    conv = _conv_members(y)
    members = [sigmoid, op] if _looks_up_bytes(sigmoid, context) else [*conv, sigmoid, op]
    return as_module("gated-activation", members)


def _rectified_conv(x: Value) -> nn.NN:
    return nn.Relu(_conv(x))


@rule(_rectified_conv, (1, 2, 3, 3), exactness="exact", stage="marking", target="npu")
def combine_conv_activation(op: Unary, context: Context) -> Replacement:
    """Conv [, BatchNorm], activation -> one module"""
    _require_joined("conv", op, context)
    return as_module("conv-activation", [*_conv_members(op.x), op])


def _normalized_conv(x: Value) -> nn.NN:
    return nn.BatchNorm(_conv(x), rand(2), rand(2), rand(2), positive(2))


@rule(_normalized_conv, (1, 2, 3, 3), exactness="exact", stage="marking", target="npu")
def combine_conv_batchnorm(op: nn.BatchNorm, context: Context) -> Replacement:
    """Conv or ConvTranspose, BatchNorm -> one module"""
    require_quantized(op, context)
    return as_module("conv-batchnorm", _conv_members(op.out))


def _linear_members(value: Value) -> list[nn.NN]:
    """The product with constant weights that computes `value`, and the Add of its bias."""
    last = product = producer(value, (nn.Gemm, nn.MatMul, nn.Add))
    if isinstance(last, nn.Add):
        y, bias = (last.b, last.a) if is_constant(last.a) else (last.a, last.b)
        product = producer(y, (nn.Gemm, nn.MatMul))
        known_array(bias, "the bias")
    known_array(product.b, "the weight")
    return [last] if last is product else [product, last]


def _rectified_linear(x: Value) -> nn.NN:
    return nn.Relu(nn.Add(nn.MatMul(x, rand(4, 2)).out, rand(2)).out)


@rule(_rectified_linear, (2, 3, 4), exactness="exact", stage="marking", target="npu")
def combine_linear_activation(op: Unary, context: Context) -> Replacement:
    """Linear [, bias], activation -> one module"""
    _require_joined("linear", op, context)
    return as_module("linear-activation", [*_linear_members(op.x), op])


def _rectified_sum(a: Value, b: Value) -> nn.NN:
    return nn.Relu(nn.Add(a, b).out)


@rule(_rectified_sum, (3, 4), (3, 4), exactness="exact", stage="marking", target="npu")
def combine_elementwise_activation(op: Unary, context: Context) -> Replacement:
    """Add, Sub or Mul, activation -> one module"""
    _require_joined("elementwise", op, context)
    return as_module("elementwise-activation", [producer(op.x, (nn.Add, nn.Sub, nn.Mul)), op])
