"""Groups of elementwise ops join the kernel that feeds them, or become a kernel of their own."""

from dataclasses import dataclass
from math import inf

from xdsl.ir import Operation

from ...dialects import nn, npu, quant
from ...dialects.loop import is_expressible
from ...dialects.tensor_types import Value, dtype, exact_shape, type_of
from ...kernels.arrays import I8, I32
from ...kernels.scalar import Formula, argument
from ...rewrites.matching import Miss, require
from ...rewrites.rule import Context, rule
from ...targets.routes import Unsupported, refusal, require_kernel_operands
from ...targets.target import Target
from .post_ops import unfused_operands
from .verdicts import npu_refusal

MAX_GROUP = 256
"""A longer chain continues in a second kernel, which keeps compile time linear."""


@dataclass(frozen=True)
class _Group:
    """Elementwise ops of one shape, of which only the last is used outside."""

    members: list[nn.Elementwise]
    kernel: npu.Kernel | None
    """A kernel whose result nothing else needs."""
    reason: str | None
    """Why the first of them that falls back does so."""

    @property
    def has_residual(self) -> bool:
        """Whether it reads a whole run-time tensor besides the kernel's result."""
        inside, dims = {*self.members, self.kernel}, exact_shape(self.members[-1].out)
        return any(
            x.owner not in inside and exact_shape(x) == dims and nn.constant_value(x) is None
            for member in self.members
            for x in member.operands
        )

    def epilogue(self, kernel: npu.Kernel | None) -> npu.Epilogue:
        epilogue = npu.Epilogue(None if kernel is None else kernel.accumulator)
        if kernel is not None:
            epilogue.resume(kernel.epilogue, kernel.extras, kernel.out)
        for member in self.members:
            epilogue.absorb(member)
        return epilogue

    def fused(self) -> Value:
        if self.kernel is None:
            raise Miss("no kernel feeds only these ops")
        return self.kernel.replacing(reason=self.reason, **self.epilogue(self.kernel).finish()).out


def _obstacle(op: nn.Elementwise) -> str | None:
    try:
        require_kernel_operands(op)
    except Unsupported as reason:
        return str(reason)
    elements = [argument(i, dtype(operand)) for i, operand in enumerate(op.operands)]
    return None if is_expressible(Formula.of(op.scalar(elements))) else "it has no scalar form"


def _group_ending_at(last: nn.Elementwise, context: Context) -> _Group:
    if reason := _obstacle(last):
        raise Miss(reason)
    stops: set[Value] = set()
    members, kernel = _behind_one_kernel(last, context, stops)
    while cuts := unfused_operands(members, kernel, context.target) - stops:
        stops |= cuts
        members, kernel = _behind_one_kernel(last, context, stops)
    reasons = [kernel and _fallback(kernel, context.target), *map(refusal, members)]
    return _Group(members, kernel, next(filter(None, reasons), None))


def _behind_one_kernel(
    last: nn.Elementwise, context: Context, stops: set[Value]
) -> tuple[list[nn.Elementwise], npu.Kernel | None]:
    members, kernels = _grow(last, context, stops)
    if len(kernels) > 1:
        left = _left_to_others(members, kernels[0], kernels[1:])
        members, kernels = _grow(last, context, stops | left)
    return members, next(iter(kernels), None)


def _fallback(kernel: npu.Kernel, target: Target) -> str | None:
    return npu_refusal(kernel, target) if target.quantized else refusal(kernel)


def _left_to_others(
    members: list[nn.Elementwise], own: npu.Kernel, others: list[npu.Kernel]
) -> set[Value]:
    """Where the post-ops of other kernels end: at their narrowest, so that the least is stored."""
    ours, narrowest = {own.out}, {kernel.out: inf for kernel in others}
    ends: set[Value] = set()
    for member in members:
        if ours.intersection(member.operands):
            ours.add(member.out)
        elif earlier := [narrowest[x] for x in member.operands if x in narrowest]:
            size = dtype(member.out).itemsize
            narrowest[member.out] = min(size, *earlier)
            if size <= min(earlier):
                ends.add(member.out)
    return ends


