"""Constants, and the forms in which operators take them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from math import gcd
from typing import Self

import numpy as np

from ....dialects import nn, quant
from ....dialects.quant.grid import Grid, picked_from
from ....kernels.arrays import F32, F64, I8, I32, I64, Array, is_integer
from .subgraph import Subgraph, Tensor

_LARGEST_BIAS = {1: 2**31 - 2**24, 2: 2**38}
"""By the bytes of an activation. The products are still to be added to it."""


@dataclass(frozen=True)
class Constant:
    values: Array
    codes: Array | None = None
    """Less their zero point, if the model stores the values as `codes * scales`."""
    scales: Array | None = None
    """One for each code."""
    grid: Grid | None = None

    def map(self, move: Callable[[Array], Array]) -> Self:
        """With its elements rearranged. `move` may add zeros."""
        codes, scales = (None if a is None else move(a) for a in (self.codes, self.scales))
        return type(self)(move(self.values), codes, scales, self.grid)

    def channel_scales(self, axis: int) -> Array | None:
        """If these are weights of 8 bits, with one scale for each index of `axis`."""
        if self.codes is None or self.scales is None or np.abs(self.codes).max() > 255:
            return None
        others = tuple(i for i in range(self.codes.ndim) if i != axis)
        scales = np.abs(self.scales).max(others, keepdims=True)
        alike = (np.abs(self.scales) == scales) | (self.codes == 0)
        return np.where(scales > 0, scales, 1) if alike.all() else None


def folded(op: nn.NN, operands: Sequence[Constant]) -> list[Constant]:
    """The results of `op`. Codes stay codes where it only moves them."""
    arrays = [operand.values for operand in operands]
    results = op.evaluate(arrays)
    if isinstance(op, quant.Dequantize) and is_integer(arrays[0].dtype):
        codes = arrays[0].astype(I64 if arrays[0].itemsize > 2 else I32)
        scales, *zero = (_spread(op, parameter, codes.shape) for parameter in arrays[1:])
        codes = codes - zero[0].astype(codes.dtype) if zero else codes
        return [Constant(results[0], codes, scales.astype(F32, copy=False), Grid.stated(op))]
    moves = len(picked_from(op)) == 1 and not isinstance(
        op, nn.Relu | nn.MaxPool | nn.GlobalMaxPool
    )
    if not moves:
        return list(map(Constant, results))
    return [
        operands[0].map(lambda x, i=i: op.evaluate([x, *arrays[1:]])[i])
        for i in range(len(results))
    ]


def _spread(op: quant.Dequantize, parameter: Array, shape: tuple[int, ...]) -> Array:
    if parameter.size == 1:
        return np.broadcast_to(parameter.reshape(()), shape)
    axis = op.axis % len(shape)
    if op.block_size:
        return parameter.take(np.arange(shape[axis]) // op.block_size, axis)
    return np.broadcast_to(parameter.reshape(-1, *[1] * (len(shape) - axis - 1)), shape)


def as_floats(graph: Subgraph, constant: Constant) -> Tensor:
    """Compressed weights stay bytes in the file, and are expanded each time that the model runs."""
    codes, scales = constant.codes, constant.scales
    if codes is not None and scales is not None and np.ptp(codes) < 256:
        middle = int(np.clip(0, codes.max() - 127, codes.min() + 128))
        shape, factors = _factored(scales)
        if -128 < middle <= 128 and codes.size >= 256 + 8 * factors.size:
            single = factors.size == 1 and factors.item() > 0
            grid = Grid(factors.item() if single else 1.0, -middle, I8)
            x = graph.converted(
                graph.constant((codes - middle).astype(I8).reshape(shape), grid), None
            )
            x = x if single else graph.emit("MUL", [x, graph.constant(factors)])
            return graph.reshaped(x, codes.shape)
    return graph.constant(constant.values.astype(F32, copy=False))


def _factored(scales: Array) -> tuple[tuple[int, ...], Array]:
    """A shape for the codes, and the few scales that broadcast against it."""
    compact = scales
    for axis in range(scales.ndim):
        first = compact.take([0], axis)
        compact = first if (compact == first).all() else compact
    flat = scales.ravel()
    block = gcd(flat.size, int(np.gcd.reduce(np.flatnonzero(np.diff(flat)) + 1)))
    if scales.ndim <= 4 and compact.size <= flat.size // block:
        return scales.shape, compact
    return (flat.size // block, block), flat[::block, None]


def filter_and_bias(
    graph: Subgraph, weights: Constant, axis: int, bias: Constant | None, x: Grid | None
) -> list[Tensor]:
    """Those of a product whose input has the grid `x`. Its channels lie along `axis`."""
    channels = weights.values.shape[axis]
    bias = (bias or Constant(np.zeros((), F32))).map(lambda b: np.broadcast_to(b.ravel(), channels))
    if x is None:
        return [as_floats(graph, weights), graph.constant(bias.values.astype(F32))]
    scales = weights.channel_scales(axis)
    assert weights.codes is not None and weights.scales is not None and scales is not None
    codes = weights.codes * np.where(weights.scales < 0, -1, 1)
    others = tuple(i for i in range(codes.ndim) if i != axis)
    steps = _in_steps(bias, scales.ravel().astype(F64) * x.scale)
    # TFLite's weights have no zero point, and a bias must leave room in the accumulator.
    excess = np.maximum(codes.max(others) / 127, codes.min(others) / -128)
    excess = np.maximum(excess, np.abs(steps) / _LARGEST_BIAS[x.code_type.itemsize]).clip(1)
    if (excess > 1).any():
        graph.coarsened.append(graph.node)
    codes = np.rint(codes / excess.reshape(scales.shape)).astype(I8)
    scales = (scales.ravel() * excess).astype(F32)
    scales = scales[:1] if (scales == scales[0]).all() else scales
    steps = np.rint(steps / excess).astype(I32 if x.code_type == I8 else I64)
    return [
        graph.constant(codes, scales=scales, axis=axis),
        graph.constant(steps, scales=scales * np.float32(x.scale)),
    ]


def _in_steps(bias: Constant, steps: Array) -> Array:
    """A bias that the model has in these steps keeps its codes, which float32 may not hold."""
    if bias.codes is None or bias.scales is None:
        return bias.values / steps
    ratio = bias.scales / steps
    return bias.codes * np.where(np.abs(ratio - 1) < 1e-6, 1, ratio)
