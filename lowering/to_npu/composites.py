"""An op without a kernel of its own is spelled out in ops that have one."""

from collections.abc import Sequence

from ...dialects import nn
from ...dialects.tensor_types import Value
from ...rewrites.matching import Miss
from ...rewrites.rule import rule
from ...targets.routes import require_kernel_operands
from .support import supported


@rule(nn.ReduceL2, (3, 4), stage="lowering")
def decompose_composite(op: nn.NN) -> Sequence[Value]:
    """op -> its definition in simpler ops"""
    if type(op).expand is nn.NN.expand or isinstance(op, nn.Elementwise | nn.Append):
        raise Miss("it is as simple as it gets")
    supported(require_kernel_operands, op)
    results = op.expand()
    if results is None:
        raise Miss("it is as simple as it gets")
    return results
