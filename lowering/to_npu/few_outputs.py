"""Products whose results have too few columns to fill a vector."""

from math import prod

from ...dialects import nn, npu
from ...dialects.tensor_types import Value, dtype, exact_shape, extents, rank
from ...kernels.arrays import F32, I8
from ...rewrites.examples import rand
from ...rewrites.matching import Miss, require
from ...rewrites.rule import Context, rule
from ...targets.routes import require_kernel_operands
from ..register_blocks import typical
from .support import reshaped, supported, transposed

_MOST_FEATURES = 4
_FEWEST_CHANNELS = 8
"""With fewer, adding up the taps costs as much as their products."""
_MOST_GROWTH = 4
"""The products of all taps are stored, and may be this many times the input's elements."""
_MOST_BORDER = 1.5
"""Every tap meets every pixel, so the padded input may be only this many times the output."""


def _to_one_channel(x: Value) -> nn.NN:
    fields = npu.Epilogue(F32).finish()
    return npu.ConvTranspose(
        x, rand(4, 8, 1), route="igemm", strides=(2,), dilations=(1,), pads=(1, 1), **fields
    )


@rule(_to_one_channel, (1, 5, 8), exactness="exact", stage="lowering", target="cpu")
def replace_taps_route(op: npu.Conv | npu.ConvTranspose, context: Context) -> Value:
    """A convolution with few filters -> one that puts their taps on the columns of its product"""
    require(not context.target.keeps_codes, "the target stores no products")
    require(op.route == "igemm" and op.groups == 1, "it is grouped, or takes another route")
    require(op.precision in (F32, I8), "it is not in float32 or int8")
    *kernel, channels, features = extents(op.w)
    require(features <= _MOST_FEATURES, "its filters fill the vectors")
    require(channels >= _FEWEST_CHANNELS, "it has few input channels")
    require(prod(kernel) > 1, "it has one tap")
    require(prod(kernel) * features <= _MOST_GROWTH * channels, "its products take too much memory")
    if isinstance(op, npu.Conv):
        sides = zip(exact_shape(op.x)[1:-1], op.window.before, op.window.after, strict=True)
        read = typical(prod(map(sum, sides)))
        written = typical(prod(exact_shape(op.out)[1:-1]))
        require(read <= _MOST_BORDER * written, "many of its products would go unused")
    return op.replacing(route="taps").out


def _times_column(x: Value) -> nn.NN:
    return nn.MatMul(rand(3, 4), x)


@rule(_times_column, (4,), stage="lowering", target="cpu")
def layout_vector_first(op: nn.MatMul, context: Context) -> Value:
    """W @ vector -> vector @ Wᵀ, for constant W"""
    require(not context.target.quantized, "an NPU has its own kernels")
    supported(require_kernel_operands, op)
    require(isinstance(op.a.owner, nn.Constant) and rank(op.a) == 2, "there is no constant matrix")
    require(not isinstance(op.b.owner, nn.Constant), "both factors are constant")
    depth, *columns = exact_shape(op.b)
    require(columns in ([], [1]), "the other factor is not one column")
    product = nn.MatMul(reshaped(op.b, (1, depth)), transposed(op.a, (1, 0)))
    return reshaped(product.out, exact_shape(op.out))


def _row_behind(value: Value) -> Value | None:
    """The one row that `value` is a reshape of, if a product or its post-ops give it."""
    reshape = value.owner
    if not isinstance(reshape, nn.Reshape) or rank(reshape.x) != 2:
        return None
    is_row = exact_shape(reshape.x)[0] == 1
    is_computed = isinstance(reshape.x.owner, npu.MatMul | nn.Elementwise)
    return reshape.x if is_row and is_computed else None


def _biased_vector(x: Value, bias: Value) -> nn.NN:
    row = npu.MatMul(x, rand(4, 3), route="gemm", **npu.Epilogue(dtype(x)).finish())
    return nn.Add(reshaped(row.out, (3,)), bias)


@rule(_biased_vector, (1, 4), (3,), exactness="exact", stage="lowering", target="cpu")
def layout_propagate_vector(op: nn.Elementwise, context: Context) -> Value:
    """op(a product's row as a vector, y) -> op(the row, y) as a vector, so that they can fuse"""
    require(not context.target.quantized, "an NPU has its own kernels")
    supported(require_kernel_operands, op)
    shape = exact_shape(op.out)
    require(len(shape) == 1, "its result is not a vector")
    rows = [_row_behind(operand) for operand in op.operands]
    if not any(rows):
        raise Miss("no operand is a product's row")
    operands = [row or operand for row, operand in zip(rows, op.operands, strict=True)]
    return reshaped(op.with_operands(operands).out, shape)
