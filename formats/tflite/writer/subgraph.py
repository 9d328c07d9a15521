"""The tensors and operators of a TFLite model, before they are bytes."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from math import prod

import numpy as np
from numpy.typing import ArrayLike

from ....dialects.quant.grid import Grid
from ....errors import Error
from ....kernels.arrays import F32, I32, Array, DType, Ints
from .kernels import KERNELS


@dataclass(frozen=True, eq=False)
class Tensor:
    dtype: DType
    shape: Ints
    grid: Grid | None = None
    """Every activation of 8 or 16 bits has one."""
    data: Array | None = None
    scales: Array | None = None
    """Those of a product's weights or bias: one, or one for each index of `axis`."""
    axis: int = 0


@dataclass(frozen=True)
class Operator:
    builtin: str
    version: int
    inputs: Sequence[Tensor]
    output: Tensor
    options: Mapping[str, float]
    """By their names in the schema's bindings."""
    node: str
    """The model's node that it serves."""


@dataclass
class Subgraph:
    """Asking twice for one constant or one operator gives the same tensor."""

    inputs: dict[str, Tensor] = field(default_factory=dict[str, Tensor])
    outputs: dict[str, Tensor] = field(default_factory=dict[str, Tensor])
    operators: list[Operator] = field(default_factory=list[Operator])
    node: str = ""
    """That of the operators to come."""
    coarsened: list[str] = field(default_factory=list[str])
    """The nodes whose weights had to be rounded again."""
    _made: dict[Hashable, Tensor] = field(default_factory=dict[Hashable, Tensor])

    def constant(
        self, data: Array, grid: Grid | None = None, scales: Array | None = None, axis: int = 0
    ) -> Tensor:
        spread = None if scales is None else (scales.tobytes(), axis)
        key = data.dtype, data.shape, data.tobytes(), grid, spread
        return self._made.setdefault(key, Tensor(data.dtype, data.shape, grid, data, scales, axis))

    def ints(self, values: ArrayLike) -> Tensor:
        return self.constant(np.asarray(values, I32))

    def emit(
        self,
        builtin: str,
        inputs: Sequence[Tensor],
        shape: Sequence[int] | None = None,
        to: Grid | DType | None = None,
        *,
        like: Tensor | None = None,
        version: int = 1,
        **options: float,
    ) -> Tensor:
        """The result, which by default has the shape and type of the data: `like`, or the first."""
        data, kernel = like or inputs[0], KERNELS[builtin]
        shape = data.shape if shape is None else tuple(shape)
        if data.dtype not in kernel.versions:
            raise Error(f"TFLite Micro's {builtin} takes no {data.dtype.name}")
        if len(shape) > kernel.max_rank:
            raise Error(f"TFLite Micro's {builtin} takes at most {kernel.max_rank} axes")
        if not 0 < prod(shape) < 2**31:
            raise Error(f"TFLite Micro takes no tensor of {prod(shape):,} elements")
        to = (data.grid or data.dtype) if to is None else to
        key = builtin, *inputs, shape, str(to), *options.items()
        if key not in self._made:
            self._made[key] = output = typed(shape, to)
            version = max(version, kernel.versions[data.dtype])
            self.operators.append(Operator(builtin, version, inputs, output, options, self.node))
        return self._made[key]

    def reshaped(self, x: Tensor, shape: Sequence[int]) -> Tensor:
        return x if x.shape == tuple(shape) else self.copied(x, shape)

    def copied(self, x: Tensor, shape: Sequence[int], grid: Grid | None = None) -> Tensor:
        """The same bytes in a new tensor, where they may stand for the values of another `grid`."""
        return self.emit("RESHAPE", [x, self.ints(shape)], shape, grid)

    def converted(self, x: Tensor, grid: Grid | None) -> Tensor:
        """The values of `x` on `grid`, or else as floats."""
        if x.grid == grid:
            return x
        return self.emit("QUANTIZE", [x], to=grid) if grid else self.emit("DEQUANTIZE", [x], to=F32)

    def drop_unused(self) -> None:
        needed, kept = set(self.outputs.values()), list[Operator]()
        for operator in reversed(self.operators):
            if operator.output in needed:
                needed.update(operator.inputs)
                kept.append(operator)
        self.operators = kept[::-1]


def typed(shape: Ints, to: Grid | DType) -> Tensor:
    return Tensor(to.code_type, shape, to) if isinstance(to, Grid) else Tensor(to, shape)
