"""Keeps the rules from relying on the names that a model gives its open dims.

Exporters reuse a name for extents that differ, such as the height and the width, and runtimes take
such feeds. A rule that believed the name would then give a wrong shape and no error.
"""

from collections import Counter
from collections.abc import Generator, Mapping
from contextlib import contextmanager

from xdsl.dialects.func import FuncOp

from ..dialects.function import returned, update_signature
from ..dialects.nn import Concat
from ..dialects.tensor import name_of
from ..dialects.tensor_types import UNKNOWN, Dim, Tensor, shape, tensor, type_of
from ..kernels.extents import Extent, substitute, symbol, symbols_of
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


@contextmanager
def open_dims_apart(function: FuncOp) -> Generator[None]:
    """Separate the open dims for a while. The inputs and outputs then get their names back."""
    inputs = [type_of(value) for value in function.args]
    outputs = [type_of(value) for value in returned(function)]
    if not separate_open_dims(function):
        yield
        return
    originals = {
        name: old
        for argument, declared in zip(function.args, inputs, strict=True)
        for new, old in zip(shape(argument) or (), declared.shape or (), strict=True)
        if (name := name_of(new))
    }
    names = {name: old for name, old in originals.items() if old is not None}
    if len(set(names.values())) < len(names):
        infer_afresh(function)  # Even a number may have been inferred from a shared name.
        if joined := _joined_by_concats(function, names):
            map_dims(function, lambda dim: substitute(dim, joined))
            infer_afresh(function)
    else:
        refine_types(function)
    yield
    map_dims(
        function, lambda dim: substitute(dim, names) if names.keys() >= symbols_of(dim) else None
    )
    for value, declared in zip(returned(function), outputs, strict=True):
        if value not in function.args and declared.compatible(type_of(value)):
            set_type(value, declared.refined(type_of(value)))
    update_signature(function)


def _joined_by_concats(function: FuncOp, names: Mapping[str, Extent]) -> dict[str, Extent]:
    """Symbols of one name that a Concat needs to be equal, such as the batch of a cache."""
    joined: dict[str, Extent] = {}
    for op in function.body.block.ops:
        if not isinstance(op, Concat):
            continue
        shapes = [shape(operand) or () for operand in op.operands]
        for axis, dims in enumerate(zip(*shapes, strict=False)):
            symbols = sorted({name for dim in dims if (name := name_of(dim)) and name in names})
            if axis != op.axis % len(shapes[0]) and len({names[name] for name in symbols}) == 1:
                first = joined.get(symbols[0], symbol(symbols[0]))
                joined |= dict.fromkeys(symbols[1:], first)
    return joined


def infer_afresh(function: FuncOp) -> None:
    refine_types(function, _inferred_first)


def _inferred_first(stated: Tensor, inferred: Tensor) -> Tensor:
    """Only the result of a foreign op is what the model declares."""
    return stated if inferred.dtype == UNKNOWN else inferred
