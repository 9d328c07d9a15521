"""The whole way from a graph with static shapes to planned loops."""

from collections import Counter
from dataclasses import replace

from xdsl.dialects.builtin import ModuleOp

from ..dialects.function import functions
from ..rewrites.rule import Context
from ..targets.machine import Machine
from .memory_plan import plan_memory
from .packing import pack_weights
from .partition import partition
from .tiling import tile_loops
from .to_loop import lower_to_loops
from .to_npu import fuse_epilogues, select_kernels, select_quantized_kernels
from .unpacking import unpack_tiles

OPTIONAL_PASSES = frozenset(
    {"fuse-epilogues", "tile-loops", "pack-weights", "unpack-tiles", "split-batch"}
)
"""The passes that a program runs without, if more slowly."""


def lower_to_npu(module: ModuleOp, context: Context) -> Counter[str]:
    """The first half of `lower`: kernels, their epilogues and their devices."""
    applied = select_quantized_kernels(module, context)
    applied += select_kernels(module, context)
    if "fuse-epilogues" not in context.disabled:
        applied += fuse_epilogues(module, context)
    for function in functions(module):
        partition(function, context.target)
    return applied


def _without_winograd(context: Context) -> Context:
    """Its transforms pay only in a CPU's vector code."""
    return replace(context, disabled=context.disabled | {"winograd"})


def lower(module: ModuleOp, machine: Machine, context: Context) -> Counter[str]:
    """Lower `module` in place, and count the rules that fired."""
    applied = lower_to_npu(module, context_for(machine, context))
    schedule(module, machine, context)
    return applied


def context_for(machine: Machine, context: Context) -> Context:
    return _without_winograd(context) if machine.is_numpy else context


def schedule(module: ModuleOp, machine: Machine, context: Context) -> None:
    """The second half of `lower`: from kernels to planned loops."""
    for function in functions(module):
        lower_to_loops(function, machine)
        if "tile-loops" not in context.disabled:
            tile_loops(function, machine)
        if "pack-weights" not in context.disabled:
            pack_weights(function)
        if "unpack-tiles" not in context.disabled and not machine.is_numpy:
            unpack_tiles(function)
        plan_memory(function)
