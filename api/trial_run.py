"""One run of a model for a comparison: repeatable, bounded, and on request less precise."""

import time
from collections import Counter
from collections.abc import Container, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from math import prod
from zlib import crc32

import numpy as np
from xdsl.dialects.func import FuncOp

from ..dialects.names import describe, tensor_names
from ..dialects.nn import NN, Constant, Opaque
from ..dialects.nn.noise import Noise
from ..dialects.tensor_types import Tensor, Value, type_of
from ..kernels.arrays import I64, Array, is_float
from ..rewrites.evaluate import compute_op, evaluate_with, every_tensor

_MAX_TRIPS = 20_000
"""For all the bodies of loops and branches in one run."""
_MAX_SECONDS = 120
_MAX_TENSOR_BYTES = 1 << 30
_DROPPED_BITS = {2: 1, 4: 6, 8: 6}
"""By the bytes of a float. Sums of 16-bit floats are made in 32 bits, so their order is moot."""


class TooCostly(Exception):
    """Not an `Error`, which would stand for inputs that do not suit the model."""


def require_affordable(type: Tensor, what: str) -> None:
    if prod(type.static_shape or ()) * type.dtype.itemsize > _MAX_TENSOR_BYTES:
        raise TooCostly(f"{what} takes more than {_MAX_TENSOR_BYTES >> 30} GiB")


def result_name(op: NN) -> str:
    return next(iter(tensor_names(op)), "")


class Coarsening:
    """Rounds floats up or down, at random, to a few bits fewer than their type has.

    What needs no rounding stays exact, such as a zero, an extent, or a copy of a rounded value.
    """

    def __init__(self, run: int) -> None:
        # Runs come in pairs that round opposite ways, so that both sides of a tie are seen.
        seed, self._upwards = divmod(run, 2)
        self._rng = np.random.default_rng(seed)

    def __call__(self, x: Array) -> Array:
        if type(x) is not np.ndarray or not is_float(x.dtype) or x.itemsize not in _DROPPED_BITS:
            return x
        bits = x.view(f"u{x.itemsize}")
        step = bits.dtype.type(1 << _DROPPED_BITS[x.itemsize])
        excess = bits % step
        grows = (self._rng.integers(0, 2, x.shape, np.uint8) == self._upwards) & (excess > 0)
        with np.errstate(all="ignore"):
            coarse = np.asarray(bits - excess + grows * step, bits.dtype).view(x.dtype)
            return np.where(np.isfinite(x) & np.isfinite(coarse), coarse, x)


@dataclass
class TrialRun:
    shared_names: Container[str]
    """Random ops of two models draw alike if they have one of these names, or else by turns."""
    coarsen: Coarsening | None = None
    _draws: Counter[str] = field(default_factory=Counter[str])
    _trips: int = 0
    _start: float = field(default_factory=time.monotonic)

    def tensors(self, function: FuncOp, inputs: Sequence[Array]) -> Iterator[tuple[Value, Array]]:
        return every_tensor(function, self._coarsened(inputs), self._run_op)

    def _run_op(self, op: NN, read: Mapping[Value, Array]) -> list[Array]:
        if isinstance(op, Constant):
            return op.evaluate([])
        if time.monotonic() - self._start > _MAX_SECONDS:
            raise TooCostly(f"a run takes more than {_MAX_SECONDS} seconds")
        for result in op.results:
            require_affordable(type_of(result), f"a result of {describe(op)}")
        if isinstance(op, Opaque) and op.op_type == "Loop":
            self._spend_trips(_most_trips([read[x] for x in op.operands]))
        results = compute_op(op, read, self._run_body, self._seed_for(op))
        return self._coarsened(results)

    def _run_body(self, wanted: Sequence[Value], given: Mapping[Value, Array]) -> list[Array]:
        self._spend_trips(1)
        return evaluate_with(self._run_op, wanted, given)

    def _spend_trips(self, trips: int) -> None:
        self._trips += trips
        if self._trips > _MAX_TRIPS:
            raise TooCostly(f"its loops may take more than {_MAX_TRIPS} trips")

    def _seed_for(self, op: NN) -> int | None:
        from ..formats.onnx.reference import is_random

        if not (isinstance(op, Noise) or (isinstance(op, Opaque) and is_random(op))):
            return None
        name = result_name(op) if result_name(op) in self.shared_names else ""
        self._draws[name] += 1
        return crc32(f"{name} {self._draws[name]}".encode()) >> 8  # ONNX holds it as a float32.

    def _coarsened(self, arrays: Sequence[Array]) -> list[Array]:
        return list(map(self.coarsen, arrays) if self.coarsen else arrays)


def _most_trips(operands: Sequence[Array]) -> int:
    """Of a Loop that `onnx.reference` runs, which cannot be stopped once it has begun."""
    limit = operands[0] if operands else None
    if type(limit) is np.ndarray and limit.dtype == I64:
        return max(int(limit.max(initial=0)), 0)
    return _MAX_TRIPS + 1
