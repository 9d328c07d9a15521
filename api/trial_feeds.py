"""Searching for made-up inputs on which a model runs, and which reach its branches."""

from collections.abc import Iterator, Mapping
from math import prod

from ..dialects.function import input_names, main_function
from ..dialects.nn import Equal, constant_value
from ..dialects.tensor_types import shape, static_shape, type_of
from ..kernels.arrays import Array, Ints
from .graph import Graph
from .random_feeds import random_feeds
from .trial_run import require_affordable

_OPEN_EXTENTS = (32, 64, 256, 512, 1)
"""For lengths and image sizes that a model leaves open. 1 comes last, since it hides faults."""
_MAX_RETRY_ELEMENTS = 1 << 20
"""Keeps the search quick on a model that runs at no extent."""
_MAX_CHOICES = 4


def plausible_feeds(
    graph: Graph, given: Mapping[str, Array], seed: int
) -> Iterator[dict[str, Array]]:
    """`random_feeds` at one open extent after another: a model does not say which it needs."""
    function = main_function(graph.module)
    for name, argument in zip(input_names(function), function.args, strict=True):
        if name not in given:
            require_affordable(type_of(argument), f"input {name!r}")
    tried: list[list[Ints]] = []
    for extent in _OPEN_EXTENTS:
        if extent > _OPEN_EXTENTS[0] and _open_elements(graph, extent) > _MAX_RETRY_ELEMENTS:
            continue
        feeds = random_feeds(graph, given, seed=seed, open_extent=extent)
        if (shapes := [array.shape for array in feeds.values()]) not in tried:
            tried.append(shapes)
            yield feeds


def _open_elements(graph: Graph, extent: int) -> int:
    """The size of one batch entry of the inputs that are not static, with open dims at `extent`."""
    inputs = (x for x in main_function(graph.module).args if static_shape(x) is None)
    entries = ((shape(x) or ())[1:] for x in inputs)
    return sum(prod(dim if isinstance(dim, int) else extent for dim in dims) for dims in entries)


def compared_values(graph: Graph, given: Mapping[str, Array]) -> list[dict[str, Array]]:
    """Each constant that a scalar input is tested for, such as a sample rate that picks a branch.

    No random value would ever hit one.
    """
    function = main_function(graph.module)
    choices: dict[tuple[str, object], dict[str, Array]] = {}
    for name, argument in zip(input_names(function), function.args, strict=True):
        if name in given or (dims := static_shape(argument)) is None or prod(dims) != 1:
            continue
        tests = (use.operation for use in argument.uses if isinstance(use.operation, Equal))
        for array in (constant_value(operand) for test in tests for operand in test.operands):
            if array is not None and array.size == 1:
                choices[name, array.item()] = {name: array.reshape(dims)}
    return list(choices.values())[:_MAX_CHOICES]
