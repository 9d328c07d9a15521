"""Asking the target about ops as they will be once they are quantized."""

from collections.abc import Iterator

from xdsl.dialects.func import FuncOp
from xdsl.ir import Operation
from xdsl.rewriter import Rewriter

from ..dialects import nn
from ..dialects.modules import members_of, module_holds
from ..dialects.quant.notes import LARGEST
from ..dialects.tensor_types import Tensor, Value, dtype, to_attribute
from ..kernels.arrays import I16
from ..targets.target import Target
from .integer_ops import Group, data_operands, in_integers
from .layers import Product

_Rows = nn.ReduceSum | nn.ReduceMean


class Legality:
    """The target's check of the ops of `function`. An open extent is the largest in the samples."""

    def __init__(self, function: FuncOp, target: Target) -> None:
        self._target = target
        twins: dict[Value, Value] = {}
        copy = function.clone(twins)
        self._sampled = dict(zip(function.walk(), copy.walk(), strict=True))
        for x, twin in twins.items():
            if largest := LARGEST.get(x):
                Rewriter.replace_value_with_new_type(
                    twin, to_attribute(Tensor(dtype(x), largest.shape))
                )

    def refusal(self, op: Operation) -> str | None:
        return self._target.refusal(self._sampled[op])

    def refusal_to_widen(self, group: Group) -> str | None:
        """Why an op would leave the NPU if these tensors had 16 bits; None if none would."""
        ops = (op for x in group for op in _meeting(x))
        return next(
            filter(None, (self._target.refusal(self._sampled[op], I16) for op in ops)), None
        )


def _meeting(x: Value) -> Iterator[Operation]:
    """The integer ops that have to take the codes of `x`.

    A module's activation is a table with the codes of its result, and of its input unless a product
    comes between. Softmax and norms index their tables by bytes, whatever they read and write.
    """
    if isinstance(writer := x.owner, Operation) and in_integers(writer):
        yield from [writer] if module_holds(writer, _Rows) else members_of(writer)
    for reader in (use.operation for use in x.uses):
        if in_integers(reader) and x in data_operands(reader):
            yield from [reader] if module_holds(reader, _Rows | Product) else members_of(reader)
