"""Running the float model on the samples, to see what values each tensor takes."""

from dataclasses import dataclass
from itertools import zip_longest

from xdsl.dialects.builtin import ModuleOp
from xdsl.dialects.func import FuncOp

from ..dialects import nn
from ..dialects.function import main_function
from ..dialects.names import describe
from ..dialects.quant.notes import LARGEST, OBSERVED, Largest
from ..dialects.tensor_types import Value, dtype, static_shape
from ..errors import Error
from ..kernels.arrays import F32, Ints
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
        results = (y for op in computed_ops(function) for y in op.results if dtype(y) == F32)
        largest: dict[Value, Ints] = {
            x: () for x in (*varying, *results) if static_shape(x) is None
        }
        varying += (x for x in largest if x not in seen)
        for x, array in fitting_tensors(function, varying, calibration, "calibrating"):
            if x in seen:
                seen[x].add(array)
            if x in largest:
                largest[x] = tuple(map(max, zip_longest(largest[x], array.shape, fillvalue=0)))
        for x, shape in largest.items():
            LARGEST.set(x, Largest(shape))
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
