"""How commands and benchmarks take times."""

from collections.abc import Callable
from time import perf_counter
from typing import TypeVar

T = TypeVar("T")

_FEWEST_CALLS = 5  # Enough for a median to ignore two disturbed calls.


def duration(action: Callable[[], object]) -> float:
    """Seconds that one call takes."""
    start = perf_counter()
    action()
    return perf_counter() - start


def repeat(action: Callable[[], T], seconds: float) -> list[T]:
    """The results of calling `action` for about `seconds`, after one call to warm up."""
    action()
    results: list[T] = []
    end = perf_counter() + seconds
    while len(results) < _FEWEST_CALLS or perf_counter() < end:
        results.append(action())
    return results


def latencies(action: Callable[[], object], seconds: float) -> list[float]:
    """Seconds per call, over about `seconds` of calls."""
    return repeat(lambda: duration(action), seconds)
