"""The sizes of a layer's tensors, and of all that are live while it runs."""

from collections.abc import Iterable
from itertools import accumulate
from math import prod

from xdsl.dialects.func import FuncOp
from xdsl.ir import Operation

from ...dialects import nn
from ...dialects.function import returned
from ...dialects.tensor_types import Value, dtype, extents


def layers_of(function: FuncOp) -> list[nn.NN]:
    """The ops that run, in order."""
    ops = function.body.ops
    return [op for op in ops if isinstance(op, nn.NN) and not isinstance(op, nn.Constant)]


def activations(op: Operation) -> list[Value]:
    """The distinct operands that are computed at run time."""
    return [value for value in dict.fromkeys(op.operands) if nn.constant_value(value) is None]


def elements(value: Value) -> int:
    return prod(extents(value))


def total_bytes(values: Iterable[Value]) -> int:
    return sum(elements(value) * dtype(value).itemsize for value in values)


def live_bytes(function: FuncOp) -> list[int]:
    """For each layer, the size of the activations that are written and still needed.

    Every tensor counts whole, and only a reshape shares its operand's memory.
    """
    layers = layers_of(function)
    home: dict[Value, Value] = {argument: argument for argument in function.args}
    first, last = dict.fromkeys(home, 0), dict[Value, int]()
    for time, op in enumerate(layers):
        read = [home[value] for value in activations(op)]
        for result in op.results:
            home[result] = read[0] if isinstance(op, nn.Reshaping) and read else result
            first.setdefault(home[result], time)
        last |= dict.fromkeys([*read, *(home[result] for result in op.results)], time)
    last |= {home[value]: len(layers) - 1 for value in returned(function) if value in home}
    changes = [0] * (len(layers) + 1)
    for value, end in last.items():
        changes[first[value]] += total_bytes([value])
        changes[end + 1] -= total_bytes([value])
    return list(accumulate(changes[:-1]))
