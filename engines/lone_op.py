"""An op that a program runs in NumPy. It is stored as text, so that loading needs no xDSL."""

from __future__ import annotations

from typing import TYPE_CHECKING, TypeAlias

from ..kernels.arrays import Array
from .lock import COMPILING

if TYPE_CHECKING:
    from xdsl.ir import Operation

_Flattened: TypeAlias = tuple[str, dict[str, Array]]


class LoneOp:
    def __init__(self, op: Operation | None, flattened: _Flattened | None = None) -> None:
        self._op, self._flattened = op, flattened

    @property
    def op(self) -> Operation:
        if self._op is None:
            assert self._flattened
            with COMPILING:
                from ..formats.lone_ops import unflatten_op

                self._op = unflatten_op(*self._flattened)
        return self._op

    def __reduce__(self) -> tuple[type[LoneOp], tuple[None, _Flattened]]:
        if self._flattened is None:
            from ..formats.lone_ops import flatten_op

            self._flattened = flatten_op(self.op)
        return LoneOp, (None, self._flattened)
