"""`compile`, and the `Program` that it returns."""

from collections import Counter
from collections.abc import Iterable, Mapping

from ..dialects.function import main_function
from ..engines.executable import build_executable
from ..engines.native.host import host_cpu, usable_cpus
from ..engines.plan import Step
from ..engines.runner import FixedRunner, Runner
from ..engines.trace import Trace
from ..errors import Error
from ..kernels.arrays import Array
from ..rewrites.driver import apply_rules
from ..rewrites.library import RULES
from ..rewrites.rule import Context
from ..targets.files import TargetSource, load_target
from .feeds import Signature, is_lowered
from .graph import Graph, InputShapes, Source, load
from .options import disabled_names, one_of


class Program:
    """A compiled model, which specializes itself to the shapes that it is run on.

    Several threads may run it at once.
    """

    def __init__(
        self, signature: Signature, runner: Runner | FixedRunner, applied: Mapping[str, int]
    ) -> None:
        self._signature, self._runner, self._applied = signature, runner, Counter(applied)
        types = list(signature.inputs.values())
        static = all(type.static_shape is not None for type in types)
        self._latest = runner.prepare(types) if static else Trace()

    @property
    def plan(self) -> list[Step]:
        """The steps for the shapes last compiled or run."""
        return self._latest.plan

    @property
    def applied(self) -> dict[str, int]:
        """How many times each rule fired on the way to those steps."""
        return dict(self._applied + self._latest.applied)

    def run(self, feeds: Mapping[str, Array]) -> dict[str, Array]:
        """The outputs by name, in the model's order. The arrays are the caller's."""
        return dict(zip(self._signature.outputs, self._run(feeds, Trace()), strict=True))

    def profile(self, feeds: Mapping[str, Array]) -> list[float]:
        """Run once, and return the seconds that each step of the plan took."""
        trace = Trace(timed=True)
        self._run(feeds, trace)
        return trace.seconds

    def _run(self, feeds: Mapping[str, Array], trace: Trace) -> list[Array]:
        outputs = self._runner.run(self._signature.arrange(feeds), trace)
        self._latest = trace
        return outputs


def _program(graph: Graph, engine: str, threads: int, context: Context) -> Program:
    function = main_function(graph.module)
    if is_lowered(function):
        runner = FixedRunner(build_executable(function, engine, threads))
        return Program(Signature.of(function), runner, graph.applied)
    applied = Counter(graph.applied) + apply_rules(graph.module, RULES.values(), context).applied
    runner = Runner(function.body.block, engine, host_cpu().machine(threads), context)
    return Program(Signature.of(function), runner, applied)


def compile(
    source: Source,
    *,
    target: TargetSource = "cpu",
    engine: str = "native",
    threads: int | None = None,
    input_shapes: InputShapes | None = None,
    disable: Iterable[str] = (),
) -> Program:
    """Compile a model for `engine`, "native" or "numpy".

    `threads` defaults to the CPUs that the process may use. `disable` names rules, routes or
    passes. Dims that `input_shapes` leaves open are fixed by each run.
    """
    one_of("engine", engine, ("native", "numpy"))
    if threads is not None and (type(threads) is not int or not 1 <= threads <= 1024):
        raise Error(f"threads must be a whole number from 1 to 1024, not {threads!r}")
    context = Context(disabled_names(disable), load_target(target))
    graph = load(source, input_shapes=input_shapes)
    return _program(graph, engine, threads or usable_cpus(), context)
