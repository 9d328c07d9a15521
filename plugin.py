"""What a plugin is written with, beside `npuc.rules`. See docs/plugins.md."""

from .dialects import loop, nn, npu, quant
from .dialects.definition import op
from .dialects.loop.schedule import Schedule
from .dialects.names import node_names
from .dialects.tensor_types import Tensor, Value, type_of
from .kernels import scalar
from .lowering.scheduling import set_schedule
from .lowering.to_loop.routes import route
from .rewrites.pipeline import Pass
from .rewrites.settings import context_of, machine_of
from .targets.emitters import Region, emitter

__all__ = [
    "Pass",
    "Region",
    "Schedule",
    "Tensor",
    "Value",
    "context_of",
    "emitter",
    "loop",
    "machine_of",
    "nn",
    "node_names",
    "npu",
    "op",
    "quant",
    "route",
    "scalar",
    "set_schedule",
    "type_of",
]
