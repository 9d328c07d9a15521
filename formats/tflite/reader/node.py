"""One operator of a file, as the function that reads it sees it."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from math import prod
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

from ....dialects import nn
from ....dialects.nn.shapes import normalize_axis
from ....dialects.tensor_types import Value, dtype, extents, shape, static_shape
from ....errors import Error
from ....kernels.arrays import Ints, is_integer
from ....limits import check_shape
from .contents import ABSENT, FileTensor, Operator
from .grids import as_real, dequantized, grid_of, transposed
from .parser import enum_name

if TYPE_CHECKING:
    from .scope import Scope

TO_NCHW = (0, 3, 1, 2)
TO_NHWC = (0, 2, 3, 1)

Read: TypeAlias = Callable[["Node"], Value | Sequence[Value]]
"""Builds an operator's results. Real ones are then quantized, where the file has them so."""


class Reader(NamedTuple):
    read: Read
    table: str


READERS: dict[str, Reader] = {}


def reads(*kinds: str, options: str = "") -> Callable[[Read], Read]:
    """Register a function for these builtin operators, whose table is `<options>Options`."""

    def register(read: Read) -> Read:
        READERS.update(dict.fromkeys(kinds, Reader(read, f"{options}Options")))
        return read

    return register


class Node:
    """It notes which inputs and options are asked for, so that none can be passed over."""

    def __init__(self, operator: Operator, scope: Scope) -> None:
        self.kind = operator.kind
        self.scope = scope
        self.inputs = operator.inputs
        self.outputs = [scope.graph.tensors[index] for index in operator.outputs]
        self.images: Ints = ()
        """The inputs that are read as NCHW."""
        self._options = dict(operator.options)
        self._unread = {position for position in range(len(self.inputs)) if self.has(position)}
        if any(self._options.values()) and operator.options_table != READERS[self.kind].table:
            raise Error(f"it has {operator.options_table}, which are another operator's")

    @property
    def output(self) -> FileTensor:
        if not self.outputs:
            raise Error("it has no output")
        return self.outputs[0]

    def has(self, position: int) -> bool:
        return position < len(self.inputs) and self.inputs[position] != ABSENT

    def index(self, position: int) -> int:
        """Of an input, among the subgraph's tensors."""
        if not self.has(position):
            raise Error(f"input {position} is missing")
        self._unread.discard(position)
        return self.inputs[position]

    def tensor(self, position: int) -> FileTensor:
        return self.scope.graph.tensors[self.index(position)]

    def stored(self, position: int) -> Value:
        """An input as it is in memory: codes, if it is quantized."""
        value = self.scope.lookup(self.index(position))
        return _channels_first(value) if position in self.images else value

    def take_images(self, *positions: int) -> None:
        """These inputs are to be read as NCHW, and the results are built so.

        The transposes are of codes, which leaves each op between its Dequantize and its Quantize.
        """
        for tensor in (*map(self.tensor, positions), *self.outputs):
            if _has_channel_scales(tensor):
                raise Error(f"the image {tensor.name!r} has more than one scale")
        self.images = positions

    def follow_images(self, *positions: int) -> None:
        """The same if one of them was computed as NCHW, so that the transposes meet."""
        values = [self.stored(position) for position in positions]
        sources = [value.owner for value in values]
        shapes = [static_shape(value) for value in values]
        if (
            any(isinstance(op, nn.Transpose) and op.perm == TO_NHWC for op in sources)
            and all(dims is not None and len(dims) <= 4 for dims in shapes)
            and not any(map(_has_channel_scales, (*map(self.tensor, positions), *self.outputs)))
        ):
            self.images = positions

    def axis(self, axis: int, x: Value) -> int:
        """Where the file's `axis` is in the input `x`, as that was read."""
        axis = normalize_axis(axis, rank_of(x))
        return TO_NHWC[axis] if self.images else axis

    def real(self, position: int) -> Value:
        return as_real(self.stored(position), self.tensor(position))

    def moved(self, position: int) -> Value:
        """An input whose codes the kernel does not rescale, so they mean what the output's do."""
        codes = self.stored(position)
        if dtype(codes) != self.output.dtype:
            raise Error(f"it takes {dtype(codes)} and gives {self.output.dtype}")
        grid = grid_of(self.output)
        return codes if grid is None or grid.scales.size > 1 else dequantized(codes, grid)

    def ints(self, position: int) -> Ints:
        """An input that holds a shape, axes or the like."""
        known = nn.constant_value(self.stored(position))
        if known is None or not is_integer(known.dtype):
            raise Error(f"input {position} must be constant integers, or follow from shapes")
        return tuple(known.ravel().tolist())

    def integer(self, position: int) -> int:
        if len(numbers := self.ints(position)) != 1:
            raise Error(f"input {position} must be one number")
        return numbers[0]

    def option(self, name: str) -> Any:
        """An operator without a table has zeros, as in the runtimes."""
        return self._options.pop(name, 0)

    def choice(self, name: str, enum: str) -> str:
        return enum_name(enum, self.option(name))

    def activated(self, x: Value) -> Value:
        """After the fused activation."""
        return activation(x, self.choice("fused_activation_function", "ActivationFunctionType"))

    def check_all_read(self) -> None:
        if self._unread:
            raise Error(f"input {min(self._unread)} is not supported")
        for name, value in self._options.items():
            if value:
                raise Error(f"the option {name} = {value} is not supported")


def _has_channel_scales(tensor: FileTensor) -> bool:
    return (grid := grid_of(tensor)) is not None and grid.scales.size > 1


def _channels_first(x: Value) -> Value:
    """With fewer axes, `x` broadcasts against an image."""
    if (rank := rank_of(x)) == 0:
        return x
    if rank > 4:
        raise Error(f"an image has 4 axes, not {rank}")
    return transposed(reshaped(x, (1,) * (4 - rank) + extents(x)), TO_NCHW)


_BOUNDS = {"RELU6": (0, 6), "RELU_N1_TO_1": (-1, 1)}


def activation(x: Value, name: str) -> Value:
    if name == "NONE":
        return x
    if name == "RELU":
        return nn.Relu(x).out
    if name not in _BOUNDS:
        raise Error(f"the fused activation {name} is not supported")
    low, high = _BOUNDS[name]
    return nn.Clip(x, nn.constant_like(x, low), nn.constant_like(x, high)).out


def rank_of(x: Value) -> int:
    if (dims := shape(x)) is None:
        raise Error("the rank of an input depends on data")
    return len(dims)


def reshaped(x: Value, dims: Sequence[int]) -> Value:
    if shape(x) == tuple(dims):
        return x
    known = nn.constant_value(x)
    if known is not None and min(dims, default=1) > 0 and prod(dims) == known.size:
        check_shape(dims)
        return nn.constant(known.reshape(dims))
    return nn.Reshape(x, nn.ints(dims), allowzero=0 in dims).out
