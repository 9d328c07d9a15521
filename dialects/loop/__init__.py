"""The `loop` dialect: buffers, loops over tiles, and the tile ops that both engines run."""

from xdsl.ir import Dialect

from ..definition import ops_of
from .axes import Axis, merged
from .buffers import Alloc, Constant, Iota, ReadOnly, Sizes, ViewOp
from .builder import Builder, building_before, erase, erase_unused, replacing
from .clip import Clip
from .compressed import Compressed, CompressedDot, CompressedMatMul
from .conditional import Conditional, If, While
from .counters import For, Loop, Parallel, Rowwise, trip_count
from .layout import Layout, layout_of, memref, static
from .scalar_region import is_expressible
from .schedule import Schedule, ScheduleAttr
from .statement import Assert, Call, Computation, Step, Yield
from .tiles import Accumulating, Copy, Depthwise, Map, MatMul, Product, Reduce, TileOp
from .verifier import is_lowered, verify_at, verify_function
from .view import View

DIALECT = Dialect("loop", ops_of("loop"), [ScheduleAttr])
