"""Keeps a program from relying on the names that a model gives its open dims.

Exporters reuse a name for extents that differ, such as the height and the width, and runtimes take
such feeds. A rule that believed the name would then give a wrong shape and no error.
"""

from contextlib import suppress
from itertools import count

from xdsl.dialects.func import FuncOp

from ..dialects import nn
from ..dialects.function import update_signature
from ..dialects.tensor_types import Dim, Tensor, Value, shape, type_of
from ..errors import ShapeError
from ..rewrites.refine import set_type


def separate_open_dims(function: FuncOp) -> None:
    """Give each named dim of the inputs a name of its own, and infer all types from those."""
    names = [dim for x in function.args for dim in shape(x) or () if isinstance(dim, str)]
    if len(set(names)) == len(names):
        return
    fresh = (f"dim{number}" for number in count())
    for x in function.args:
        _rename(x, [next(fresh) for _ in shape(x) or ()])
    for op in function.body.walk():
        for value in (*op.results, *(x for region in op.regions for x in region.block.args)):
            _rename(value, [None] * len(shape(value) or ()))
    for op in function.body.walk(region_first=True):
        if isinstance(op, nn.NN) and not isinstance(op, nn.Opaque):
            with suppress(ShapeError):  # Reported if it ever runs.
                for result, type in zip(op.results, op.inferred_types(), strict=True):
                    set_type(result, type)
    update_signature(function)


def _rename(value: Value, names: list[Dim]) -> None:
    element, dims = type_of(value)
    if dims and any(isinstance(dim, str) for dim in dims):
        pairs = zip(dims, names, strict=True)
        set_type(value, Tensor(element, tuple(n if isinstance(d, str) else d for d, n in pairs)))
