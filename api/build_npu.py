"""From a quantized graph to a file for each NPU region, and a manifest. See docs/npu.md."""

import json
from contextlib import nullcontext
from pathlib import Path

from xdsl.dialects.func import FuncOp

from ..dialects.function import main_function
from ..engines.static_graph import static_graph
from ..errors import Error
from ..extensions import added
from ..formats.files import writing
from ..formats.tosa.exporter import export_tosa
from ..lowering.partition import regions
from ..lowering.passes import LowerToNpu
from ..rewrites.pipeline import run_passes
from ..rewrites.rule import Context
from ..targets.emitters import Emitter, Region
from ..targets.target import Target
from .build_cpu import CpuBuild, CpuOptions, build_beside_npu, ports_of
from .graph import Graph
from .manifest import CONSTANTS, Json, Manifest
from .scales import Scales

MANIFEST = "manifest.json"
_TOSA = Emitter("tosa", ".tosa", lambda r: export_tosa(r.ops, r.inputs, r.outputs))


def build_npu(graph: Graph, target: Target, folder: Path) -> Json:
    """Fill `folder`, and return the manifest. `graph` is rewritten."""
    emitter, scales = _emitter_of(target), Scales()
    return _write_regions(partitioned(graph, target, scales), target, emitter, scales, folder)


def build_npu_and_cpu(
    graph: Graph, context: Context, folder: Path, options: CpuOptions
) -> CpuBuild:
    """The same, and code for the CPU's steps that calls the firmware for each region."""
    emitter, scales = _emitter_of(context.target), Scales()
    module = static_graph(graph.module, context)
    ports = ports_of(function := main_function(module))
    with scales.following(function):
        run_passes(module, [LowerToNpu()])
    _write_regions(function, context.target, emitter, scales, folder)
    return build_beside_npu(module, ports, context, options)


def _emitter_of(target: Target) -> Emitter:
    emitter = {each.name: each for each in (_TOSA, *added(Emitter))}.get(target.export)
    if emitter is None:
        raise Error(
            f"npuc can simulate target {target.name} but writes no files for its tool chain; "
            "choose --format tflite or --format tosa, "
            "or give that tool chain the ONNX model from `npuc quantize`"
        )
    return emitter


def _write_regions(
    function: FuncOp, target: Target, emitter: Emitter, scales: Scales, folder: Path
) -> Json:
    found, manifest = regions(function), Manifest(function, target, emitter.suffix)
    if not found:
        raise Error(
            f"no part of the model runs on target {target.name}, which takes 8-bit integers; "
            "`npuc quantize` converts a float model, and `npuc report` gives each op's reason"
        )
    for region in found:
        inputs, outputs = manifest.named(region.inputs), manifest.named(region.outputs)
        code = emitter.emit(Region(region.ops, inputs, outputs, target))
        with writing(folder / manifest.file_of(region)) as file:
            file.write(code.encode() if isinstance(code, str) else code)
    content = manifest.content(found, scales)
    with writing(folder / CONSTANTS) as file:
        file.write(manifest.data)
    with writing(folder / MANIFEST) as file:
        file.write(json.dumps(content, indent=2).encode() + b"\n")
    return content


def partitioned(graph: Graph, target: Target, scales: Scales | None = None) -> FuncOp:
    """The graph as `npuc.compile` would run it, with a device for each op."""
    context = Context(target=target)
    module = static_graph(graph.module, context)
    with scales.following(main_function(module)) if scales else nullcontext():
        run_passes(module, [LowerToNpu()])
    return main_function(module)
