"""Fixing the dims that a model's inputs leave open, by position or by name."""

from collections.abc import Mapping, Sequence
from operator import index
from typing import TypeAlias

from xdsl.dialects.func import FuncOp

from ..dialects.function import input_defaults, input_names
from ..dialects.tensor import name_of
from ..dialects.tensor_types import Dim, Tensor, type_of
from ..errors import Error, blaming
from ..rewrites.refine import refine_types, set_type

Dims: TypeAlias = Sequence[int | None]
InputShapes: TypeAlias = Mapping[str, Dims | int]
"""A shape for an input's name, in which None leaves a dim as it is, or an extent for a dim's."""


def fix_input_shapes(function: FuncOp, shapes: InputShapes) -> None:
    """Retype the inputs in place, and all that follows from them."""
    if not isinstance(shapes, Mapping):  # pyright: ignore[reportUnnecessaryIsInstance]
        raise Error(f"expected a mapping from input names to shapes, not {shapes!r}")
    arguments = dict(zip(input_names(function), function.args, strict=True))
    declared = {name: type_of(argument) for name, argument in arguments.items()}
    by_input, by_dim = _sorted_by_kind(shapes, declared)
    defaults = input_defaults(function)
    for name, argument in arguments.items():
        with blaming(f"input {name!r}"):
            fixed = _with_extents(declared[name], by_dim)
            if name in by_input:
                fixed = _with_shape(fixed, by_input[name])
            if name in defaults and not defaults[name].type.compatible(fixed):
                raise Error(f"its default value is {defaults[name].type}, not {fixed}")
        if fixed != declared[name]:
            set_type(argument, fixed)
    refine_types(function)


def _sorted_by_kind(
    shapes: InputShapes, inputs: Mapping[str, Tensor]
) -> tuple[dict[str, Dims | int], dict[str, int]]:
    """The entries for inputs, and those for dims. Only a bare number is a dim's if both fit."""
    dims = (dim for type in inputs.values() for dim in type.shape or ())
    dim_names = list(dict.fromkeys(filter(None, map(name_of, dims))))
    by_input: dict[str, Dims | int] = {}
    by_dim: dict[str, int] = {}
    for name, given in shapes.items():
        is_number = not hasattr(given, "__iter__")
        if name in dim_names and (is_number or name not in inputs):
            with blaming(f"dim {name!r}"):
                by_dim[name] = _one_extent([given] if is_number else given)
        elif name in inputs:
            by_input[name] = given
        else:
            named = f", and its open dims {dim_names}" if dim_names else ""
            raise Error(f"the model has no input {name!r}; its inputs are {list(inputs)}{named}")
    return by_input, by_dim


def _one_extent(given: object) -> int:
    """A command cannot tell `batch=1` from a shape of rank 1."""
    match _checked(given):
        case (int(extent),):
            return extent
        case other:
            raise Error(f"expected one extent, not {list(other)}")


def _checked(dims: object) -> tuple[int | None, ...]:
    try:
        shape = tuple(None if dim is None else index(dim) for dim in dims)  # pyright: ignore
    except TypeError:
        raise Error(f"{dims!r} is not a sequence of integers") from None
    if any(dim is not None and dim < 0 for dim in shape):
        raise Error(f"{list(shape)} has a negative extent; None or ? leaves a dim open")
    return shape


def _with_extents(declared: Tensor, extents: Mapping[str, int]) -> Tensor:
    def fixed(dim: Dim) -> Dim:
        return extents.get(name_of(dim) or "", dim)

    return Tensor(declared.dtype, declared.shape and tuple(map(fixed, declared.shape)))


def _with_shape(declared: Tensor, dims: Dims | int) -> Tensor:
    shape = _checked(dims)
    if declared.shape is not None and len(declared.shape) != len(shape):
        raise Error(f"it is {declared}, but {list(shape)} has rank {len(shape)}")
    given = Tensor(declared.dtype, shape)
    if not declared.compatible(given):
        raise Error(f"it is {declared}, which cannot be {list(shape)}")
    return declared.refined(given)
