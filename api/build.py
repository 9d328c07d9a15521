"""From a graph with static shapes to a folder of files to deploy."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from xdsl.dialects.builtin import ModuleOp

from ..dialects.function import (
    input_names,
    main_function,
    output_names,
    returned,
)
from ..dialects.loop import is_lowered
from ..dialects.quant.grid import Grid
from ..dialects.tensor_types import Value
from ..engines.native.c_files import Ports, write_c_files
from ..engines.native.cpus import choose_cpu
from ..engines.native.host import Cpu
from ..engines.native.instructions import instruction_set
from ..engines.native.standalone import Standalone, build_standalone
from ..engines.static_graph import static_graph
from ..engines.tuning import store
from ..errors import Error
from ..formats.files import writing_folder
from ..formats.tflite.writer.subgraph import Subgraph
from ..lowering.passes import Lower
from ..lowering.tuned_schedules import set_winners
from ..rewrites.native_io import NativeIo, edge_grids
from ..rewrites.passes import OptimizeGraph
from ..rewrites.pipeline import run_passes
from ..rewrites.rule import Context
from ..rewrites.settings import set_context, set_machine
from ..targets.emitters import FORMATS
from ..targets.target import Target
from .compiler import check_no_memory_goal, finish_lowering
from .describe import declared_type
from .graph import Graph


def build(
    graph: Graph,
    context: Context,
    folder: Path,
    triple: str | None = None,
    cpu: str | None = None,
    *,
    format: str | None = None,
    io: str = "model",
) -> Standalone | Subgraph | None:
    """Write `folder` atomically, and return CPU code or a TFLite model. `graph` is rewritten."""
    target = _exporting(context.target, format)
    if target.export == "tflite":
        from ..lowering.to_tflite import tflite_context
        from .build_tflite import build_tflite

        _refuse_cpu_options(context, triple, cpu, "--format tflite")
        if io == "native":
            _make_io_native(graph.module, tflite_context())
        with writing_folder(folder) as draft:
            return build_tflite(graph, target, draft, signed_io=io == "native")
    if target.quantized:
        _refuse_cpu_options(context, triple, cpu, target.name)
    if io == "native":
        _make_io_native(graph.module, context)
    if target.quantized:
        from .build_npu import build_npu

        with writing_folder(folder) as draft:
            build_npu(graph, target, draft)
        return None
    chosen = choose_cpu(triple, cpu, "aarch64" if target.name == "cpu-arm" else None)
    with writing_folder(folder) as draft:
        return _build_cpu(graph.module, context, chosen, draft)


def _exporting(target: Target, format: str | None) -> Target:
    """`target`, with the format that it is to be built in."""
    if target.portable:
        raise Error(f"target {target.name} is no processor; `npuc optimize` writes models for it")
    if not target.quantized and format == "tosa":
        raise Error(f"--format tosa is for NPU targets, not for {target.name}")
    target = replace(target, export=format) if format else target
    if not target.quantized and target.export not in ("none", *FORMATS):
        raise Error(f"emitter {target.export} is for NPU regions, which need `quantized: true`")
    return target


def _refuse_cpu_options(context: Context, triple: str | None, cpu: str | None, what: str) -> None:
    if triple is not None or cpu is not None or context.disabled:
        raise Error(f"--triple, --cpu and --disable are for CPU targets, not for {what}")
    if context.saves_memory:
        raise Error(f"--optimize-for and --arena-bytes are for CPU targets, not for {what}")
    if context.round_activations:
        raise Error(f"--round-activations is for CPU targets, not for {what}")


def _make_io_native(module: ModuleOp, context: Context) -> None:
    if is_lowered(main_function(module)):
        raise Error("`loop` IR runs as written; run the pass `native-io` before `lower`")
    set_context(module, context)
    run_passes(module, [OptimizeGraph(), NativeIo()])


def _build_cpu(module: ModuleOp, context: Context, cpu: Cpu, folder: Path) -> Standalone:
    machine = instruction_set(cpu).machine()
    input_grids, output_grids = dict[str, Grid](), dict[str, Grid]()
    if is_lowered(main_function(module)):
        check_no_memory_goal(context)
        finish_lowering(module, machine)
    else:
        module = static_graph(module, context)
        input_grids, output_grids = edge_grids(main_function(module))
        set_machine(module, machine)
        set_winners(module, store.decode(store.read(cpu, machine.threads)))
        run_passes(module, [Lower()])
    function = main_function(module)
    built = build_standalone(function, cpu)
    inputs = _ports(input_names(function), function.args, input_grids)
    outputs = _ports(output_names(function), returned(function), output_grids)
    write_c_files(folder, built, inputs, outputs)
    return built


def _ports(names: Sequence[str], values: Sequence[Value], grids: Mapping[str, Grid]) -> Ports:
    return [
        (name, declared_type(x), grids.get(name)) for name, x in zip(names, values, strict=True)
    ]
