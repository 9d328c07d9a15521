"""From a graph with static shapes to a folder of files to deploy."""

import logging
from dataclasses import replace
from pathlib import Path

import numpy as np
from xdsl.dialects.builtin import ModuleOp

from ..dialects.function import (
    initial_states,
    main_function,
    next_state,
)
from ..dialects.loop import is_lowered
from ..errors import Error
from ..formats.files import writing_folder
from ..formats.tflite.writer.subgraph import Subgraph
from ..rewrites.native_io import NativeIo
from ..rewrites.passes import OptimizeGraph
from ..rewrites.pipeline import run_passes
from ..rewrites.rule import Context
from ..rewrites.settings import set_context
from ..targets.emitters import FORMATS
from ..targets.files import amended
from ..targets.target import Target
from .build_cpu import DEFAULTS, CpuBuild, CpuOptions, build_cpu
from .graph import Graph

_log = logging.getLogger("npuc")


def build(
    graph: Graph,
    context: Context,
    folder: Path,
    options: CpuOptions = DEFAULTS,
    *,
    format: str | None = None,
    io: str = "model",
) -> CpuBuild | Subgraph | None:
    """Write `folder` atomically, and return CPU code or a TFLite model. `graph` is rewritten."""
    target = _exporting(context.target, format)
    _note_states(graph.module)
    if target.export == "tflite":
        from ..lowering.to_tflite import tflite_context
        from .build_tflite import build_tflite

        _refuse_cpu_options(context, options, "a .tflite file")
        if io == "native":
            make_io_native(graph.module, tflite_context())
        with writing_folder(folder) as draft:
            return build_tflite(graph, target, draft, signed_io=io == "native")
    if target.quantized and options.cpu is None:
        _refuse_cpu_options(context, options, f"{target.name} without --cpu")
    elif options.stand_in and not target.quantized:
        raise Error(f"--stand-in is for an NPU's regions, and target {target.name} has none")
    else:
        options.chosen_cpu(target)  # A wrong name is refused before the work starts.
    if io == "native":
        make_io_native(graph.module, context)
    with writing_folder(folder) as draft:
        if not target.quantized:
            built = build_cpu(graph.module, context, options)
        else:
            from .build_npu import build_npu, build_npu_and_cpu

            if options.cpu is None:
                build_npu(graph, target, draft)
                return None
            built = build_npu_and_cpu(graph, replace(context, target=target), draft, options)
        built.write(draft)
        return built


def _note_states(module: ModuleOp) -> None:
    for name, initial in initial_states(main_function(module)).items():
        values = np.unique(initial.data)
        start = f"filled with {values[0]}" if values.size == 1 else "at its default in the model"
        _log.warning(
            "the input %r is state: start it %s, and copy the output %r to it after each call",
            name,
            start,
            next_state(name),
        )


def _exporting(target: Target, format: str | None) -> Target:
    """`target`, with the format that it is to be built in."""
    if target.portable:
        raise Error(f"target {target.name} is no processor; `npuc optimize` writes models for it")
    if not target.quantized and format == "tosa":
        raise Error(f"--format tosa is for NPU targets, not for {target.name}")
    target = target if format in (None, target.export) else amended(target, export=format)
    if not target.quantized and target.export not in ("none", *FORMATS):
        raise Error(f"emitter {target.export} is for NPU regions, which need `quantized: true`")
    return target


def _refuse_cpu_options(context: Context, options: CpuOptions, what: str) -> None:
    flags = {
        "--triple": options.triple,
        "--cpu": options.cpu,
        "--disable": context.disabled,
        "--optimize-for": context.optimize_for != "time",
        "--arena-bytes": context.arena_bytes,
        "--ram": options.ram,
        "--stand-in": options.stand_in,
        "--round-activations": context.round_activations,
    }
    for flag in (flag for flag, value in flags.items() if value):
        raise Error(f"{flag} is for CPU code, not for {what}")


def make_io_native(module: ModuleOp, context: Context) -> None:
    if is_lowered(main_function(module)):
        raise Error("`loop` IR runs as written; run the pass `native-io` before `lower`")
    set_context(module, context)
    run_passes(module, [OptimizeGraph(), NativeIo()])
