"""Quantizing the bodies of If, Loop and Scan, each as a model whose data is what reaches it."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from math import ceil

from xdsl.dialects.builtin import ModuleOp
from xdsl.dialects.func import FuncOp
from xdsl.ir import Region

from ..dialects import nn
from ..dialects.function import input_names, main_function
from ..dialects.names import describe
from ..dialects.nn.dataflow import values_read
from ..dialects.quant.notes import FLOAT
from ..dialects.tensor_types import Value, dtype
from ..errors import blaming
from ..kernels.arrays import F32, Array
from ..rewrites.evaluate import evaluate, evaluate_function
from ..rewrites.pipeline import Pass, run_passes
from .biased_products import MarkBiasedProducts
from .bodies import Body, evaluate_bodies, has_ranges
from .calibrate import Calibrate
from .data import Calibration, Feeds, spilled
from .float_ops import NothingToQuantize
from .integer_ops import computed_ops
from .keep_float import any_kept
from .layers import Product
from .probe import arguments
from .qdq import ENTRY, after, building
from .reduce_range import ReduceRange
from .samples import split_samples
from .trained import FindTrainedScales
from .tuning import FitLayers

_MOST_ITERATIONS = 32
"""How many of a loop's iterations on one sample are kept as samples for its body."""

_log = logging.getLogger("npuc")


@dataclass(frozen=True)
class FitBodies(FitLayers):
    """Calibrate and fit each body of an If, Loop or Scan that holds a product."""

    name = "fit-bodies"

    scheme: str = "W8-A8"
    ranges: str = "auto"
    reduce_range: bool = False

    def run(self, module: ModuleOp) -> None:
        function = main_function(module)
        for op in computed_ops(function):
            if isinstance(op, nn.ControlFlow) and not any_kept(module, [op]):
                for region in filter(_holds_product, op.regions):
                    with blaming(describe(op)):
                        self._fit(module, op, region)
        if not has_ranges(function.body):
            raise NothingToQuantize(filter(None, map(FLOAT.get, computed_ops(function))))

    def _fit(self, module: ModuleOp, op: nn.ControlFlow, region: Region) -> None:
        function = main_function(module)
        data = spilled(_reaching(function, self.calibration(function), op, region))
        if not len(data):
            _log.warning("%s has a body that no sample runs; it stays float", describe(op))
            return
        body = Body.of(region)
        _mark_entries(body.function)
        alone = ModuleOp([body.function], dict(module.attributes))
        try:
            run_passes(alone, self._stages(data))
        except NothingToQuantize as error:
            _log.warning("%s has a body that stays float: %s", describe(op), error.reasons)
        else:
            body.put_back(main_function(alone))

    def _stages(self, data: Calibration) -> Sequence[Pass]:
        fitting = data, self.correct_bias, self.compensate_rounding
        return [
            FindTrainedScales(),
            MarkBiasedProducts(),
            Calibrate(data, self.scheme, self.ranges),
            *([ReduceRange()] if self.reduce_range else []),
            FitBodies(*fitting, self.scheme, self.ranges, self.reduce_range),
            FitLayers(*fitting),
        ]


def _holds_product(region: Region) -> bool:
    return any(isinstance(op, Product) for op in region.walk())


def _mark_entries(function: FuncOp) -> None:
    """A region's arguments cannot hold notes, so each float passes through an op that can."""
    for x in function.args:
        if dtype(x) == F32 and (uses := list(x.uses)):
            with building(after(x)):
                entry = nn.Identity(x)
            FLOAT.set(entry, ENTRY)
            for use in uses:
                use.operation.operands[use.index] = entry.out


def _reaching(
    function: FuncOp, calibration: Calibration, op: nn.ControlFlow, region: Region
) -> Iterator[Feeds]:
    """The inputs of `region` on the samples that are not held out."""
    bodies = list(map(Body.of, op.regions))
    names = input_names(next(body for body in bodies if body.region is region).function)
    calls: list[list[Array]] = []

    def record(body: Body, inputs: list[Array]) -> list[Array]:
        if body.region is region:
            calls.append(inputs)
        return evaluate_function(body.function, inputs)

    wanted = values_read(op)
    fitting = set(split_samples(calibration).fitting)
    for feeds in (feeds for place, feeds in enumerate(calibration) if place in fitting):
        given: dict[Value, Array] = dict(
            zip(function.args, arguments(function, feeds), strict=True)
        )
        read = dict(zip(wanted, evaluate(wanted, given), strict=True))
        calls.clear()
        evaluate_bodies(op, bodies, record, read)
        stride = ceil(len(calls) / _MOST_ITERATIONS)
        for inputs in (*calls[: -1 : stride or 1], *calls[-1:]):
            yield dict(zip(names, inputs, strict=True))
