"""The guards that rules are written with. Each either passes or declines with a reason."""

from contextvars import ContextVar
from typing import NoReturn, TypeVar

from xdsl.ir import Operation

from ..dialects.nn import constant_value
from ..dialects.tensor_types import Value, rank
from ..kernels.arrays import Array

_Op = TypeVar("_Op", bound=Operation)

guards_passed: ContextVar[int] = ContextVar("guards_passed", default=0)
"""How far the running rule has got. The driver resets it, and ranks misses by it."""


class Miss(Exception):
    """A rule declines. The message tells the user why."""


def require(ok: object, why: str) -> None:
    """Decline to rewrite unless `ok`, with `why` as the reason for the miss."""
    if not ok:
        raise Miss(why)
    _advance()


def producer(
    value: Value, kind: type[_Op] | tuple[type[_Op], ...], *, only_use: bool = False
) -> _Op:
    """The op that computes `value`. Ask for `only_use` if the rewrite is meant to remove it."""
    owner = value.owner
    if not isinstance(owner, kind):
        _wrong_source(value, kind if isinstance(kind, tuple) else (kind,))
    _advance()
    if only_use:
        require(value.has_one_use(), f"{owner.name} has other users")
    return owner


def known_array(value: Value, what: str) -> Array:
    """The array behind `value`, which the reason for a miss calls `what`."""
    array = constant_value(value)
    if array is None:
        raise Miss(f"{what} is not a constant")
    _advance()
    return array


def known_rank(value: Value) -> int:
    axes = rank(value)
    if axes is None:
        raise Miss("the rank is unknown")
    return axes


def _advance() -> None:
    guards_passed.set(guards_passed.get() + 1)


def _wrong_source(value: Value, kinds: tuple[type[Operation], ...]) -> NoReturn:
    source = value.owner.name if isinstance(value.owner, Operation) else "a graph input"
    wanted = " or ".join(getattr(kind, "name", kind.__name__) for kind in kinds)
    raise Miss(f"operand comes from {source}, not {wanted}")
