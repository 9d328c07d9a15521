"""The base of ops that apply one scalar formula to broadcast operands."""

from typing import Any, ClassVar

import numpy as np

from ...kernels.arrays import Array, DType, arithmetic_type, is_float
from ...kernels.elementwise import evaluate
from ...kernels.scalar import Formula, Scalar, argument
from ..tensor_op import check
from ..tensor_types import UNKNOWN, Tensor, Value, shape
from .base import NN
from .shapes import broadcast, same_dtype


class Elementwise(NN):
    """A subclass writes `formula`, and with it runs in both engines and in any epilogue."""

    commutative: ClassVar[bool] = False
    floats_only: ClassVar[bool] = False

    def formula(self, *operands: Any, **_: Any) -> Scalar:
        """One result element from a `Scalar` per operand field (None if absent)."""
        raise NotImplementedError

    def result_dtype(self, operand_dtype: DType) -> DType:
        """The result's element type, given that of `typed_operands`."""
        return operand_dtype

    def typed_operands(self) -> list[Value]:
        """The operands that must share one element type."""
        return list(self.operands)

    def infer(self) -> Tensor:
        shared = same_dtype(*self.typed_operands())
        floats = is_float(shared) or shared == UNKNOWN
        check(floats or not self.floats_only, f"expected floats, got {shared.name}")
        return Tensor(self.result_dtype(shared), broadcast(*map(shape, self.operands)))

    def scalar(self, operands: list[Scalar]) -> Scalar:
        """`formula` on the operands that are present, with narrow floats computed in float32."""
        given = dict(zip(self.operands, operands, strict=True))
        result = self.result_dtype(given[self.typed_operands()[0]].dtype)
        wide = (x.astype(arithmetic_type(x.dtype)) for x in operands)
        slots = [None if slot is None else next(wide) for slot in self.operand_slots()]
        return self.formula(*slots).astype(result)

    def compute(self, *operands: Array | None) -> Array:
        arrays = [x for x in operands if x is not None]
        formula = Formula.of(self.scalar([argument(i, x.dtype) for i, x in enumerate(arrays)]))
        (result,) = evaluate(formula, arrays)
        dims = np.broadcast_shapes(*(x.shape for x in arrays))
        return result if result.shape == dims else np.broadcast_to(result, dims)


class Unary(Elementwise):
    x: Value


class FloatUnary(Unary):
    floats_only = True


class Binary(Elementwise):
    a: Value
    b: Value
