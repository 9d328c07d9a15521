"""`optimize`: a model in, an equivalent and smaller graph out."""

import logging
from collections import Counter
from collections.abc import Iterable

from ..errors import Error
from ..rewrites.driver import apply_rules
from ..rewrites.library import RULES
from ..rewrites.rule import Context
from ..targets.files import load_target
from .compare import compare
from .graph import Graph, InputShapes, Source, load
from .options import disabled_names

_log = logging.getLogger("npuc")


def optimize(
    source: Source,
    *,
    target: str = "onnx",
    input_shapes: InputShapes | None = None,
    opset: int | None = None,
    verify: bool = True,
    disable: Iterable[str] = (),
    rules: Iterable[object] = (),
) -> Graph:
    """A new graph, with every rule applied but those that `disable` names.

    `opset` is the one that the graph will export to. `verify` compares the result with the source
    on seeded inputs: a difference is an `Error`, and what cannot be run is logged as not compared.
    """
    if rules:
        raise Error("rules: only the built-in rules are supported")
    if opset is not None:
        from ..formats.onnx.exporter import check_opset

        check_opset(opset)
    from ..formats.onnx.restore import own_opset

    original = load(source, input_shapes=input_shapes)
    graph = load(original) if verify else original
    graph.opset = opset or graph.opset
    written = graph.opset or max(own_opset(graph.module), 13)
    context = Context(disabled_names(disable), load_target(target), written)
    report = apply_rules(graph.module, RULES.values(), context)
    graph.applied = dict(Counter(graph.applied) + report.applied)
    if verify:
        _verify(original, graph)
    return graph


def _verify(original: Graph, optimized: Graph) -> None:
    comparison = compare(original, optimized)
    if comparison.verdict == "different":
        raise Error(
            f"optimizing changed the results: {comparison.detail}; "
            f"try disabling one of {', '.join(optimized.applied)}"
        )
    level = logging.INFO if comparison.verdict == "same" else logging.WARNING
    _log.log(level, "the original and the optimized model: %s", comparison)
