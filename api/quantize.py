"""`quantize`: a float model and calibration data in, a QDQ graph and its errors out."""

import logging
from collections import Counter
from collections.abc import Iterable
from inspect import signature

from xdsl.dialects.builtin import ModuleOp

from ..dialects.function import main_function
from ..errors import Error, reporting_limits
from ..quantizer.calibrate import ACTIVATION_TYPES, RANGES, choice
from ..quantizer.data import CalibrationSource, open_calibration
from ..quantizer.equalize import equalized_sets
from ..quantizer.goal import Goal, check_budget
from ..quantizer.labels import LabelSource, open_labelled
from ..quantizer.metrics import Metric, MetricFunction, Scorer
from ..quantizer.passes import EQUALIZING_RULE, QuantizeModel, QuantizeWeights
from ..quantizer.placement import npu_use
from ..quantizer.probe import arguments
from ..quantizer.qdq import InsertQdq
from ..quantizer.report import QuantizationReport, report_of, warn_if_noisy
from ..quantizer.weight_only import WEIGHT_ONLY_BITS
from ..quantizer.weights_report import weights_report
from ..rewrites.pipeline import stages
from ..rewrites.settings import context_of
from ..targets.files import TargetSource, load_target
from .graph import Graph, Source, load
from .input_shapes import InputShapes
from .optimize import output_opset

SCHEMES = (*ACTIVATION_TYPES, *WEIGHT_ONLY_BITS)
_PER_CHANNEL_OPSET = 13

_log = logging.getLogger("npuc")


@reporting_limits()
def quantize(
    source: Source,
    calibration: "CalibrationSource | None" = None,
    *,
    scheme: str = "W8-A8",
    target: TargetSource = "npu",
    mixed_precision: str | None = None,
    keep_float: Iterable[str] = (),
    goal_db: float | None = None,
    metric: str | MetricFunction | None = None,
    labels: "LabelSource | None" = None,
    max_drop: float | None = None,
    budget: float = 0.2,
    ranges: str = "auto",
    equalize: bool = True,
    correct_bias: bool = True,
    compensate_rounding: bool = True,
    reduce_range: bool = False,
    group_size: int | None = None,
    input_shapes: InputShapes | None = None,
    outputs: Iterable[str] | None = None,
) -> Graph:
    """A new graph, optimized for `target` and quantized. Its `quantization` reports the errors.

    `calibration` is an iterable of feeds, a folder of images, or an .npy or .npz file. `scheme` is
    "W8-A8" or "W8-A16"; or "W8" or "W4", which compress only weights, in groups of `group_size`,
    and fit them to the data if there is any. `keep_float` names nodes of `source` to leave alone.
    `input_shapes` and `outputs` are as for `load`.

    `metric` is "top-1", or a function of the outputs by name and the labels for which higher is
    better. `labels` is their key in the samples (by default "labels"), an array or a file; images
    are labelled by their subfolders.

    `mixed_precision="GREEDY"` gives the most sensitive modules 16-bit results, until the goal is
    met or the share `budget` of the modules is widened. The goal is a signal-to-noise ratio of
    `goal_db` in every part of every output, a loss of at most `max_drop` in the metric, or both.
    By default it is 30 dB.

    `ranges` is "minmax", "percentile", "mse", or "auto" to choose for each tensor. `equalize`
    balances channels across layers, `correct_bias` restores each channel's mean, and
    `compensate_rounding` rounds weights so that their errors cancel. `reduce_range` keeps weights
    within ±64, for ONNX Runtime and OpenVINO on x86 CPUs without VNNI.
    """
    scheme = choice("scheme", scheme, SCHEMES)
    ranges = choice("ranges", ranges, RANGES)
    greedy = mixed_precision is not None and choice("mixed_precision", mixed_precision, ["GREEDY"])
    if greedy and scheme != "W8-A8":
        raise Error(f"mixed_precision widens 8-bit activations, which {scheme} does not have")
    goal = Goal.of(goal_db, max_drop)
    check_budget(budget)
    measure = None if metric is None else Metric.of(metric)
    if max_drop is not None and measure is None:
        raise Error("max_drop needs a metric, such as top-1")
    hardware = load_target(target)
    kept = _node_names(keep_float)
    graph = load(source, input_shapes=input_shapes, outputs=outputs)
    opset = output_opset(graph, None)
    if opset < _PER_CHANNEL_OPSET:
        opset = graph.opset = _PER_CHANNEL_OPSET
    if not greedy:
        _warn_unused("mixed_precision=None", goal_db=goal_db, max_drop=max_drop, budget=budget)
    if measure is None:
        _warn_unused("metric=None", labels=labels)
    if scheme in WEIGHT_ONLY_BITS:
        _warn_unused(
            f"the scheme {scheme}",
            ranges=ranges,
            equalize=equalize,
            correct_bias=correct_bias,
            compensate_rounding=compensate_rounding,
            reduce_range=reduce_range,
        )
    else:
        _warn_unused(f"the scheme {scheme}", group_size=group_size)
    if calibration is None:
        if scheme not in WEIGHT_ONLY_BITS:
            raise Error(f"scheme {scheme} needs calibration data; only W8 and W4 do without")
        if measure is not None:
            raise Error("a metric needs calibration data with labels")
        return _run(graph, QuantizeWeights(scheme, group_size, opset, kept))
    function = main_function(graph.module)
    if measure is None:
        data = open_calibration(calibration, function)
    else:
        data = open_labelled(calibration, function, labels)
    scorer = measure and Scorer(function, data, measure)
    if scheme in WEIGHT_ONLY_BITS:
        graph = _run(graph, QuantizeWeights(scheme, group_size, opset, kept, data))
        graph.quantization = weights_report(graph.module, scheme, hardware.name, scorer)
        if graph.quantization:
            warn_if_noisy(graph.quantization)
        return graph
    pipeline = QuantizeModel(
        data=data,
        scheme=scheme,
        target=hardware,
        opset=opset,
        keep_float=kept,
        ranges=ranges,
        equalize=equalize,
        correct_bias=correct_bias,
        compensate_rounding=compensate_rounding,
        reduce_range=reduce_range,
        goal_db=goal.goal_db if greedy else None,
        metric=scorer if greedy and max_drop is not None else None,
        max_drop=max_drop if greedy else None,
        budget=budget if greedy else None,
    )
    return _run(graph, pipeline, scorer)


