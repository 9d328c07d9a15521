"""Programs that come from the disk cache, for as long as it has their shapes."""

from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from threading import Lock
from typing import TYPE_CHECKING

from ..dialects.tensor import Tensor, from_label, to_label
from ..engines import cache
from ..engines.legs import NeedsCompiler
from ..engines.runner import Runner
from ..engines.trace import Trace
from ..kernels.arrays import Array, dtype_named
from .feeds import Signature

if TYPE_CHECKING:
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
    """Calls `open_graph`, once, only if it meets shapes that the cache has no code for."""

    def __init__(self, stored: Runner, open_graph: Callable[[], "Compiled"]) -> None:
        self._runner = stored
        self._open_graph: Callable[[], Compiled] | None = open_graph
        self._lock = Lock()

    def prepare(self, trace: Trace) -> None:
        self._runner.prepare(trace)

    def run(self, inputs: Sequence[Array], trace: Trace) -> list[Array]:
        with suppress(NeedsCompiler):
            return self._runner.run(inputs, trace)
        with self._lock:
            if self._open_graph:
                self._runner = self._open_graph().runner
                self._open_graph = None
        return self._runner.run(inputs, trace)
