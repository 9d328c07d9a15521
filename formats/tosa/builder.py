"""Builds TOSA operators, and holds the tensor that stands for each value of the IR.

TOSA has no unsigned types, so a uint8 value is held as the int8 that is 128 less.
"""

from collections.abc import Iterable, Sequence
from math import prod

import numpy as np
from numpy.typing import ArrayLike
from xdsl.ir import Operation

from ...dialects import nn
from ...dialects.tensor_types import Value, dtype, extents
from ...errors import Error
from ...kernels.arrays import I8, I16, I32, I64, U8, Array, DType, Ints
from .schema import BILINEAR, DOUBLE_ROUND, SINGLE_ROUND, Field, Op, Operator, Tensor, Type

# The limits of TOSA's level 8K.
_MAX_RANK = 6
_MAX_OPERANDS = 64
_MAX_BYTES = 2**31 - 1
_MAX_SCALE = 256
MAX_WINDOW = 8192
"""Of a kernel with its dilation, of a stride and of a pad."""
MAX_RESIZED = 2**14 - 1

_FEW_ELEMENTS = 16
_TYPES = {I8: Type.INT8, U8: Type.INT8, I16: Type.INT16, I32: Type.INT32}
DTYPES = {Type.INT8: I8, Type.INT16: I16, Type.INT32: I32, Type.INT48: I64}


class Inexpressible(Error):
    """No TOSA operators compute exactly this. The message says why."""


def require(condition: object, reason: str) -> None:
    if not condition:
        raise Inexpressible(reason)


def known(value: Value, what: str) -> Array:
    array = nn.constant_value(value)
    if array is None:
        raise Inexpressible(f"{what} must be constant")
    return array


def held_type(element: DType) -> Type:
    require(element in _TYPES, f"tensors are int8, uint8, int16 or int32, not {element.name}")
    return _TYPES[element]


def held(number: int, element: DType) -> int:
    """What stands for `number` in a tensor that holds values of type `element`."""
    return number - 128 if element == U8 else number


def held_array(array: Array) -> Array:
    return (array ^ 0x80).view(I8) if array.dtype == U8 else array


