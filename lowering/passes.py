"""The passes of lowering, and the lists in which they run."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from functools import partial

from xdsl.dialects.builtin import ModuleOp
from xdsl.dialects.func import FuncOp

from ..dialects import loop
from ..dialects.function import functions
from ..dialects.loop.dependence import nested
from ..errors import Error
from ..extensions import added
from ..rewrites.library import RULES
from ..rewrites.passes import rule_pass
from ..rewrites.pipeline import Pass, Pipeline, Placement
from ..rewrites.rule import Context, Rule
from ..rewrites.settings import context_of, machine_of, set_context, set_machine
from ..targets.files import load_target
from ..targets.machine import Machine
from ..targets.routes import ROUTES
from .batching import split_batch
from .depth_first import fuse_for_memory, fuse_for_time, fuse_to_fit
from .memory_plan import check_budget, needed_bytes, plan_memory
from .open_extents import assume_extents
from .packing import pack_weights
from .partition import partition
from .scheduling import choose_schedules
from .tiling import tile_loops
from .to_loop import lower_to_loops
from .to_loop.routes import Route
from .to_npu import LOWERING_RULES, fuse_epilogues, select_kernels, select_quantized_kernels
from .to_npu.quantized import HALF_FALLBACK
from .to_npu.signs import RECODINGS
from .tuned_schedules import apply_winners, winners_of
from .unpacking import unpack_tiles

OPTIONAL_PASSES = (
    "fuse-epilogues",
    "split-batch",
    "fuse-tiles",
    "apply-tuning",
    "tile-loops",
    "pack-weights",
    "unpack-tiles",
)
"""The passes that a program runs without, if more slowly."""
_DOT_SWITCHES = {"i8mm": (8, 4), "dotprod": (4, 1), "vnni": (4, 2)}
"""The `dot_run` that each extension brings, and the one that is left without it."""
_INSTRUCTIONS = (*_DOT_SWITCHES, HALF_FALLBACK)
SWITCHES = frozenset(
    {*RULES, *(rule.name for rule in LOWERING_RULES), *ROUTES, *OPTIONAL_PASSES, *_INSTRUCTIONS}
)
"""All of ours that `disable` may name."""


def switches() -> frozenset[str]:
    """All that `disable` may name."""
    return SWITCHES.union(part.name for part in (*added(Rule), *added(Route), *added(Placement)))


@dataclass(frozen=True)
class Lowering(Pass):
    """Its options go into the module, and so hold for the passes after it too."""

    target: str | None = None
    disable: tuple[str, ...] = ()
    round_activations: bool | None = None
    optimize_for: str | None = None
    arena_bytes: int | None = None
    engine: str | None = None
    vector_bytes: int | None = None
    registers: int | None = None
    l1_bytes: int | None = None
    l2_bytes: int | None = None
    threads: int | None = None
    dot_run: int | None = None
    sme2: bool | None = None
    unsigned_dots: bool | None = None
    dots_across: bool | None = None

    def configure(self, module: ModuleOp) -> None:
        context = context_of(module)
        for name in context.disabled.union(self.disable) - switches():
            raise Error(
                f"{self.name}: cannot disable {name!r}: no rule, route or pass is called so"
            )
        names = ("round_activations", "optimize_for", "arena_bytes")
        wishes = {name: value for name in names if (value := getattr(self, name)) is not None}
        if self.target is not None or self.disable or wishes:
            context = replace(context, disabled=context.disabled.union(self.disable), **wishes)
            if self.target is not None:
                context = replace(context, target=load_target(self.target))
            set_context(module, context)
        options = {field.name: getattr(self, field.name) for field in fields(Machine)}
        if self.vector_bytes == 0:  # Another spelling of engine=numpy.
            options |= {"engine": "numpy", "vector_bytes": None}
        if given := {name: value for name, value in options.items() if value is not None}:
            set_machine(module, replace(machine_of(module), **given))


def _graphs(module: ModuleOp) -> list[FuncOp]:
    """The functions on tensors. The others are left alone, so `lower` goes on from any stage."""
    return [function for function in functions(module) if not loop.is_lowered(function)]


def _kernel_context(module: ModuleOp) -> Context:
    """Winograd and SME2 need vector code, and neither can run row by row to save memory."""
    context = context_of(module)
    if machine_of(module).is_numpy or context.saves_memory:
        return replace(context, disabled=context.disabled | {"winograd"})
    return replace(context, sme2=machine_of(module).sme2)


def _switched(machine: Machine, context: Context) -> Machine:
    """Without the instructions that are switched off."""
    for name, (run, without) in _DOT_SWITCHES.items():
        is_present = machine.dot_run >= run and machine.unsigned_dots == (name == "vnni")
        if name in context.disabled and is_present:
            machine = replace(machine, dot_run=without)
    return machine


@dataclass(frozen=True)
class SelectQuantizedKernels(Lowering):
    """Give quantized ops integer or compressed kernels, or the reason why the target has none."""

    name = "select-quantized-kernels"

    def run(self, module: ModuleOp) -> Counter[str]:
        set_context(module, context_of(module))  # From here on, the kernels suit one target.
        context = _kernel_context(module)
        codes = _switched(machine_of(module), context).dot_codes
        unsuited = {rule.name for sign, rule in RECODINGS.items() if codes is None or sign != codes}
        if codes is not None:
            unsuited.add("winograd")  # Its factors do not fit bytes.
        context = replace(context, disabled=context.disabled | unsuited)
        return select_quantized_kernels(module, context)


@dataclass(frozen=True)
class SelectKernels(Lowering):
    """Give each op a channels-last `npu` kernel and a route."""

    name = "select-kernels"

    def run(self, module: ModuleOp) -> Counter[str]:
        return select_kernels(module, _kernel_context(module))


@dataclass(frozen=True)
class FuseEpilogues(Lowering):
    """Move elementwise ops into the epilogues of kernels."""

    name = "fuse-epilogues"

    def run(self, module: ModuleOp) -> Counter[str]:
        return fuse_epilogues(module, context_of(module))


@dataclass(frozen=True)
class Partition(Lowering):
    """Group kernels into regions for the target's NPU, and say why the rest stays on the CPU."""

    name = "partition"

    def run(self, module: ModuleOp) -> None:
        target = context_of(module, default_target="npu").target
        for function in _graphs(module):
            partition(function, target)


