"""Let an op write over an input that it reads position by position, if nothing needs it later."""

from collections import defaultdict
from dataclasses import replace

from xdsl.dialects.func import FuncOp

from ...dialects import loop
from ...dialects.function import returned
from ...dialects.loop import View
from ...dialects.loop.dependence import Access, accesses
from ...dialects.tensor_types import Value


def write_in_place(function: FuncOp) -> None:
    touches = defaultdict[Value, list[Access]](list)
    for access in accesses(function):
        touches[access.view.buffer].append(access)
    outputs = returned(function)

    def is_ours(buffer: Value) -> bool:
        alloc = buffer.owner
        is_shared = isinstance(alloc, loop.Alloc) and alloc.parent_op() is function
        return is_shared and buffer not in outputs

    steps = [op for op in function.body.ops if isinstance(op, loop.Step)]
    for op in (op for step in steps for op in step.body.ops if isinstance(op, loop.TileOp)):
        out = View.of(op.outs[0])
        if len(op.outs) > 1 or not is_ours(out.buffer) or touches[out.buffer][0].op is not op:
            continue
        for source in (View.of(value).buffer for value in op.arguments if value is not None):
            if source.type != out.buffer.type or not is_ours(source):
                continue
            reads = [
                replace(access.view, buffer=source) for access in touches[source] if access.op is op
            ]
            if touches[source][-1].op is op and reads == [replace(out, buffer=source)]:
                touches[source] += touches.pop(out.buffer)
                out.buffer.replace_all_uses_with(source)
                loop.erase_unused(out.buffer)
                break
