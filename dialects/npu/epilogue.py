"""Epilogues: the elementwise work that a kernel does on each value before storing it.

An epilogue is a region of elementwise ops on rank-0 tensors. Its first argument is the kernel's
accumulator; the others are elements of the kernel's `extras`, which broadcast to the result.
"""

from collections.abc import Sequence
from typing import Self, TypedDict

from xdsl.ir import Block, Operation, OpTraits, Region
from xdsl.traits import IsTerminator

from ...errors import ShapeError
from ...kernels import scalar
from ...kernels.arrays import DType, accumulator_type
from ...kernels.scalar import Formula, Scalar
from .. import nn
from ..definition import FieldOp, Values, op, recording
from ..tensor_data import TensorData
from ..tensor_op import check
from ..tensor_types import Tensor, Value, dtype, to_attribute


@op("npu.yield")
class Yield(FieldOp):
    """Ends an epilogue, with the element to store."""

    traits = OpTraits(lambda: (IsTerminator(),))

    value: Value


class EpilogueFields(TypedDict):
    extras: Values
    epilogue: Region


class Epilogue:
    """Builds an epilogue. `value` is the latest result, and at first the accumulator."""

    def __init__(self, accumulator: DType | None) -> None:
        self._block = Block()
        self._extras: list[Value] = []
        self._inside: dict[Value, Value] = {}
        if accumulator is not None:
            self.value = self._argument(accumulator)

    @classmethod
    def of_sums(cls, element: DType) -> Self:
        """Starts with sums of `element`s, rounded back to that type if they were kept wider."""
        epilogue = cls(accumulator_type(element))
        if accumulator_type(element) != element:
            epilogue.then(nn.Cast, to=element)
        return epilogue

    def then(self, kind: type[nn.Elementwise], *tensors: Value, **properties: object) -> None:
        """Apply an op of class `kind` to the latest result and to `tensors`."""
        operands = [self.value, *map(self.element, tensors)]
        with recording():
            self.value = self._add(kind(*operands, **properties))  # pyright: ignore[reportCallIssue]

    def absorb(self, op: Operation) -> None:
        """Repeat the elementwise tensor op `op` on single elements."""
        operands = [self.element(operand) for operand in op.operands]
        result = to_attribute(Tensor(dtype(op.results[0]), ()))
        copy = op.create(operands=operands, result_types=[result], properties=op.properties)
        self.value = self._inside[op.results[0]] = self._add(copy)

    def resume(self, region: Region, extras: Values, result: Value) -> None:
        """Start with the epilogue of another kernel, whose result is `result`."""
        args = region.block.args
        elements = [*self._block.args[: len(args) - len(extras)], *map(self.element, extras)]
        self._inside |= zip(args, elements, strict=True)
        *body, end = region.block.ops
        for inner in body:
            self.absorb(inner)
        self.value = self._inside[result] = self._inside[end.operands[0]]

    def element(self, tensor: Value) -> Value:
        """The current element of `tensor`, which becomes an extra unless it is one number."""
        if tensor not in self._inside:
            array = nn.constant_value(tensor)
            if array is not None and array.size == 1:
                with recording():
                    self._inside[tensor] = self._add(nn.Constant(TensorData.of(array.reshape(()))))
            else:
                self._extras.append(tensor)
                self._inside[tensor] = self._argument(dtype(tensor))
        return self._inside[tensor]

    def finish(self) -> EpilogueFields:
        self._block.add_op(Yield.create(operands=[self.value]))
        return {"extras": self._extras, "epilogue": Region(self._block)}

    def _argument(self, element: DType) -> Value:
        return self._block.insert_arg(to_attribute(Tensor(element, ())), len(self._block.args))

    def _add(self, op: Operation) -> Value:
        self._block.add_op(op)
        return op.results[0]


def epilogue_formula(region: Region, arguments: Sequence[DType]) -> Formula:
    block = region.block
    expected = tuple(to_attribute(Tensor(element, ())) for element in arguments)
    check(tuple(block.arg_types) == expected, "the epilogue's arguments do not match the operands")
    values: dict[Value, Scalar] = {a: scalar.argument(a.index, dtype(a)) for a in block.args}
    for inner in block.ops:
        check(all(v in values for v in inner.operands), f"{inner.name} reaches outside its region")
        if isinstance(inner, Yield):
            return Formula.of(values[inner.value])
        if isinstance(inner, nn.Constant) and inner.value.data.ndim == 0:
            data = inner.value.data
            values[inner.out] = Scalar("constant", data.dtype, literal=data.tobytes())
        elif isinstance(inner, nn.Elementwise):
            values[inner.out] = inner.scalar([values[operand] for operand in inner.operands])
        else:
            raise ShapeError(f"{inner.name} cannot be part of an epilogue")
    raise ShapeError("an epilogue must end in npu.yield")
