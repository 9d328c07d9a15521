"""A loop interchange: `npuc bench model.onnx --load examples/interchange.py`."""

from dataclasses import dataclass, replace

from npuc.plugin import Pass, loop, set_schedule
from xdsl.dialects.builtin import ModuleOp


@dataclass(frozen=True)
class InterchangeLoops(Pass):
    """Swap the two outermost loops of each matmul."""

    name = "interchange-loops"
    after = "choose-schedule"

    def run(self, module: ModuleOp) -> None:
        for op in module.walk():
            if isinstance(op, loop.MatMul) and len(op.shape) > 1:
                first, second, *rest = op.schedule.order or range(len(op.shape))
                set_schedule(op, replace(op.schedule, order=(second, first, *rest)))
