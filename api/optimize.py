"""`optimize`: a model in, an equivalent and smaller graph out."""

import logging
from collections import Counter
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from ..dialects.function import main_function
from ..errors import Error, reporting_limits
from ..extensions import only_plugins
from ..kernels.arrays import Array
from ..rewrites.optimizer import optimize_graph
from ..rewrites.passes import OptimizeGraph
from ..rewrites.pipeline import run_placed
from ..rewrites.report import Report
from ..rewrites.rule import Context
from ..targets.files import TargetSource, load_target
from .compare import Comparison, compare
from .describe import signature_of
from .graph import Graph, Source, load
from .input_shapes import InputShapes
from .open_dims import open_dims_apart
from .options import disabled_names
from .plugin_reader import PluginSource, with_rules
from .random_feeds import random_feeds

_log = logging.getLogger("npuc")


@reporting_limits()
def optimize(
    source: Source,
    *,
    target: TargetSource = "onnx",
    input_shapes: InputShapes | None = None,
    outputs: Iterable[str] | None = None,
    opset: int | None = None,
    verify: bool = True,
    disable: Iterable[str] = (),
    rules: PluginSource | Iterable[PluginSource] = (),
) -> Graph:
    """A new graph, with every rule that suits `target` applied but those that `disable` names.

    `target` is a shipped target's name or a YAML file. `opset` is the one that the graph will
    export to. `rules` are your own rules or xDSL patterns, or modules or Python files of them;
    they are plugins for this call alone.
    `input_shapes` and `outputs` are as for `load`.

    `verify` evaluates each rewrite, and skips a wrong one with a warning. It then compares the
    result with the source: a difference is an `Error`, and what cannot be run is logged as not
    compared.
    """
    graph = load(source, input_shapes=input_shapes, outputs=outputs)
    optimize_in_place(
        graph, target=target, opset=opset, verify=verify, disable=disable, rules=rules
    )
    return graph


class Outcome(NamedTuple):
    report: Report
    comparison: Comparison | None
    """Of the whole model with its original, if that was asked for."""


def optimize_in_place(
    graph: Graph,
    *,
    target: TargetSource,
    opset: int | None,
    verify: bool,
    disable: Iterable[str],
    rules: PluginSource | Iterable[PluginSource] = (),
    feeds: Mapping[str, Array] | None = None,
) -> Outcome:
    """`optimize`, for callers that own `graph` and report on the work.

    The whole model is compared on `feeds`, and on seeded values for the other inputs.
    """
    if feeds:  # A mistake in them must not pass for a model that cannot be run.
        signature_of(main_function(graph.module)).arrange(random_feeds(graph, feeds))
    original = load(graph) if verify else None
    with only_plugins(with_rules(rules)):
        context = Context(disabled_names(disable), load_target(target), output_opset(graph, opset))
        graph.opset = opset or graph.opset
        with open_dims_apart(main_function(graph.module)):
            placed = run_placed(graph.module, context.disabled, before=OptimizeGraph.name)
            report = optimize_graph(graph.module, context, verify=verify)
            placed += run_placed(graph.module, context.disabled, after=OptimizeGraph.name)
    graph.applied = dict(Counter(graph.applied) + placed + report.applied)
    if original is None:
        return Outcome(report, None)
    _log.info(
        "rewrites: %d verified, %d could not be evaluated, %d rejected",
        *(report.verified, len(report.unverified), len(report.rejected)),
    )
    return Outcome(report, _compare(original, graph, feeds))


def output_opset(graph: Graph, opset: int | None) -> int:
    from ..formats.onnx.exporter import check_opset, default_opset

    if opset is None:
        return graph.opset or default_opset(graph.module)
    check_opset(opset)
    return opset


def _compare(original: Graph, optimized: Graph, feeds: Mapping[str, Array] | None) -> Comparison:
    _log.info("running the original and the optimized model")
    comparison = compare(original, optimized, feeds)
    if comparison.verdict == "different":
        raise Error(
            f"optimizing changed the results: {comparison.detail}; "
            f"try disabling one of {', '.join(optimized.applied)}"
        )
    level = logging.INFO if comparison.verdict == "same" else logging.WARNING
    _log.log(level, "the original and the optimized model: %s", comparison)
    return comparison
