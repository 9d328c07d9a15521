"""Matrix products, and the weights and biases that convolutions share with them."""

from math import prod

import numpy as np

from ....dialects import nn
from ....dialects.tensor_types import Value, extents
from ....errors import Error
from ....kernels.arrays import F32, I32, U8, is_float
from .contents import Grid
from .grids import dequantized, grid_of, transposed
from .node import Node, rank_of, reads, reshaped


def weights(node: Node, position: int, *, x: int) -> Value:
    """Beside a float input `x` they are dequantized, and the input is not rounded."""
    if is_float(node.tensor(x).dtype) and node.tensor(position).dtype == U8:
        raise Error("uint8 weights with float activations are not supported")
    node.option("asymmetric_quantize_inputs")  # How LiteRT would round it.
    return node.real(position)


def bias(node: Node, position: int, *, x: int, w: int) -> Value | None:
    """The kernels add its codes to their sums, whatever scale the file gives it."""
    node.option("quantized_bias_type")  # The width of the sums. Ours are exact.
    if not node.has(position):
        return None
    x_grid = grid_of(node.tensor(x))
    w_grid = grid_of(node.tensor(w))
    if x_grid is None or w_grid is None:
        return node.real(position)
    if x_grid.scales.size != 1:
        raise Error("its input has more than one scale")
    with np.errstate(all="ignore"):
        grid = Grid(x_grid.scales * w_grid.scales, np.zeros(1, I32))
    codes = node.stored(position)
    if node.tensor(position).type not in ("INT32", "INT64"):
        raise Error(f"a quantized bias cannot be {node.tensor(position).type}")
    known = nn.constant_value(codes)
    if known is not None and (known.astype(I32) == known).all():
        return dequantized(nn.constant(known.astype(I32).ravel()), grid)
    return nn.Mul(nn.cast(codes, F32), nn.constant(grid.scales)).out  # ONNX has no int64 codes.


@reads("FULLY_CONNECTED", options="FullyConnected")
def fully_connected(node: Node) -> Value:
    x = node.real(0)
    w = weights(node, 1, x=0)
    if rank_of(w) != 2 or 0 in extents(w):
        raise Error(f"weights of shape {list(extents(w))} are no matrix")
    depth = extents(w)[1]
    b = bias(node, 2, x=0, w=1)
    if node.option("keep_num_dims") and rank_of(x) != 2:
        y = nn.MatMul(x, transposed(w, (1, 0))).out
        return node.activated(y if b is None else nn.Add(y, b).out)
    rows = reshaped(x, [prod(extents(x)) // depth, depth])
    return node.activated(nn.Gemm(rows, w, b, transB=True).out)


@reads("BATCH_MATMUL", options="BatchMatMul")
def batch_matmul(node: Node) -> Value:
    a = _matrices(node.real(0), node.option("adj_x"))
    b = _matrices(weights(node, 1, x=0), node.option("adj_y"))
    return nn.MatMul(a, b).out


def _matrices(x: Value, adjoint: bool) -> Value:
    if (rank := rank_of(x)) < 2:
        raise Error("an operand is no matrix")
    return transposed(x, (*range(rank - 2), rank - 1, rank - 2)) if adjoint else x
