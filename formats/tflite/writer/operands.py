"""Where each value of the graph is held, and how an operator gets it in the form that it needs.

A real value is held as floats, or as codes if it is on a grid. So Dequantize emits nothing, and
an op computes in integers if its operands are held as codes and its result is to be quantized.
"""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import replace
from math import inf, prod

import numpy as np
from xdsl.ir import Operation

from ....dialects import nn
from ....dialects.quant.grid import Grid, grid_ahead
from ....dialects.tensor_types import Value, dtype, extents
from ....errors import Error
from ....kernels.arrays import BOOL, F32, I8, I16, I32, I64, U8, Array, DType, Ints
from .constants import Constant, as_floats
from .flatbuffer import SCHEMA
from .kernels import takes
from .subgraph import Subgraph, Tensor
from .views import Frame, View

ACTIVATIONS: dict[tuple[float, float], str] = {
    (0, inf): "RELU",
    (0, 6): "RELU6",
    (-1, 1): "RELU_N1_TO_1",
}
_STORED = {F32: F32, BOOL: BOOL, I32: I32, I64: I32, I8: I8, U8: I8, I16: I16}


def stored_type(element: DType) -> DType:
    element = I16 if element == np.uint16 else element
    if element not in _STORED:
        raise Error(f"TFLite Micro does not compute in {element.name}")
    return _STORED[element]


def holds_codes(value: Value) -> bool:
    return stored_type(dtype(value)) in (I8, I16)


def writable(grid: Grid | None) -> Grid | None:
    """`grid` as TFLite has it, if it does."""
    return grid.signed if grid and grid.signed.is_usual else None


def plain_codes(element: DType) -> Grid:
    """The grid on which small integers stand for themselves."""
    return Grid(1.0, 0, element).signed


def limits_of(op: Operation | None) -> tuple[float, float] | None:
    """Those of a Relu, or of a Clip with constant bounds."""
    if not isinstance(op, nn.Clip):
        return (0, inf) if isinstance(op, nn.Relu) else None
    limits: list[float] = []
    for bound, far in ((op.min, -inf), (op.max, inf)):
        known = np.array(far) if bound is None else nn.constant_value(bound)
        if known is None:
            return None
        limits.append(far if known.item() * np.sign(far) >= np.finfo(F32).max else known.item())
    return limits[0], limits[1]


