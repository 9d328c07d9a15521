"""`compile`, and the `Program` that it returns."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from copy import deepcopy
from os import PathLike
from typing import TYPE_CHECKING

from ..engines import cache
from ..engines.executable import KEPT_SHAPES, Again
from ..engines.lock import COMPILING
from ..engines.native.host import check_runs_native_code, usable_cpus
from ..engines.plan import Step
from ..engines.runner import NeedsCompiler
from ..engines.trace import TimedTrace, Trace
from ..errors import blaming, reporting_limits
from ..extensions import active_plugins, only_plugins
from ..formats import bundle
from ..formats.files import as_path, reading, writing
from ..kernels.arrays import Array
from ..targets import SHIPPED
from .compiled import Compiled, Metadata, TensorInfo
from .feeds import Signature
from .plugins import load_installed
from .program_file import from_bundle, to_bundle
from .recipe import Cut, Options, Recipe, plain
from .snapshots import snapshot_of

if TYPE_CHECKING:  # The compiler takes longer to import than a cached program takes to load.
    from ..targets.files import TargetSource
    from .graph import Source
    from .input_shapes import InputShapes


class Program:
    """A compiled model, which runs at any shapes that the model takes.

    Several threads may run it at once, and it can be pickled.
    """

    @reporting_limits()
    def __init__(self, recipe: Recipe, compiled: Compiled | None = None) -> None:
        self._recipe = recipe
        if compiled is None and recipe.key:
            with COMPILING:
                compiled = cache.fetch(recipe.key)
        self._compiled = compiled or recipe.compile()
        self._signature, self._description, self._runner, self._applied = self._compiled
        self._latest = self._runner.first_steps()
        self._repeats: dict[object, tuple[Trace, Again]] = {}
        """Runs that can be done again without a check, by how their feeds lay in memory."""
        self._resizable: tuple[list[object], Trace] | None = None
        """The latest of those that can take other extents, with the kinds of its feeds."""
        self._update_cache()

    @property
    def inputs(self) -> dict[str, TensorInfo]:
        """The type of each input by name, in the model's order."""
        return dict(self._description.inputs)

    @property
    def outputs(self) -> dict[str, TensorInfo]:
        """The type of each output by name, in the model's order."""
        return dict(self._description.outputs)

    @property
    def metadata(self) -> Metadata:
        return deepcopy(self._description.metadata)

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
        try:
            return self._run_by_name(feeds)
        except Exception:
            with reporting_limits():  # Around the run, it would cost as much as a small model.
                raise

    def _run_by_name(self, feeds: Mapping[str, Array]) -> dict[str, Array]:
        signature = self._signature
        inputs, form = signature.as_fed(feeds)
        repeat = self._repeats.get(form)
        if not repeat and form and len(feeds) == len(inputs) and (repeat := self._resized(inputs)):
            self._keep(form, *repeat)
        if repeat and (outputs := repeat[1](inputs)) is not None:
            self._latest = repeat[0]
            return dict(zip(signature.outputs, outputs))  # noqa: B905 (slow)
        arranged, trace = signature.arrange(feeds), Trace()
        outputs = self._run(arranged, trace)
        if form and trace.again and [*map(id, arranged)] == [*map(id, inputs)]:
            self._keep(form, trace, trace.again)
            if trace.resize and (kinds := signature.kinds(inputs)):
                self._resizable = kinds, trace
        return dict(zip(signature.outputs, outputs, strict=True))

    def _resized(self, inputs: Sequence[Array]) -> tuple[Trace, Again] | None:
        if self._resizable is None:
            return None
        kinds, trace = self._resizable
        again = trace.resize(inputs) if trace.resize and Signature.kinds(inputs) == kinds else None
        return (trace, again) if again else None

    def _keep(self, form: object, trace: Trace, again: Again) -> None:
        if len(self._repeats) >= KEPT_SHAPES:
            self._repeats.clear()
        self._repeats[form] = trace, again

    @reporting_limits()
    def profile(self, feeds: Mapping[str, Array]) -> list[float]:
        """Run once, and return the seconds that each step of the plan took."""
        self._run(self._signature.arrange(feeds), trace := TimedTrace())
        return trace.seconds

    @reporting_limits()
    def save(self, path: str | PathLike[str]) -> None:
        """Write one file, atomically, that `load_program` runs without the model."""
        pieces = bundle.encode(to_bundle(self._recipe, self._compiled))
        with writing(as_path(path)) as stream:
            stream.writelines(pieces)

    def __reduce__(self) -> tuple[Callable[[bytes], Program], tuple[bytes]]:
        return _unpickle, (b"".join(bundle.encode(to_bundle(self._recipe, self._compiled))),)

    def _run(self, inputs: Sequence[Array], trace: Trace) -> list[Array]:
        with only_plugins(self._recipe.plugins):
            return self._run_legs(inputs, trace)

    def _run_legs(self, inputs: Sequence[Array], trace: Trace) -> list[Array]:
        try:
            outputs = self._runner.run(inputs, trace)
        except NeedsCompiler:
            with COMPILING:
                if self._runner.compiler is None:
                    self._runner.take_over(self._recipe.open().runner)
            trace.clear()
            outputs = self._runner.run(inputs, trace)
        self._latest = trace
        if self._runner.has_grown:
            self._update_cache()
        return outputs

    def _update_cache(self) -> None:
        with COMPILING:
            has_grown, self._runner.has_grown = self._runner.has_grown, False
            if has_grown and self._recipe.key:
                cache.store(self._recipe.key, self._compiled)


