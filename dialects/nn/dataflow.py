"""Going through ops in order with something for each value, such as its array."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import TypeVar

from ..tensor_types import Value
from .base import NN
from .control_flow import captured

_T = TypeVar("_T")


def values_read(op: NN) -> list[Value]:
    """Its operands and what its regions capture, once each."""
    return list(dict.fromkeys((*op.operands, *captured(op))))


def run_in_order(
    ops: Iterable[NN],
    given: Mapping[Value, _T],
    run: Callable[[NN, Mapping[Value, _T]], Sequence[_T]],
) -> Iterator[tuple[Value, _T]]:
    """What is `given`, then each result that `run` computes. None is held past its last use."""
    yield from given.items()
    live = dict(given)
    reads = {op: values_read(op) for op in ops}
    last_reader = {x: op for op, values in reads.items() for x in values}
    for op, values in reads.items():
        read = {x: live.pop(x) if last_reader[x] is op else live[x] for x in values}
        for result, computed in zip(op.results, run(op, read), strict=True):
            if result in last_reader:
                live[result] = computed
            yield result, computed


def pick(wanted: Sequence[Value], computed: Iterable[tuple[Value, _T]]) -> list[_T]:
    """The `wanted` ones, without holding on to the others."""
    keep = set(wanted)
    found = {value: item for value, item in computed if value in keep}
    return [found[value] for value in wanted]
