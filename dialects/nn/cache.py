"""Adding to a cache of keys or values whose samples are filled to different lengths."""

from collections.abc import Sequence

from ...kernels.arrays import I64
from ...kernels.extents import maximum
from ..definition import op
from ..tensor_types import Dim, Tensor, Value, tensor
from .activations import Clip
from .arithmetic import Max, Sub
from .base import constant, constant_like, ints
from .casts import cast
from .composite import Composite
from .extents import extent_of, reshape
from .filling import Expand, Range
from .gathering import GatherElements
from .logic import Less, Where
from .measures import Shape as ShapeOf
from .partial_values import check_indices, known_elements
from .shapes import check_scalars, ranked, same_dim, same_dtype, same_shape
from .slicing import Concat, Pad
from .views import Unsqueeze


@op("nn.append")
class Append(Composite):
    """For each sample `b`, the first `starts[b]` rows of `past`, then `new`, then zeros.

    All are `[batch, heads, rows, size]`. The result has `length` rows, or those of `past` if more.
    """

    past: Value
    new: Value
    starts: Value
    length: Value

    def infer(self) -> Tensor:
        check_indices(starts=self.starts, length=self.length)
        check_scalars(length=self.length)
        past, new = ranked(self.past, 4, "the past"), ranked(self.new, 4, "the new rows")
        batch, heads, size = (same_dim(new[i], past[i], "new against past") for i in (0, 1, 3))
        same_shape(ranked(self.starts, 1, "starts"), (batch,), "starts")
        rows = rows_after(past[2], self.length)
        return tensor(same_dtype(self.past, self.new), [batch, heads, rows, size])

    def expand(self) -> Sequence[Value]:
        earlier, count = extent_of(self.past, 2), extent_of(self.new, 2)
        rows = Max([earlier, cast(reshape(self.length), I64)]).out
        pads = Concat([ints([0] * 6), reshape(Sub(rows, earlier).out, 1), ints([0])], axis=0).out
        past = Pad(self.past, pads).out
        zero, one = constant(0, I64), constant(1, I64)
        places = Unsqueeze(Range(zero, rows, one).out, ints([1])).out
        row = Sub(places, Unsqueeze(cast(self.starts, I64), ints([1, 2, 3])).out).out
        nearest = Expand(Clip(row, zero, Sub(count, one).out).out, ShapeOf(past).out).out
        new = GatherElements(self.new, nearest, axis=2).out
        rest = Where(Less(row, count).out, new, constant_like(new, 0)).out
        return Where(Less(row, zero).out, past, rest).results


def rows_after(earlier: Dim, length: Value) -> Dim:
    """A cache grows to `length` rows, unless it has the room already."""
    wanted = (known_elements(length) or (None,))[0]
    return None if earlier is None or wanted is None else maximum(earlier, wanted)
