"""From what was observed to the range and the type of each tensor's codes."""

import logging
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from xdsl.dialects.builtin import ModuleOp

from ..dialects import nn
from ..dialects.function import main_function
from ..dialects.modules import members_of, module_holds
from ..dialects.quant.notes import (
    BIAS,
    MEASURED,
    NARROW,
    RANGE,
    SNR,
    WEIGHTS,
    WIDE,
    CodedRange,
    erase_notes,
)
from ..dialects.tensor_types import Value
from ..errors import Error
from ..kernels.arrays import I8, I16, DType
from ..rewrites.pipeline import Pass, Pipeline
from .float_ops import ChooseFloatOps, integer_target
from .integer_ops import Group, computed_ops, data_operands, in_integers, scale_groups
from .legality import Legality
from .observe import ObserveTensors, observations
from .ranges import (
    RANGE_METHODS,
    Histogram,
    cautious_least_squares,
    has_outliers,
    min_max,
    with_headroom,
)
from .repeats import running_sums
from .samples import DataPass
from .trained_ranges import trained_range

ACTIVATION_TYPES: dict[str, DType] = {"W8-A8": I8, "W8-A16": I16}
RANGES = ("auto", *RANGE_METHODS)

_Convolution = nn.Conv | nn.ConvTranspose
_Gathering = (
    nn.Add | nn.GlobalAveragePool | nn.AveragePool | nn.MaxPool | nn.ReduceMean | nn.Reshaping
)
_FIXED_RANGES = {(nn.Sigmoid, nn.Softmax): (0.0, 255 / 256), (nn.Tanh,): (-1.0, 127 / 128)}
"""Of the results of TFLite's 8-bit kernels."""

_log = logging.getLogger("npuc")


@dataclass(frozen=True)
class ChooseRanges(Pass):
    """Write a range on each tensor that an integer op reads or writes, by the method `ranges`."""

    name = "choose-ranges"

    scheme: str = "W8-A8"
    ranges: str = "auto"

    def run(self, module: ModuleOp) -> None:
        usual = ACTIVATION_TYPES[choice("scheme", self.scheme, ACTIVATION_TYPES)]
        ranges = choice("ranges", self.ranges, RANGES)
        function = main_function(module)
        seen = observations(function)
        erase_notes(function, RANGE, WIDE, NARROW, WEIGHTS, BIAS, SNR, MEASURED)  # Out of date.
        target = integer_target(module)
        legality = Legality(function, target)
        sums = running_sums(computed_ops(function))
        refusals: list[str] = []
        for group in scale_groups(function):
            if (trained := trained_range(group, seen)) is not None:
                for x in group:
                    RANGE.set(x, trained)
            elif refusal := legality.refusal_to_widen(group):
                _set_range(group, seen, ranges, I8)
                if target.arithmetic == "tflite":
                    _cover_fixed_range(group)
                if usual != I8:
                    refusals.append(refusal)
                    for x in group:
                        NARROW.set(x, f"the target refuses 16 bits here: {refusal}")
            elif usual == I8 and not sums.isdisjoint(group):
                widen(group, seen, ranges, "it is a running sum, whose roundings would add up")
            elif usual == I8 and _is_stretched(group, seen):
                widen(group, seen, ranges, "outliers would wipe out the rest of its result")
            else:
                _set_range(group, seen, ranges, usual)
        if refusals:
            _log.warning(
                "the target refuses 16 bits for %d of the tensors, which keep 8 (%s)",
                len(refusals),
                refusals[0],
            )


@dataclass(frozen=True)
class Calibrate(Pipeline, DataPass):
    """Run `observe-tensors`, `choose-float-ops` and `choose-ranges`."""

    name = "calibrate"

    scheme: str = "W8-A8"
    ranges: str = "auto"

    def passes(self) -> Sequence[Pass]:
        return [ObserveTensors(self.data), ChooseFloatOps(), ChooseRanges(self.scheme, self.ranges)]


def widen(group: Group, seen: Mapping[Value, Histogram], ranges: str, reason: str) -> None:
    _set_range(group, seen, ranges, I16)
    for x in group:
        WIDE.set(x, reason)


def choice(option: str, given: object, choices: Collection[str]) -> str:
    for known in choices:
        if isinstance(given, str) and given.lower() == known.lower():
            return known
    raise Error(f"unknown {option} {given!r}; choose from {', '.join(choices)}")


def _set_range(group: Group, seen: Mapping[Value, Histogram], ranges: str, codes: DType) -> None:
    if codes != I8 or all(nn.constant_value(x) is not None for x in group):
        automatic = min_max
    else:
        automatic = cautious_least_squares if _may_clip(group) else with_headroom
    low, high = RANGE_METHODS.get(ranges, automatic)([seen[x] for x in group])
    for x in group:
        RANGE.set(x, CodedRange(low, high, codes))


def _cover_fixed_range(group: Group) -> None:
    """A finer scale than TFLite's own would take a kernel of 16 bits."""
    for x in group:
        for kinds, (low, high) in _FIXED_RANGES.items():
            if isinstance(x.owner, kinds) and (own := RANGE.get(x)):
                is_alone = own.low >= low and own.high <= 1
                ends = (low, high) if is_alone else (min(own.low, low), max(own.high, high))
                for each in group:
                    RANGE.set(each, CodedRange(*ends, I8))


def _may_clip(group: Group) -> bool:
    """Not inputs, constants or what leaves the integer ops: the top score is what matters."""
    return all(map(in_integers, _ends(group)))


def _is_stretched(group: Group, seen: Mapping[Value, Histogram]) -> bool:
    """Whether outliers would wipe it out at 8 bits, as in a transformer's residual stream.

    Around convolutions, equalization and clipping deal with outliers at no cost in speed.
    """
    if any(module_holds(op, _Convolution) for op in _ends(group)):
        return False
    return has_outliers([seen[x] for x in group]) and not _only_gathers_convolutions(group)


def _only_gathers_convolutions(group: Group) -> bool:
    """Whether it comes of convolutions alone, through residual sums, pools and reshapes."""
    pending, visited = list(group), set(group)
    while pending:
        writer = pending.pop().owner
        if module_holds(writer, _Convolution):
            continue
        if not isinstance(writer, nn.NN) or not isinstance(members_of(writer)[0], _Gathering):
            return False
        sources = {x for op in members_of(writer) for x in data_operands(op)} - visited
        visited |= sources
        pending += sources
    return True


def _ends(group: Group) -> list[object]:
    """What writes and what reads its tensors."""
    return [op for x in group for op in (x.owner, *(use.operation for use in x.uses))]