@dataclass(frozen=True)
class _OnFunctions(Lowering):
    def run(self, module: ModuleOp) -> None:
        for function in functions(module):
            self.rewrite(function, machine_of(module), context_of(module))

    def rewrite(self, function: FuncOp, machine: Machine, context: Context) -> None:
        raise NotImplementedError


@dataclass(frozen=True)
class AssumeExtents(Lowering):
    """Assume that open dims which must match are equal, and fold the arithmetic on shapes."""

    name = "assume-extents"

    def run(self, module: ModuleOp) -> None:
        for function in functions(module):
            if not loop.is_lowered(function):
                assume_extents(function)


@dataclass(frozen=True)
class SplitBatch(Lowering):
    """Take a large batch through the first layers a few samples at a time."""

    name = "split-batch"

    def run(self, module: ModuleOp) -> None:
        for function in _graphs(module):
            split_batch(function, machine_of(module))


@dataclass(frozen=True)
class LowerToLoops(_OnFunctions):
    """Turn tensors into buffers, and kernels into tile ops on whole tensors."""

    name = "lower-to-loops"

    def rewrite(self, function: FuncOp, machine: Machine, context: Context) -> None:
        routes = [route for route in added(Route) if route.name not in context.disabled]
        lower_to_loops(function, _switched(machine, context), routes)


@dataclass(frozen=True)
class FuseTiles(Lowering):
    """Run chains of steps row by row, so that the tensors between them are never whole."""

    name = "fuse-tiles"

    def run(self, module: ModuleOp) -> None:
        machine, context = machine_of(module), context_of(module)
        for function in functions(module):
            if context.arena_bytes is not None:
                fuse_to_fit(function, context.arena_bytes, partial(_bytes_once_lowered, module))
            elif context.saves_memory:
                fuse_for_memory(function)
            elif not machine.is_numpy:  # A row is too little work for a call of NumPy.
                fuse_for_time(function, machine)


def _bytes_once_lowered(module: ModuleOp, function: FuncOp) -> int:
    """Lower a loose `function` to the end, as if it were in `module`."""
    trial = ModuleOp([function], dict(module.attributes))
    for stage in ChooseSchedule(), TileLoops(), PackWeights(), UnpackTiles():
        if stage.name not in context_of(module).disabled:
            stage.run(trial)
    plan_memory(function, tight=True)
    return needed_bytes(function, machine_of(module).threads)


