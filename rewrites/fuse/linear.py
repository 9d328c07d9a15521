"""Folding its neighbours into a matrix product. A Linear is one with constant weights."""

from dataclasses import dataclass, replace

from ...dialects.nn import (
    NN,
    Add,
    BatchNorm,
    Div,
    Gemm,
    MatMul,
    Mul,
    Reshaping,
    Sub,
    Transpose,
    constant,
)
from ...dialects.nn.extents import known_shape, reshape
from ...dialects.tensor_types import Value, dtype, shape
from ...kernels.arrays import F64, Array, is_float
from ..examples import positive, rand
from ..facts import is_decompressed
from ..legality import runnable
from ..matching import known_array, known_rank, producer, require
from ..rule import Context, rule
from ..viewing import same_extents
from .affine import Affine, Channels, normalization_of, scale_of, shift_of


@dataclass(frozen=True)
class Linear:
    """A Gemm, a MatMul, or a MatMul and the Add of its bias: ONNX has no Gemm for batches."""

    product: Gemm | MatMul
    channels: Channels
    bias: Array | None
    """In float64, with Gemm's `beta` applied."""

    def fold(self, affine: Affine, context: Context) -> Value:
        product = self.product
        weights = affine.fold_weights(product.b, feature_axis(product))
        bias = affine.fold_bias(self.bias, weights)
        if isinstance(product, Gemm):
            return product.replacing(b=weights, c=bias, beta=1.0).out
        if bias is not None and self.channels.rank == 2:
            gemm = Gemm(product.a, weights, bias)
            if context.target.refusal(gemm) is None:
                return gemm.out
            require(self.bias is not None or affine.scale is not None, "the target has no Gemm")
        y = product.out if weights is product.b else MatMul(product.a, weights).out
        return y if bias is None else Add(y, bias).out


def feature_axis(product: Gemm | MatMul) -> int:
    """The axis of the weights along which the output features lie."""
    return 0 if isinstance(product, Gemm) and product.transB else 1


def match_linear(value: Value) -> Linear:
    add = value.owner
    if isinstance(add, Add):
        for y, addend in (add.a, add.b), (add.b, add.a):
            if isinstance(y.owner, MatMul):
                linear = _match_product(y)
                require(value.has_one_use(), f"{add.name} has other users")
                bias = linear.channels.vector(known_array(addend, "the bias"), "the bias")
                return replace(linear, bias=bias)
    return _match_product(value)


def _match_product(value: Value) -> Linear:
    product = producer(value, (Gemm, MatMul), only_use=True)
    weights = known_array(product.b, "the weight")
    require(weights.ndim == 2 and is_float(weights.dtype), "the weights are not a float matrix")
    bias = None
    if isinstance(product, Gemm) and product.c is not None and product.beta != 0:
        bias = known_array(product.c, "the bias").astype(F64) * product.beta
    rank = known_rank(value)
    return Linear(product, Channels(weights.shape[feature_axis(product)], rank - 1, rank), bias)


def _gemm(x: Value) -> Value:
    return Gemm(x, rand(5, 4), rand(5), alpha=0.5, beta=2.0, transB=True).out


def _normalized_gemm(x: Value) -> NN:
    return BatchNorm(_gemm(x), rand(5), rand(5), rand(5), positive(5), epsilon=0.1)


@rule(_normalized_gemm, (3, 4))
def fuse_linear_batchnorm(op: BatchNorm, context: Context) -> Value:
    """BatchNorm(x @ W + b) -> x @ (W * s) + ((b - mean) * s + bias)

    A batch of rows is flattened first, or transposed, to put its features where BatchNorm wants.
    """
    if not isinstance(op.x.owner, Reshaping | Transpose):
        linear = match_linear(op.x)
        return linear.fold(normalization_of(op, linear.channels), context)
    view = producer(op.x, (Reshaping, Transpose), only_use=True)
    linear = match_linear(view.x)
    count, rank = linear.channels.count, linear.channels.rank
    if isinstance(view, Transpose):
        on_features = view.order(rank)[1:2] == (rank - 1,)
    else:
        on_features = known_shape(op.x)[1:] == (count,)
    require(on_features, "the channels are not the features of the Linear")
    affine = normalization_of(op, Channels(count, 1, known_rank(op.x)))
    return view.replacing(x=linear.fold(affine, context)).out


