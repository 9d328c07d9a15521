"""The NumPy meaning of each tile op, and of the other statements of a step."""

from collections.abc import Callable, Sequence
from functools import partial
from math import prod

import numpy as np
from numpy.lib.stride_tricks import as_strided
from xdsl.ir import Operation

from ...dialects import loop
from ...dialects.tensor_types import Tensor
from ...errors import Error
from ...kernels.arrays import Array
from ...kernels.compressed import compressed_matmul, dequantized_planes
from ...kernels.conv import depthwise
from ...kernels.elementwise import evaluate
from ...kernels.matmul import matmul
from ...kernels.reduce import reduce_trailing


def kernel_of(op: Operation) -> Callable[..., None]:
    """A function from an array per operand that writes the outputs."""
    if isinstance(op, loop.Call):
        return _call(op)
    if isinstance(op, loop.Assert):
        return _assertion(op.message)
    assert isinstance(op, loop.TileOp)
    return tile_kernel(op)


def _call(op: loop.Call) -> Callable[..., None]:
    callee, written = op.callee, len(op.callee.results)

    def run(*arrays: Array) -> None:
        for out, result in zip(arrays, callee.evaluate(arrays[written:]), strict=False):
            if (out.shape, out.dtype) != (result.shape, result.dtype):
                got, declared = (Tensor(x.dtype, x.shape) for x in (result, out))
                raise Error(f"{callee.name}: the result is {got}, not {declared}")
            out[...] = result

    return run


def _assertion(message: str) -> Callable[..., None]:
    def run(failed: Array) -> None:
        if failed.any():
            raise Error(message)

    return run


def tile_kernel(op: loop.TileOp) -> Callable[..., None]:
    if isinstance(op, loop.Copy):
        return np.copyto
    formula = op.formula
    accumulate = _accumulation(op)
    written = len(op.outs)
    factors = written + len(op.ins)

    def run(*arrays: Array) -> None:
        if arrays[0].size == 0:
            return
        if accumulate is None:
            total, inputs = None, [*map(_without_repeats, arrays[written:])]
        else:
            total = accumulate(*arrays[:factors])
            inputs = [total, *map(_without_repeats, arrays[factors:])]
        results = evaluate(formula, inputs, gather=_gather, spare=total)
        for out, result in zip(arrays, results, strict=False):
            out[...] = result

    return run


def _accumulation(op: loop.TileOp) -> Callable[..., Array] | None:
    """A function from the output and the factors to a new array of accumulators."""
    if isinstance(op, loop.MatMul):
        return _matmul
    if isinstance(op, loop.CompressedMatMul):
        return partial(_compressed_matmul, op.bits, op.signed)
    if isinstance(op, loop.CompressedDot):
        return partial(_compressed_dot, op.bits, op.signed)
    if isinstance(op, loop.Depthwise):
        return _depthwise
    if isinstance(op, loop.Reduce):
        return partial(_reduce, op.combiner)
    return None


def _compressed_matmul(bits: int, signed: bool, out: Array, *factors: Array) -> Array:
    a, words, scale, zero = factors
    return compressed_matmul(a, words, scale, zero, bits, signed)


def _compressed_dot(bits: int, signed: bool, out: Array, *factors: Array) -> Array:
    a, words, scale, zero, step, _ = factors
    return compressed_matmul(dequantized_planes(a, step), words, scale, zero, bits, signed)


def _depthwise(out: Array, patches: Array, w: Array) -> Array:
    return depthwise(patches, w)


def _reduce(combiner: str, out: Array, x: Array) -> Array:
    return reduce_trailing(x, combiner, x.ndim - out.ndim)


def _matmul(out: Array, a: Array, b: Array) -> Array:
    inner = a.shape[out.ndim - 1 :]
    batch, depth = b.shape[: -len(inner) - 1], prod(inner)
    left = a.reshape(*batch, prod(out.shape[len(batch) : -1]), depth)
    return matmul(left, b.reshape(*batch, depth, out.shape[-1])).reshape(out.shape)


def _without_repeats(array: Array) -> Array:
    """Shrink broadcast axes to one element, so that nothing is computed twice."""
    return array[(..., *(slice(None if stride else 1) for stride in array.strides))]


def _gather(table: Array, distance: Array) -> Array:
    """For each element of `table`, the one that lies `distance` places after it in memory."""
    low, high = int(distance.min()), int(distance.max())
    line = as_strided(table, (*table.shape, high + 1), (*table.strides, table.itemsize))
    assert low >= 0, "a load cannot reach backwards"
    positions: Sequence[Array] = np.indices(table.shape, sparse=True)
    return np.asarray(line[(*positions, distance)])
