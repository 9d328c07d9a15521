"""What every `nn` op provides: type inference, a NumPy meaning and an ONNX mapping."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from xdsl.parser import Parser
from xdsl.printer import Printer

from ...errors import Error
from ...kernels.arrays import F32, F64, I64, Array, DType, Ints
from ..definition import op
from ..names import describe
from ..tensor_data import TensorData
from ..tensor_op import TensorOp
from ..tensor_types import Tensor, Value, dtype
from .onnx_node import OnnxNode
from .onnx_spelling import Spelling


class NN(TensorOp):
    """A framework-level tensor op, with the semantics of the newest ONNX opset."""

    onnx: ClassVar[str | None] = None
    onnx_domain: ClassVar[str] = ""
    foldable: ClassVar[bool] = True
    """Whether it may run at compile time."""
    deterministic: ClassVar[bool] = True
    """False if it is random, or may be."""

    def compute(self, *operands: Any, **_: Any) -> Array | Sequence[Array]:
        """The results for these operand values, which may be views of the operands.

        Takes one array per operand field (None if absent). Shapes come from the arrays, since the
        operands' types may be symbolic.
        """
        raise NotImplementedError

    def evaluate(self, operands: Sequence[Array]) -> list[Array]:
        """`compute`, given an array per operand that is present; its errors name the node."""
        return self.evaluate_with(self.compute, operands)

    def evaluate_with(
        self, compute: Callable[..., Array | Sequence[Array]], operands: Sequence[Array]
    ) -> list[Array]:
        arrays = iter(operands)
        slots = [None if slot is None else next(arrays) for slot in self.operand_slots()]
        try:
            with np.errstate(all="ignore"):
                results = compute(*slots)
        except (Error, ValueError, IndexError, MemoryError) as error:
            raise Error(f"{describe(self)}: {error}") from error
        many = isinstance(results, list | tuple)
        return [np.asarray(result) for result in (results if many else [results])]

    def expand(self) -> Sequence[Value] | None:
        """Build the same results from simpler ops; None if the op is as simple as it gets.

        This serves opsets and targets that lack the op. Raises `ShapeError` if it needs to know
        more about the operands than their types say.
        """
        return None

    @classmethod
    def from_onnx(cls, node: OnnxNode) -> Sequence[Value]:
        """Build the ops for `node`. Override this where the fields do not mirror its schema."""
        return node.build(cls).results

    def to_onnx(self, opset: int) -> Sequence[Spelling]:
        """The nodes for this op; none leaves it to `expand`. Override this as `from_onnx`."""
        return [replace(Spelling.of(self, self.onnx), domain=self.onnx_domain)] if self.onnx else []


@op("nn.constant", onnx="Constant")
class Constant(NN):
    """A tensor known at compile time."""

    value: TensorData

    def infer(self) -> Tensor:
        return self.value.type

    def compute(self) -> Array:
        return self.value.data

    def print(self, printer: Printer) -> None:
        printer.print_string(" ")
        self.value.print_parameter(printer)
        printer.print_op_attributes(self.attributes)

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        constant = cls(TensorData(TensorData.parse_parameter(parser)))
        constant.attributes |= parser.parse_optional_attr_dict()
        return constant


def constant(value: ArrayLike, dtype: DType | None = None) -> Value:
    """A new constant. Python floats become float32 unless `dtype` says otherwise."""
    array = np.asarray(value, dtype)
    if dtype is None and array.dtype == F64 and not isinstance(value, np.ndarray | np.generic):
        array = array.astype(F32)
    return Constant(TensorData.of(array)).out


def constant_like(partner: Value, value: ArrayLike) -> Value:
    """A new constant with the element type of `partner`."""
    return constant(np.asarray(value).astype(dtype(partner), copy=False))


def ints(values: Sequence[int]) -> Value:
    """A new int64 vector, as shapes and axes are."""
    return constant(values, I64)


def constant_value(value: Value | None) -> Array | None:
    """The array behind `value`, if it is a constant."""
    owner = None if value is None else value.owner
    return owner.value.data if isinstance(owner, Constant) else None


def constant_ints(value: Value | None) -> Ints | None:
    array = constant_value(value)
    return None if array is None else as_ints(array)


def as_ints(array: Array) -> Ints:
    return tuple(int(item) for item in array.flat)
