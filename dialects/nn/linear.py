"""Matrix products and determinants."""

from collections.abc import Sequence
from dataclasses import KW_ONLY

import numpy as np

from ...kernels.arrays import F64, Array, is_float, widen
from ...kernels.matmul import matmul
from ..definition import op
from ..tensor_op import check
from ..tensor_types import Tensor, Value, dtype, rank, shape, tensor
from .arithmetic import Add, Mul
from .base import NN, constant_like
from .casts import cast
from .kinds import Kind
from .onnx_node import OnnxNode
from .shapes import broadcast, check_broadcasts_to, ranked, same_dim, same_dtype
from .views import Transpose


@op("nn.matmul", onnx="MatMul")
class MatMul(NN):
    """`a @ b`, as NumPy defines it for vectors, matrices and batches of matrices."""

    a: Value
    b: Value

    def infer(self) -> Tensor:
        element, a, b = same_dtype(self.a, self.b), shape(self.a), shape(self.b)
        if a is None or b is None:
            return tensor(element, None)
        check(a and b, "a scalar is not a matrix")
        same_dim(a[-1], b[-min(len(b), 2)], "inner extents")
        columns = b[-1:] if len(b) > 1 else ()
        return tensor(element, [*(broadcast(a[:-2], b[:-2]) or ()), *a[-2:-1], *columns])

    def compute(self, a: Array, b: Array) -> Array:
        return matmul(widen(a), widen(b)).astype(a.dtype, copy=False)


@op("nn.gemm", onnx="Gemm")
class Gemm(NN):
    """`alpha * a @ b + beta * c` on matrices, each of `a` and `b` transposed on request."""

    a: Value
    b: Value
    c: Value | None = None
    _: KW_ONLY
    alpha: float = 1.0
    beta: float = 1.0
    transA: bool = False
    transB: bool = False

    def infer(self) -> Tensor:
        a, b = ((None, None) if (s := shape(v)) is None else s for v in (self.a, self.b))
        check(len(a) == len(b) == 2, f"expected matrices, got ranks {len(a)} and {len(b)}")
        rows, inner = reversed(a) if self.transA else a
        other_inner, columns = reversed(b) if self.transB else b
        same_dim(inner, other_inner, "inner extents")
        if self.c is not None and (c := shape(self.c)) is not None:
            check(len(c) <= 2, "c has more axes than the product")
            for own, full in zip(reversed(c), (columns, rows), strict=False):
                same_dim(full if own == 1 else own, full, "c against the product")
        return tensor(same_dtype(self.a, self.b, self.c), [rows, columns])

    def compute(self, a: Array, b: Array, c: Array | None) -> Array:
        y = matmul(widen(a.T if self.transA else a), widen(b.T if self.transB else b))
        y = y if self.alpha == 1 else y * self.alpha
        if c is not None and self.beta != 0:
            y = y + (widen(c) if self.beta == 1 else widen(c) * self.beta)
        return y.astype(a.dtype, copy=False)

    @classmethod
    def from_onnx(cls, node: OnnxNode) -> Sequence[Value]:
        """From opset 29 on, `a` may be a vector or a batch, which is a job for `nn.matmul`."""
        a, b, c = [*node.inputs, None][:3]
        assert a is not None and b is not None
        axes, option = rank(a), node.attributes.get
        if node.opset < 29 or axes == 2 or (axes is None and option("transA")):
            return super().from_onnx(node)
        ranked(b, 2, "b")
        if option("transA") and axes is not None and axes > 2:
            a = Transpose(a, (*range(axes - 2), axes - 1, axes - 2)).out
        product = MatMul(a, Transpose(b, (1, 0)).out if option("transB") else b).out
        y = _scaled(product, option("alpha", 1.0))
        if c is not None and option("beta") != 0:
            check_broadcasts_to(shape(c), shape(y), "c")
            addend = _scaled(c, option("beta", 1.0))
            common = dtype(y) if dtype(y) == dtype(addend) else F64
            y = Add(cast(y, common), cast(addend, common)).out
        return [cast(y, dtype(a))]


def _scaled(x: Value, factor: float) -> Value:
    if factor == 1:
        return x
    x = x if is_float(dtype(x)) else cast(x, F64)
    return Mul(x, constant_like(x, factor)).out


@op("nn.det", onnx="Det")
class Det(NN):
    """The determinant of each square matrix in `x[..., M, M]`."""

    x: Value

    def infer(self) -> Tensor:
        element, x = Kind.FLOATS.checked(dtype(self.x)), shape(self.x)
        if x is None:
            return tensor(element, None)
        check(len(x) >= 2, f"expected matrices, got rank {len(x)}")
        same_dim(x[-2], x[-1], "rows against columns")
        return tensor(element, x[:-2])

    def compute(self, x: Array) -> Array:
        return np.asarray(np.linalg.det(widen(x))).astype(x.dtype)
