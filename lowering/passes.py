"""The stages of lowering as passes for `npuc-opt`."""

from dataclasses import dataclass

from xdsl.context import Context as XdslContext
from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass

from ..dialects.function import functions
from ..rewrites.passes import rule_pass
from ..rewrites.rule import Context
from ..targets.files import load_target
from ..targets.machine import Machine
from .batching import split_batch
from .memory_plan import plan_memory
from .packing import pack_weights
from .partition import partition
from .pipeline import lower, lower_to_npu
from .tiling import tile_loops
from .to_loop import lower_to_loops
from .to_npu import LOWERING_RULES, fuse_epilogues, select_kernels, select_quantized_kernels
from .unpacking import unpack_tiles


@dataclass(frozen=True)
class SelectQuantizedKernels(ModulePass):
    """Give quantized ops integer or compressed kernels, or the reason why `target` has none."""

    name = "select-quantized-kernels"

    target: str = "cpu"

    def apply(self, ctx: XdslContext, op: ModuleOp) -> None:
        select_quantized_kernels(op, Context(target=load_target(self.target)))


@dataclass(frozen=True)
class SelectKernels(ModulePass):
    """Give each op a channels-last `npu` kernel and a route, but for the routes in `disable`."""

    name = "select-kernels"

    disable: tuple[str, ...] = ()

    def apply(self, ctx: XdslContext, op: ModuleOp) -> None:
        select_kernels(op, Context(frozenset(self.disable)))


@dataclass(frozen=True)
class FuseEpilogues(ModulePass):
    """Move elementwise ops into the epilogues of kernels."""

    name = "fuse-epilogues"

    def apply(self, ctx: XdslContext, op: ModuleOp) -> None:
        fuse_epilogues(op, Context())


@dataclass(frozen=True)
class Partition(ModulePass):
    """Group integer kernels into regions for an NPU, and say why the rest stays on the CPU."""

    name = "partition"

    target: str = "npu"

    def apply(self, ctx: XdslContext, op: ModuleOp) -> None:
        for function in functions(op):
            partition(function, load_target(self.target))


@dataclass(frozen=True)
class LowerToNpu(ModulePass):
    """Run every stage from `select-quantized-kernels` to `partition`, for `target`."""

    name = "lower-to-npu"

    target: str = "cpu"

    def apply(self, ctx: XdslContext, op: ModuleOp) -> None:
        lower_to_npu(op, Context(target=load_target(self.target)))


@dataclass(frozen=True)
class SplitBatch(Machine, ModulePass):
    """Outline the layers that a large batch should pass through a few samples at a time."""

    name = "split-batch"

    def apply(self, ctx: XdslContext, op: ModuleOp) -> None:
        split_batch(op, self)


@dataclass(frozen=True)
class LowerToLoops(Machine, ModulePass):
    """Turn tensors into buffers, and kernels into tile ops on whole tensors."""

    name = "lower-to-loops"

    def apply(self, ctx: XdslContext, op: ModuleOp) -> None:
        for function in functions(op):
            lower_to_loops(function, self)


@dataclass(frozen=True)
class TileLoops(Machine, ModulePass):
    """Split tile ops into loops over tiles that suit the machine that the options describe."""

    name = "tile-loops"

    def apply(self, ctx: XdslContext, op: ModuleOp) -> None:
        for function in functions(op):
            tile_loops(function, self)


@dataclass(frozen=True)
class PackWeights(ModulePass):
    """Lay constant weights out in the order in which their tiles are read."""

    name = "pack-weights"

    def apply(self, ctx: XdslContext, op: ModuleOp) -> None:
        for function in functions(op):
            pack_weights(function)


@dataclass(frozen=True)
class UnpackTiles(ModulePass):
    """Unpack a tile of compressed weights once for all its rows, where those are many."""

    name = "unpack-tiles"

    def apply(self, ctx: XdslContext, op: ModuleOp) -> None:
        for function in functions(op):
            unpack_tiles(function)


@dataclass(frozen=True)
class PlanMemory(ModulePass):
    """Give each buffer its offset in the arena."""

    name = "plan-memory"

    def apply(self, ctx: XdslContext, op: ModuleOp) -> None:
        for function in functions(op):
            plan_memory(function)


@dataclass(frozen=True)
class Lower(Machine, ModulePass):
    """Run every stage from `select-quantized-kernels` to `plan-memory`."""

    name = "lower"

    disable: tuple[str, ...] = ()

    def apply(self, ctx: XdslContext, op: ModuleOp) -> None:
        lower(op, self, Context(frozenset(self.disable)))


PASSES: list[type[ModulePass]] = [
    SelectQuantizedKernels,
    SelectKernels,
    FuseEpilogues,
    Partition,
    LowerToNpu,
    SplitBatch,
    LowerToLoops,
    TileLoops,
    PackWeights,
    UnpackTiles,
    PlanMemory,
    Lower,
    *map(rule_pass, LOWERING_RULES),
]
