"""Split a lowered graph into few regions for the NPU, with CPU work between them."""

from collections import defaultdict
from dataclasses import dataclass

from xdsl.dialects.builtin import IntegerAttr, i64
from xdsl.dialects.func import FuncOp
from xdsl.ir import Operation

from ..dialects import nn, npu
from ..dialects.attributes import declare
from ..dialects.tensor_types import Value
from ..targets.routes import set_refusal
from ..targets.target import Target
from .to_npu.verdicts import npu_refusal

_REGION = declare("npu.region", int)
_VIEWS = (nn.Reshaping, nn.Transpose)


@dataclass(frozen=True)
class NpuRegion:
    ops: list[Operation]
    """In order. The constants that they read are not listed."""
    inputs: list[Value]
    outputs: list[Value]


def partition(function: FuncOp, target: Target) -> None:
    """Give each op a device, each NPU op a region and each CPU op a reason; group the regions.

    An op joins the earliest stage that its operands allow. Even stages are the CPU's.
    """
    if not target.quantized:
        return
    block = function.body.block
    ops = [op for op in block.ops if isinstance(op, nn.NN) and not isinstance(op, nn.Constant)]
    reasons = _reasons(ops, target)
    stages: dict[object, int] = {}
    for op in ops:
        ready = max((stages.get(value.owner, 0) for value in op.operands), default=0)
        stages[op] = ready + (ready % 2 != (reasons[op] is None))
    for op in sorted(ops, key=stages.__getitem__):
        assert block.last_op is not None
        block.insert_op_before(block.detach_op(op), block.last_op)
        if (reason := reasons[op]) is None:
            op.attributes[_REGION] = IntegerAttr(stages[op] // 2, i64)
        else:
            op.attributes.pop(_REGION, None)
            set_refusal(op, reason)
        if isinstance(op, npu.Kernel):
            op.properties["device"] = op.fields["device"].codec.encode("cpu" if reason else "npu")


def _reasons(ops: list[nn.NN], target: Target) -> dict[Operation, str | None]:
    """Why each op stays on the CPU. A view at the edge of a region does, since it is free there."""
    reasons: dict[Operation, str | None] = {op: npu_refusal(op, target) for op in ops}

    def on_npu(op: object) -> bool:
        return isinstance(op, Operation) and reasons.get(op, "") is None

    edge = "it only rearranges data at the edge of the NPU's work"
    for op in ops:
        if isinstance(op, _VIEWS) and not on_npu(op.x.owner):
            reasons[op] = reasons[op] or edge
    for op in reversed(ops):
        if isinstance(op, _VIEWS) and not any(on_npu(use.operation) for use in op.out.uses):
            reasons[op] = reasons[op] or edge
    return reasons


def region_number(op: Operation) -> int | None:
    """Which NPU region `op` is in; None for the CPU."""
    number = op.attributes.get(_REGION)
    return number.value.data if isinstance(number, IntegerAttr) else None


def regions(function: FuncOp) -> list[NpuRegion]:
    members: dict[int, list[Operation]] = defaultdict(list)
    for op in function.body.ops:
        if (number := region_number(op)) is not None:
            members[number].append(op)
    return [region_of(ops) for _, ops in sorted(members.items())]


def region_of(ops: list[Operation]) -> NpuRegion:
    inside = set(ops)
    read = dict.fromkeys(v for op in ops for v in op.operands if nn.constant_value(v) is None)
    made = (value for op in ops for value in op.results)
    outputs: list[Value] = [v for v in made if any(use.operation not in inside for use in v.uses)]
    return NpuRegion(ops, [value for value in read if value.owner not in inside], outputs)
