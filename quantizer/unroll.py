"""Spelling out recurrent layers, which no integer unit runs whole."""

from collections import Counter
from dataclasses import dataclass

from xdsl.dialects.builtin import ModuleOp

from ..rewrites.decompose.recurrent import unroll_layers
from ..rewrites.passes import OptimizeGraph
from ..rewrites.pipeline import Pass
from ..rewrites.rule import ANY_OPSET
from ..rewrites.settings import context_of
from .keep_float import any_kept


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
        return applied
