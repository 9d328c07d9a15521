"""A MatMul has no operand for its bias, which belongs in its accumulator all the same."""

from dataclasses import dataclass

from xdsl.dialects.builtin import ModuleOp

from ..dialects import nn
from ..dialects.function import main_function
from ..dialects.modules import in_module, mark_module
from ..rewrites.pipeline import Pass
from .integer_ops import computed_ops
from .layers import layer_of


@dataclass(frozen=True)
class MarkBiasedProducts(Pass):
    """Mark a MatMul and the Add of its bias as one module, so that nothing between is rounded."""

    name = "mark-biased-products"

    def run(self, module: ModuleOp) -> None:
        for op in computed_ops(main_function(module)):
            add = op.out.get_user_of_unique_use() if isinstance(op, nn.MatMul) else None
            if not isinstance(add, nn.Add) or in_module(op) or in_module(add):
                continue
            if layer_of(op) and any(nn.constant_value(x) is not None for x in add.operands):
                mark_module("linear-bias", [op, add])
