"""The steps of a flow. Each is a function that checks its options and returns an action."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeAlias

from ...api.graph import Graph
from ...api.optimize import optimize_in_place
from ...api.options import disabled_names
from ...api.quantize import SCHEMES
from ...dialects.function import main_function
from ...dialects.names import nodes_of
from ...formats.onnx.exporter import check_opset
from ...quantizer.calibrate import RANGES
from ...quantizer.data import Calibration
from ...quantizer.keep_float import KeepFloat, check_node_names
from ...quantizer.metrics import METRICS, Metric, Scorer
from ...quantizer.weight_only import WEIGHT_ONLY_BITS, CompressWeights, check_group_size
from ...quantizer.weights_report import weights_report
from ...rewrites.pipeline import run_passes
from ...targets.target import Target
from ...yaml_reader import Setting
from ..optimizer_tables import rule_tables, verification_tables
from ..output import Table
from ..quantizing import Tuning, quantize_activations, weights_tables

Result: TypeAlias = tuple[Graph, list[Table]]

_SWITCHES = ("equalize", "correct_bias", "compensate_rounding", "reduce_range")
_MIXED = "automatic_mixed_precision"
_TUNING = (_MIXED, "goal_db", "max_drop", "budget", "ranges", *_SWITCHES)
_OPTIMIZING = ("opset", "verify", "disable")
_COMPRESSING = ("scheme", "group_size", "keep_float", "metric")
OPTIONS = (*_OPTIMIZING, *_COMPRESSING, *_TUNING)


@dataclass(frozen=True)
class Inputs:
    graph: Graph
    """As loaded, before the first step."""
    target: Target
    calibration: Calibration | None


@dataclass(frozen=True)
class Action:
    options: dict[str, object]
    """As they were understood."""
    run: Callable[[Graph], Result]
    """It may change the graph that it is given."""


def graph_optimize(name: Setting, options: Setting, inputs: Inputs) -> Action:
    given = options.options(_OPTIMIZING, what="option")
    verify = given["verify"].flag() if "verify" in given else True
    opset = given["opset"].integer() if "opset" in given else None
    if opset is not None:
        with given["opset"].blamed():
            check_opset(opset)
    disable = _names(given.get("disable"), disabled_names)

    def run(graph: Graph) -> Result:
        outcome = optimize_in_place(
            graph, target=inputs.target, opset=opset, verify=verify, disable=disable, rules=()
        )
        _, totals = rule_tables(outcome.report)
        return graph, [totals, *verification_tables(outcome)]

    return Action({"opset": opset, "verify": verify, "disable": disable}, run)


def graph_quantize(name: Setting, options: Setting, inputs: Inputs) -> Action:
    given = options.options((*_COMPRESSING, *_TUNING), what="option")
    scheme = given["scheme"].word("scheme", SCHEMES) if "scheme" in given else "W8-A8"
    tuning = _tuning(given, scheme)
    for option in _TUNING if scheme in WEIGHT_ONLY_BITS else ["group_size"]:
        if option in given and option != _MIXED:
            raise given[option].error(f"{option} does not apply to the scheme {scheme}")
    if scheme in WEIGHT_ONLY_BITS:
        return _compression(scheme, given, inputs)
    if (data := inputs.calibration) is None:
        raise name.error(f"the scheme {scheme} needs calibration data; add the key 'calibration'")
    if not inputs.target.quantized:
        raise name.error(f"the target {inputs.target.name} does not compute in integers; try npu")
    _metric(given, inputs)
    kept = _kept_float(given, inputs)

    def run(graph: Graph) -> Result:
        remaining = _remaining(kept, graph)
        return quantize_activations(graph, data, scheme, inputs.target, remaining, tuning)

    return Action({"scheme": scheme, "samples": len(data), "keep_float": kept, **tuning}, run)


def needs_labels(options: Setting) -> bool:
    """Of a `graph_quantize` or a `weight_compress`."""
    return "metric" in options.options((*_COMPRESSING, *_TUNING), what="option")


def weight_compress(name: Setting, options: Setting, inputs: Inputs) -> Action:
    given = options.options(_COMPRESSING, what="option")
    scheme = given["scheme"].word("scheme", WEIGHT_ONLY_BITS) if "scheme" in given else "W8"
    return _compression(scheme, given, inputs)


STEPS = {step.__name__: step for step in (graph_optimize, graph_quantize, weight_compress)}


def _compression(scheme: str, given: dict[str, Setting], inputs: Inputs) -> Action:
    size = given["group_size"].integer() if "group_size" in given else None
    if size is not None:
        with given["group_size"].blamed():
            check_group_size(size)
    kept = _kept_float(given, inputs)
    data = inputs.calibration
    metric = _metric(given, inputs)

    def run(graph: Graph) -> Result:
        scorer = Scorer(main_function(graph.module), data, metric) if data and metric else None
        passes = KeepFloat(tuple(_remaining(kept, graph))), CompressWeights(scheme, size, data)
        run_passes(graph.module, passes)
        graph.quantization = weights_report(graph.module, scheme, inputs.target.name, scorer)
        return graph, weights_tables(graph)

    samples = {} if data is None else {"samples": len(data)}
    return Action({"scheme": scheme, **samples, "group_size": size, "keep_float": kept}, run)


def _metric(given: dict[str, Setting], inputs: Inputs) -> Metric | None:
    if (setting := given.get("metric")) is None:
        return None
    if inputs.calibration is None:
        raise setting.error("a metric needs data with labels; add the key 'calibration'")
    metric = Metric.of(setting.word("metric", METRICS))
    with setting.blamed():
        metric.check(main_function(inputs.graph.module), inputs.calibration)
    return metric


def _tuning(given: dict[str, Setting], scheme: str) -> Tuning:
    tuning = Tuning()
    methods = {"GREEDY": True} | dict.fromkeys(("null", "none", "off", "false"), False)
    if _MIXED in given and given[_MIXED].choice("method", methods):
        if scheme != "W8-A8":
            raise given[_MIXED].error(f"GREEDY widens 8-bit activations, which {scheme} lacks")
        tuning["mixed_precision"] = "GREEDY"
    if "goal_db" in given:
        tuning["goal_db"] = given["goal_db"].number()
    if "metric" in given:
        tuning["metric"] = given["metric"].word("metric", METRICS)
    if "max_drop" in given:
        tuning["max_drop"] = drop = given["max_drop"].number()
        if drop < 0:
            raise given["max_drop"].error(f"max_drop is a number of points from 0 up, not {drop:g}")
        if not {"metric", "mixed_precision"} <= tuning.keys():
            raise given["max_drop"].error(f"max_drop needs a metric, and {_MIXED}: GREEDY")
    if "budget" in given:
        tuning["budget"] = budget = given["budget"].number()
        if not 0 <= budget <= 1:
            raise given["budget"].error(f"the budget is a share from 0 to 1, not {budget:g}")
    if "ranges" in given:
        tuning["ranges"] = given["ranges"].word("range method", RANGES)
    for switch in _SWITCHES:
        if switch in given:
            tuning[switch] = given[switch].flag()
    return tuning


def _names(setting: Setting | None, check: Callable[[list[str]], object]) -> list[str]:
    names: list[str] = []
    for item in setting.items() if setting else ():
        names.append(item.text("a name"))
        with item.blamed():
            check(names[-1:])
    return names


def _kept_float(given: dict[str, Setting], inputs: Inputs) -> list[str]:
    module = inputs.graph.module
    return _names(given.get("keep_float"), lambda names: check_node_names(module, names))


def _remaining(nodes: Sequence[str], graph: Graph) -> list[str]:
    """An earlier step may have removed a node that the model had."""
    present = set(nodes_of(graph.module.walk()))
    return [node for node in nodes if node in present]
