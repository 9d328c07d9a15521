"""From a graph with static shapes to an object file. See docs/deploying.md and docs/cortex-m.md."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from xdsl.dialects.builtin import ModuleOp
from xdsl.dialects.func import FuncOp

from ..dialects.function import input_names, main_function, output_names, returned
from ..dialects.loop import is_lowered
from ..engines.native.c_files import Port, Ports, stand_in_symbol, write_c_files
from ..engines.native.cpus import choose_cpu, choose_microcontroller
from ..engines.native.footprint import code_bytes
from ..engines.native.host import Cpu
from ..engines.native.instructions import instruction_set
from ..engines.native.standalone import Standalone, build_standalone
from ..engines.static_graph import static_graph
from ..engines.tuning import store
from ..errors import Error, OverBudget
from ..lowering.outlining import outline_regions
from ..lowering.passes import Lower
from ..lowering.tuned_schedules import set_winners
from ..rewrites.native_io import edge_grids
from ..rewrites.pipeline import run_passes
from ..rewrites.rule import Context
from ..rewrites.settings import set_context, set_machine
from ..targets.files import load_target
from ..targets.target import Target
from .compiler import check_no_memory_goal, finish_lowering
from .describe import declared_type


@dataclass(frozen=True)
class CpuOptions:
    triple: str | None = None
    cpu: str | None = None
    ram: int | None = None
    """What the arena, the inputs and the outputs must fit in together."""
    for_time: bool = False
    """Whether that goal was asked for. A microcontroller's is memory otherwise."""
    stand_in: bool = False
    """Whether the NPU's regions are compiled for the CPU too."""

    def chosen_cpu(self, target: Target) -> Cpu:
        if target.name == "cortex-m" or target.quantized:
            return choose_microcontroller(self.triple, self.cpu)
        return choose_cpu(self.triple, self.cpu, "aarch64" if target.name == "cpu-arm" else None)


DEFAULTS = CpuOptions()


@dataclass(frozen=True)
class CpuBuild:
    code: Standalone
    ports: Ports
    regions: Sequence[Ports] = ()
    stand_ins: Sequence[Standalone] = ()

    @property
    def flash_bytes(self) -> int:
        return code_bytes(self.code.object_file) + len(self.code.weights)

    @property
    def ram_bytes(self) -> int:
        return self.code.arena_bytes + self.ports.nbytes

    def write(self, folder: Path) -> None:
        write_c_files(folder, self.code, self.ports, self.regions, self.stand_ins)


def build_cpu(module: ModuleOp, context: Context, options: CpuOptions) -> CpuBuild:
    """`module` is rewritten."""
    cpu = options.chosen_cpu(context.target)
    if is_lowered(main_function(module)):
        check_no_memory_goal(replace(context, arena_bytes=context.arena_bytes or options.ram))
        finish_lowering(module, instruction_set(cpu).machine())
        function = main_function(module)
        return CpuBuild(build_standalone(function, cpu), ports_of(function))
    module = static_graph(module, context, takes_regions=True)
    ports = ports_of(main_function(module))
    return CpuBuild(_compiled(module, context, cpu, options, ports), ports)


def build_beside_npu(
    module: ModuleOp, ports: Ports, context: Context, options: CpuOptions
) -> CpuBuild:
    """The CPU's steps of a partitioned `module`, with a call for each region. It is rewritten."""
    cpu = options.chosen_cpu(context.target)
    context = replace(context, target=load_target("cortex-m"))
    regions = outline_regions(main_function(module))
    edges = [ports_of(main_function(region)) for region in regions]
    code = _compiled(module, context, cpu, options, ports)
    unbounded = replace(context, arena_bytes=None), cpu, CpuOptions(for_time=options.for_time)
    stand_ins = [
        _compiled(region, *unbounded, edges[number], stand_in_symbol(number))
        for number, region in enumerate(regions if options.stand_in else ())
    ]
    return CpuBuild(code, ports, edges, stand_ins)


def ports_of(function: FuncOp) -> Ports:
    """Only a graph tells what its codes stand for."""
    inputs, outputs = ({}, {}) if is_lowered(function) else edge_grids(function)
    given = zip(input_names(function), function.args, strict=True)
    made = zip(output_names(function), returned(function), strict=True)
    return Ports(
        [Port(name, declared_type(x), inputs.get(name)) for name, x in given],
        [Port(name, declared_type(x), outputs.get(name)) for name, x in made],
    )


def _compiled(
    module: ModuleOp,
    context: Context,
    cpu: Cpu,
    options: CpuOptions,
    ports: Ports,
    symbol: str = "model_run",
) -> Standalone:
    if cpu.is_bare_metal and not options.for_time:
        context = replace(context, optimize_for="memory")
    if options.ram is not None:
        context = replace(context, arena_bytes=max(options.ram - ports.nbytes, 1))
    machine = instruction_set(cpu).machine()
    set_context(module, context)
    set_machine(module, machine)
    set_winners(module, store.decode(store.read(cpu, machine.threads)))
    try:
        run_passes(module, [Lower()])
    except OverBudget as error:
        if options.ram is None:
            raise
        raise _too_large(options.ram, ports, error.needed, error.culprit) from None
    if options.ram is not None and options.ram < ports.nbytes:  # It needs no arena at all.
        raise _too_large(options.ram, ports, 0, "no step")
    return build_standalone(main_function(module), cpu, symbol)


def _too_large(ram: int, ports: Ports, arena: int, culprit: str) -> Error:
    return Error(
        f"the model cannot fit in {ram} bytes of RAM: the least is {ports.nbytes + arena}. "
        f"Its inputs and outputs take {ports.nbytes}, and the arena {arena}, set by {culprit}"
    )
