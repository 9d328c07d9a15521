"""Building the small graphs that rules give as their examples."""

from contextvars import ContextVar

import numpy as np
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Block, SSAValue

from ..dialects.definition import recording
from ..dialects.function import make_function
from ..dialects.nn import constant
from ..dialects.tensor_op import TensorOp
from ..dialects.tensor_types import Value, to_attribute
from ..kernels.arrays import F32
from .rule import Rule

_random: ContextVar[np.random.Generator] = ContextVar("random")


def rand(*shape: int) -> Value:
    """A float32 constant of either sign, for an example."""
    return constant(_random.get().standard_normal(shape), F32)


def positive(*shape: int) -> Value:
    """A float32 constant well above zero, for an example."""
    return constant(_random.get().uniform(0.5, 2, shape), F32)


def build_example(rule: Rule, seed: int = 0) -> ModuleOp:
    """The example of `rule` as a model."""
    assert rule.example is not None
    _random.set(np.random.default_rng(seed))
    body = Block(arg_types=[to_attribute(type) for type in rule.example_inputs])
    with recording() as built:
        last = rule.example(*body.args)
    body.add_ops([op for op in built if op.parent is None])
    if isinstance(last, TensorOp):
        last = last.results
    results = [last] if isinstance(last, SSAValue) else last
    inputs = [f"input{i}" for i in range(len(body.args))]
    outputs = [f"output{i}" for i in range(len(results))]
    return ModuleOp([make_function(body, results, inputs, outputs)])
