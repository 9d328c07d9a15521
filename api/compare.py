"""Whether two models compute the same thing.

Both are evaluated op by op as they stand. A compiled program would not do: compiling applies the
very rules that a comparison is there to check.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Literal

import numpy as np
from xdsl.dialects.func import FuncOp

from ..dialects.function import input_names, main_function, output_names, returned
from ..dialects.names import tensor_names
from ..dialects.nn.dataflow import pick
from ..dialects.tensor_types import Tensor, Value, shape
from ..errors import Error
from ..kernels.arrays import F64, Array, DType, is_float, number_info
from ..rewrites.evaluate import every_tensor
from .describe import signature_of
from .graph import Graph
from .trial_feeds import compared_values, plausible_feeds


@dataclass(frozen=True)
class Comparison:
    verdict: Literal["same", "different", "not compared"]
    detail: str
    tensor: str | None = None
    """The first tensor that differs."""

    def __str__(self) -> str:
        return f"{self.verdict}: {self.detail}"


def compare(
    first: Graph, second: Graph, given: Mapping[str, Array] | None = None, *, seed: int = 0
) -> Comparison:
    """Compare the outputs on the `given` inputs, and on seeded values for the other inputs."""
    for what, names in (("inputs", input_names), ("outputs", output_names)):
        ours, theirs = (sorted(names(main_function(graph.module))) for graph in (first, second))
        if ours != theirs:
            return Comparison("different", f"the {what} are {ours} and {theirs}")
    stricter = max(first, second, key=_static_dims)  # Only one may have fixed shapes.
    given = given or {}
    trials: list[Comparison] = []
    for choice in ({}, *compared_values(stricter, given)):
        trial = _compare_on(first, second, plausible_feeds(stricter, {**given, **choice}, seed))
        if trial.verdict == "different":
            return trial
        trials.append(trial)
    return next((trial for trial in trials if trial.verdict == "same"), trials[0])


def _compare_on(first: Graph, second: Graph, candidates: Iterator[dict[str, Array]]) -> Comparison:
    try:
        feeds, want = _first_run(first, candidates)
    except Error as error:
        return Comparison("not compared", f"the first model cannot be run: {error}")
    try:
        got = _outputs(second, feeds)
    except Error as error:
        return Comparison("not compared", f"the second model cannot be run: {error}")
    if (found := _first_difference(got, want)) is None:
        return Comparison("same", f"{', '.join(map(repr, want))} within rounding error")
    if _first_difference(_outputs(first, feeds), want):
        return Comparison("not compared", "the first model gives other results on every run")
    output = found[0]
    name, how = _first_difference(dict(_tensors(second, feeds)), _tensors(first, feeds)) or found
    effect = "" if name == output else f"; output {output!r} {found[1]}"
    return Comparison("different", f"the first tensor to differ, {name!r}, {how}{effect}", name)


def _first_run(
    graph: Graph, candidates: Iterator[dict[str, Array]]
) -> tuple[dict[str, Array], dict[str, Array]]:
    """The first of `candidates` on which `graph` runs, and its outputs."""
    errors: list[str] = []
    for feeds in candidates:
        try:
            return feeds, _outputs(graph, feeds)
        except Error as error:
            errors.append(str(error))
    raise Error(errors[0])


def _static_dims(graph: Graph) -> int:
    """Knowing the rank counts as one more, so that a scalar counts too."""
    shapes = [shape(value) for value in main_function(graph.module).args]
    return sum(1 + sum(type(dim) is int for dim in dims) for dims in shapes if dims is not None)


def _run(function: FuncOp, feeds: Mapping[str, Array]) -> Iterator[tuple[Value, Array]]:
    return every_tensor(function, signature_of(function).arrange(feeds))


def _outputs(graph: Graph, feeds: Mapping[str, Array]) -> dict[str, Array]:
    function = main_function(graph.module)
    arrays = pick(returned(function), _run(function, feeds))
    return dict(zip(output_names(function), arrays, strict=True))


def _tensors(graph: Graph, feeds: Mapping[str, Array]) -> Iterator[tuple[str, Array]]:
    """Each computed tensor that has a name, in order."""
    function = main_function(graph.module)
    names: dict[Value, str] = {}
    for op in function.body.block.ops:
        names.update(zip(op.results, tensor_names(op), strict=False))
    return ((names[value], array) for value, array in _run(function, feeds) if names.get(value))


def _first_difference(
    got: Mapping[str, Array], want: Mapping[str, Array] | Iterator[tuple[str, Array]]
) -> tuple[str, str] | None:
    for name, array in want.items() if isinstance(want, Mapping) else want:
        if name in got and (how := difference(got[name], array)):
            return name, how
    return None


def difference(got: Array, want: Array) -> str | None:
    """How `got` differs from `want` by more than rounding does. Only finite floats may round."""
    if (got.dtype, got.shape) != (want.dtype, want.shape):
        return f"is {Tensor(got.dtype, got.shape)}, not {Tensor(want.dtype, want.shape)}"
    if is_float(want.dtype) or want.dtype.kind == "c":
        a, b = (x if x.dtype.kind == "c" else x.astype(F64) for x in (got, want))
        # The rounding error of a sum follows its largest terms, not its result.
        magnitudes = np.abs(b[np.isfinite(b)])
        scale = float(np.quantile(magnitudes, 0.9)) if magnitudes.size else 0.0
        tolerance = _tolerance(want.dtype)
        wrong = ~np.isclose(a, b, tolerance, tolerance * scale, equal_nan=True)
    else:
        wrong = np.asarray(got != want)
    if not wrong.any():
        return None
    at = tuple(int(i) for i in np.unravel_index(wrong.argmax(), wrong.shape))
    return (
        f"differs in {wrong.sum()} of {wrong.size} elements "
        f"(at {list(at)}: {got[at]!s}, not {want[at]!s})"
    )


def _tolerance(dtype: DType) -> float:
    """Half of the type's digits must agree: a deep network amplifies rounding that much."""
    digits = int(number_info(dtype).nmant)
    return 2 ** (-digits / 2) if dtype.itemsize > 1 else 0.0
