"""Arithmetic, activations, comparisons, logic and casts."""

import logging
from collections.abc import Callable
from functools import reduce

from ....dialects import nn
from ....dialects.tensor_types import Value, dtype
from ....errors import Error
from ....kernels.arrays import F32, is_float, is_integer
from .contents import FileTensor, Grid
from .grids import dequantized, grid_of, quantized
from .node import Node, activation, reads
from .parser import enum_name

_UNARY: dict[str, Callable[[Value], nn.NN]] = {
    "ABS": nn.Abs,
    "CEIL": nn.Ceil,
    "COS": nn.Cos,
    "ELU": nn.Elu,
    "EXP": nn.Exp,
    "FLOOR": nn.Floor,
    "HARD_SWISH": nn.HardSwish,
    "LOG": nn.Log,
    "LOGICAL_NOT": nn.Not,
    "LOGISTIC": nn.Sigmoid,
    "NEG": nn.Neg,
    "ROUND": nn.Round,
    "RSQRT": lambda x: nn.Reciprocal(nn.Sqrt(x).out),
    "SIN": nn.Sin,
    "SQRT": nn.Sqrt,
    "SQUARE": lambda x: nn.Mul(x, x),
    "TANH": nn.Tanh,
}
_BINARY: dict[str, Callable[[Value, Value], nn.NN]] = {
    "EQUAL": nn.Equal,
    "GREATER": nn.Greater,
    "GREATER_EQUAL": nn.GreaterOrEqual,
    "LESS": nn.Less,
    "LESS_EQUAL": nn.LessOrEqual,
    "LOGICAL_AND": nn.And,
    "LOGICAL_OR": nn.Or,
    "NOT_EQUAL": lambda a, b: nn.Not(nn.Equal(a, b).out),
    "PRELU": nn.PRelu,
}
_ARITHMETIC = {"ADD": nn.Add, "SUB": nn.Sub, "MUL": nn.Mul, "DIV": nn.Div}


@reads(*_UNARY)
def unary(node: Node) -> Value:
    node.follow_images(0)
    return _UNARY[node.kind](node.real(0)).out


@reads(*_BINARY)
def binary(node: Node) -> Value:
    node.follow_images(0, 1)
    return _BINARY[node.kind](node.real(0), node.real(1)).out


@reads("ADD", options="Add")
@reads("SUB", options="Sub")
@reads("MUL", options="Mul")
@reads("DIV", options="Div")
def arithmetic(node: Node) -> Value:
    node.follow_images(0, 1)
    node.option("pot_scale_int16")  # It picks a faster kernel for the same sum.
    return node.activated(_ARITHMETIC[node.kind](node.real(0), node.real(1)).out)


@reads("ADD_N")
def add_n(node: Node) -> Value:
    node.follow_images(*range(len(node.inputs)))
    others = map(node.real, range(1, len(node.inputs)))
    return as_micro_sums(node, reduce(lambda a, b: nn.Add(a, b).out, others, node.real(0)))


def as_micro_sums(node: Node, total: Value) -> Value:
    """ADD_N and CUMSUM of codes start from the code 0, and not from the value 0.

    That is TFLite Micro's way, and no other runtime has these kernels.
    """
    grid = grid_of(node.tensor(0))
    if grid is None or not grid.zero_points.any():
        return total
    logging.getLogger("npuc").warning(
        "%s %r is read as TFLite Micro computes it, which is off by its input's zero point",
        node.kind,
        node.output.name,
    )
    return nn.Sub(total, nn.constant_like(total, grid.scales[0] * grid.zero_points[0])).out


@reads("SQUARED_DIFFERENCE")
def squared_difference(node: Node) -> Value:
    node.follow_images(0, 1)
    difference = nn.Sub(node.real(0), node.real(1)).out
    return nn.Mul(difference, difference).out


@reads("MAXIMUM", "MINIMUM")
def extremum(node: Node) -> Value:
    node.follow_images(0, 1)
    kind = nn.Max if node.kind == "MAXIMUM" else nn.Min
    return kind([node.moved(0), node.moved(1)]).out


@reads("FLOOR_DIV")
def floor_div(node: Node) -> Value:
    a = node.real(0)
    b = node.real(1)
    quotient = nn.Div(a, b).out
    if is_float(dtype(a)):
        return nn.Floor(quotient).out
    rest = nn.Sub(a, nn.Mul(quotient, b).out).out
    return nn.Sub(quotient, nn.cast(_opposes(rest, b), dtype(a))).out


@reads("FLOOR_MOD")
def floor_mod(node: Node) -> Value:
    a = node.real(0)
    b = node.real(1)
    if is_integer(dtype(a)):
        return nn.Mod(a, b).out
    rest = nn.Mod(a, b, fmod=True).out  # ONNX floors a float remainder only from opset 28.
    return nn.Where(_opposes(rest, b), nn.Add(rest, b).out, rest).out


def _opposes(rest: Value, divisor: Value) -> Value:
    """Whether a division towards zero has rounded up."""
    signs = nn.Mul(nn.Sign(rest).out, nn.Sign(divisor).out).out
    return nn.Less(signs, nn.constant_like(signs, 0)).out


@reads("RELU", "RELU6", "RELU_N1_TO_1")
def rectifier(node: Node) -> Value:
    node.follow_images(0)
    return activation(node.real(0), node.kind)


@reads("LEAKY_RELU", options="LeakyRelu")
def leaky_relu(node: Node) -> Value:
    node.follow_images(0)
    return nn.LeakyRelu(node.real(0), float(node.option("alpha"))).out


@reads("SELECT_V2")
def select(node: Node) -> Value:
    return nn.Where(node.stored(0), node.moved(1), node.moved(2)).out


@reads("CAST", options="Cast")
def cast(node: Node) -> Value:
    """Of codes, whatever they stand for."""
    for name, tensor in ("in_data_type", node.tensor(0)), ("out_data_type", node.output):
        if (stated := node.option(name)) and enum_name("TensorType", stated) != tensor.type:
            raise Error(f"its {name} is not that of {tensor.name!r}")
    return nn.Cast(node.stored(0), node.output.dtype).out


@reads("QUANTIZE")
def quantize(node: Node) -> Value:
    node.follow_images(0)
    x = node.stored(0)
    if is_integer(dtype(x)):
        x = dequantized(x, _stated_grid(node.tensor(0)))
    return quantized(x, _stated_grid(node.output), node.output.dtype)


@reads("DEQUANTIZE")
def dequantize(node: Node) -> Value:
    node.follow_images(0)
    x = node.stored(0)
    if not is_float(dtype(x)):
        return dequantized(x, _stated_grid(node.tensor(0)))
    weight = nn.constant_value(x)
    return nn.cast(x, F32) if weight is None else nn.constant(weight.astype(F32))


def _stated_grid(tensor: FileTensor) -> Grid:
    if tensor.grid is None or not is_integer(tensor.dtype):
        raise Error(f"tensor {tensor.name!r} is not quantized")
    return tensor.grid
