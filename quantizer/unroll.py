"""Spelling out recurrent layers, which no integer unit runs whole."""

from collections import Counter
from dataclasses import dataclass

from xdsl.dialects.builtin import ModuleOp
from xdsl.rewriter import InsertPoint

from ..dialects import nn
from ..dialects.function import main_function
from ..kernels.arrays import F32, I16
from ..rewrites.decompose.recurrent import unroll_layers
from ..rewrites.passes import OptimizeGraph
from ..rewrites.pipeline import Pass
from ..rewrites.rule import ANY_OPSET
from ..rewrites.settings import context_of
from ..targets.target import Target
from .integer_ops import computed_ops
from .keep_float import any_kept
from .qdq import building
from .repeats import running_sums

_SATURATED = 3.2
"""Beyond this, Tanh changes by less than half of an 8-bit step."""


@dataclass(frozen=True)
class UnrollRecurrent(Pass):
    """Unroll each RNN, GRU and LSTM up to the target's `unrolled_steps`, and optimize again."""

    name = "unroll-recurrent"

    opset: int = ANY_OPSET
    disable: tuple[str, ...] = ()

    def run(self, module: ModuleOp) -> Counter[str]:
        context = context_of(module, default_target="npu")
        applied = unroll_layers(module, context, lambda op: not any_kept(module, [op]))
        if applied:
            applied += OptimizeGraph(opset=self.opset, disable=self.disable).run(module)
        _narrow_before_tanh(module, context.target)
        return applied


def _narrow_before_tanh(module: ModuleOp, target: Target) -> None:
    """So that an LSTM's cell can have 16 bits on a target whose tables take only 8."""
    function = main_function(module)
    ops = computed_ops(function)
    sums = running_sums(ops)
    blocking = [
        op
        for op in ops
        if isinstance(op, nn.Tanh) and op.x in sums and isinstance(op.x.owner, nn.Add)
        if target.refusal(op, I16) and not target.refusal(op.x.owner, I16)
    ]
    if not blocking or any_kept(module, blocking):
        return
    with building(InsertPoint.at_start(function.body.block)):
        bounds = nn.constant(-_SATURATED, F32), nn.constant(_SATURATED, F32)
    for op in blocking:
        with building(InsertPoint.before(op)):
            clip = nn.Clip(op.x, *bounds)
        clip.location = op.location
        op.operands = [clip.out]
