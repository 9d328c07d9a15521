"""Seeded inputs for a model, for when the user brings none or only some."""

from collections.abc import Container, Mapping

import numpy as np

from ..dialects.function import input_defaults, input_names, main_function
from ..dialects.tensor_types import UNKNOWN, Dim, Tensor, type_of
from ..errors import Error
from ..kernels.arrays import BOOL, U8, Array, DType, Ints, is_integer
from ..kernels.extents import Symbolic
from .graph import Graph


def random_feeds(
    graph: Graph, given: Mapping[str, Array] | None = None, *, seed: int = 0, open_extent: int = 1
) -> dict[str, Array]:
    """`complete_feeds` for the inputs of `graph`."""
    function = main_function(graph.module)
    types = dict(zip(input_names(function), map(type_of, function.args), strict=True))
    return complete_feeds(types, input_defaults(function), given or {}, seed, open_extent)


def complete_feeds(
    types: Mapping[str, Tensor],
    defaults: Container[str],
    given: Mapping[str, Array],
    seed: int = 0,
    open_extent: int = 1,
) -> dict[str, Array]:
    """`given`, with a random array for every other input that has no default.

    A symbolic dim takes the extent that it has in `given`, or else `open_extent`; a batch takes 1.
    """
    extents = _symbol_extents(types, given)
    batches = {type.shape[0] for type in types.values() if type.shape}
    extents = dict.fromkeys(batches - {None}, 1) | extents
    feeds = dict(given)
    for position, (name, type) in enumerate(types.items()):
        if name in given or name in defaults:
            continue
        if type.shape is None or type.dtype == UNKNOWN:
            raise Error(f"cannot make up input {name!r}: the model only says it is {type}")
        shape = tuple(
            dim if isinstance(dim, int) else extents.get(dim, open_extent if axis else 1)
            for axis, dim in enumerate(type.shape)
        )
        # A stream per input, so that giving one input does not change the others.
        rng = np.random.default_rng([seed, position])
        try:
            feeds[name] = _random_array(rng, type.dtype, shape)
        except (MemoryError, ValueError) as error:
            raise Error(f"input {name!r} of shape {list(shape)} does not fit in memory") from error
    return feeds


def _symbol_extents(types: Mapping[str, Tensor], given: Mapping[str, Array]) -> dict[Dim, int]:
    return {
        dim: extent
        for name in given
        if name in types
        for dim, extent in zip(
            types[name].shape or (), getattr(given[name], "shape", ()), strict=False
        )
        if isinstance(dim, Symbolic)
    }


def _random_array(rng: np.random.Generator, dtype: DType, shape: Ints) -> Array:
    if dtype == BOOL or is_integer(dtype):
        # Wide integers are indices or masks, which 0 and 1 suit. Bytes are usually pixels.
        return rng.integers(0, 256 if dtype == U8 else 2, shape).astype(dtype)
    return rng.uniform(-1, 1, shape).astype(dtype)