class Operands:
    def __init__(self) -> None:
        self.graph = Subgraph()
        self.views: dict[Value, View] = {}
        self.constants: dict[Value, Constant] = {}
        self.fused: set[Operation] = set()
        """The activations that the operator before them has applied."""

    def define(self, value: Value, tensor: Tensor, frame: Frame) -> None:
        self.views[value] = View.of(tensor, extents(value), frame.order)

    def define_like(self, value: Value, tensor: Tensor, source: Value) -> None:
        """`tensor` has an element for each in the tensor that holds `source`."""
        self.views[value] = replace(self.views[source], tensor=tensor)

    def grid(self, value: Value) -> Grid | None:
        return self.views[value].tensor.grid if value in self.views else None

    def varying(self, values: Iterable[Value]) -> list[Value]:
        return [value for value in values if value not in self.constants]

    def known(self, value: Value, what: str) -> Constant:
        if value not in self.constants:
            raise Error(f"TFLite needs {what} to be constant")
        return self.constants[value]

    def frame(self, result: Value, operands: Iterable[Value], kinds: Sequence[Hashable]) -> Frame:
        """One in which the largest operand need not move. Of equals, a transposed one decides."""
        natural = tuple(range(len(extents(result))))
        views = [self.views[x] for x in self.varying(operands) if len(extents(x)) == len(natural)]
        lead = max(views, key=lambda view: (prod(view.shape), view.order != natural), default=None)
        return Frame.of(natural, kinds) if lead is None else Frame.around(lead, kinds)

    def get(self, value: Value, frame: Frame, grid: Grid | None) -> Tensor:
        """`value` as the operand of an operator that computes on `grid`, or else not on codes."""
        dims = (1,) * (len(frame.order) - len(extents(value))) + extents(value)
        shape = frame.shape(dims)
        if value in self.constants:
            known = self.constants[value]
            known = known.map(lambda x: x.reshape(dims).transpose(frame.order).reshape(shape))
            return self.constant(known, grid)
        x = self.views[value].reshaped(dims).laid_out(self.graph, frame.order, shape)
        return self._on_grid(x, value, grid)

    def as_held(self, value: Value, grid: Grid | None) -> Tensor:
        """`get`, for an operator that treats all elements alike."""
        return self._on_grid(self.views[value].tensor, value, grid)

    def _on_grid(self, x: Tensor, value: Value, grid: Grid | None) -> Tensor:
        if x.grid == grid or not holds_codes(value):
            return self.graph.converted(x, grid)
        if grid is None:
            raise Error(f"TFLite has no arithmetic on {dtype(value).name} without a scale")
        return self.graph.copied(x, x.shape, grid)

    def constant(self, known: Constant, grid: Grid | None) -> Tensor:
        values = known.values
        element = stored_type(values.dtype)
        if element == F32:
            return (
                self.graph.constant(grid.codes(values), grid)
                if grid
                else as_floats(self.graph, known)
            )
        if element in (I8, I16):
            values = values.astype(I32) + plain_codes(values.dtype).zero_point
        if (values.astype(element) != values).any():
            raise Error("TFLite Micro has no int64, and a constant does not fit int32")
        return self.graph.constant(np.asarray(values, element), grid)

    def integer_grids(
        self, builtin: str, result: Value, operands: Sequence[Value], *, wide: bool = False
    ) -> list[Grid] | list[None]:
        """For the result and each operand, the grid that `builtin` computes on: all or none."""
        floats = [None] * (1 + len(operands))
        if dtype(result) != F32:
            return floats
        found = [writable(grid_ahead(result)), *map(self.grid, self.varying(operands))]
        grids = [grid for grid in found if grid]
        element = I16 if wide or any(grid.code_type == I16 for grid in grids) else I8
        if len(grids) < len(found) or not takes(builtin, element):
            return floats
        grids = [grids[0], *(self.grid(x) or self._own_grid(x, element) for x in operands)]
        return [grid.widened if element == I16 else grid for grid in grids]

    def _own_grid(self, value: Value, element: DType) -> Grid:
        known = self.constants[value]
        stated = writable(known.grid)
        if stated and stated.code_type.itemsize <= element.itemsize:
            return stated
        finite = known.values[np.isfinite(known.values)]
        return Grid.covering(float(finite.min(initial=0)), float(finite.max(initial=0)), element)

    def common_grid(self, builtin: str, result: Value, operands: Sequence[Value]) -> Grid | None:
        """For an operator that only picks elements, which all have to be on the grid it gives."""
        grids = [self.grid(x) for x in self.varying(operands)]
        if holds_codes(result):
            return grids[0] if grids else writable(grid_ahead(result)) or plain_codes(dtype(result))
        if None in grids or dtype(result) != F32:
            return None
        grid = grids[0] if len(set(grids)) == 1 else None
        fixed = [self.constants[x].values for x in operands if x in self.constants]
        if not grid or not all(is_on(grid, values) for values in fixed):
            grid = writable(grid_ahead(result))
        return grid if grid and takes(builtin, grid.code_type) else None

    def activation(self, op: nn.NN) -> dict[str, int]:
        """The option by which the operator for `op` applies the activation that follows it."""
        after = op.out.get_user_of_unique_use()
        limits = limits_of(after) if dtype(op.out) == F32 else None
        if after is None or limits not in ACTIVATIONS:
            return {}
        self.fused.add(after)
        code = getattr(SCHEMA.ActivationFunctionType, ACTIVATIONS[limits])
        return {"FusedActivationFunction": code}


def is_on(grid: Grid, values: Array) -> bool:
    return bool((np.abs(grid.rounded(values) - values) < grid.scale / 1000).all())


def natural(value: Value) -> Frame:
    return Frame(tuple((axis,) for axis in range(len(extents(value)))))


def all_but(axes: Iterable[int], *shapes: Ints) -> list[Hashable]:
    """Kinds for a frame in which `axes` merge with no other."""
    alone = set(axes)
    return [
        axis if axis in alone else None if max(dims) == 1 else "other"
        for axis, dims in enumerate(zip(*shapes, strict=True))
    ]
