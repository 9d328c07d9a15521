"""Tile ops: the few kinds of arithmetic that everything lowers to.

Each works on strided views, so one op covers many uses. A stride of zero broadcasts. A view whose
strides overlap holds the patches of an image, which makes `loop.matmul` a convolution with no
im2col buffer and `loop.reduce` a pooling.
"""

from collections.abc import Sequence
from dataclasses import KW_ONLY
from math import prod
from typing import Any, Self

from xdsl.ir import OpTraits, Region
from xdsl.traits import IsolatedFromAbove

from ...kernels.arrays import I8, I16, DType, Ints, accumulator_type
from ...kernels.intervals import load_ranges
from ...kernels.reduce import COMBINERS
from ...kernels.scalar import Formula, argument
from ..definition import Values, op
from ..tensor_op import check
from ..tensor_types import Value
from .buffers import Layout, layout_of
from .scalar_region import from_region, to_region
from .statement import Statement
from .view import View


class TileOp(Statement):
    """Writes its first operand (or first few) from the others."""

    traits = OpTraits(lambda: (IsolatedFromAbove(),))

    @property
    def written(self) -> int:
        """How many leading operands are outputs."""
        return 1

    @property
    def first_argument(self) -> int:
        """The operand that the formula's argument 0 stands for, or stands in place of."""
        return self.written

    @property
    def layouts(self) -> list[Layout]:
        return [layout_of(operand) for operand in self.operands]

    @property
    def formula(self) -> Formula:
        raise NotImplementedError

    def labels(self, ranks: Sequence[int]) -> list[Ints]:
        """What each axis of each operand runs along: an output axis, or a reduction if < 0."""
        return [tuple(range(ranks[0]))] * len(ranks)

    def check_results(self) -> None:
        layouts = self.layouts
        check(len(layouts) >= self.written > 0, "an output is missing")
        extents: dict[int, int] = {}
        for layout, labels in zip(
            layouts, self.labels([len(x.shape) for x in layouts]), strict=True
        ):
            check(len(labels) == len(layout.shape), "the operands' ranks do not fit together")
            for label, extent in zip(labels, layout.shape, strict=True):
                check(extent > 0, "a tile cannot be empty")
                expected = extents.setdefault(label, extent)
                check(extent == expected, f"an extent of {extent} meets one of {expected}")
        self._check_loads(self.formula)

    def _check_loads(self, formula: Formula) -> None:
        for table, low, high in load_ranges(formula):
            view = View.of(self.operands[self.first_argument + table])
            size = prod(layout_of(view.buffer).shape)
            check(low >= 0 and view.last_offset + high < size, "a load may leave its buffer")


@op("loop.copy")
class Copy(TileOp):
    """`out = source`"""

    out: Value
    source: Value

    @property
    def formula(self) -> Formula:
        out, source = self.layouts
        check(out.dtype == source.dtype, "a copy cannot change the element type")
        return Formula.of(argument(0, out.dtype))


@op("loop.map")
class Map(TileOp):
    """Apply a scalar region to each position of the views; the first `outputs` receive it."""

    views: Values
    body: Region
    outputs: int = 1

    @classmethod
    def of(cls, outputs: Sequence[View], inputs: Sequence[View], formula: Formula) -> Self:
        views = [view.broadcast_to(outputs[0].shape).emit() for view in (*outputs, *inputs)]
        return cls(views, to_region(formula, [view.dtype for view in inputs]), len(outputs))

    @property
    def written(self) -> int:
        return self.outputs

    @property
    def formula(self) -> Formula:
        types = [layout.dtype for layout in self.layouts]
        return from_region(self.body, types[self.outputs :], types[: self.outputs])


class Accumulating(TileOp):
    """Accumulates each output element, then runs the epilogue on it and on `extras`."""

    out: Value
    _: KW_ONLY
    extras: Values
    epilogue: Region

    @classmethod
    def of(
        cls,
        out: View,
        inputs: Sequence[View],
        extras: Sequence[View],
        epilogue: Formula,
        **more: Any,
    ) -> Self:
        accumulator = cls.accumulator_for([v.dtype for v in inputs], more.get("combiner", "add"))
        types = [accumulator, *(view.dtype for view in extras)]
        fields: dict[str, Any] = {
            f.name: view.emit() for f, view in zip(cls.operand_fields, (out, *inputs), strict=False)
        }
        fields["extras"] = [view.broadcast_to(out.shape).emit() for view in extras]
        return cls(**fields, epilogue=to_region(epilogue, types), **more)

    @property
    def first_argument(self) -> int:
        return len(self.operand_fields) - 2

    @staticmethod
    def accumulator_for(factors: Sequence[DType], combiner: str) -> DType:
        return accumulator_type(factors[-1], combiner)

    @property
    def accumulator(self) -> DType:
        factors = [layout.dtype for layout in self.layouts[1 : self.first_argument + 1]]
        return self.accumulator_for(factors, getattr(self, "combiner", "add"))

    @property
    def formula(self) -> Formula:
        types = [self.accumulator, *(layout_of(extra).dtype for extra in self.extras)]
        return from_region(self.epilogue, types, [layout_of(self.out).dtype])


def reductions(count: int) -> Ints:
    """The labels of `count` axes that are summed over."""
    return tuple(range(-count, 0))


@op("loop.matmul")
class MatMul(Accumulating):
    """`out[*B, *M, n] = Σ a[*B, *M, *K] * b[*B, *K, n]`; the ranks tell B, M and K apart."""

    a: Value
    b: Value
    _: KW_ONLY
    prefetch: int = 0
    """How many bytes after the end of `b` will be needed next."""

    @property
    def is_dot_product(self) -> bool:
        """Whether the innermost axis is narrow integers that together fill 32 bits."""
        _, a, b, *_ = self.layouts
        return a.dtype == b.dtype in (I8, I16) and a.shape[-1] * a.dtype.itemsize == 4

    def labels(self, ranks: Sequence[int]) -> list[Ints]:
        out, inner = tuple(range(ranks[0])), reductions(ranks[1] - ranks[0] + 1)
        batch = ranks[2] - len(inner) - 1
        check(inner and 0 <= batch < len(out), "the operands' ranks do not fit together")
        return [out, out[:-1] + inner, out[:batch] + inner + out[-1:], *[out] * len(ranks[3:])]


@op("loop.depthwise")
class Depthwise(Accumulating):
    """`out[*P, c] = Σ patches[*P, *K, c] * w[*K, c]`"""

    patches: Value
    w: Value

    def labels(self, ranks: Sequence[int]) -> list[Ints]:
        check(ranks[0] >= 2, "expected pixels and channels")
        out, taps = tuple(range(ranks[0])), reductions(ranks[2] - 1)
        return [out, out[:-1] + taps + out[-1:], taps + out[-1:], *[out] * len(ranks[3:])]


@op("loop.reduce")
class Reduce(Accumulating):
    """Combine the trailing axes of `x[*P, *K]` into `out[*P]`, by add, mul, max or min."""

    x: Value
    _: KW_ONLY
    combiner: str

    def labels(self, ranks: Sequence[int]) -> list[Ints]:
        check(self.combiner in COMBINERS, f"{self.combiner!r} is not a combiner")
        out = tuple(range(ranks[0]))
        return [out, out + reductions(ranks[1] - ranks[0]), *[out] * len(ranks[2:])]
