"""What every Combine rule checks before it marks a group.

These rules are of the stage "marking": they run last, and write their marks themselves.
"""

from collections.abc import Sequence

from xdsl.ir import Operation

from ...dialects import nn
from ...dialects.modules import in_module, mark_module
from ...dialects.tensor_types import Value
from ..legality import require_float
from ..matching import require
from ..rule import Context, Replacement


def require_quantized(op: nn.NN, context: Context) -> None:
    require(context.target.keeps_codes, "the target computes in floats")
    require_float(op.out)


def is_constant(value: Value) -> bool:
    return nn.constant_value(value) is not None


def as_module(kind: str, members: Sequence[Operation]) -> Replacement:
    """Mark `members`, whose last gives the result. Nothing needs replacing."""
    for member in members:
        require(not in_module(member), f"{member.name} is in a module already")
        require(member.parent is members[-1].parent, f"{member.name} is in another block")
    for member in members[:-1]:
        inside = all(use.operation in members for y in member.results for use in y.uses)
        require(inside, f"{member.name} has other users")
    mark_module(kind, members)
    return {}
