"""What the integer tensors of a lowered graph stand for.

Lowering leaves no Quantize or Dequantize op to ask, so their parameters are noted while they exist,
and handed on from each value to the one that replaces it.
"""

from collections.abc import Generator, Iterable, Mapping, Sequence
from contextlib import contextmanager
from typing import NamedTuple, TypeAlias

import numpy as np
from xdsl.dialects.func import FuncOp
from xdsl.ir import Operation

from ..dialects import nn, quant
from ..dialects.definition import discard, recording
from ..dialects.tensor_types import Value, extents, static_shape
from ..kernels.arrays import Array
from ..lowering.to_npu.support import constant_result, follows_from_constants
from ..rewrites.following import following

_Moving: TypeAlias = (
    nn.Reshaping | nn.Transpose | nn.Slice | nn.Split | nn.Gather | nn.Pad | nn.Tile | nn.MaxPool
)
"""Ops that make no new codes."""


class Parameters(NamedTuple):
    """Each is a number, or has the shape of the codes."""

    scale: Array
    zero_point: Array

    @property
    def varies(self) -> bool:
        return any(p.ndim for p in self)

    def reshaped(self, dims: Sequence[int]) -> "Parameters":
        return Parameters(*(p.reshape(dims) if p.ndim else p for p in self))

    def transposed(self, order: Sequence[int]) -> "Parameters":
        return Parameters(*(p.transpose(order) if p.ndim else p for p in self))


class Scales:
    def __init__(self) -> None:
        self._written = _Ledger()
        self._read = _Ledger()

    @contextmanager
    def following(self, function: FuncOp) -> Generator[None]:
        """Lower `function` in this block."""
        self._follow(list(function.body.ops), {})
        with following(self._follow):
            yield

    def of(self, codes: Value, *, as_written: bool) -> Parameters | None:
        """A model may read codes with other parameters than it wrote them with."""
        written, read = self._written.get(codes), self._read.get(codes)
        return (written or read) if as_written else (read or written)

    def _follow(self, built: Iterable[Operation], replacements: Mapping[Value, Value]) -> None:
        for op in built:
            if isinstance(op, quant.Quantize):
                self._written.note(op.out, _parameters(op))
            elif isinstance(op, quant.Dequantize):
                self._read.note(op.x, _parameters(op))
            elif isinstance(op, nn.Concat):
                self._written.note(op.out, _common(map(self._written.get, op.inputs)))
        for ledger in (self._written, self._read):
            for old, new in replacements.items():
                ledger.note(new, ledger.get(old))


class _Ledger:
    """Codes that are only moved keep their parameters. The first note on a value stands."""

    def __init__(self) -> None:
        self._known: dict[Value, Parameters] = {}

    def note(self, codes: Value, parameters: Parameters | None) -> None:
        while parameters and codes not in self._known and static_shape(codes) is not None:
            self._known[codes] = parameters
            if not isinstance(op := codes.owner, _Moving) or not _stands_for_source(op):
                return
            codes, parameters = op.operands[0], _before(op, parameters)

    def get(self, codes: Value) -> Parameters | None:
        moves: list[_Moving] = []
        while codes not in self._known and isinstance(op := codes.owner, _Moving):
            moves.append(op)
            codes = op.operands[0]
        parameters = self._known.get(codes)
        for op in reversed(moves):
            parameters = parameters and _after(op, parameters)
        return parameters


def _common(parts: Iterable[Parameters | None]) -> Parameters | None:
    first, *others = (None if p is None or p.varies else p for p in parts)
    return first if all(other == first for other in others) else None


def _stands_for_source(op: _Moving) -> bool:
    """Other parts of the source may have other parameters."""
    is_view = isinstance(op, nn.Reshaping | nn.Transpose)
    return is_view or (len(op.results) == 1 and op.operands[0].has_one_use())


def _parameters(op: quant.Linear) -> Parameters | None:
    """None for weights, and for parameters that are computed at run time."""
    dims = static_shape(op.x)
    if dims is None or follows_from_constants(op.x):
        return None
    with recording() as built:
        scale, zero_point = (
            np.zeros(()) if p is None else constant_result(op.spread(p)) for p in op.parameters
        )
    discard(built)
    if scale is None or zero_point is None:
        return None
    return Parameters(*(np.broadcast_to(p, dims) if p.ndim else p for p in (scale, zero_point)))


def _after(op: _Moving, parameters: Parameters) -> Parameters | None:
    if not parameters.varies:
        return parameters
    if isinstance(op, nn.Transpose):
        return parameters.transposed(op.order(len(extents(op.x))))
    return parameters.reshaped(extents(op.out)) if isinstance(op, nn.Reshaping) else None


def _before(op: _Moving, parameters: Parameters) -> Parameters | None:
    if not parameters.varies:
        return parameters
    if isinstance(op, nn.Transpose):
        return parameters.transposed(np.argsort(op.order(len(extents(op.x)))).tolist())
    return parameters.reshaped(extents(op.x)) if isinstance(op, nn.Reshaping) else None
