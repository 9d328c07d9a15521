"""Reductions, softmax and norms become kernels."""

from math import prod

from ...dialects import nn, npu
from ...dialects.tensor_types import Value, dtype, exact_shape
from ...kernels.arrays import is_float
from ...rewrites.matching import require
from ...rewrites.rule import rule
from ...targets.routes import require_kernel_operands, require_wide_accumulator
from .support import reshaped, supported


def _mean_of_rows(x: Value) -> nn.NN:
    return nn.ReduceMean(x, nn.ints([1]), keepdims=False)


@rule(_mean_of_rows, (3, 4, 5), stage="lowering")
def replace_reduce_route(
    op: nn.ReduceSum | nn.ReduceMean | nn.ReduceProd | nn.ReduceMax | nn.ReduceMin,
) -> Value:
    """Reduce -> npu.reduce; a mean divides in the epilogue"""
    supported(
        require_kernel_operands if op.combiner in ("max", "min") else require_wide_accumulator, op
    )
    axes, epilogue = tuple(sorted(op.reduced_axes or ())), npu.Epilogue(dtype(op.x))
    require(axes, "no axis is known to be reduced")
    if isinstance(op, nn.ReduceMean):
        require(is_float(dtype(op.x)), "a sum of integers might overflow")
        epilogue.then(nn.Div, nn.dim(prod(exact_shape(op.x)[axis] for axis in axes), dtype(op.x)))
    kernel = npu.Reduce(op.x, axes=axes, combiner=op.combiner, route="reduce", **epilogue.finish())
    return reshaped(kernel.out, exact_shape(op.out))


@rule(nn.Softmax, (3, 4), stage="lowering")
def replace_softmax_route(op: nn.Softmax) -> Value:
    """Softmax -> npu.softmax"""
    supported(require_wide_accumulator, op)
    axis = op.axis % len(exact_shape(op.x))
    return npu.Softmax(op.x, axis=axis, route="rows", **npu.Epilogue(dtype(op.x)).finish()).out


@rule(nn.LayerNorm, (3, 4), (4,), (4,), stage="lowering")
def replace_norm_route(op: nn.LayerNorm | nn.RMSNorm) -> Value:
    """LayerNorm or RMSNorm -> npu.normalize, with the scale and bias in its epilogue"""
    supported(require_wide_accumulator, op)
    require(len(op.results) == 1, "its statistics are wanted too")
    require({*map(dtype, (*op.operands, op.out))} == {op.stash_type}, "it mixes element types")
    epilogue, centred = npu.Epilogue(dtype(op.x)), isinstance(op, nn.LayerNorm)
    epilogue.then(nn.Mul, op.scale)
    if isinstance(op, nn.LayerNorm) and op.bias is not None:
        epilogue.then(nn.Add, op.bias)
    axis, fields = op.axis % len(exact_shape(op.x)), epilogue.finish()
    return npu.Normalize(
        op.x, axis=axis, epsilon=op.epsilon, centred=centred, route="rows", **fields
    ).out