def signature_of(program: Program) -> Signature:
    """For the commands, which make up inputs without opening the model."""
    return program._signature  # pyright: ignore[reportPrivateUsage]


@reporting_limits()
def compile(
    source: Source,
    *,
    target: TargetSource = "cpu",
    engine: str = "native",
    threads: int | None = None,
    input_shapes: InputShapes | None = None,
    outputs: Iterable[str] | None = None,
    disable: Iterable[str] = (),
    round_activations: bool = False,
    optimize_for: str = "time",
    arena_bytes: int | None = None,
) -> Program:
    """Compile a model for `engine`, "native" or "numpy", once for all the shapes that it takes.

    `threads` defaults to the CPUs that the process may use. `input_shapes` and `outputs` are those
    of `load`. `disable` names rules, routes or passes to switch off. `round_activations` lets
    products with compressed weights round their activations to int8, for speed.

    The arena is the memory that holds a run's intermediate tensors. `optimize_for="memory"` makes
    it as small as npuc can. `arena_bytes` is a budget for it, and an `Error` says if it cannot fit.
    """
    return Program(
        recipe_for(
            source,
            target,
            engine,
            threads,
            input_shapes,
            outputs,
            disable,
            round_activations,
            optimize_for,
            arena_bytes,
        )
    )


def recipe_for(
    source: Source,
    target: TargetSource,
    engine: str,
    threads: int | None,
    input_shapes: InputShapes | None,
    outputs: Iterable[str] | None,
    disable: Iterable[str],
    round_activations: bool,
    optimize_for: str = "time",
    arena_bytes: int | None = None,
) -> Recipe:
    load_installed()
    if engine == "native":
        check_runs_native_code()
    threads = usable_cpus() if threads is None else threads
    options = Options(
        *_spelled_out(target),
        engine,
        threads,
        plain(disable),
        round_activations,
        optimize_for,
        arena_bytes,
    )
    cut = Cut(plain(input_shapes), plain(outputs))
    return Recipe(snapshot_of(source, cut.outputs), cut, options, active_plugins())


def _spelled_out(target: TargetSource) -> tuple[str, str]:
    """Its name, and its file's text unless it is shipped."""
    if isinstance(target, str) and target in SHIPPED:
        return target, ""
    from ..targets.files import load_target

    loaded = load_target(target)
    return loaded.name, loaded.text


@reporting_limits()
def load_program(path: str | PathLike[str]) -> Program:
    """Open a file that `Program.save` wrote. It holds code that will run, so trust its source."""
    with reading(path := as_path(path)) as stream, blaming(str(path)):
        bundle.check(stream)
        return Program(*from_bundle(bundle.read(stream)))


def _unpickle(content: bytes) -> Program:
    return Program(*from_bundle(bundle.decode(content)))
