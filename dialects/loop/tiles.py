"""Tile ops: the few kinds of arithmetic that everything lowers to.

Each works on strided views, so one op covers many uses. A stride of zero broadcasts. A view whose
strides overlap holds the patches of an image, which makes `loop.matmul` a convolution with no
im2col buffer and `loop.reduce` a pooling.
"""

from collections.abc import Sequence
from dataclasses import KW_ONLY, replace
from math import prod
from typing import ClassVar

import numpy as np
from xdsl.ir import OpTraits, Region
from xdsl.traits import IsolatedFromAbove

from ...kernels.arrays import F32, I8, I16, U8, DType, Ints, accumulator_type, is_float
from ...kernels.extents import Extent, Extents, at_most
from ...kernels.intervals import load_distances
from ...kernels.reduce import COMBINERS
from ...kernels.scalar import Formula, argument
from ..definition import Values, op
from ..tensor_op import check
from ..tensor_types import Value
from ..xdsl_internals import kept_with_operands, raw_operands
from .axes import Axis
from .buffers import Sizes, check_inside
from .layout import layout_of
from .scalar_region import from_region, has_arithmetic, has_loads
from .schedule import UNSCHEDULED, Schedule
from .statement import Computation
from .streaming import MOST_STREAMED_PIXELS, MOST_STREAMED_TAPS, is_streamable
from .view import View

_RUNS = {(I16, I16): (2,), (U8, I8): (4,), (I8, I8): (4, 8)}
"""How many neighbours of such factors one instruction may take."""


def rank(value: Value) -> int:
    return len(layout_of(value).shape)


def _size_in(operand: Value | None) -> Extent | None:
    """The extent that every element of `operand` is, unless it is negative."""
    view = None if operand is None else View.of(operand)
    if view is None or not isinstance(sizes := view.buffer.owner, Sizes):
        return None
    is_one = isinstance(view.offset, int) and all(n == 1 or not step for n, step in view.moves)
    size = sizes.extents[view.offset] if is_one and isinstance(view.offset, int) else -1
    return size if at_most(0, size) else None


def reductions(count: int) -> Ints:
    """The labels of `count` axes that are summed over."""
    return tuple(range(-count, 0))


class TileOp(Computation):
    """Computes each position of its `outs` on its own. The operands are `outs, ins, extras`."""

    traits = OpTraits(lambda: (IsolatedFromAbove(),))
    obeys: ClassVar[tuple[str, ...]] = ("tile", "order", "block")
    """The fields of a schedule that apply to it."""
    block_ranks: ClassVar[Ints] = (1,)

    _: KW_ONLY
    schedule: Schedule = UNSCHEDULED

    @property
    def shape(self) -> Extents:
        return layout_of(self.outs[0]).shape

    @property
    def formula(self) -> Formula:
        raise NotImplementedError

    @property
    def arguments(self) -> Sequence[Value | None]:
        """What each argument of the formula is an element of; None for the accumulator."""
        return self.ins

    def input_labels(self, out: Ints) -> list[Ints]:
        """What each axis of each of `ins` runs along: one of `out`, or a reduction if < 0."""
        return [out] * len(self.ins)

    def labels(self) -> list[Ints]:
        """The same for every operand."""
        out = tuple(range(len(self.shape)))
        return [*[out] * len(self.outs), *self.input_labels(out), *[out] * len(self.extra_inputs)]

    def axes(self) -> tuple[list[Axis], list[Axis]]:
        """The output's axes, and those that are summed over."""
        return kept_with_operands(self, "_npuc_axes", self._axes)

    def _axes(self) -> tuple[list[Axis], list[Axis]]:
        extents: dict[int, Extent] = {}
        strides: list[dict[int, Extent]] = []
        for operand, labels in zip(self.operands, self.labels(), strict=True):
            layout = layout_of(operand)
            check(len(labels) == len(layout.shape), "the operands' ranks do not fit together")
            for label, extent in zip(labels, layout.shape, strict=True):
                check(extent != 0, "a tile cannot be empty")
                if (expected := extents.setdefault(label, extent)) != extent:
                    check(False, f"an extent of {extent} meets one of {expected}")
            strides.append(dict(zip(labels, layout.strides, strict=True)))
        found = [
            Axis(extent, tuple(0 if extent == 1 else own.get(label, 0) for own in strides))
            for label, extent in sorted(extents.items())
        ]
        summed = len(found) - len(self.shape)
        return found[summed:], found[:summed]

    def tables(self) -> list[tuple[Value, View]]:
        """Each operand that the formula loads from, and all that those loads may reach."""
        if not any(map(has_loads, self.regions)):
            return []
        found: list[tuple[Value, View]] = []
        for number, distances, cap in load_distances(self.formula):
            table = self.arguments[number]
            limit = None if cap is None else _size_in(self.arguments[cap])
            least, axes = distances if limit is None else (0, [(limit + 1, 1)])
            check(table is not None and least >= 0, "a load may leave its buffer")
            assert table is not None
            view = View.of(table)
            nearest = replace(view, offset=view.offset + least)
            found.append((table, nearest.with_axes([*view.axes, *axes])))
        return found

    def check_results(self) -> None:
        check(self.outs, "an output is missing")
        self.axes()
        self.schedule.verify(len(self.shape), self.obeys)
        check(len(self.schedule.block) in (0, *self.block_ranks), "its block has another rank")
        assert self.formula
        for _, reach in self.tables():
            size = prod(layout_of(reach.buffer).shape)
            check_inside(reach.offset, reach.moves, size, "a load may leave its buffer: ")


