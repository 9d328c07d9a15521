"""Keeps a program from relying on the names that a model gives its open dims.

Exporters reuse a name for extents that differ, such as the height and the width, and runtimes take
such feeds. A rule that believed the name would then give a wrong shape and no error.
"""

from collections import Counter

from xdsl.dialects.func import FuncOp

from ..dialects.tensor import name_of
from ..dialects.tensor_types import UNKNOWN, Dim, Tensor, tensor, type_of
from ..kernels.extents import symbol
from ..rewrites.refine import map_dims, refine_types, set_type


def separate_open_dims(function: FuncOp) -> bool:
    """Give each open dim of the inputs a symbol of its own, and forget all other names.

    Returns whether there were any.
    """
    declared = [type_of(argument) for argument in function.args]
    uses = Counter[str]()

    def separate(dim: Dim) -> Dim:
        if isinstance(dim, int):
            return dim
        stem = name = name_of(dim) or "dim"
        while uses[name]:
            uses[stem] += 1
            name = f"{stem}_{uses[stem]}"
        uses[name] += 1
        return symbol(name)

    had_names = map_dims(function, lambda _: None)
    if not had_names and all(type.static_shape is not None for type in declared):
        return False
    for argument, (element, dims) in zip(function.args, declared, strict=True):
        if dims is not None:
            set_type(argument, tensor(element, map(separate, dims)))
    return True


def infer_afresh(function: FuncOp) -> None:
    refine_types(function, _inferred_first)


def _inferred_first(stated: Tensor, inferred: Tensor) -> Tensor:
    """Only the result of a foreign op is what the model declares."""
    return stated if inferred.dtype == UNKNOWN else inferred
