"""What a rule of your own is written with. See docs/add-a-rule.md."""

from .api.xdsl_interpreter import interpreter_functions
from .dialects import nn
from .dialects.tensor_types import Value, dtype, shape, tensor
from .rewrites.examples import positive, rand
from .rewrites.matching import known_array, producer, require
from .rewrites.patterns import as_pattern
from .rewrites.rule import Context, rule

__all__ = [
    "Context",
    "Value",
    "as_pattern",
    "dtype",
    "interpreter_functions",
    "known_array",
    "nn",
    "positive",
    "producer",
    "rand",
    "require",
    "rule",
    "shape",
    "tensor",
]
