"""The base of ops that apply one scalar formula to broadcast operands."""

from typing import Any, ClassVar

import numpy as np

from ...kernels.arrays import Array, DType, arithmetic_type, common_shape
from ...kernels.elementwise import evaluate
from ...kernels.scalar import Formula, Scalar, argument
from ..definition import Values
from ..tensor_op import check
from ..tensor_types import Tensor, Value, shape
from .base import NN
from .kinds import Kind
from .shapes import broadcast, same_dtype


class Elementwise(NN):
    """A subclass writes `formula`, and with it runs in both engines and in any epilogue."""

    commutative: ClassVar[bool] = False
    accepts: ClassVar[Kind] = Kind.NUMBERS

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
        check(self.operands, "expected at least one operand")
        shared = self.accepts.checked(same_dtype(*self.typed_operands()))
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
        dims = common_shape(*(x.shape for x in arrays))
        return result if result.shape == dims else np.broadcast_to(result, dims)


class Unary(Elementwise):
    x: Value


class FloatUnary(Unary):
    accepts = Kind.FLOATS


class Binary(Elementwise):
    a: Value
    b: Value


class Variadic(Elementwise):
    inputs: Values
