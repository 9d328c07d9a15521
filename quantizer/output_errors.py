"""The errors at a function's outputs: of each as a whole, and of its unlike parts."""

from collections.abc import Iterator, Sequence
from math import inf

from xdsl.dialects.func import FuncOp

from ..dialects.function import output_names, returned
from ..dialects.quant.notes import MEASURED, WHOLE, Measured, OutputError, Part
from ..dialects.tensor_types import dtype
from ..errors import Error
from ..kernels.arrays import Array, is_float
from .noise import decibels
from .parts import unlike_parts
from .samples import Samples

_Outputs = Sequence[Sequence[Array]]
"""Each output on each sample."""


def note_errors(
    function: FuncOp, samples: Samples, count: int, got: _Outputs, exact: _Outputs, seen: _Outputs
) -> None:
    """Of `got` against `exact`, on the measured ones of `samples`, which were chosen from `count`.

    The parts are found in `seen`: the float outputs on any samples, the more the better.
    """
    errors = tuple(_errors(function, got, exact, seen))
    measured = len(samples.inputs[samples.measured])
    MEASURED.set(function, Measured(count, samples.held_out, measured, errors))


def _errors(
    function: FuncOp, got: _Outputs, exact: _Outputs, seen: _Outputs
) -> Iterator[OutputError]:
    outputs = zip(output_names(function), returned(function), got, exact, seen, strict=True)
    for name, y, ours, theirs, values in outputs:
        if dtype(y).kind in "biu" or is_float(dtype(y)):
            for part in WHOLE, *unlike_parts(y, values):
                each = [
                    part_decibels(part, [one], [other])
                    for one, other in zip(ours, theirs, strict=True)
                    if part.of(other).any()  # Without a signal, any error would be endless.
                ]
                pooled = part_decibels(part, ours, theirs)
                yield OutputError(name, part, round(pooled, 2), round(min([pooled, *each]), 2))


def part_decibels(part: Part, got: Sequence[Array], exact: Sequence[Array]) -> float:
    pairs = zip(got, exact, strict=True)
    alike = (ours if ours.shape == theirs.shape else 0 * theirs for ours, theirs in pairs)
    return decibels(map(part.of, alike), map(part.of, exact))


def measured_errors(function: FuncOp) -> Measured:
    if (measured := MEASURED.get(function)) is None:
        raise Error("the errors have not been measured; run fit-layers")
    return measured


def worst_part(function: FuncOp) -> float:
    """The signal-to-noise ratio of the worst output or part of one, in dB."""
    return min((error.snr_db for error in measured_errors(function).errors), default=inf)
