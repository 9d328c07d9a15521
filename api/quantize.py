"""`quantize`: a float model and calibration data in, a QDQ graph and its errors out."""

from collections.abc import Collection, Iterable
from math import isfinite
from numbers import Real

from ..dialects import quant
from ..dialects.function import main_function
from ..dialects.names import nodes_of
from ..errors import Error
from ..quantizer.data import CalibrationSource, open_calibration
from ..quantizer.pipeline import ACTIVATION_TYPES, Settings, quantize_function
from ..quantizer.ranges import RANGE_METHODS
from ..quantizer.weight_only import check_node_names, compress_weights
from ..targets.files import TargetSource, load_target
from .graph import Graph, InputShapes, Source, load
from .optimize import optimize_in_place

WEIGHT_ONLY_BITS = {"W8": 8, "W4": 4}
SCHEMES = (*ACTIVATION_TYPES, *WEIGHT_ONLY_BITS)
RANGES = ("auto", *RANGE_METHODS)
_EQUALIZE = "quant-equalize-layers"


def quantize(
    source: Source,
    calibration: "CalibrationSource | None" = None,
    *,
    scheme: str = "W8-A8",
    target: TargetSource = "npu",
    mixed_precision: str | None = None,
    keep_float: Iterable[str] = (),
    goal_db: float = 30.0,
    budget: float = 0.2,
    ranges: str = "auto",
    equalize: bool = True,
    correct_bias: bool = True,
    compensate_rounding: bool = True,
    group_size: int | None = None,
    input_shapes: InputShapes | None = None,
) -> Graph:
    """A new graph, optimized for `target` and quantized. Its `quantization` reports the errors.

    `calibration` is an iterable of feeds, a folder of images, or an .npy or .npz file. `scheme` is
    "W8-A8" or "W8-A16"; or "W8" or "W4", which compress only weights, in groups of `group_size`,
    and need no data. `keep_float` names nodes of `source` to leave alone.

    `mixed_precision="GREEDY"` gives the most sensitive modules 16-bit results, until every output
    has a signal-to-noise ratio of `goal_db` or the share `budget` of the modules is widened.

    `ranges` is "minmax", "percentile", "mse", or "auto" to choose for each tensor. `equalize`
    balances channels across layers, `correct_bias` restores each channel's mean, and
    `compensate_rounding` rounds weights so that their errors cancel.
    """
    scheme, ranges = _choice("scheme", scheme, SCHEMES), _choice("ranges", ranges, RANGES)
    if mixed_precision is not None:
        _choice("mixed_precision", mixed_precision, ["GREEDY"])
        if scheme != "W8-A8":
            raise Error(f"mixed_precision widens 8-bit activations, which {scheme} does not have")
    if not _is_number(goal_db):
        raise Error(f"goal_db must be a number of decibels, not {goal_db!r}")
    if not _is_number(budget) or not 0 <= budget <= 1:
        raise Error(f"budget must be a share of the modules from 0 to 1, not {budget!r}")
    hardware, graph = load_target(target), load(source, input_shapes=input_shapes)
    kept = _node_names(keep_float, graph)
    if scheme in WEIGHT_ONLY_BITS:
        optimize_in_place(graph, target="onnx", opset=None, verify=False, disable=(), rules=())
        remaining = kept.intersection(nodes_of(graph.module.walk()))
        compress_weights(graph.module, WEIGHT_ONLY_BITS[scheme], group_size, remaining)
        return graph
    if not hardware.quantized:
        raise Error(
            f"target {hardware.name} does not compute in integers; "
            "quantize for one that does, such as npu, whose models run on CPUs too"
        )
    if calibration is None:
        raise Error(f"scheme {scheme} needs calibration data; only W8 and W4 do without")
    if any(isinstance(op, quant.Quantize | quant.DynamicQuantize) for op in graph.module.walk()):
        raise Error("the model is quantized already; start from its float version")
    data = open_calibration(calibration, main_function(graph.module))
    # The rule has only weights to go by; the quantizer equalizes with the data in hand.
    optimize_in_place(graph, target=target, opset=None, verify=False, disable=[_EQUALIZE], rules=())
    settings = Settings(
        scheme=scheme,
        target=hardware,
        keep_float=kept,
        ranges=ranges,
        equalize=equalize,
        correct_bias=correct_bias,
        compensate_rounding=compensate_rounding,
        greedy=mixed_precision is not None,
        goal_db=goal_db,
        budget=budget,
    )
    graph.quantization, equalized = quantize_function(main_function(graph.module), data, settings)
    if equalized:
        graph.applied[_EQUALIZE] = graph.applied.get(_EQUALIZE, 0) + equalized
    return graph


def _choice(option: str, given: object, choices: Collection[str]) -> str:
    for choice in choices:
        if isinstance(given, str) and given.lower() == choice.lower():
            return choice
    raise Error(f"unknown {option} {given!r}; choose from {', '.join(choices)}")


def _is_number(given: object) -> bool:
    return not isinstance(given, bool) and isinstance(given, Real) and isfinite(given)


def _node_names(given: Iterable[str], graph: Graph) -> frozenset[str]:
    if not isinstance(given, Iterable):  # pyright: ignore[reportUnnecessaryIsInstance]
        raise Error(f"keep_float must be a list of node names, not {given!r}")
    names = [given] if isinstance(given, str) else list(given)
    check_node_names(graph.module, names)
    return frozenset(names)