def _shifted_gemm(x: Value) -> NN:
    return Add(_gemm(x), rand(1, 5))


@rule(_shifted_gemm, (3, 4))
def fuse_linear_add(op: Add | Sub, context: Context) -> Value:
    """(x @ W + b) + c -> x @ W + (b + c)"""
    linear = match_linear(op.a)
    shift = shift_of(op, linear.channels)
    require(
        linear.channels.rank == 2 or linear.bias is not None,
        "only a product of matrices can hold its bias; this one keeps a separate op",
    )
    return linear.fold(shift, context)


def _scaled_matmul(x: Value) -> NN:
    return Mul(Add(MatMul(x, rand(4, 5)).out, rand(5)).out, rand(5))


@rule(_scaled_matmul, (2, 3, 4))
def fuse_linear_scale(op: Mul | Div, context: Context) -> Value:
    """(x @ W + b) * c -> x @ (W * c) + b * c"""
    linear = match_linear(op.a)
    return linear.fold(scale_of(op, linear.channels), context)


def _transposed_operand(x: Value) -> NN:
    return MatMul(Transpose(x).out, rand(3, 5))


@rule(_transposed_operand, (3, 4))
def fuse_matmul_transpose(op: MatMul | Gemm, context: Context) -> Value:
    """MatMul(Transpose(a), b) -> Gemm(a, b, transA), and likewise for b"""
    (a, flip_a), (b, flip_b) = _untransposed(op.a), _untransposed(op.b)
    require(flip_a or flip_b, "no operand is a transposed matrix")
    require(known_rank(a) == known_rank(b) == 2, "only a product of matrices has the flags")
    require(is_float(dtype(a)), "the operands are not floats")
    require(not is_decompressed(a) and not is_decompressed(b), "an operand is quantized")
    if isinstance(op, MatMul):
        require(context.opset >= 11, "Gemm needs a bias before opset 11")
        return runnable(Gemm(a, b, transA=flip_a, transB=flip_b), context).out
    flipped = op.replacing(a=a, b=b, transA=op.transA != flip_a, transB=op.transB != flip_b)
    return runnable(flipped, context).out


def _untransposed(value: Value) -> tuple[Value, bool]:
    source = value.owner
    if isinstance(source, Transpose) and source.perm in (None, (1, 0)):
        return source.x, True
    return value, False


def _flattened_gemm(x: Value) -> Value:
    return reshape(Gemm(reshape(x, -1, 4), rand(5, 4), rand(5), transB=True).out, 2, 3, 5)


@rule(_flattened_gemm, (2, 3, 4))
def fuse_linear_views(op: Reshaping, context: Context) -> Value:
    """Reshape(Gemm(Reshape(x), W, b)) -> x @ W + b, where the views merge and restore the batch"""
    require(context.target.portable, "views cost the target nothing")
    product = producer(op.x, (Gemm, MatMul), only_use=True)
    x, weights = producer(product.a, Reshaping, only_use=True).x, product.b
    array = known_array(weights, "the weight")
    require(array.ndim == 2 and known_rank(x) > 2, "no batch of rows meets a matrix")
    *batch, depth = known_shape(x)
    axis = feature_axis(product)
    restores = same_extents((*batch, array.shape[axis]), shape(op.out))
    require(restores and depth == array.shape[1 - axis], "the views do more than that")
    if isinstance(product, MatMul):
        return runnable(MatMul(x, weights), context).out
    require(not product.transA and product.alpha == product.beta == 1, "the Gemm does more")
    if product.transB:
        require(weights.has_one_use(), "the weight is shared")
        weights = constant(array.T)
    y = runnable(MatMul(x, weights), context).out
    if product.c is None:
        return y
    require(set(known_shape(product.c)[:-1]) <= {1}, "the bias differs between rows")
    return runnable(Add(y, product.c), context).out
