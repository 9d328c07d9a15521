"""What a program is compiled from: a model, and the options."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, NamedTuple, cast

import numpy as np

from ..engines import cache
from ..engines.collector import COLLECTOR
from ..engines.lock import compiling
from ..engines.native.host import host_cpu
from ..engines.tuning import store
from ..errors import Error
from ..extensions import Plugin, only_plugins
from ..limits import check_goal
from .snapshots import Snapshot

if TYPE_CHECKING:  # The compiler takes longer to import than a cached program takes to load.
    from .compiled import Compiled
    from .graph import Graph
    from .input_shapes import InputShapes


@dataclass(frozen=True)
class Options:
    """Saved programs hold these as JSON, by these names."""

    target: str
    target_file: str
    """The text of a target that is not shipped."""
    engine: str
    threads: int
    disable: Iterable[str]
    round_activations: bool
    optimize_for: str = "time"
    arena_bytes: int | None = None

    def __post_init__(self) -> None:
        if self.engine not in ("native", "numpy"):
            raise Error(f"unknown engine {self.engine!r}; choose from native, numpy")
        if type(self.threads) is not int or not 1 <= self.threads <= 1024:
            raise Error(f"threads must be a whole number from 1 to 1024, not {self.threads!r}")
        if type(self.round_activations) is not bool:
            raise Error(f"round_activations must be True or False, not {self.round_activations!r}")
        check_goal(self.optimize_for, self.arena_bytes)


class Cut(NamedTuple):
    """The options of `load`."""

    input_shapes: InputShapes | None = None
    outputs: Iterable[str] | None = None


@dataclass(frozen=True)
class Recipe:
    model: Snapshot
    cut: Cut
    options: Options
    plugins: tuple[Plugin, ...] = ()
    """Those that were loaded at the start. Legs that are compiled later see the same."""

    @cached_property
    def key(self) -> str | None:
        """Its place in the cache, if it has one. No key could cover all that a plugin reads."""
        if self.plugins or not cache.capacity() or self.model.digest is None:
            return None
        return cache.key_of(
            self.model.digest, self.cut, self.options, host_cpu().identity, self._tuned
        )

    @cached_property
    def _tuned(self) -> bytes:
        """Read once, so that the key and every leg agree."""
        is_native = self.options.engine == "native"
        return store.read(host_cpu(), self.options.threads) if is_native else b""

    def graph(self) -> Graph:
        from .graph import load

        with only_plugins(self.plugins):
            return load(self.model.source(), **self.cut._asdict())

    def open(self) -> Compiled:
        """Ready to compile each leg once a run needs it."""
        with compiling(), only_plugins(self.plugins):
            from ..engines.leg_compiler import compile_segment
            from . import compiler

            COLLECTOR.catch_up()
            context = compiler.context_of(self.options)
            machine = compiler.host_machine(self.options)
            tuned = partial(compile_segment, winners=store.decode(self._tuned))
            return compiler.compile_graph(self.graph(), machine, context, tuned)

    def compile(self) -> Compiled:
        with compiling(), only_plugins(self.plugins):
            compiled = self.open()
            compiled.runner.prepare()
        return compiled


def plain(option: object) -> Any:
    """A copy in built-in collections, whose `repr` can be a cache key. Checking it comes later."""
    if isinstance(option, np.ndarray):
        return option.tolist()
    if isinstance(option, Mapping):
        return {name: plain(item) for name, item in cast("Mapping[Any, Any]", option).items()}
    if isinstance(option, Iterable) and not isinstance(option, str):
        return [*cast("Iterable[Any]", option)]
    return option
