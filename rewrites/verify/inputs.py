"""Making up inputs for a piece: extents first, then seeded values of several kinds."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache
from math import prod

import numpy as np

from ...dialects import nn
from ...dialects.tensor import name_of
from ...dialects.tensor_types import Dim, Value, dtype, shape
from ...errors import Error
from ...kernels.arrays import BOOL, Array, Ints, integer_range, is_integer
from ...kernels.extents import Atom, Symbolic, rebuilt
from .piece import Piece

Shapes = dict[Value, Ints]

_POOL = 65521
"""A prime, so that the repeats in a long input line up with none of its axes."""
_MAX_BYTES = 1 << 30
_SMALL = 8
_MAX_EXTENT_VALUE = 6
"""A short integer vector may be a shape, and must not ask for gigabytes."""

PATTERNS: dict[str, Callable[[Array], Array]] = {
    "random": lambda x: x * 2,
    "all-negative": lambda x: -0.01 - 2 * np.abs(x),
    "zero": np.zeros_like,
    "small": lambda x: x * 1e-3,  # An epsilon matters here.
    "whole-number": lambda x: np.round(x * 2),  # Ties, bounds, and zeros among other values.
    "all-positive": lambda x: 0.01 + 2 * np.abs(x),
    "large": lambda x: 120 * np.tanh(x),  # Enough to overflow a float32 Exp.
    "huge": lambda x: np.sinh(x * 6),
}
"""Each makes its values from standard normal ones."""

_SIZE_BLIND = (
    *(nn.Constant, nn.Elementwise, nn.Cast, nn.Transpose, nn.Identity, nn.Pad, nn.Concat),
    *(nn.Conv, nn.MatMul, nn.Gemm, nn.BatchNorm, nn.LayerNorm, nn.RMSNorm, nn.Softmax),
    nn.Reduction,
)
"""Ops that treat a short axis as they do a long one. Slice, for one, does not."""


def shrunk_shapes(piece: Piece) -> Shapes | None:
    """Shapes with short axes in place of the long ones that no weight pins; None if none are."""
    if not all(isinstance(op, _SIZE_BLIND) for op in piece.ops):
        return None
    pinned = {n for op in piece.ops if isinstance(op, nn.Constant) for n in op.value.data.shape}
    full = next(possible_shapes(piece), Shapes())
    # The remainder stays, since strides care about it.
    shrunk = {
        value: tuple(n if n <= _SMALL or n in pinned else 4 + n % 4 for n in dims)
        for value, dims in full.items()
    }
    return None if shrunk == full else shrunk


def possible_shapes(piece: Piece) -> Iterator[Shapes]:
    """Guesses at the open dims. Distinct extents expose most; equal ones suit most ops."""
    declared = {v: (None, None) if (dims := shape(v)) is None else dims for v in piece.inputs}
    unknowns = _unknowns([dim for dims in declared.values() for dim in dims])
    guesses = [{unknown: 2 + i % 5 for i, unknown in enumerate(unknowns)}]
    if unknowns:
        firsts = (dims[0] for dims in declared.values() if dims)
        batches = {dim.atom for dim in firsts if isinstance(dim, Symbolic)} - {None}
        for extent, batch in ((4, 4), (1, 1), (32, 1)):
            guesses.append(
                {unknown: batch if unknown in batches else extent for unknown in unknowns}
            )
    for guess in guesses:
        shapes = {v: tuple(_extent_at(dim, guess) for dim in dims) for v, dims in declared.items()}
        if all(extent >= 0 for dims in shapes.values() for extent in dims):
            yield shapes


def _unknowns(dims: Sequence[Dim]) -> list[Atom | None]:
    """What must be guessed to work out all of `dims`.

    A quotient of symbols that are not among `dims` is one unknown: a small guess would make it 0.
    """
    names = {name_of(dim) for dim in dims}

    def parts(dim: Dim) -> Iterator[Atom | None]:
        if dim is None:
            yield None
        for _, atoms in dim.terms if isinstance(dim, Symbolic) else ():
            for atom in atoms:
                if atom.kind == "symbol" or (atom.kind == "div" and not atom.symbols <= names):
                    yield atom
                else:
                    yield from (part for operand in atom.operands for part in parts(operand))

    return list(dict.fromkeys(part for dim in dims for part in parts(dim)))


def _extent_at(dim: Dim, guess: Mapping[Atom | None, int]) -> int:
    extent = guess[None] if dim is None else rebuilt(dim, guess.get)
    assert isinstance(extent, int)
    return extent


def make_inputs(shapes: Shapes, pattern: str, *, as_indices: bool) -> dict[Value, Array]:
    """`as_indices` keeps integers to 0 and 1, which suit an index or a mask."""
    if sum(prod(dims) * dtype(value).itemsize for value, dims in shapes.items()) > _MAX_BYTES:
        raise Error(f"its inputs would take more than {_MAX_BYTES >> 30} GiB")
    return {
        value: _values(value, dims, pattern, position, as_indices)
        for position, (value, dims) in enumerate(shapes.items())
    }


def _values(value: Value, dims: Ints, pattern: str, position: int, as_indices: bool) -> Array:
    element, normal = dtype(value), _normal(position % 16)[: prod(dims)]
    values = PATTERNS[pattern](normal)
    if element == BOOL or (as_indices and is_integer(element)):
        values = values > 0
    elif is_integer(element):
        low, high = integer_range(element)
        limit = _MAX_EXTENT_VALUE if len(dims) < 2 and prod(dims) <= _SMALL else 2**30
        values = np.round(values if low else np.abs(values))
        values = values.clip(max(low, -limit), min(high, limit))
    with np.errstate(over="ignore"):
        array = np.resize(values.astype(element), dims)
    array.flags.writeable = False
    return array


@cache
def _normal(seed: int) -> Array:
    return np.random.default_rng(seed).standard_normal(_POOL)
