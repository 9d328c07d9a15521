"""Shrinking a model to a few nodes that still show a fault."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import pairwise
from typing import TypeVar

import numpy as np
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Block

from ..dialects import nn
from ..dialects.function import (
    input_defaults,
    input_names,
    main_function,
    make_function,
    output_names,
    returned,
)
from ..dialects.loop import is_lowered
from ..dialects.names import tensor_names
from ..dialects.nn.dataflow import values_read
from ..dialects.tensor_data import TensorData
from ..dialects.tensor_types import Tensor, Value, to_attribute
from ..errors import Error
from ..formats.onnx.attributes import ATTRIBUTE_NAMES
from ..kernels.arrays import I64, Array
from ..rewrites.passes import RefineTypes
from .describe import signature_of
from .graph import Graph
from .trial_feeds import plausible_feeds
from .trial_run import TooCostly, TrialRun

_T = TypeVar("_T")
_FIRST_TRIAL = 4
"""Nodes. A fault in a common op shows in the first few, and those cost next to nothing to try."""


def shrink(items: Sequence[_T], fails: Callable[[Sequence[_T]], bool]) -> Sequence[_T]:
    """A part of `items` that `fails`, and that does not without any one of its members."""
    kept = tuple(items)
    passed: set[tuple[_T, ...]] = set()
    while True:
        for trial in _parts(kept):
            if trial not in passed and fails(trial):
                kept = trial
                break
            passed.add(trial)
        else:
            return kept


def _parts(items: tuple[_T, ...]) -> Iterator[tuple[_T, ...]]:
    """The cheap ones first: short beginnings, then halves, and only then all but some slice."""
    count, length = len(items), _FIRST_TRIAL
    while length < count // 2:
        yield items[:length]
        length *= 4
    if count < 2:
        return
    yield from (items[: count // 2], items[count // 2 :], items[count // 4 : 3 * count // 4])
    slices = 2
    while slices < count:
        slices = min(2 * slices, count)
        for start, end in pairwise(count * n // slices for n in range(slices + 1)):
            yield items[:start] + items[end:]


class Excerpts:
    """Models made of some of the nodes of `graph`."""

    def __init__(self, graph: Graph, given: Mapping[str, Array]) -> None:
        self._graph = graph
        self._function = function = main_function(graph.module)
        if is_lowered(function):
            raise Error("loop IR cannot be reduced; reduce the model that it was lowered from")
        ops = [op for op in function.body.block.ops if isinstance(op, nn.NN)]
        self.nodes = [op for op in ops if not isinstance(op, nn.Constant)]
        self._names = self._unique_names()
        self._seen: dict[Value, Tensor | TensorData] = {}
        # A model that cannot be run keeps the types that are inferred.
        with suppress(Error, TooCostly):
            self._observe(next(plausible_feeds(graph, given, seed=0)))

    def of(self, nodes: Sequence[nn.NN]) -> Graph:
        """What they read from other nodes is an input, and what they do not use up an output."""
        body, inside = Block(), set(nodes)
        copies: dict[Value, Value] = {}
        inputs: list[str] = []
        read = dict.fromkeys(value for op in nodes for value in values_read(op))
        for value in (value for value in read if value.owner not in inside):
            seen = (
                value.owner.value if isinstance(value.owner, nn.Constant) else self._seen.get(value)
            )
            if isinstance(seen, TensorData):
                body.add_op(constant := nn.Constant(seen))
                copies[value] = constant.out
            else:
                type = value.type if seen is None else to_attribute(seen)
                copies[value] = body.insert_arg(type, len(inputs))
                inputs.append(self._names[value])
        body.add_ops([op.clone(copies) for op in nodes])
        made = [value for op in nodes for value in op.results]
        results = [x for x in made if x not in read or x in returned(self._function)]
        outputs = [self._names[value] for value in results]
        defaults = input_defaults(self._function)
        function = make_function(body, [copies[x] for x in results], inputs, outputs, defaults)
        attributes = dict(self._graph.module.attributes)
        attributes.pop(ATTRIBUTE_NAMES["output_types"], None)
        module = ModuleOp([function], attributes)
        RefineTypes().run(module)
        return Graph(module, opset=self._graph.opset)

    def _observe(self, feeds: Mapping[str, Array]) -> None:
        """Shapes and indices keep their values, since random ones would be invalid."""
        inputs = signature_of(self._function).arrange(feeds)
        varying = set[Value](self._function.args)
        for op in self.nodes:
            if not varying.isdisjoint(values_read(op)):
                varying.update(op.results)
        for value, array in TrialRun(()).tensors(self._function, inputs):
            if type(array) is np.ndarray and value not in self._function.args:
                is_fixed = array.dtype == I64 or value not in varying
                type_seen = Tensor(array.dtype, array.shape)
                self._seen[value] = TensorData.of(array) if is_fixed else type_seen

    def _unique_names(self) -> dict[Value, str]:
        function = self._function
        stated = dict[Value, str](zip(returned(function), output_names(function), strict=True))
        stated |= zip(function.args, input_names(function), strict=True)
        taken = set(stated.values())
        for op in self.nodes:
            own = dict(zip(op.results, tensor_names(op), strict=False))
            for value in (value for value in op.results if value not in stated):
                name = own.get(value) or f"t{len(stated)}"
                while name in taken:
                    name += "_"
                stated[value] = name
                taken.add(name)
        return stated
