"""What a model keeps between calls. Each part becomes an input with a default, and an output."""

from collections.abc import Generator
from contextlib import contextmanager
from typing import Self

import numpy as np
from xdsl.ir import Block

from ....dialects import nn
from ....dialects.function import next_state
from ....dialects.tensor_data import TensorData
from ....dialects.tensor_types import Tensor, Value, to_attribute, type_of
from ....errors import Error
from ....kernels.arrays import I8, Array
from ....limits import check_allocation
from .contents import FileTensor


class State:
    def __init__(self, block: Block) -> None:
        self._block = block
        self.defaults: dict[str, TensorData] = {}
        """What each part holds before the first call, in the order of their inputs."""
        self._values: dict[str, Value] = {}
        self._initial: dict[str, Array] = {}
        self._is_initializing = False

    @contextmanager
    def initializing(self) -> Generator[Self]:
        """What is written in this block is written before the first call."""
        if self._values or self._is_initializing:
            raise Error("state is initialized after its first use")
        self._is_initializing = True
        yield self
        self._is_initializing = False

    def read_tensor(self, tensor: FileTensor) -> Value:
        """A variable tensor starts at its zero point if it is int8, and otherwise at 0."""
        grid = tensor.grid if tensor.dtype == I8 else None
        start = 0 if grid is None else grid.zero_points[:1].sum()
        return self.read(tensor.name, Tensor(tensor.dtype, tensor.shape), start)

    def read(self, name: str, type: Tensor, start: int = 0) -> Value:
        if self._is_initializing:
            raise Error("reading state while it is initialized is not supported")
        if name not in self._values:
            initial = self._initial[name] if name in self._initial else _filled(type, start)
            default = self.defaults[name] = TensorData.of(initial)
            argument = self._block.insert_arg(to_attribute(default.type), len(self._block.args))
            self._values[name] = argument
        return self._values[name]

    def write(self, name: str, value: Value) -> None:
        if self._is_initializing:
            if (initial := nn.constant_value(value)) is None:
                raise Error(f"the first value of {name!r} must be a constant")
            self._initial[name] = initial
            return
        before = type_of(self.read(name, type_of(value)))
        if before != type_of(value):
            raise Error(f"the state {name!r} is {before}, and cannot become {type_of(value)}")
        self._values[name] = value

    def outputs(self) -> dict[str, Value]:
        return {next_state(name): value for name, value in self._values.items()}


def _filled(type: Tensor, code: int) -> Array:
    if type.static_shape is None:
        raise Error("the shape of a state depends on data")
    check_allocation(type.static_shape, type.dtype.itemsize)
    return np.broadcast_to(np.asarray(code).astype(type.dtype), type.static_shape)
