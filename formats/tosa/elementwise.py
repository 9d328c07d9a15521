"""Elementwise ops, alone or in an epilogue, as TOSA operators."""

from collections.abc import Sequence
from functools import reduce
from math import prod

import numpy as np
from xdsl.ir import Operation

from ...dialects import nn, quant
from ...dialects.bounds import never_wraps
from ...dialects.tensor_types import Value, dtype
from ...kernels.arrays import I8, I32, U8, Array, Ints, integer_range
from .builder import DTYPES, Builder, Inexpressible, held, held_array, held_type, require
from .schema import PROPAGATE_NAN, Field, Op, Tensor, Type

_ARITHMETIC: dict[type[Operation], Op] = {
    nn.Add: Op.ADD,
    nn.Sub: Op.SUB,
    nn.Mul: Op.MUL,
    nn.Max: Op.MAXIMUM,
    nn.Min: Op.MINIMUM,
}


class ElementwiseWriter:
    """Writes ops whose operands all broadcast to `shape`.

    An accumulator keeps the shape that its operator gave it for as long as it can, because Vela
    fuses a RESCALE only into the operator right before it.
    """

    def __init__(self, builder: Builder, shape: Ints) -> None:
        self._builder, self._shape = builder, shape

    def write(self, op: Operation) -> Tensor:
        builder, result = self._builder, op.results[0]
        match op:
            case quant.FixedRescale():
                return self._rescale(op)
            case quant.Table():
                return self._table(op)
            case nn.Clip():
                return self._clip(op.x, self._bound(op.min), self._bound(op.max))
            case nn.Relu():
                return self._clip(op.x, 0, None)
            case nn.Neg() | nn.Abs():
                require(
                    dtype(result) == I32, f"{op.name} in {dtype(result).name} might wrap around"
                )
                return self._sign_change(op)
            case nn.Cast():
                require(never_wraps(result), f"a cast to {dtype(result).name} might wrap around")
                return builder.convert(builder.tensor(op.x), dtype(op.x), dtype(result))
            case _ if type(op) in _ARITHMETIC:
                fits = dtype(result) == I32 or never_wraps(result)
                require(fits, f"{op.name} in {dtype(result).name} might wrap around")
                return self._arithmetic(_ARITHMETIC[type(op)], op.operands, result)
            case _:
                raise Inexpressible(f"no operator stands for {op.name}")

    def whole(self, x: Tensor) -> Tensor:
        return self._builder.broadcast(self._aligned(x), self._shape)

    def _aligned(self, x: Tensor) -> Tensor:
        """TOSA broadcasts only between equal ranks."""
        ranked = (1,) * (len(self._shape) - len(x.shape)) + x.shape
        is_whole = prod(x.shape) == prod(self._shape)
        return self._builder.reshape(x, self._shape if is_whole else ranked)

    def _arithmetic(self, op: Op, operands: Sequence[Value], result: Value) -> Tensor:
        builder = self._builder

        def combine(a: Tensor, b: Tensor) -> Tensor:
            shift = [builder.number(0, Type.INT8)] if op == Op.MUL else []
            fields: list[Field] = [PROPAGATE_NAN] if op in (Op.MAXIMUM, Op.MINIMUM) else []
            return builder.add(op, [a, b, *shift], np.broadcast_shapes(a.shape, b.shape), *fields)

        wide = [builder.convert(builder.tensor(x), dtype(x), I32) for x in operands]
        return builder.convert(reduce(combine, map(self._aligned, wide)), I32, dtype(result))

    def _sign_change(self, op: nn.Neg | nn.Abs) -> Tensor:
        x = self._builder.tensor(op.x)
        zero = self._builder.constant(np.zeros((1,) * len(x.shape), I32))
        negated = self._builder.add(Op.SUB, [zero, x], x.shape)
        if isinstance(op, nn.Neg):
            return negated
        return self._builder.add(Op.MAXIMUM, [x, negated], x.shape, PROPAGATE_NAN)

    def _bound(self, bound: Value | None) -> int | None:
        if bound is None:
            return None
        return self._constant(bound, "the bounds of a clip").item() - held(0, dtype(bound))

    def _clip(self, value: Value, *ends: int | None) -> Tensor:
        builder = self._builder
        element = dtype(value)
        x = builder.tensor(value)
        limits = list(integer_range(element))
        for side, bound in enumerate(ends):
            if bound is not None:
                limits[side] = bound
        low, high = (np.array([held(n, element)], DTYPES[x.type]) for n in (min(limits), limits[1]))
        if x.type != Type.INT32:
            return builder.add(Op.CLAMP, [x], x.shape, low.tobytes(), high.tobytes(), PROPAGATE_NAN)
        for kind, limit in ((Op.MAXIMUM, low), (Op.MINIMUM, high)):
            bound = builder.constant(limit.reshape((1,) * len(x.shape)))
            x = builder.add(kind, [x, bound], x.shape, PROPAGATE_NAN)
        return x

    def _table(self, op: quant.Table) -> Tensor:
        entries, x = op.entries.data, self._builder.tensor(op.x)
        if x.type == Type.INT16:
            require(np.abs(np.diff(entries.astype(I32))).max() < 2**15, "a slope has 16 bits")
            operands = [x, self._builder.constant(entries)]
            return self._builder.add(Op.TABLE, operands, x.shape, type=Type.INT32)
        require(entries.dtype in (I8, U8), f"a table holds 8-bit entries, not {entries.dtype.name}")
        # TOSA's table starts at the least input, and ours at the byte 0.
        table = held_array(entries if dtype(op.x) == U8 else np.roll(entries, 128))
        return self._builder.add(Op.TABLE, [x, self._builder.constant(table)], x.shape)

    def _rescale(self, op: quant.FixedRescale) -> Tensor:
        builder, to = self._builder, held_type(op.to)
        x = builder.tensor(op.x)
        multiplier, shift = (self._constant(v, "the scale") for v in (op.multiplier, op.shift))
        require(multiplier.min() >= 0, "a multiplier cannot be negative")
        require(shift.min() >= 2 and shift.max() <= 62, "a shift is from 2 to 62")
        if (channels := max(multiplier.size, shift.size)) > 1:
            along_channels = {multiplier.shape[-1:], shift.shape[-1:]} - {(), (1,)} == {(channels,)}
            require(along_channels, "a scale varies only along the last axis")
            x = x if x.shape[-1:] == (channels,) else self.whole(x)
        zeros = held(op.input_zero_point, dtype(op.x)), held(op.zero_point, op.to)
        for zero, type in zip(zeros, (x.type, to), strict=True):
            require(not zero or type == Type.INT8, "only 8-bit codes have a zero point")
        return builder.rescale(
            x, to, multiplier, shift, zero_points=zeros, double_round=op.double_round
        )

    def _constant(self, value: Value, what: str) -> Array:
        """Unlike `known`, it sees the constants that enter an epilogue as extras."""
        data = self._builder.tensor(value).data
        if data is None:
            raise Inexpressible(f"{what} must be constant")
        return data
