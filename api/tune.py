"""`tune`, and what it reports."""

import math
import signal
import threading
from collections.abc import Callable, Generator, Iterable, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace

from ..dialects import loop
from ..dialects.function import main_function
from ..engines import cache
from ..engines.leg_compiler import SegmentCompiler
from ..engines.native.host import host_cpu
from ..engines.runner import Runner
from ..engines.tuning import store
from ..engines.tuning.confirmation import Confirmation, Verdict
from ..engines.tuning.search import Site, search, sites_of
from ..engines.tuning.timing import Stopwatch
from ..engines.tuning.trial_model import TrialModel
from ..errors import Error, reporting_limits
from ..kernels.arrays import Array
from ..kernels.extents import evaluate
from ..lowering.passes import ApplyTuning
from ..lowering.tuned_schedules import shape_of, summed_by
from ..targets.files import TargetSource
from .compiler import compile_graph, context_of, host_machine
from .graph import Source
from .input_shapes import InputShapes
from .program import recipe_for
from .random_feeds import random_feeds


@dataclass(frozen=True)
class TunedOp:
    """The tile ops of a model that share one schedule."""

    op: str
    route: str
    precision: str
    nodes: tuple[str, ...]
    """Of the first of those steps."""
    steps: int
    shape: tuple[int, ...]
    summed: tuple[int, ...]
    """The extents of the axes that it sums over."""
    tried: int
    default: str
    best: str | None
    """The fastest that was found for one step by itself, whether or not it was kept."""
    default_alone_ms: float | None
    best_alone_ms: float | None
    before: str
    """The default, or the winner of an earlier search."""
    after: str
    before_ms: float
    """Of all its steps, within the model."""
    after_ms: float


@dataclass(frozen=True)
class Tuning:
    """What `tune` found. The times are medians of whole runs."""

    ops: Sequence[TunedOp]
    """The slowest first."""
    before_ms: float
    after_ms: float
    reason: str | None
    """Why nothing was kept."""
    interrupted: bool


@reporting_limits()
def tune(
    source: Source,
    *,
    seconds: float = 60,
    feeds: Mapping[str, Array] | None = None,
    target: TargetSource = "cpu",
    threads: int | None = None,
    input_shapes: InputShapes | None = None,
    outputs: Iterable[str] | None = None,
    disable: Iterable[str] = (),
    round_activations: bool = False,
) -> Tuning:
    """Search for faster schedules, and keep them where `compile` finds them.

    `seconds` includes compiling and confirming. The model is timed on `feeds`, and on random values
    for the inputs that they leave out. The other options are those of `compile`.
    """
    stopwatch = Stopwatch()
    began = stopwatch.now()
    if type(seconds) not in (int, float) or not 0 < seconds < math.inf:
        raise Error(f"seconds must be a positive number, not {seconds!r}")
    if not isinstance(feeds, Mapping | None):  # pyright: ignore[reportUnnecessaryIsInstance]
        raise Error(f"feeds must map input names to arrays, not be a {type(feeds).__name__}")
    recipe = recipe_for(
        source, target, "native", threads, input_shapes, outputs, disable, round_activations
    )
    context, machine = context_of(recipe.options), host_machine(recipe.options)
    if ApplyTuning.name in context.disabled:
        raise Error(f"with {ApplyTuning.name} disabled, there is nothing to tune")
    store.check_writable()
    stored = store.decode(store.read(host_cpu(), machine.threads))

    def open_model(compile_segment: SegmentCompiler) -> tuple[Runner, Sequence[Array]]:
        graph = recipe.graph()
        if loop.is_lowered(main_function(graph.module)):
            raise Error("`loop` IR runs as it is written; tune the model that it came from")
        completed = random_feeds(graph, feeds)
        signature, _, runner, _ = compile_graph(graph, machine, context, compile_segment)
        return runner, signature.arrange(completed)

    with cache.bypassed():  # Hundreds of losers would push out what is of use.
        confirmation = Confirmation(open_model, stored, seconds, stopwatch)
        sites = sites_of(confirmation.old, confirmation.step_seconds, stopwatch)
        overhead = stopwatch.now() - began + confirmation.seconds
        with _noting_ctrl_c() as is_interrupted:
            if not sites:
                verdict = confirmation.refusal("no native step has a schedule to tune")
            elif overhead >= seconds:
                reason = f"compiling and confirming alone take {overhead:.1f} s; give it more time"
                verdict = confirmation.refusal(reason)
            else:
                search(sites, stored, seconds - overhead, stopwatch, is_interrupted)
                verdict = confirmation.judge(sites)
    if verdict.kept:
        store.add(host_cpu(), machine.threads, {site.key: site.best for site in verdict.kept})
    ops = [_tuned_op(site, confirmation.old, verdict) for site in sites]
    before, after = verdict.seconds
    return Tuning(ops, before * 1e3, after * 1e3, verdict.reason, is_interrupted())


@contextmanager
def _noting_ctrl_c() -> Generator[Callable[[], bool]]:
    """The first is only noted. A second does what it did before."""
    pressed, usual = threading.Event(), signal.getsignal(signal.SIGINT)
    if not callable(usual) or threading.current_thread() is not threading.main_thread():
        yield pressed.is_set
        return

    def note(*_: object) -> None:
        pressed.set()
        signal.signal(signal.SIGINT, usual)

    signal.signal(signal.SIGINT, note)
    try:
        yield pressed.is_set
    finally:
        signal.signal(signal.SIGINT, usual)


def _tuned_op(site: Site, model: TrialModel, verdict: Verdict) -> TunedOp:
    step, symbols = model.steps[site.steps[0]].plan, site.alone.symbols
    is_kept, alone = site in verdict.kept, site.alone_seconds
    before, after = (float(times[site.steps].sum()) * 1e3 for times in verdict.step_seconds)

    def text(winner: loop.Schedule) -> str:
        """With the tile's sizes at the timed shapes, as their formulas can fill lines."""
        schedule = site.spelled_out(winner)
        sized = replace(schedule, tile=tuple(evaluate(size, symbols) for size in schedule.tile))
        return str(loop.ScheduleAttr(sized)).removeprefix("#loop.schedule<").removesuffix(">")

    return TunedOp(
        op=site.op.name,
        route=step.route,
        precision=step.precision,
        nodes=step.nodes,
        steps=len(site.steps),
        shape=tuple(evaluate(extent, symbols) for extent in shape_of(site.op)),
        summed=tuple(evaluate(extent, symbols) for extent in summed_by(site.op)),
        tried=site.tried,
        default=text(site.default),
        best=alone and text(site.best),
        default_alone_ms=alone and alone[0] * 1e3,
        best_alone_ms=alone and alone[1] * 1e3,
        before=text(site.first),
        after=text(site.best if is_kept else site.first),
        before_ms=before,
        after_ms=after if is_kept else before,
    )