def _grow(
    last: nn.Elementwise, context: Context, stops: set[Value]
) -> tuple[list[nn.Elementwise], list[npu.Kernel]]:
    """The ops that only `last` needs, in order, and the kernels that feed them."""
    members, kernels = [last], list[npu.Kernel]()
    uses_inside: dict[Value, int] = {}
    on_npu = _on_npu(last, context)
    for member in members:  # Grows as it goes. An op joins after all its users have.
        for value in member.operands:
            uses_inside[value] = uses_inside.get(value, 0) + 1
            source = value.owner
            if (
                not isinstance(source, Operation)
                or source.parent is not last.parent
                or value in stops
            ):
                continue
            if type_of(value).shape != exact_shape(last.out) or _used_more(
                value, uses_inside[value]
            ):
                continue
            if _on_npu(source, context) != on_npu:
                continue
            if isinstance(source, npu.Kernel):
                kernels.append(source)
            elif (
                isinstance(source, nn.Elementwise)
                and len(members) < MAX_GROUP
                and not _obstacle(source)
            ):
                members.append(source)
    return members[::-1], kernels


def _on_npu(op: Operation, context: Context) -> bool:
    return context.target.quantized and npu_refusal(op, context.target) is None


def _used_more(value: Value, times: int) -> bool:
    return any(count >= times for count, _ in enumerate(value.uses))


def _product(a: Value, b: Value) -> Value:
    return npu.MatMul(a, b, route="gemm", **npu.Epilogue(dtype(a)).finish()).out


def _silu(a: Value, b: Value) -> nn.NN:
    y = _product(a, b)
    return nn.Mul(y, nn.Sigmoid(y).out)


def _requantized(a: Value) -> nn.NN:
    codes = quant.Quantize(a, nn.constant(0.05), nn.constant(0, I8)).out
    total = npu.MatMul(
        codes, nn.constant([[3, -7]] * 4, I8), route="gemm", **npu.Epilogue(I32).finish()
    )
    return quant.Rescale(nn.Relu(total.out).out, nn.constant(0.1), to=I8)


@rule(_requantized, (3, 4), exactness="exact", stage="lowering", target="cpu")
def quant_conv_epilogue(op: nn.Elementwise, context: Context) -> Value:
    """An int8 kernel, any post-ops, quantize -> one kernel from codes to codes"""
    require(dtype(op.out).itemsize <= 2 and dtype(op.out).kind in "iu", "its result is not codes")
    group = _group_ending_at(op, context)
    require(group.kernel is not None and group.kernel.precision == I8, "no int8 kernel feeds it")
    return group.fused()


@rule(_silu, (3, 4), (4, 5), exactness="exact", stage="lowering")
def fuse_conv_activation(op: nn.Elementwise, context: Context) -> Value:
    """kernel, elementwise ops -> the kernel with a longer epilogue"""
    group = _group_ending_at(op, context)
    require(group.kernel is None or not group.has_residual, "it has a residual operand")
    return group.fused()


def _residual(a: Value, b: Value, skip: Value) -> nn.NN:
    return nn.Relu(nn.Add(_product(a, b), skip).out)


@rule(_residual, (3, 4), (4, 5), (3, 5), exactness="exact", stage="lowering")
def fuse_conv_residual(op: nn.Elementwise, context: Context) -> Value:
    """kernel + y, elementwise ops -> the kernel, reading y in its epilogue"""
    group = _group_ending_at(op, context)
    require(group.has_residual, "it has no residual operand")
    return group.fused()


def _chain(x: Value, y: Value) -> nn.NN:
    return nn.Relu(nn.Mul(x, y).out)


@rule(_chain, (3, 4), (4,), exactness="exact", stage="lowering")
def fuse_elementwise_chain(op: nn.Elementwise, context: Context) -> Value:
    """elementwise ops -> npu.elementwise"""
    group = _group_ending_at(op, context)
    fields = group.epilogue(None).finish()
    return npu.Elementwise(
        shape=exact_shape(op.out), route="map", reason=group.reason, **fields
    ).out
