"""`compile`, and the `Program` that it returns."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache
from threading import Lock

from ..dialects.function import main_function
from ..dialects.tensor_types import Tensor
from ..engines.executable import Executable, build_executable
from ..engines.native.host import host_cpu, usable_cpus
from ..engines.plan import Step
from ..errors import Error
from ..kernels.arrays import Array, Ints
from ..lowering.pipeline import lower
from ..rewrites.driver import apply_rules
from ..rewrites.library import RULES
from ..rewrites.refine import refine_types, set_type
from ..rewrites.rule import Context
from .feeds import Signature, is_lowered
from .graph import Graph, InputShapes, Source, load
from .options import disabled_names, one_of

_KEPT_SHAPES = 16


class Program:
    """A compiled model. It specializes itself to the input shapes that it is run on."""

    def __init__(self, graph: Graph, engine: str, threads: int, context: Context) -> None:
        self._module, self._engine, self._context = graph.module, engine, context
        self._machine = host_cpu().machine(threads)
        if engine == "numpy":
            self._machine = replace(self._machine, vector_bytes=0)
        self._signature = Signature.of(main_function(graph.module))
        self._graph_rules = Counter(graph.applied)
        self._graph_rules += apply_rules(self._module, RULES.values(), context).applied
        self._specialized = lru_cache(_KEPT_SHAPES)(self._specialize)
        self._lock = Lock()
        self.plan: list[Step] = []
        """The steps for the shapes last compiled or run."""
        self.applied = dict(self._graph_rules)
        """How many times each rule fired on the way to those steps."""
        shapes = [type.static_shape for type in self._signature.inputs.values()]
        if None not in shapes:
            self._executable([shape for shape in shapes if shape is not None])

    def run(self, feeds: Mapping[str, Array]) -> dict[str, Array]:
        """The outputs by name, in the model's order. The arrays are the caller's."""
        inputs = self._signature.arrange(feeds)
        outputs = self._executable([x.shape for x in inputs]).run(inputs)
        return dict(zip(self._signature.outputs, outputs, strict=True))

    def profile(self, feeds: Mapping[str, Array]) -> list[float]:
        """Run once, and return the seconds that each step of the plan took."""
        inputs, seconds = self._signature.arrange(feeds), list[float]()
        self._executable([x.shape for x in inputs]).run(inputs, seconds)
        return seconds

    def _executable(self, shapes: Sequence[Ints]) -> Executable:
        with self._lock:
            executable, self.applied = self._specialized(tuple(shapes))
            self.plan = list(executable.plan)
        return executable

    def _specialize(self, shapes: Sequence[Ints]) -> tuple[Executable, dict[str, int]]:
        module, applied = self._module.clone(), self._graph_rules.copy()
        function = main_function(module)
        if not is_lowered(function):
            for arg, type, shape in zip(
                function.args, self._signature.inputs.values(), shapes, strict=True
            ):
                set_type(arg, Tensor(type.dtype, shape))
            refine_types(function)
            applied += apply_rules(module, RULES.values(), self._context).applied
            applied += lower(module, self._machine, self._context)
        return build_executable(function, self._engine, self._machine.threads), dict(applied)


def compile(
    source: Source,
    *,
    target: str = "cpu",
    engine: str = "native",
    threads: int | None = None,
    input_shapes: InputShapes | None = None,
    disable: Iterable[str] = (),
) -> Program:
    """Compile a model for `engine`, "native" or "numpy".

    `threads` defaults to the CPUs that the process may use. `disable` names rules, routes or
    passes. Dims that `input_shapes` leaves open are fixed by each run.
    """
    one_of("target", target, ("cpu",))
    one_of("engine", engine, ("native", "numpy"))
    if threads is not None and (type(threads) is not int or not 1 <= threads <= 1024):
        raise Error(f"threads must be a whole number from 1 to 1024, not {threads!r}")
    context = Context(disabled_names(disable))
    return Program(
        load(source, input_shapes=input_shapes), engine, threads or usable_cpus(), context
    )
