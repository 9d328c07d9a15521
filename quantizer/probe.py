"""Running a function with our own compiler, to see any of its tensors."""

from collections.abc import Mapping, Sequence

from xdsl.dialects.builtin import ModuleOp
from xdsl.dialects.func import FuncOp, ReturnOp

from ..dialects.function import input_defaults, input_names, update_signature
from ..dialects.modules import clear_marks
from ..dialects.quant.notes import NOTES, erase_notes
from ..dialects.tensor_types import Value
from ..engines.trace import Trace
from ..kernels.arrays import Array
from ..rewrites.rule import Context
from ..targets.files import load_target

_RUNS_THAT_REPAY_COMPILING = 48


def arguments(function: FuncOp, feeds: Mapping[str, Array]) -> list[Array]:
    defaults = input_defaults(function)
    return [feeds[name] if name in feeds else defaults[name].data for name in input_names(function)]


def copy_of(function: FuncOp) -> tuple[FuncOp, dict[Value, Value]]:
    """A copy, and what each value is in it."""
    twins: dict[Value, Value] = {}
    return function.clone(twins), twins


class Probe:
    """Computes the `observed` values of `function`, about `runs` times."""

    def __init__(self, function: FuncOp, observed: Sequence[Value], runs: int) -> None:
        # On demand: npuc-opt lists the quantizer's passes without loading LLVM.
        from ..engines.leg_compiler import runner_for
        from ..engines.native.host import host_cpu, runs_native_code, usable_cpus
        from ..engines.native.instructions import instruction_set

        copy, twins = copy_of(function)
        erase_notes(copy, *NOTES)
        clear_marks(copy)
        body = copy.body.block
        assert body.last_op is not None
        body.erase_op(body.last_op)
        body.add_op(ReturnOp(*(twins[value] for value in observed)))
        copy.arg_attrs = copy.res_attrs = None
        update_signature(copy)
        self._module = ModuleOp([copy])
        compiled = runs >= _RUNS_THAT_REPAY_COMPILING and runs_native_code()
        engine, threads = ("native", usable_cpus()) if compiled else ("numpy", 1)
        machine = instruction_set(host_cpu()).machine(threads, engine)
        self._runner = runner_for(copy, machine, Context(target=load_target("cpu")))

    def run(self, inputs: Sequence[Array]) -> list[Array]:
        return self._runner.run(inputs, Trace())