@dataclass(frozen=True)
class ApplyTuning(Lowering):
    """Give each op without a schedule the one that `npuc tune` found, from `npuc.tuned`."""

    name = "apply-tuning"

    def run(self, module: ModuleOp) -> None:
        winners, machine, context = winners_of(module), machine_of(module), context_of(module)
        # A winner may take more scratch space, and an arena must not depend on what was tuned.
        if not winners or machine.is_numpy or context.saves_memory:
            return
        tiled = TileLoops.name not in context.disabled
        for function in functions(module):
            apply_winners(function, winners, machine, tiled=tiled)


@dataclass(frozen=True)
class ChooseSchedule(_OnFunctions):
    """Give each tile op the parts of a schedule that it lacks."""

    name = "choose-schedule"

    def rewrite(self, function: FuncOp, machine: Machine, context: Context) -> None:
        choose_schedules(function, machine, tiled=TileLoops.name not in context.disabled)


@dataclass(frozen=True)
class TileLoops(_OnFunctions):
    """Turn tile sizes into loops. A function without any schedule gets its schedules first."""

    name = "tile-loops"

    def rewrite(self, function: FuncOp, machine: Machine, context: Context) -> None:
        if not any("schedule" in op.properties for op in nested(function)):
            choose_schedules(function, machine)
        tile_loops(function)


@dataclass(frozen=True)
class PackWeights(_OnFunctions):
    """Lay constant weights out in the order in which their tiles are read."""

    name = "pack-weights"

    def rewrite(self, function: FuncOp, machine: Machine, context: Context) -> None:
        pack_weights(function)


@dataclass(frozen=True)
class UnpackTiles(_OnFunctions):
    """Where many rows share a tile of compressed weights, unpack it once for all of them."""

    name = "unpack-tiles"

    def rewrite(self, function: FuncOp, machine: Machine, context: Context) -> None:
        if not machine.is_numpy and unpack_tiles(function):
            choose_schedules(function, machine, tiled=False)


@dataclass(frozen=True)
class PlanMemory(_OnFunctions):
    """Give each buffer its offset in the arena."""

    name = "plan-memory"

    def rewrite(self, function: FuncOp, machine: Machine, context: Context) -> None:
        plan_memory(function, tight=context.saves_memory)
        if context.arena_bytes is not None:
            check_budget(function, context.arena_bytes, machine.threads)


@dataclass(frozen=True)
class ConvertLoopToLinalg(Pass):
    """Turn `loop` IR into upstream MLIR's `linalg`, `scf`, `memref`, `arith` and `math`."""

    name = "convert-loop-to-linalg"

    def run(self, module: ModuleOp) -> None:
        from .to_linalg import convert_to_linalg  # On demand: these dialects are slow to import.

        convert_to_linalg(module)


@dataclass(frozen=True)
class LowerToTflite(Pass):
    """Replace the ops that TFLite Micro lacks, and add the missing scales between integer ops."""

    name = "lower-to-tflite"

    def run(self, module: ModuleOp) -> None:
        from .to_tflite import lower_to_tflite  # On demand: TFLite's schema is slow to import.

        lower_to_tflite(module)


@dataclass(frozen=True)
class LowerToNpu(Lowering, Pipeline):
    """Run every pass from `select-quantized-kernels` to `partition`."""

    name = "lower-to-npu"

    def passes(self) -> Sequence[Pass]:
        return [SelectQuantizedKernels(), SelectKernels(), FuseEpilogues(), Partition()]


@dataclass(frozen=True)
class Lower(Lowering, Pipeline):
    """Run every pass from `assume-extents` to `plan-memory`."""

    name = "lower"

    def passes(self) -> Sequence[Pass]:
        return [
            AssumeExtents(),
            LowerToNpu(),
            AssumeExtents(),  # The new ops have inferred their types without the assumptions.
            SplitBatch(),
            LowerToLoops(),
            FuseTiles(),
            ApplyTuning(),
            ChooseSchedule(),
            TileLoops(),
            PackWeights(),
            UnpackTiles(),
            PlanMemory(),
        ]


PASSES: list[type[Pass]] = [
    *map(type, LowerToNpu().passes()),
    *dict.fromkeys(map(type, Lower().passes())),
    Lower,
    ConvertLoopToLinalg,
    LowerToTflite,
    *map(rule_pass, LOWERING_RULES),
]
