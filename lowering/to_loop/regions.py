"""The call of an NPU region, which takes and gives dense tensors."""

from ...dialects import npu
from ...dialects.loop import View
from ...dialects.tensor_types import Value, dtype, exact_shape
from .emitter import Emitter
from .movement import Lowerings, add_call


def _call_region(op: npu.CallRegion, emitter: Emitter) -> None:
    def dense(value: Value, view: View) -> View:
        return view if view.is_dense else emitter.buffer(dtype(value), exact_shape(value))

    with emitter.step(op, "copy"):
        given = [emitter.view(value) for value in op.inputs]
        wanted = [emitter.destination(value) for value in op.results]
        ins, outs = [*map(dense, op.inputs, given)], [*map(dense, op.results, wanted)]
        for source, copy in zip(given, ins, strict=True):
            if copy is not source:
                emitter.copy(copy, source)
    with emitter.step(op, "region", device="npu"):
        add_call(op, [*outs, *ins], emitter)
    with emitter.step(op, "copy"):
        for source, copy in zip(outs, wanted, strict=True):
            if copy is not source:
                emitter.copy(copy, source)


LOWERINGS: Lowerings = {npu.CallRegion: _call_region}
