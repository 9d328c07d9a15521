"""The `loop` dialect: buffers, loops over tiles, and the tile ops that both engines run."""

from xdsl.ir import Dialect

from ..definition import ops_of
from .buffers import Alloc, Constant, Layout, ViewOp, layout_of, memref
from .compressed import Compressed, CompressedDot, CompressedMatMul
from .counters import For, Loop, Parallel, Rowwise, trip_count
from .scalar_region import is_expressible
from .statement import Assert, Call, Step, Yield
from .tiles import Accumulating, Copy, Depthwise, Map, MatMul, Reduce, TileOp
from .view import View

DIALECT = Dialect("loop", ops_of("loop"), [])