@op("loop.copy")
class Copy(TileOp):
    """`out = source`"""

    out: Value
    source: Value

    @property
    def formula(self) -> Formula:
        dtype = layout_of(self.out).dtype
        check(dtype == layout_of(self.source).dtype, "a copy cannot change the element type")
        return Formula.of(argument(0, dtype))


@op("loop.map")
class Map(TileOp):
    """Apply a scalar region to each position of the views; the first `outputs` receive it."""

    views: Values
    body: Region
    outputs: int = 1

    @property
    def outs(self) -> Values:
        check(0 < self.outputs <= len(raw_operands(self)), "an output is missing")
        return raw_operands(self)[: self.outputs]

    @property
    def formula(self) -> Formula:
        ins, outs = ([layout_of(view).dtype for view in views] for views in (self.ins, self.outs))
        return from_region(self.body, ins, outs)


class Accumulating(TileOp):
    """Accumulates each output element from `ins`, then runs the epilogue on it and on `extras`."""

    obeys = (*TileOp.obeys, "unroll")
    block_ranks = (2,)

    out: Value
    _: KW_ONLY
    extras: Values
    epilogue: Region

    @property
    def extra_inputs(self) -> Values:
        return self.extras

    @property
    def arguments(self) -> Sequence[Value | None]:
        return [None, *self.extras]

    @staticmethod
    def accumulator_for(factors: Sequence[DType], combiner: str) -> DType:
        return accumulator_type(factors[-1], combiner)

    @property
    def accumulator(self) -> DType:
        factors = [layout_of(factor).dtype for factor in self.ins]
        return self.accumulator_for(factors, getattr(self, "combiner", "add"))

    @property
    def formula(self) -> Formula:
        types = [self.accumulator, *(layout_of(extra).dtype for extra in self.extras)]
        return from_region(self.epilogue, types, [layout_of(self.out).dtype])

    def check_results(self) -> None:
        for dtype in (layout_of(value).dtype for value in self.ins):
            check(has_arithmetic(dtype), f"it cannot compute in {dtype.name}")
        super().check_results()


