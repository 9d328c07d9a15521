"""Programs that come from the disk cache, for as long as it has their shapes."""

from collections import Counter
from collections.abc import Callable, Sequence
from functools import lru_cache
from threading import Lock
from typing import TYPE_CHECKING

from ..dialects.tensor import Tensor, from_label, to_label
from ..engines import cache
from ..engines.executable import KEPT_SHAPES
from ..engines.fixed_runner import FixedRunner
from ..engines.native.stored import fetch_program, store_program
from ..engines.run_time_types import run_time_type
from ..engines.trace import Trace
from ..kernels.arrays import Array, dtype_named
from .feeds import Signature

if TYPE_CHECKING:
    from ..engines.runner import Runner
    from .compiler import Compiled


def store_interface(key: str, signature: Signature, applied: Counter[str]) -> None:
    inputs = {
        name: (type.dtype.name, type.shape and [*map(to_label, type.shape)])
        for name, type in signature.inputs.items()
    }
    header = inputs, list(signature.defaults), signature.outputs, applied
    cache.store(key, header, list(signature.defaults.values()))


def fetch_interface(key: str) -> tuple[Signature, Counter[str]] | None:
    if (entry := cache.fetch(key)) is None:
        return None
    (inputs, defaulted, outputs, applied), defaults = entry
    types = {
        name: Tensor(dtype_named(element), None if shape is None else tuple(map(from_label, shape)))
        for name, (element, shape) in inputs.items()
    }
    return Signature(types, dict(zip(defaulted, defaults, strict=True)), outputs), Counter(applied)


class CachedRunner:
    """Calls `open_graph`, once, only if it meets shapes that the cache lacks."""

    def __init__(self, key: str, open_graph: Callable[[], "Compiled"]) -> None:
        self._key, self._open_graph = key, open_graph
        self._for_types = lru_cache(KEPT_SHAPES)(self._find)
        self._lock = Lock()

    def specialized(self, inputs: Sequence[Tensor]) -> "FixedRunner | Runner":
        with self._lock:
            return self._for_types(tuple(inputs))

    def run(self, inputs: Sequence[Array], trace: Trace) -> list[Array]:
        return self.specialized([*map(run_time_type, inputs)]).run(inputs, trace)

    def _find(self, inputs: tuple[Tensor, ...]) -> "FixedRunner | Runner":
        key = cache.key_of(self._key, inputs)
        if stored := fetch_program(key):
            return stored
        graph = self._open_graph()
        self._open_graph = lambda: graph  # Lets go of the file's bytes.
        runner = graph.runner.specialized(inputs)
        if isinstance(runner, FixedRunner):
            store_program(key, runner)
        return runner
