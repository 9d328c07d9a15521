"""`@route`: a plugin's own way to turn an op into tile ops."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

from xdsl.ir import Operation

from ...dialects.loop import Builder, View
from ...dialects.names import describe
from ...errors import Error
from .emitter import Emitter

Body: TypeAlias = Callable[[Any, Builder, Sequence[View], Sequence[View]], None]
"""Takes the op, a builder, and a view of each of its results and of each of its operands."""


@dataclass(frozen=True)
class Route:
    name: str
    supports: Callable[[Operation], bool]
    body: Body

    def lower(self, op: Operation, emitter: Emitter) -> None:
        with emitter.step(op, self.name):
            ins = [emitter.view(value) for value in op.operands]
            outs = [emitter.destination(value) for value in op.results]
            last = emitter.block.last_op
            self.body(op, emitter, outs, ins)
            if emitter.block.last_op is last:
                raise Error(f"route {self.name} built nothing for {describe(op)}")


def route(
    kind: type[Operation], when: Callable[[Any], bool] | None = None
) -> Callable[[Body], Route]:
    """Define a route for the ops of class `kind`, or for those of them that `when` accepts."""
    if not (isinstance(kind, type) and issubclass(kind, Operation)):  # pyright: ignore[reportUnnecessaryIsInstance]
        raise TypeError(f"a route takes the class of its ops, not {kind!r}")

    def supports(op: Operation) -> bool:
        return isinstance(op, kind) and (when is None or bool(when(op)))

    return lambda body: Route(body.__name__.replace("_", "-"), supports, body)