class Product(Accumulating):
    """Sums products of activations, the first of `ins`, with what the others hold."""

    @property
    def weights(self) -> Values:
        return self.ins[1:]

    @property
    def can_stream(self) -> bool:
        is_float32 = all(layout_of(factor).dtype == F32 for factor in self.ins)
        return is_float32 and is_streamable(self.formula)

    def check_results(self) -> None:
        super().check_results()
        a, b = (layout_of(factor).dtype for factor in self.ins[:2])
        # The interpreter sums narrow integers in float64, which has no room for wide partners.
        is_exact = is_float(self.accumulator) or a.itemsize < 4 or b.itemsize >= 4
        fits = np.can_cast(a, self.accumulator) and is_exact
        check(fits, f"it cannot multiply {a.name} by {b.name}")
        if self.schedule.streaming:
            check(self.can_stream, "streaming takes float32, and no casts, tables or C functions")


@op("loop.matmul")
class MatMul(Product):
    """`out[*B, *M, n] = Σ a[*B, *M, *K] * b[*B, *K, n]`; the ranks tell B, M and K apart."""

    obeys = (*Accumulating.obeys, "prefetch", "streaming", "across")

    a: Value
    b: Value

    @property
    def is_dot_product(self) -> bool:
        """Whether the innermost axis is narrow integers that together fill 32 bits, or 8 bytes."""
        a, b = layout_of(self.a), layout_of(self.b)
        return a.shape[-1] in _RUNS.get((a.dtype, b.dtype), ())

    @property
    def has_short_runs(self) -> bool:
        """Whether the innermost axis is a few narrow integers, which a vector can hold."""
        a, b = layout_of(self.a), layout_of(self.b)
        return a.dtype in (I8, I16) and b.dtype in (I8, a.dtype) and a.shape[-1] in range(2, 17)

    def check_results(self) -> None:
        super().check_results()
        can_cross = self.has_short_runs or not self.schedule.across
        check(can_cross, "across takes int8 or int16, with 2 to 16 on the last summed axis")

    def input_labels(self, out: Ints) -> list[Ints]:
        inner = reductions(rank(self.a) - len(out) + 1)
        batch = rank(self.b) - len(inner) - 1
        check(inner and 0 <= batch < len(out), "the operands' ranks do not fit together")
        return [out[:-1] + inner, out[:batch] + inner + out[-1:]]


@op("loop.depthwise")
class Depthwise(Product):
    """`out[*P, c] = Σ patches[*P, *K, c] * w[*K, c]`"""

    obeys = (*Accumulating.obeys, "streaming")

    patches: Value
    w: Value

    def input_labels(self, out: Ints) -> list[Ints]:
        check(len(out) >= 2, "expected pixels and channels")
        taps = reductions(rank(self.w) - 1)
        return [out[:-1] + taps + out[-1:], taps + out[-1:]]

    def check_results(self) -> None:
        super().check_results()
        if self.schedule.streaming:
            taps = prod(layout_of(self.w).shape[:-1])
            are_few = isinstance(taps, int) and taps <= MOST_STREAMED_TAPS
            check(are_few, f"streaming takes at most {MOST_STREAMED_TAPS} taps")
            is_low = all(rows <= MOST_STREAMED_PIXELS for rows in self.schedule.block[:1])
            check(is_low, f"a streaming block has at most {MOST_STREAMED_PIXELS} rows")


@op("loop.reduce")
class Reduce(Accumulating):
    """Combine the trailing axes of `x[*P, *K]` into `out[*P]`, by add, mul, max or min.

    With a block of one number, the vectors run along the last of those axes.
    """

    block_ranks = (1, 2)

    x: Value
    _: KW_ONLY
    combiner: str

    def input_labels(self, out: Ints) -> list[Ints]:
        check(self.combiner in COMBINERS, f"{self.combiner!r} is not a combiner")
        across = len(self.schedule.block) == 1
        check(not (across and self.schedule.unroll), "a block of one number is not unrolled")
        return [out + reductions(rank(self.x) - len(out))]
