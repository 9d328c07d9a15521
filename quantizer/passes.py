"""The quantizer as two lists of passes: one for weights and activations, one for weights alone."""

from collections.abc import Sequence
from dataclasses import dataclass

from xdsl.dialects.builtin import ModuleOp

from ..errors import Error
from ..rewrites.passes import OptimizeGraph
from ..rewrites.pipeline import Pass, Pipeline
from ..rewrites.rule import ANY_OPSET
from ..rewrites.settings import set_target
from ..targets.files import load_target
from ..targets.target import Target
from .biased_products import MarkBiasedProducts
from .calibrate import ACTIVATION_TYPES, Calibrate, ChooseRanges, choice
from .data import Calibration
from .equalize import Equalize
from .fit_bodies import FitBodies
from .float_ops import ChooseFloatOps, integer_target
from .float_types import ComputeInFloat32
from .keep_float import KeepFloat
from .metrics import Scorer
from .mixed_precision import WidenSensitive
from .observe import ObserveTensors
from .qdq import InsertQdq
from .reduce_range import ReduceRange
from .samples import DataPass
from .trained import FindTrainedScales, OpenTrained
from .tuning import FitLayers
from .unroll import UnrollRecurrent
from .weight_only import CompressWeights

EQUALIZING_RULE = "quant-equalize-layers"
"""It has only weights to go by; the quantizer equalizes with the data in hand."""


@dataclass(frozen=True)
class QuantizeModel(Pipeline, DataPass):
    """Run every stage from `keep-float` to `insert-qdq`; `widen-sensitive` if there is a goal."""

    name = "quantize"

    scheme: str = "W8-A8"
    target: str | Target | None = None
    opset: int = ANY_OPSET
    keep_float: tuple[str, ...] = ()
    ranges: str = "auto"
    equalize: bool = True
    correct_bias: bool = True
    compensate_rounding: bool = True
    goal_db: float | int | None = None
    budget: float | int | None = None
    reduce_range: bool = False
    metric: str | Scorer | None = None
    max_drop: float | int | None = None

    def configure(self, module: ModuleOp) -> None:
        if self.target is not None:
            set_target(module, load_target(self.target))
        set_target(module, integer_target(module))

    def passes(self) -> Sequence[Pass]:
        narrow = choice("scheme", self.scheme, ACTIVATION_TYPES) == "W8-A8"
        fitting = self.data, self.correct_bias, self.compensate_rounding
        widening: list[Pass] = []
        has_goal = (self.goal_db, self.metric, self.max_drop) != (None, None, None)
        if has_goal and narrow:
            budget = WidenSensitive.budget if self.budget is None else self.budget
            limits = self.goal_db, budget, self.metric, self.max_drop
            widening.append(WidenSensitive(*fitting, self.ranges, *limits))
        elif has_goal or self.budget is not None:
            raise Error("widening needs a goal_db or a max_drop, and the scheme W8-A8")
        if self.reduce_range and not narrow:
            raise Error(f"reduce_range is for 8-bit activations, which {self.scheme} does not have")
        return [
            KeepFloat(self.keep_float),
            ComputeInFloat32(),
            OpenTrained(),
            OptimizeGraph(opset=self.opset, disable=(EQUALIZING_RULE,)),
            UnrollRecurrent(self.opset, disable=(EQUALIZING_RULE,)),
            FindTrainedScales(),
            MarkBiasedProducts(),
            *([Equalize(self.data)] if self.equalize and narrow else []),
            Calibrate(self.data, self.scheme, self.ranges),
            *([ReduceRange()] if self.reduce_range else []),
            FitBodies(*fitting, self.scheme, self.ranges, self.reduce_range),
            FitLayers(*fitting),
            *widening,
            InsertQdq(),
        ]


@dataclass(frozen=True)
class QuantizeWeights(Pipeline):
    """Run `keep-float`, `optimize-graph{target=onnx}` and `compress-weights`."""

    name = "quantize-weights"

    scheme: str = "W8"
    group_size: int | None = None
    opset: int = ANY_OPSET
    keep_float: tuple[str, ...] = ()
    data: str | Calibration | None = None

    def passes(self) -> Sequence[Pass]:
        return [
            KeepFloat(self.keep_float),
            OptimizeGraph(target="onnx", opset=self.opset),
            CompressWeights(self.scheme, self.group_size, self.data),
        ]


PASSES: list[type[Pass]] = [
    KeepFloat,
    ComputeInFloat32,
    OpenTrained,
    UnrollRecurrent,
    FindTrainedScales,
    MarkBiasedProducts,
    Equalize,
    ObserveTensors,
    ChooseFloatOps,
    ChooseRanges,
    Calibrate,
    ReduceRange,
    FitBodies,
    FitLayers,
    WidenSensitive,
    InsertQdq,
    QuantizeModel,
    CompressWeights,
    QuantizeWeights,
]
