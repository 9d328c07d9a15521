"""Running the float model on the samples, to see what values each tensor takes."""

from dataclasses import dataclass

from xdsl.dialects.builtin import ModuleOp
from xdsl.dialects.func import FuncOp

from ..dialects import nn
from ..dialects.function import main_function
from ..dialects.names import describe
from ..dialects.quant.notes import OBSERVED
from ..dialects.tensor_types import Value
from ..errors import Error
from .integer_ops import computed_ops, roundable
from .ranges import Histogram
from .samples import DataPass, fitting_tensors


@dataclass(frozen=True)
class ObserveTensors(DataPass):
    """Write on each tensor that could be rounded its extremes and its histogram on `data`."""

    name = "observe-tensors"

    def run(self, module: ModuleOp) -> None:
        function = main_function(module)
        calibration = self.calibration(function)
        seen = {x: Histogram() for op in computed_ops(function) for x in roundable(op)}
        varying: list[Value] = []
        for x, histogram in seen.items():
            if (known := nn.constant_value(x)) is None:
                varying.append(x)
            else:
                histogram.add(known)
        for x, array in fitting_tensors(function, varying, calibration, "calibrating"):
            seen[x].add(array)
        for x, histogram in seen.items():
            OBSERVED.set(x, histogram.as_note())


def observations(function: FuncOp) -> dict[Value, Histogram]:
    seen: dict[Value, Histogram] = {}
    for op in computed_ops(function):
        for x in (x for x in roundable(op) if x not in seen):
            if (observed := OBSERVED.get(x)) is None:
                raise Error(f"a tensor of {describe(op)} was not observed; run observe-tensors")
            seen[x] = Histogram.from_note(observed)
    return seen
