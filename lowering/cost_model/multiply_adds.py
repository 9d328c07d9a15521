"""How many multiply-adds an op stands for, by its definition: whatever its route saves or pads."""

from collections.abc import Iterable
from itertools import pairwise
from math import prod

from xdsl.ir import Operation

from ...dialects import nn, npu
from ...dialects.definition import discard, recording
from ...dialects.tensor_types import Value, static_shape
from ...errors import Error
from ...kernels.arrays import Ints


class _Unknown(Exception):
    """The count depends on an open extent, or on data."""


def multiply_adds(*ops: Operation) -> int | None:
    """Of all these ops, with their bodies. None if that depends on an open extent, or on data."""
    try:
        return _total(ops)
    except _Unknown:
        return None


def _total(ops: Iterable[Operation]) -> int:
    return sum(map(_count, ops))


def _count(op: Operation) -> int:
    match op:
        case npu.Conv() | npu.DepthwiseConv():
            return _size(op.out) * prod(_dims(op.w)[:-1])
        case nn.Conv() | nn.DeformConv():
            return _size(op.out) * prod(_dims(op.w)[1:])
        case npu.ConvTranspose():
            return prod(_dims(op.x)[:-1]) * _size(op.w)
        case nn.ConvTranspose():
            return _size(op.x) * prod(_dims(op.w)[1:])
        case npu.MatMul() | npu.CompressedMatMul() | nn.MatMul():
            return _size(op.out) * _dims(op.a)[-1]
        case nn.Gemm():
            return _size(op.out) * _dims(op.a)[0 if op.transA else 1]
        case npu.Attention():
            keys = sum(_dims(k)[2] for k, _ in op.stretches)
            return (_size(op.q) + _size(op.out)) * keys
        case nn.Recurrent():
            return prod(_dims(op.x)[:2]) * (_size(op.w) + _size(op.r))
        case nn.Einsum():
            return _einsum(op)
        case nn.Composite():
            return _expansion(op)
        case nn.If():
            certain = op.certain_branch
            return max(_total(branch.ops) for branch in ([certain] if certain else op.regions))
        case nn.Loop() | nn.Scan() | npu.Batched():
            each = _total(op.body.ops)
            return each and each * _trips(op)
        case _:
            return 0


def _dims(value: Value) -> Ints:
    if (dims := static_shape(value)) is None:
        raise _Unknown
    return dims


def _size(value: Value) -> int:
    return prod(_dims(value))


def _trips(op: nn.Loop | nn.Scan | npu.Batched) -> int:
    match op:
        case npu.Batched():
            return _dims(op.inputs[0])[0] // op.samples
        case nn.Scan():
            axis, _ = op.input_ways[-1]
            return _dims(op.inputs[-1])[axis]
        case nn.Loop() if op.known_trips is not None:
            return op.known_trips
        case _:
            raise _Unknown


def _expansion(op: nn.Composite) -> int:
    with recording() as built:
        try:
            op.expand()
            return _total(list(built))
        except Error as error:  # It needs to know more about its operands.
            raise _Unknown from error
        finally:
            discard(built)


def _einsum(op: nn.Einsum) -> int:
    """Operand by operand from the left, with each label summed as soon as it can be."""
    terms, result = op.terms()
    extents: dict[str, int] = {}
    for term, x in zip(terms, op.inputs, strict=True):
        before, ellipsis, after = term.partition(".")
        dims = _dims(x)
        spanned = [prod(dims[len(before) : len(dims) - len(after)])] * len(ellipsis)
        own = [*dims[: len(before)], *spanned, *dims[len(dims) - len(after) :]]
        for label, extent in zip(term, own, strict=True):
            extents[label] = max(extent, extents.get(label, 0))
    count, held = 0, set(terms[0])
    for position, (_, term) in enumerate(pairwise(terms), 2):
        held |= set(term)
        count += prod(extents[label] for label in held)
        held &= set(result).union(*terms[position:])
    return count
