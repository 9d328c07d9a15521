"""The target judges the model's ops once. Its verdict stays on whatever is made of them.

That is how `fuse-epilogues` and `partition` know it, when no op is left that its file speaks of.
"""

from collections.abc import Iterator, Mapping, Set
from dataclasses import replace

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation, SSAValue

from ...dialects import nn, npu, quant
from ...dialects.function import functions
from ...dialects.tensor_types import dtype
from ...formats.tosa.exporter import inexpressible
from ...kernels.arrays import is_float
from ...rewrites.rule import Context, Replacement, Rule
from ...targets.routes import refusal, set_refusal
from ...targets.target import Target
from .post_ops import beginning, begun_by


def _ops(module: ModuleOp) -> list[nn.NN]:
    ops = (op for function in functions(module) for op in function.body.ops)
    return [op for op in ops if isinstance(op, nn.NN) and op.dialect_name() not in ("quant", "npu")]


def model_ops(module: ModuleOp) -> set[nn.NN]:
    """The ops that the target has yet to judge; none if the module is lowered in part."""
    lowered = (npu.Kernel, quant.FixedRescale, quant.Table)
    return set() if any(isinstance(op, lowered) for op in module.walk()) else set(_ops(module))


def note_verdicts(module: ModuleOp, original: Set[nn.NN], target: Target) -> None:
    """Judge what the integer rules left: ops of the `original` model, and ops in float.

    The rest is arithmetic that stands for an op which a rule has asked the target about.
    """
    for op in _ops(module):
        if op not in original and not any(is_float(dtype(x)) for x in op.operands):
            continue
        reason = target.refusal(op)
        if reason is not None and reason not in (refusal(op) or ""):
            set_refusal(op, reason)
        if op in original and isinstance(op, nn.Elementwise) and not is_float(dtype(op.out)):
            beginning([type(op)], op.out)


def npu_refusal(op: Operation, target: Target) -> str | None:
    """Why the lowered op `op` does not run on the NPU `target`; None if it does."""
    reason = refusal(op) or target.lowered_refusal(op)
    return inexpressible(op) if reason is None and target.export == "tosa" else reason


def keeping_verdicts(rule: Rule, *, asks: bool = False) -> Rule:
    """`rule`, with the ops that it builds inheriting the verdict on its root.

    A rule that runs before the verdicts are noted `asks` the target itself.
    """

    def rewrite(op: Operation, context: Context) -> Replacement:
        replacement = rule.rewrite(op, context)
        unjudged = asks and context.target.quantized and not isinstance(op, npu.Kernel)
        if reason := context.target.refusal(op) if unjudged else refusal(op):
            built = list(_built(replacement))
            # The views around a kernel are there for its layout, and most will cancel.
            work = [new for new in built if not isinstance(new, nn.Reshaping | nn.Transpose)]
            for heir in work or built:
                set_refusal(heir, reason)
        if kinds := begun_by(op):
            for heir in (new for new in _built(replacement) if isinstance(new, type(op))):
                beginning(kinds, heir.results[0])
        return replacement

    return replace(rule, rewrite=rewrite)


def _built(replacement: Replacement) -> Iterator[Operation]:
    """The new ops that `replacement` needs, but for constants."""
    if isinstance(replacement, Mapping):
        replacement = list(replacement.values())
    values = [replacement] if isinstance(replacement, SSAValue) else list(replacement)
    for value in values:  # Grows as it goes.
        op = value.owner
        if isinstance(op, nn.NN) and op.parent is None and not isinstance(op, nn.Constant):
            values += (x for x in op.operands if x not in values)
            yield op
