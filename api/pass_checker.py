"""Running a module after each pass, to name the pass and the rewrite that change its results."""

from bisect import bisect_left
from collections.abc import Callable, Mapping

from xdsl.dialects.builtin import ModuleOp

from ..dialects.function import main_function
from ..dialects.loop import is_lowered
from ..errors import Error
from ..kernels.arrays import Array
from ..rewrites.tally import counting_rewrites
from .compare import Comparison, compare
from .graph import Graph


class PassChecker:
    def __init__(self, module: ModuleOp, given: Mapping[str, Array], engine: str) -> None:
        """`engine` runs `loop` IR. Tensors are evaluated op by op."""
        self._original = self._last_good = module.clone()
        self._given = given
        self._engine = engine

    def remember(self, module: ModuleOp) -> None:
        """Before each pass, once its options are in the module."""
        self._last_good = module.clone()

    def check(
        self, module: ModuleOp, name: str, apply: Callable[[ModuleOp], None], rewrites: range
    ) -> None:
        """`apply` is the pass that has just run, and made the `rewrites` with these numbers."""
        if module.is_structurally_equivalent(self._last_good):
            return
        comparison = self._compare(module)
        if comparison.verdict == "not compared":
            raise Error(f"cannot check the results after {name}: {comparison.detail}")
        if comparison.verdict == "different":
            culprit = self._culprit(apply, rewrites)
            raise Error(f"{name} changes the results{culprit}: {comparison.detail}")

    def _compare(self, module: ModuleOp) -> Comparison:
        engine = self._engine if is_lowered(main_function(module)) else None
        with counting_rewrites():
            return compare(Graph(self._original), Graph(module), self._given, engine=engine)

    def _culprit(self, apply: Callable[[ModuleOp], None], rewrites: range) -> str:
        """Bisects for a rewrite with right results before it, and wrong ones after."""
        lasts: dict[int, str] = {}

        def is_wrong(limit: int) -> bool:
            module = self._last_good.clone()
            with counting_rewrites(limit) as tally:
                apply(module)
            lasts[limit] = tally.last
            return self._compare(module).verdict == "different"

        try:
            limit = bisect_left(range(len(rewrites) + 1), True, key=is_wrong) if rewrites else 0
        except Error:  # The pass cannot stop halfway.
            return ""
        if not 0 < limit <= len(rewrites):
            return ""
        return f" at rewrite {rewrites[limit - 1]}, {lasts[limit]}"
