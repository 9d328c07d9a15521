"""Split a lowered graph into few regions for the NPU, with CPU work between them."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass

from xdsl.dialects.builtin import IntegerAttr, i64
from xdsl.dialects.func import FuncOp
from xdsl.ir import Operation

from ..dialects import nn, npu, quant
from ..dialects.attributes import declare
from ..dialects.names import node_names
from ..dialects.tensor_types import Value, dtype
from ..formats.tosa.exporter import tosa_obstacle
from ..kernels.arrays import I8, I16, I32, U8
from ..targets.routes import refusal, set_refusal
from ..targets.target import Export, Target

_REGION = declare("npu.region", int)
_TYPES = (I8, U8, I16, I32)
_ELEMENTWISE = (nn.Add, nn.Sub, nn.Mul, nn.Clip, nn.Max, nn.Min, nn.Cast)
_VIEWS = (nn.Reshaping, nn.Transpose)
_MOVES = (*_VIEWS, nn.Slice, nn.Split, nn.Concat, nn.Pad)


@dataclass(frozen=True)
class Region:
    ops: list[Operation]
    """In order. The constants that they read are not listed."""
    inputs: list[Value]
    outputs: list[Value]


def npu_obstacle(op: Operation) -> str | None:
    """Why an integer-only NPU cannot run the lowered op `op`; None if it can."""
    if reason := op.reason if isinstance(op, npu.Kernel) else refusal(op):
        return reason
    data = [*op.results, *(v for v in op.operands if nn.constant_value(v) is None)]
    if foreign := sorted({dtype(v).name for v in data if dtype(v) not in _TYPES}):
        return f"it handles {' and '.join(foreign)}, and the NPU only integers of up to 32 bits"
    if isinstance(op, npu.Product) and op.precision != I8:
        return f"the NPU multiplies 8-bit integers, not {op.precision.name}"
    if isinstance(op, npu.Gather) and nn.constant_value(op.indices) is None:
        return "its indices are not constant"
    if isinstance(op, npu.Kernel):
        inner = (o for o in op.epilogue.ops if isinstance(o, nn.Elementwise))
        return next(filter(None, map(npu_obstacle, inner)), None)
    known = isinstance(op, (*_ELEMENTWISE, *_MOVES, quant.FixedRescale, quant.Table))
    return None if known else f"the NPU has no integer {op.name}"


def limits_broken(function: FuncOp, target: Target) -> dict[str, str]:
    """By node name. Ask before lowering, which leaves no op that the target's limits speak of."""
    ops = (op for op in function.body.ops if isinstance(op, nn.NN) and op.name.startswith("nn."))
    return {name: why for op in ops if (why := target.refusal(op)) for name in node_names(op)}


def partition(function: FuncOp, broken: Mapping[str, str], export: Export = "none") -> None:
    """Give each op a device, each NPU op a region and each CPU op a reason; group the regions.

    An op joins the earliest stage that its operands allow. Even stages are the CPU's.
    """
    block = function.body.block
    ops = [op for op in block.ops if isinstance(op, nn.NN) and not isinstance(op, nn.Constant)]
    obstacles = _obstacles(ops, export)
    stages: dict[object, int] = {}
    for op in ops:
        ready = max((stages.get(value.owner, 0) for value in op.operands), default=0)
        stages[op] = ready + (ready % 2 != (obstacles[op] is None))
    for op in sorted(ops, key=stages.__getitem__):
        assert block.last_op is not None
        block.insert_op_before(block.detach_op(op), block.last_op)
        if (obstacle := obstacles[op]) is None:
            op.attributes[_REGION] = IntegerAttr(stages[op] // 2, i64)
            _set_field(op, "device", "npu")
        else:
            limit = next((broken[name] for name in node_names(op) if name in broken), None)
            fitted = isinstance(op, _VIEWS) or npu_obstacle(op) is None  # The limit was got round.
            reason = obstacle if limit is None or limit in obstacle or fitted else limit
            if isinstance(op, npu.Kernel):
                _set_field(op, "reason", reason)
            else:
                set_refusal(op, reason)


def _obstacles(ops: list[nn.NN], export: Export) -> dict[Operation, str | None]:
    """A view at the edge of a region is left to the CPU, for which it is free."""
    obstacles: dict[Operation, str | None] = {op: npu_obstacle(op) for op in ops}
    if export == "tosa":
        obstacles = {op: obstacle or tosa_obstacle(op) for op, obstacle in obstacles.items()}

    def on_npu(op: object) -> bool:
        return isinstance(op, Operation) and obstacles.get(op, "") is None

    edge = "it only rearranges data at the edge of the NPU's work"
    for op in ops:
        if isinstance(op, _VIEWS) and not on_npu(op.x.owner):
            obstacles[op] = obstacles[op] or edge
    for op in reversed(ops):
        if isinstance(op, _VIEWS) and not any(on_npu(use.operation) for use in op.out.uses):
            obstacles[op] = obstacles[op] or edge
    return obstacles


def _set_field(op: nn.NN, name: str, value: str) -> None:
    if name in op.fields:
        op.properties[name] = op.fields[name].codec.encode(value)


def region_number(op: Operation) -> int | None:
    """Which NPU region `op` is in; None for the CPU."""
    number = op.attributes.get(_REGION)
    return number.value.data if isinstance(number, IntegerAttr) else None


def regions(function: FuncOp) -> list[Region]:
    members: dict[int, list[Operation]] = defaultdict(list)
    for op in function.body.ops:
        if (number := region_number(op)) is not None:
            members[number].append(op)
    return [_region(ops) for _, ops in sorted(members.items())]


def _region(ops: list[Operation]) -> Region:
    inside = set(ops)
    read = dict.fromkeys(v for op in ops for v in op.operands if nn.constant_value(v) is None)
    made = (value for op in ops for value in op.results)
    outputs: list[Value] = [v for v in made if any(use.operation not in inside for use in v.uses)]
    return Region(ops, [value for value in read if value.owner not in inside], outputs)
