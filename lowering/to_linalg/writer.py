"""Writing upstream's ops: buffers, constants, and windows on them."""

from collections.abc import Iterable, Sequence
from math import prod
from typing import Any

from xdsl.dialects import arith, memref
from xdsl.dialects.builtin import (
    BytesAttr,
    DenseIntOrFPElementsAttr,
    IndexType,
    IntegerAttr,
    LocationAttr,
    MemRefType,
    StridedLayoutAttr,
    StringAttr,
    TensorType,
    UnitAttr,
    UnknownLoc,
    i8,
)
from xdsl.ir import Attribute, Block, Operation

from ...dialects import loop
from ...dialects.loop.scalar_region import has_arithmetic, scalar_type
from ...dialects.tensor_types import Value
from ...errors import Error
from ...kernels.arrays import Array, DType, Ints
from ...kernels.extents import Extent

_ALIGNMENT = 64


def numbers(extents: Iterable[Extent]) -> Ints:
    fixed = loop.static(extents)
    if fixed is None:
        raise Error("linalg is written for fixed shapes; fix the open dims with --shape")
    return fixed


def buffer_type(dtype: DType, shape: Ints) -> MemRefType[Attribute]:
    """Integers are signless, since `arith` takes no others."""
    if not has_arithmetic(dtype):
        raise Error(f"a buffer of {dtype.name} has no form in linalg")
    return MemRefType(scalar_type(dtype), shape)


class Writer(loop.Builder):
    def __init__(self) -> None:
        super().__init__(Block())
        self.values: dict[Value, Value] = {}
        """What each buffer and counter has become."""
        self.globals: dict[bytes, memref.GlobalOp] = {}
        self.location: LocationAttr = UnknownLoc()
        """That of the latest step."""

    def result(self, op: Operation) -> Value:
        return self.add(op).results[0]

    def integer(self, number: int, type: Any) -> Value:
        return self.result(arith.ConstantOp(IntegerAttr(number, type)))

    def index(self, number: int) -> Value:
        return self.integer(number, IndexType())

    def position(self, start: Value, moves: Iterable[tuple[Value, int]]) -> Value:
        """`start + Σ counter * step`"""
        for counter, step in moves:
            distance = self.result(arith.MuliOp(counter, self.index(step)))
            start = self.result(arith.AddiOp(start, distance))
        return start

    def allocate(self, dtype: DType, shape: Ints) -> Value:
        return self.result(memref.AllocOp([], [], buffer_type(dtype, shape)))

    def constant(self, array: Array) -> Value:
        """Held as bytes: xDSL's `dense<>` loses -0.0, and packs booleans unlike MLIR's."""
        type = buffer_type(array.dtype, array.shape)
        content = array.tobytes()
        if content not in self.globals:
            self.globals[content] = memref.GlobalOp.get(
                StringAttr(f"constant{len(self.globals)}"),
                MemRefType(i8, [len(content)]),
                DenseIntOrFPElementsAttr(TensorType(i8, [len(content)]), BytesAttr(content)),
                constant=UnitAttr(),
                alignment=_ALIGNMENT,
            )
        held = self.globals[content]
        raw = self.result(memref.GetGlobalOp(held.sym_name.data, held.type))
        view = memref.ViewOp.build(operands=[raw, self.index(0), []], result_types=[type])
        return self.result(view)

    def load(self, buffer: Value, *indices: Value) -> Value:
        return self.result(memref.LoadOp.get(buffer, indices))

    def start_of(self, view: loop.View) -> Value:
        """Where `view` starts in its buffer, on the current iteration."""
        offset, *steps = numbers([view.offset, *(step for _, step in view.steps)])
        counters = [self.values[counter] for counter, _ in view.steps]
        return self.position(self.index(offset), zip(counters, steps, strict=True))

    def window(self, view: loop.View) -> Value:
        shape: Sequence[int] = numbers(view.shape)
        strides = numbers(view.strides)
        offset = None if view.steps else numbers([view.offset])[0]
        start = self.start_of(view) if offset is None else offset
        type = MemRefType(scalar_type(view.dtype), shape, StridedLayoutAttr(strides, offset))
        buffer = self.values[view.buffer]
        return self.result(
            memref.ReinterpretCastOp.from_dynamic(buffer, [start], shape, strides, type)
        )

    def flat(self, buffer: Value) -> Value:
        whole = loop.View.of(buffer)
        return self.window(whole.with_axes([(prod(whole.shape), 1)]))
