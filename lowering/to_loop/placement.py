"""Where a tensor should be written so that its users need not copy it.

A tensor can be written straight into a larger one (its host), or with the padding that a
convolution wants already around it (its halo).
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import reduce

import numpy as np

from ...dialects import nn, npu
from ...dialects.loop import View
from ...dialects.tensor_types import Value, extents
from ...kernels.arrays import Ints


@dataclass(frozen=True)
class Halo:
    """Padding on each spatial axis of a channels-last image."""

    before: Ints
    after: Ints
    fill: float

    @classmethod
    def needed_by(cls, op: npu.Windowed) -> "Halo | None":
        window = op.window
        return cls(window.before, window.after, op.fill) if any(window.pads) else None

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
    def __init__(self, results: Sequence[Value]) -> None:
        self._results = set(results)

    def host(self, value: Value) -> Host | None:
        if value in self._results:
            return None
        user, dims = value.get_user_of_unique_use(), extents(value)
        if isinstance(user, nn.Reshaping) and user.x is value:
            return Host(user.out, lambda view: view.reshape(dims))
        if isinstance(user, nn.Transpose) and _keeps_inner_axis(
            dims, perm := user.order(len(dims))
        ):
            return Host(user.out, lambda view: view.permute(np.argsort(perm).tolist()))
        return None

    def halo(self, value: Value) -> Halo | None:
        if value in self._results:
            return None
        users = [use.operation for use in value.uses if use.index == 0]
        needs = [Halo.needed_by(user) for user in users if isinstance(user, npu.Windowed)]
        wanted = [halo for halo in needs if halo]
        return reduce(Halo.joined, wanted) if wanted else None


def _keeps_inner_axis(dims: Ints, perm: Ints) -> bool:
    """Whether rows stay rows. A kernel that had to scatter its rows would be slow."""
    moved = [axis for axis in perm if dims[axis] > 1]
    return not moved or moved[-1] == max(moved)
