"""Which ops stay float, and why."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import TypeAlias

from xdsl.dialects.builtin import ModuleOp
from xdsl.dialects.func import FuncOp
from xdsl.ir import Operation

from ..dialects import nn, quant
from ..dialects.function import main_function
from ..dialects.modules import module_holds, scale_sources
from ..dialects.names import describe
from ..dialects.quant.notes import FLOAT
from ..dialects.tensor_types import Value, dtype, static_shape
from ..errors import Error
from ..kernels.arrays import F32, is_float
from ..rewrites.pipeline import Pass
from ..rewrites.settings import context_of
from ..targets.target import Target
from .integer_ops import computed_ops, modules_of, roundable, scale_groups
from .keep_float import any_kept
from .layers import Product, layer_of
from .legality import Legality
from .observe import observations
from .ranges import Histogram
from .uncalibrated import uncalibrated

_LARGEST = 1e9
"""Beyond this a value stands for infinity, as in an attention mask."""
_WIPED_OUT = 32
"""A part this many times narrower than its tensor would be left with 3 bits."""


class NothingToQuantize(Error):
    def __init__(self, reasons: Iterable[str]) -> None:
        self.reasons = "; ".join(list(dict.fromkeys(reasons))[:3]) or "it has no ops"
        super().__init__(f"nothing in the model can be quantized: {self.reasons}")


@dataclass(frozen=True)
class ChooseFloatOps(Pass):
    """Write on each op that is to stay float the reason why. One that has a reason keeps it."""

    name = "choose-float-ops"

    def run(self, module: ModuleOp) -> None:
        function = main_function(module)
        legality = Legality(function, integer_target(module))
        seen = observations(function)
        signal = _signal(function)
        fragile = _fragile_parts(function, seen, signal) | _short_of_a_range(function, seen)
        left_float: dict[Operation, str] = {}
        for members in modules_of(function):
            found = (
                FLOAT.get(op) or _obstacle(op, legality, seen, signal) or fragile.get(op)
                for op in members
            )
            kept = any_kept(module, members)
            reason = "keep_float names it" if kept else next(filter(None, found), None)
            sources = scale_sources(members[0])
            if reason is None and sources and all(_is_float(x, left_float) for x in sources):
                reason = "it only moves floats"
            if reason is not None:
                left_float |= dict.fromkeys(members, reason)
        for op, reason in left_float.items():
            FLOAT.set(op, reason)
        if not scale_groups(function) and not any(op.regions for op in left_float):
            raise NothingToQuantize(left_float.values())


def integer_target(module: ModuleOp) -> Target:
    """The module's target, or `npu` if it states none."""
    target = context_of(module, default_target="npu").target
    if not target.keeps_codes:
        raise Error(
            f"target {target.name} does not compute in integers; "
            "quantize for one that does, such as npu, whose models run on CPUs too"
        )
    return target


def _signal(function: FuncOp) -> set[Operation]:
    """The ops that compute on data. Floats that come of shapes, indices or masks must be exact."""
    found: set[Operation] = set()
    for op in computed_ops(function):
        floats = [x for x in (*op.operands, *nn.captured(op)) if is_float(dtype(x))]
        embeds = isinstance(op, nn.Gather) and nn.constant_value(op.x) is not None
        fed = any(x.owner in found or x in function.args for x in floats)
        if fed or embeds or isinstance(op, Product | quant.Dequantize):
            found.add(op)
    return found


def _obstacle(
    op: Operation,
    legality: Legality,
    seen: Mapping[Value, Histogram],
    signal: Collection[Operation],
) -> str | None:
    if op.regions:
        return "a branch or loop passes floats to and from its bodies"
    if isinstance(op, quant.Linear) or any(map(_is_compressed, op.operands)):
        return "it is quantized already"
    if op not in signal or isinstance(op, nn.Cast) or not any(dtype(x) == F32 for x in op.operands):
        return "it does not compute on float32 data"
    # Once its shape is known, quant-convtranspose-to-conv will make it fit.
    fits_later = isinstance(op, nn.ConvTranspose) and layer_of(op) and static_shape(op.x) is None
    if not fits_later and (refusal := legality.refusal(op)):
        return refusal
    if not all(seen[x].span < _LARGEST for x in roundable(op)):
        return "it meets values that are huge, infinite or NaN"
    return None


def _is_compressed(x: Value) -> bool:
    """Whether it is a constant with scales that no activation could have."""
    op = x.owner
    if not isinstance(op, quant.Dequantize) or nn.constant_value(op.x) is None:
        return False
    return not op.is_per_tensor or any(isinstance(user, Product) for user in _users(op))


def _is_float(x: Value, left_float: Collection[object]) -> bool:
    return x.owner in left_float and not isinstance(x.owner, quant.Dequantize)


def _short_of_a_range(function: FuncOp, seen: Mapping[Value, Histogram]) -> dict[Operation, str]:
    unknown = uncalibrated(function, seen)
    return {
        op: "it meets a mask or other tensor that calibration never varied; add samples that do"
        for op in computed_ops(function)
        if not unknown.isdisjoint(roundable(op))
    }


def _fragile_parts(
    function: FuncOp, seen: Mapping[Value, Histogram], signal: Collection[object]
) -> dict[Operation, str]:
    """The ops around each Concat of unlike things, such as boxes and scores, up to the layers."""
    reasons: dict[Operation, str] = {}
    for concat in (op for op in computed_ops(function) if isinstance(op, nn.Concat)):
        # A constant part, such as a class token, tells no two inputs apart.
        parts = [
            x for x in concat.inputs if x in seen and (x.owner in signal or x in function.args)
        ]
        spans = [seen[x].span for x in parts if seen[x].span > 0]
        if not spans or min(spans) * _WIPED_OUT > max(spans):
            continue
        moved = _reached(concat, lambda op: filter(scale_sources, _users(op)))
        if any(isinstance(user, Product) for op in moved for user in _users(op)):
            continue  # A product needs one scale for all of it, whatever is done before.
        around = [_reached(concat, _short_of_layers(step)) for step in (_producers, _users)]
        reason = f"one scale would wipe out part of the result of {describe(concat)}"
        reasons |= dict.fromkeys((op for ops in around for op in ops), reason)
    return reasons


_Neighbours: TypeAlias = Callable[[Operation], Iterable[Operation]]


def _users(op: Operation) -> Iterator[Operation]:
    return (use.operation for y in op.results for use in y.uses)


def _producers(op: Operation) -> Iterator[Operation]:
    return (x.owner for x in op.operands if isinstance(x.owner, Operation))


def _short_of_layers(step: _Neighbours) -> _Neighbours:
    return lambda op: (near for near in step(op) if not module_holds(near, Product))


def _reached(start: Operation, step: _Neighbours) -> set[Operation]:
    found, pending = {start}, [start]
    while pending:
        new = set(step(pending.pop())) - found
        found |= new
        pending += new
    return found
