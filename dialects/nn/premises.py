"""What inference relies on, but cannot check while extents are symbolic."""

from collections.abc import Generator
from contextlib import contextmanager
from contextvars import ContextVar

from ...kernels.extents import Extent, Symbolic, at_most, minimum
from ..tensor import Dim

_PREMISES = ContextVar[list[tuple[Extent, Extent]] | None]("premises", default=None)


@contextmanager
def guarded() -> Generator[list[tuple[Extent, Extent]]]:
    """Collect the pairs of extents that inference takes to be equal, for a guard to check.

    Since they will be checked, inference may then presume more than a model needs in order to run.
    """
    premises: list[tuple[Extent, Extent]] = []
    token = _PREMISES.set(premises)
    try:
        yield premises
    finally:
        _PREMISES.reset(token)


def is_guarded() -> bool:
    return _PREMISES.get() is not None


def rely_on_equal(a: Dim, b: Dim) -> None:
    if a != b and a is not None and b is not None and (premises := _PREMISES.get()) is not None:
        premises.append((a, b))


def rely_on_order(low: Dim, high: Dim) -> None:
    """Note that `low <= high`. Two numbers are for the caller to check."""
    is_open = isinstance(low, Symbolic) or isinstance(high, Symbolic)
    if is_open and low is not None and high is not None and is_guarded():
        rely_on_equal(minimum(low, high), low)


def presume_order(low: Extent, high: Extent) -> bool:
    """Whether `low <= high` is proved, or may hold and will be guarded."""
    if at_most(low, high):
        return True
    if not is_guarded() or at_most(high + 1, low):
        return False
    rely_on_order(low, high)
    return True
