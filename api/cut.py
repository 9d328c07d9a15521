"""Cutting a model down to what some of its tensors need."""

from collections.abc import Collection, Iterable
from difflib import get_close_matches

from xdsl.dialects.builtin import ModuleOp
from xdsl.dialects.func import FuncOp, ReturnOp

from ..dialects.function import (
    input_names,
    main_function,
    output_names,
    remove_inputs,
    returned,
    set_output_names,
    update_signature,
)
from ..dialects.loop import is_lowered
from ..dialects.names import tensor_names
from ..dialects.tensor_types import Value
from ..errors import Error
from ..formats.onnx.attributes import select_output_types


def checked_names(outputs: Iterable[str]) -> list[str]:
    """A lone string is one name."""
    is_list = isinstance(outputs, Iterable) and not isinstance(outputs, str)  # pyright: ignore[reportUnnecessaryIsInstance]
    names: list[str] = []
    for name in outputs if is_list else [outputs]:
        if not isinstance(name, str):
            raise Error(f"expected names of tensors, not {name!r}")
        names.append(name)
    if not names:
        raise Error("a model needs at least one output")
    return names


def select_outputs(module: ModuleOp, names: list[str]) -> None:
    """Return the tensors with these names, and erase the ops that they do not need."""
    function = main_function(module)
    if is_lowered(function):
        raise Error("loop IR cannot be cut; cut the model that it was lowered from")
    tensors = _named_tensors(function)
    for name in names:
        if names.count(name) > 1:
            raise Error(f"{name!r} is given twice")
        if name not in tensors:
            raise Error(f"the model has no tensor {name!r}; {_hint(name, tensors, function)}")
    select_output_types(module, output_names(function), names)
    block = function.body.block
    *ops, end = block.ops
    block.erase_op(end)
    block.add_op(ReturnOp(*(tensors[name] for name in names)))
    for op in reversed(ops):
        if not any(result.first_use for result in op.results):
            block.erase_op(op)
    set_output_names(function, names)
    update_signature(function)


def drop_unused_inputs(function: FuncOp) -> None:
    remove_inputs(function, [argument for argument in function.args if not argument.first_use])


def _named_tensors(function: FuncOp) -> dict[str, Value]:
    """Where a name is used twice, it goes to the tensor that an export would give it to."""
    tensors = dict[str, Value](zip(output_names(function), returned(function), strict=True))
    tensors |= zip(input_names(function), function.args, strict=True)
    for op in function.body.block.ops:
        for name, result in zip(tensor_names(op), op.results, strict=False):
            if name:
                tensors.setdefault(name, result)
    return tensors


def _hint(name: str, known: Collection[str], function: FuncOp) -> str:
    for op in function.body.walk():
        if name and name in tensor_names(op):
            return "that name is inside a branch or a loop, where a model cannot be cut"
    if close := get_close_matches(name, known):
        return f"did you mean {' or '.join(map(repr, close))}?"
    return f"its outputs are {output_names(function)}"
