"""The epilogues of the `sme2` route."""

from collections.abc import Generator
from contextlib import contextmanager

from ...dialects import npu
from ...dialects.loop import View
from ...dialects.loop.streaming import is_streamable
from ...kernels.arrays import F32
from ...kernels.scalar import Formula, argument
from ...targets.routes import SME2
from .emitter import Emitter


@contextmanager
def fitting_route(
    op: npu.Kernel, emitter: Emitter, results: list[View], epilogue: Formula
) -> Generator[tuple[list[View], Formula]]:
    """The output and extras, and the epilogue, for the product that is built in this block.

    An epilogue that streaming mode cannot run on whole vectors follows as a map.
    """
    out, *extras = results
    is_dense = all(view.strides[-1] in (0, 1) for view in results)
    if op.route != SME2 or (is_dense and is_streamable(epilogue)):
        yield results, epilogue
        return
    sums = emitter.scratch(F32, out.shape)
    yield [sums], Formula.of(argument(0, F32))
    emitter.map([out], [sums, *extras], epilogue)