def _run(
    graph: Graph, pipeline: QuantizeModel | QuantizeWeights, scorer: Scorer | None = None
) -> Graph:
    module = graph.module
    applied = Counter(graph.applied)
    stated = dict(module.attributes)
    for stage in stages(module, [pipeline]):
        # The report is made of the notes that this stage uses up.
        if isinstance(stage, InsertQdq) and isinstance(pipeline, QuantizeModel):
            graph.quantization = _report(module, pipeline, scorer)
            warn_if_noisy(graph.quantization)
            applied += Counter({EQUALIZING_RULE: len(equalized_sets(main_function(module)))})
        applied.update(stage.run(module))
    module.attributes = stated  # The model is not tied to the target that it was quantized for.
    graph.applied = dict(applied)
    return graph


def _report(module: ModuleOp, pipeline: QuantizeModel, scorer: Scorer | None) -> QuantizationReport:
    function = main_function(module)
    target = context_of(module).target
    use = None
    if target.quantized:
        sample = next(iter(pipeline.calibration(function)))
        use = npu_use(function, target, arguments(function, sample))
        use.warn_if_poor(target)
    scores = scorer.scores(function) if scorer else []
    goal = Goal(pipeline.goal_db, pipeline.max_drop)
    goal.warn_if_hollow(scores)
    met = None if goal == Goal(None, None) else goal.shortfall(function, scores).is_none
    return report_of(function, pipeline.scheme, target.name, use, scores, met)


def _warn_unused(setting: str, **options: object) -> None:
    parameters = signature(quantize).parameters
    for name, given in options.items():
        default = parameters[name].default
        if given is not default and (default is None or given != default):
            _log.warning("%s has no effect with %s", name, setting)


def _node_names(given: Iterable[str]) -> tuple[str, ...]:
    if not isinstance(given, Iterable):  # pyright: ignore[reportUnnecessaryIsInstance]
        raise Error(f"keep_float must be a list of node names, not {given!r}")
    return (given,) if isinstance(given, str) else tuple(given)