class Builder:
    def __init__(self) -> None:
        self.tensors: dict[Value, Tensor] = {}
        self.origin: Operation | None = None
        """The op that new operators are attributed to."""
        self._operators: list[Operator] = []
        self._crops: dict[Tensor, tuple[Tensor, Sequence[int]]] = {}
        self._constants: dict[tuple[Type, Ints, bytes], Tensor] = {}

    def operators_for(self, results: Iterable[Tensor]) -> list[Operator]:
        """The operators that `results` depend on, in order."""
        needed = set(results)
        for operator in reversed(self._operators):
            if operator.output in needed:
                needed.update(operator.inputs)
        return [operator for operator in self._operators if operator.output in needed]

    def tensor(self, value: Value) -> Tensor:
        array = nn.constant_value(value)
        return self.tensors[value] if array is None else self.constant(array)

    def placeholder(self, value: Value) -> Tensor:
        self.tensors[value] = _checked(Tensor(held_type(dtype(value)), extents(value)))
        return self.tensors[value]

    def add(
        self,
        op: Op,
        inputs: Sequence[Tensor],
        shape: Sequence[int],
        *attribute: Field,
        type: Type | None = None,
    ) -> Tensor:
        """The result of a new operator. Its type is that of the first input, unless given."""
        output = _checked(Tensor(type or inputs[0].type, tuple(shape)))
        return self._append(op, inputs, output, *attribute)

    def constant(self, array: Array) -> Tensor:
        tensor = Tensor(held_type(array.dtype), array.shape, held_array(array))
        return self._stored(_checked(tensor))

    def number(self, number: int, type: Type) -> Tensor:
        return self.numbers(np.array([number]), type)

    def numbers(self, array: Array, type: Type) -> Tensor:
        """Unlike `constant`, it can give the int48 that only an accumulator has."""
        return self._stored(Tensor(type, array.shape, array.astype(DTYPES[type])))

    def shape(self, numbers: Sequence[int]) -> Tensor:
        tensor = Tensor(Type.SHAPE, (len(numbers),), np.array(numbers, I64))
        return self._append(Op.CONST_SHAPE, (), tensor)

    def reshape(self, x: Tensor, shape: Sequence[int]) -> Tensor:
        assert prod(shape) == prod(x.shape)
        if x.shape == tuple(shape):
            return x
        if x.data is not None:
            return self.constant(x.data.reshape(shape))
        return self.add(Op.RESHAPE, [x, self.shape(shape)], shape)

    def slice(self, x: Tensor, axis: int, start: int, size: int) -> Tensor:
        starts = [start if i == axis else 0 for i in range(len(x.shape))]
        return self.crop(x, starts, with_extent(x.shape, axis, size))

    def crop(self, x: Tensor, starts: Sequence[int], shape: Sequence[int]) -> Tensor:
        if x.shape == tuple(shape):
            return x
        if x in self._crops:  # One SLICE is only an offset, but Vela copies between two.
            x, earlier = self._crops[x]
            starts = [a + b for a, b in zip(earlier, starts, strict=True)]
        cropped = self.add(Op.SLICE, [x, self.shape(starts), self.shape(shape)], shape)
        self._crops[cropped] = x, starts
        return cropped

    def concat(self, pieces: Sequence[Tensor], axis: int) -> Tensor:
        if len(pieces) == 1:
            return pieces[0]
        if len(pieces) > _MAX_OPERANDS:
            starts = range(0, len(pieces), _MAX_OPERANDS)
            groups = [self.concat(pieces[at : at + _MAX_OPERANDS], axis) for at in starts]
            return self.concat(groups, axis)
        extent = sum(piece.shape[axis] for piece in pieces)
        return self.add(Op.CONCAT, pieces, with_extent(pieces[0].shape, axis, extent), axis)

    def pad(self, x: Tensor, widths: Sequence[tuple[int, int]], fill: int) -> Tensor:
        shape = [extent + sum(width) for extent, width in zip(x.shape, widths, strict=True)]
        if x.shape == tuple(shape):
            return x
        padding = self.shape([cells for width in widths for cells in width])
        return self.add(Op.PAD, [x, padding, self.number(fill, x.type)], shape)

    def broadcast(self, x: Tensor, shape: Ints) -> Tensor:
        """`x`, which has the rank of `shape` already, repeated until it fills that."""
        for axis, extent in enumerate(shape):
            if x.shape[axis] != extent:
                repeats = self.shape(with_extent((1,) * len(shape), axis, extent // x.shape[axis]))
                x = self.add(Op.TILE, [x, repeats], with_extent(x.shape, axis, extent))
        return x

    def resize(
        self, x: Tensor, shape: Ints, geometry: Sequence[Sequence[int]], mode: int
    ) -> Tensor:
        """`geometry` is TOSA's scale, offset and border."""
        scale = geometry[0]
        factor = max(scale[0] / scale[1], scale[2] / scale[3])
        require(factor <= _MAX_SCALE, f"a resize enlarges at most {_MAX_SCALE} times")
        longest = max(*x.shape[1:3], *shape[1:3])
        require(longest <= MAX_RESIZED, f"a resized axis has at most {MAX_RESIZED} cells")
        type = Type.INT32 if mode == BILINEAR else None
        return self.add(Op.RESIZE, [x, *map(self.shape, geometry)], shape, mode, type=type)

    def rescale(
        self,
        x: Tensor,
        to: Type,
        multiplier: ArrayLike = 1 << 30,
        shift: ArrayLike = 30,
        *,
        zero_points: tuple[int, int] = (0, 0),
        double_round: bool = False,
        unsigned: tuple[bool, bool] = (False, False),
    ) -> Tensor:
        """By default the scale is 1. The pairs are for the input and the output."""
        multipliers, shifts = np.broadcast_arrays(np.ravel(multiplier), np.ravel(shift))
        scale32 = x.type != Type.INT48
        if not scale32:
            require(multipliers.max() < 2**15, "the multiplier of an int48 has 16 bits")
            require(not double_round, "an int48 is rounded once")
        inputs = [
            x,
            self.constant(multipliers.astype(I32 if scale32 else I16)),
            self.constant(shifts.astype(I8)),
            self.number(zero_points[0], x.type),
            self.number(zero_points[1], to),
        ]
        per_channel = multipliers.size > 1
        rounding = DOUBLE_ROUND if double_round else SINGLE_ROUND
        return self.add(
            Op.RESCALE, inputs, x.shape, scale32, rounding, per_channel, *unsigned, type=to
        )

    def convert(self, x: Tensor, source: DType, to: DType) -> Tensor:
        """The same numbers in another type, which has to hold them all."""
        if source == to:
            return x
        if x.data is not None:
            return self.constant((x.data.astype(I64) - held(0, source)).astype(to))
        return self.rescale(x, held_type(to), zero_points=(held(0, source), held(0, to)))

    def _stored(self, constant: Tensor) -> Tensor:
        """Equal constants are stored once, unless they are too small to matter."""
        assert constant.data is not None
        key = constant.type, constant.shape, constant.data.tobytes()
        if key not in self._constants or constant.data.size <= _FEW_ELEMENTS:
            self._constants[key] = self._append(Op.CONST, (), constant)
        return self._constants[key]

    def _append(self, op: Op, inputs: Sequence[Tensor], output: Tensor, *fields: Field) -> Tensor:
        self._operators.append(Operator(op, tuple(inputs), output, fields, self.origin))
        return output


def with_extent(shape: Ints, axis: int, extent: int) -> Ints:
    return (*shape[:axis], extent, *shape[axis + 1 :])


def _checked(tensor: Tensor) -> Tensor:
    require(len(tensor.shape) <= _MAX_RANK, f"the rank is at most 6, not {len(tensor.shape)}")
    require(0 not in tensor.shape, "a tensor cannot be empty")
    size = prod(tensor.shape) * DTYPES[tensor.type].itemsize
    require(size <= _MAX_BYTES, f"a tensor has under 2 GiB, not {size} bytes")
    return tensor
