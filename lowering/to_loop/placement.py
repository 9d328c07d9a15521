"""Where a tensor should be written so that its users need not copy it.

A tensor can be written straight into a larger one (its host), or with the padding that a
convolution wants already around it (its halo).
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import reduce

import numpy as np
from xdsl.ir import Use

from ...dialects import nn, npu
from ...dialects.loop import View
from ...dialects.tensor_types import Value, dtype, exact_shape
from ...kernels.arrays import Ints
from ...kernels.extents import Extents
from ...targets.machine import Machine


@dataclass(frozen=True)
class Halo:
    """Padding on each spatial axis of a channels-last image."""

    before: Ints
    after: Ints
    fill: float

    @classmethod
    def needed_by(cls, op: npu.Windowed) -> "Halo | None":
        window = op.window
        after = window.after
        if isinstance(op, npu.Conv) and op.winograd:  # The last tiles are whole too.
            side, pixels = op.winograd, exact_shape(op.out)[1:-1]
            spare = (-n % side if isinstance(n, int) else side - 1 for n in pixels)
            after = tuple(pad + more for pad, more in zip(after, spare, strict=True))
        return cls(window.before, after, op.fill) if any(window.before + after) else None

    def joined(self, other: "Halo") -> "Halo":
        """One halo that serves both, or this one if their fills differ."""
        if self.fill != other.fill:
            return self
        before, after = map(max, self.before, other.before), map(max, self.after, other.after)
        return Halo(tuple(before), tuple(after), self.fill)

    def covers(self, other: "Halo") -> bool:
        return self.fill == other.fill and self.joined(other) == self


@dataclass(frozen=True)
class Host:
    value: Value
    locate: Callable[[View], View | None]
    """Finds the guest in the host's view, if strides can express that."""
    shares_halo: bool = False


class Placement:
    def __init__(self, results: Sequence[Value], machine: Machine) -> None:
        self._results = set(results)
        self._machine = machine

    def host(self, value: Value) -> Host | None:
        if value in self._results:
            return None
        user, dims = value.get_user_of_unique_use(), exact_shape(value)
        if isinstance(user, nn.Reshaping) and user.x is value:
            return Host(user.out, lambda view: view.reshape(dims))
        if isinstance(user, nn.Transpose) and _keeps_inner_axis(
            dims, perm := user.order(len(dims))
        ):
            return Host(user.out, lambda view: view.permute(np.argsort(perm).tolist()))
        concats = [use for use in value.uses if isinstance(use.operation, nn.Concat)]
        return _slot(concats[-1]) if concats and 0 not in dims else None

    def halo(self, value: Value) -> Halo | None:
        readers = () if value in self._results else _readers(value, depth=4)
        in_place = (op for op in readers if _reads_in_place(op, self._machine))
        wanted = [halo for op in in_place if (halo := Halo.needed_by(op))]
        return reduce(Halo.joined, wanted) if wanted else None


def _slot(use: Use) -> Host:
    concat = use.operation
    assert isinstance(concat, nn.Concat)
    *earlier, own = (exact_shape(piece)[concat.axis] for piece in concat.inputs[: use.index + 1])
    return Host(
        concat.out, lambda view: view.slice(concat.axis, sum(earlier), own), keeps_pixels(concat)
    )


def _readers(value: Value, depth: int, *, from_pieces: bool = True) -> Iterator[npu.Windowed]:
    """Those that slide over `value`, or over the tensors that are some of its channels."""
    for user in (use.operation for use in value.uses if use.index == 0):
        if isinstance(user, npu.Windowed):
            yield user
        elif depth and isinstance(user, nn.Slice | nn.Split) and keeps_pixels(user):
            for part in user.results:
                yield from _readers(part, depth - 1, from_pieces=False)
    if depth and from_pieces and isinstance(value.owner, nn.Concat) and keeps_pixels(value.owner):
        for piece in value.owner.inputs:
            yield from _readers(piece, depth - 1)


def _reads_in_place(op: npu.Windowed, machine: Machine) -> bool:
    """An integer convolution pads a copy of its own, unless the machine takes its very bytes."""
    if not (isinstance(op, npu.Conv) and op.precision.kind in "iu"):
        return True
    codes = machine.dot_codes
    return codes is not None and dtype(op.x) == codes and exact_shape(op.w)[-2] % 4 == 0


def keeps_pixels(op: object) -> bool:
    """Whether `op` only joins or selects channels of a channels-last image."""
    if isinstance(op, nn.Concat | nn.Split):
        return op.axis in (-1, len(exact_shape(op.out)) - 1)
    if isinstance(op, nn.Slice) and (cuts := op.cuts):
        return (
            cuts[:-1] == [(0, extent, 1) for extent in exact_shape(op.x)[:-1]]
            and cuts[-1].step == 1
        )
    return False


def _keeps_inner_axis(dims: Extents, perm: Ints) -> bool:
    """Whether rows stay rows. A kernel that had to scatter its rows would be slow."""
    moved = [axis for axis in perm if dims[axis] != 1]
    return not moved or moved[-1] == max(moved)
