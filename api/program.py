"""`compile`, and the `Program` that it returns."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import partial
from io import BytesIO
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

import numpy as np

from ..engines import cache
from ..engines.collector import without_collector
from ..engines.native.host import host_cpu, usable_cpus
from ..engines.native.stored import fetch_program, store_program
from ..engines.plan import Step
from ..engines.trace import Trace
from ..errors import Error
from ..formats.files import reading
from ..kernels.arrays import Array
from ..targets import SHIPPED
from .cached import CachedRunner, fetch_interface, store_interface
from .feeds import Signature

if TYPE_CHECKING:  # The compiler takes longer to import than a cached program takes to load.
    from ..engines.runner import Runner
    from ..targets.files import TargetSource
    from .compiler import Compiled
    from .graph import InputShapes, Source

_EXTERNAL_DATA = b"\n\x08location"
"""In every model that refers to other files, whose changes its own bytes would not show."""


class Program:
    """A compiled model, which runs at any shapes that the model takes.

    Several threads may run it at once.
    """

    def __init__(
        self,
        signature: Signature,
        runner: Runner | CachedRunner,
        applied: Counter[str],
    ) -> None:
        self._signature, self._runner, self._applied = signature, runner, applied
        self._latest = Trace()
        runner.prepare(self._latest)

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


def signature_of(program: Program) -> Signature:
    """For the commands, which make up inputs without opening the model."""
    return program._signature  # pyright: ignore[reportPrivateUsage]


def compile(
    source: Source,
    *,
    target: TargetSource = "cpu",
    engine: str = "native",
    threads: int | None = None,
    input_shapes: InputShapes | None = None,
    disable: Iterable[str] = (),
    round_activations: bool = False,
) -> Program:
    """Compile a model for `engine`, "native" or "numpy".

    `threads` defaults to the CPUs that the process may use. `disable` names rules, routes or
    passes. Dims that `input_shapes` leaves open are fixed by each run. `round_activations` lets
    products with compressed weights round their other factor to int8, for speed.
    """
    if engine not in ("native", "numpy"):
        raise Error(f"unknown engine {engine!r}; choose from native, numpy")
    if threads is not None and (type(threads) is not int or not 1 <= threads <= 1024):
        raise Error(f"threads must be a whole number from 1 to 1024, not {threads!r}")
    if type(round_activations) is not bool:
        raise Error(f"round_activations must be True or False, not {round_activations!r}")
    shapes, disabled = _plain(input_shapes), _plain(disable)
    options = _Options(
        target, engine, threads or usable_cpus(), shapes, disabled, round_activations
    )
    if not isinstance(source, str | PathLike) or not options.may_cache(path := Path(source)):
        return Program(*options.compile(source))
    return _through_cache(path, options)


def _plain(option: object) -> Any:
    """A copy in built-in collections, whose `repr` can be a cache key. Checking it comes later."""
    if isinstance(option, np.ndarray):
        return option.tolist()
    if isinstance(option, Mapping):
        return {name: _plain(item) for name, item in cast("Mapping[Any, Any]", option).items()}
    if isinstance(option, Iterable) and not isinstance(option, str):
        return [*cast("Iterable[Any]", option)]
    return option


@dataclass(frozen=True)
class _Options:
    target: TargetSource
    engine: str
    threads: int
    input_shapes: InputShapes | None
    disable: Iterable[str]
    round_activations: bool

    def may_cache(self, path: Path) -> bool:
        shipped = isinstance(self.target, str) and self.target in SHIPPED
        is_onnx = path.suffix.lower() == ".onnx" and path.is_file()
        return self.engine == "native" and shipped and is_onnx and cache.capacity() > 0

    @without_collector()
    def compile(self, source: Source, content: bytes | None = None) -> Compiled:
        """`content`, if given, is what the file `source` held when it was read."""
        from ..dialects.function import main_function
        from ..engines.native.instructions import instruction_set
        from . import compiler
        from .graph import Graph, load

        context = compiler.context_for(
            self.target, self.disable, round_activations=self.round_activations
        )
        if content is not None:
            from ..formats.onnx.importer import read_onnx

            source = Graph(read_onnx(BytesIO(content), str(source)))
        graph = load(source, input_shapes=self.input_shapes)
        del source  # Its weights go as soon as the rules have replaced them.
        function = main_function(graph.module)
        declared = compiler.signature_of(function)
        machine = instruction_set(host_cpu()).machine(self.threads, self.engine)
        compiled = compiler.compile_graph(graph, machine, context)
        return compiled._replace(signature=declared)


def _through_cache(path: Path, options: _Options) -> Program:
    with reading(path) as stream:
        content = stream.read()
    if _EXTERNAL_DATA in content:
        return Program(*options.compile(path))
    key = cache.key_of(content, options, host_cpu().identity)
    if (interface := fetch_interface(key)) and (stored := fetch_program(cache.key_of(key))):
        signature, applied = interface
        runner = CachedRunner(stored, partial(options.compile, path, content))
        return Program(signature, runner, applied)
    compiled = options.compile(path, content)
    store_interface(key, compiled.signature, compiled.applied)
    store_program(cache.key_of(key), compiled.runner)
    return Program(*compiled)
