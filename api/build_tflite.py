"""From a graph to one `.tflite` file, and the C files around it. See docs/tflite-files.md."""

import logging
from collections.abc import Sequence
from pathlib import Path

from ..dialects.function import main_function
from ..dialects.loop import is_lowered
from ..engines.static_graph import static_graph
from ..errors import Error
from ..formats.files import writing
from ..formats.tflite.writer.c_files import c_files
from ..formats.tflite.writer.exporter import to_subgraph
from ..formats.tflite.writer.flatbuffer import serialize
from ..formats.tflite.writer.subgraph import Subgraph
from ..kernels.arrays import F32, I16
from ..lowering.passes import LowerToTflite
from ..lowering.to_tflite import tflite_context
from ..rewrites.pipeline import run_passes
from ..targets.target import Target
from .graph import Graph

_log = logging.getLogger("npuc")


def build_tflite(
    graph: Graph, target: Target, folder: Path, *, signed_io: bool = False
) -> Subgraph:
    """Fill `folder`, and return what the file holds. `graph` is rewritten."""
    if is_lowered(main_function(graph.module)):
        raise Error("`loop` IR has no operators left to write as TFLite; give the model")
    module = static_graph(graph.module, tflite_context())
    run_passes(module, [LowerToTflite()])
    subgraph = to_subgraph(main_function(module), signed_io=signed_io)
    model = serialize(subgraph)
    sources = {name: text.encode() for name, text in c_files(subgraph, model).items()}
    for name, content in {"model.tflite": model, **sources}.items():
        with writing(folder / name) as file:
            file.write(content)
    _warn(subgraph.coarsened, "weights or biases that TFLite cannot hold got a coarser scale")
    if target.quantized and not target.float_types:
        computing = (each for each in subgraph.operators if each.builtin != "DEQUANTIZE")
        in_floats = [each.node for each in computing if each.output.dtype == F32]
        _warn(in_floats, f"target {target.name} takes only integers, so the CPU computes floats")
        if not any(I16 in (unit.types or ()) for unit in target.units):
            wide = [each.node for each in subgraph.operators if each.output.dtype == I16]
            _warn(wide, f"target {target.name} lists no int16, so the CPU may compute")
    return subgraph


def _warn(nodes: Sequence[str], problem: str) -> None:
    if names := [repr(node) for node in dict.fromkeys(nodes)]:
        more = f" and {len(names) - 3} more nodes" if names[3:] else ""
        _log.warning("%s in %s%s", problem, ", ".join(names[:3]), more)
