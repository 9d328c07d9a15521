"""Which loops and branches can be one step of a segment, and the types that they then have."""

from collections.abc import Sequence
from math import prod

from xdsl.ir import Operation, Region

from ..dialects import nn
from ..dialects.nn.loops import scan_slices
from ..dialects.nn.partial_values import Measuring, known_elements
from ..dialects.tensor_types import Tensor, Value, dtype, exact_shape, static_shape, type_of
from ..kernels.arrays import BOOL, I64
from ..kernels.extents import Extent, evaluate, minimum, symbols_of
from ..limits import check_allocation
from ..rewrites.assumptions import Condition, Solver
from ..rewrites.matching import Miss, require
from .to_loop import has_lowering
from .to_npu import LOWERING_RULES

_MAX_LIGHT_OPS = 16
_MAX_MULTIPLY_ADDS = 1 << 24
_LIGHT = (nn.Elementwise, nn.Reshaping, nn.Transpose, nn.Constant, nn.Yield)
_STRUCTURE = (nn.If, nn.Loop, nn.Scan, Measuring)
_WITH_KERNELS = tuple({root for rule in LOWERING_RULES for root in rule.roots} - {nn.NN})


def may_be_one_step(op: nn.ControlFlow) -> bool:
    """One op without a tile form would take the whole step to the interpreter."""
    return all(map(_may_be_tiled, op.walk()))


def _may_be_tiled(op: Operation) -> bool:
    if isinstance(op, (*_LIGHT, *_STRUCTURE, *_WITH_KERNELS)):
        return True
    return isinstance(op, nn.NN) and (has_lowering(op) or type(op).expand is not nn.NN.expand)


def is_light(op: nn.If) -> bool:
    """Whether both sides cost little to compile, and to run on one thread."""
    inner = [each for region in op.regions for each in region.ops]
    work = [each for each in inner if not isinstance(each, nn.Constant | nn.Yield)]
    return len(work) <= _MAX_LIGHT_OPS and all(isinstance(each, _LIGHT) for each in work)


def require_small_body(op: nn.ControlFlow) -> None:
    """A step's loop runs on one thread. Much work gains more from threads than Python costs it."""
    work = sum(map(_multiply_adds, op.walk()))
    least = evaluate(work, dict.fromkeys(symbols_of(work), 1))
    require(least <= _MAX_MULTIPLY_ADDS, "an iteration is worth sharing between threads")


def _multiply_adds(op: Operation) -> Extent:
    if isinstance(op, nn.Conv):
        return prod(exact_shape(op.out)) * prod(exact_shape(op.w)[1:])
    if isinstance(op, nn.MatMul | nn.Gemm):
        depth = exact_shape(op.a)[0 if isinstance(op, nn.Gemm) and op.transA else -1]
        return prod(exact_shape(op.out)) * depth
    return 0


def argument_types(op: nn.ControlFlow, region: Region) -> list[Tensor]:
    """What `region` takes on the first iteration, given the operands of `op`."""
    if isinstance(op, nn.Loop):
        dims = (static_shape(value) or () for value in region.block.args[:2])
        return [*map(Tensor, (I64, BOOL), dims), *map(type_of, op.initial)]
    if isinstance(op, nn.Scan):
        _, slices = scan_slices(op.inputs, op.num_scan_inputs, op.scan_input_axes)
        return [*map(type_of, op.inputs[: -op.num_scan_inputs]), *slices]
    return []


def result_types(op: nn.If | nn.Loop | nn.Scan, solver: Solver) -> list[Tensor]:
    """Raises `Miss` unless they are known, and the same whichever way `op` runs."""
    op.inferred_types()
    if isinstance(op, nn.If):
        _require_scalars(op.condition)
        return _agreed(nn.yielded(op.then_branch), nn.yielded(op.else_branch), solver)
    if isinstance(op, nn.Loop):
        going, *results = nn.yielded(op.body)
        _require_scalars(op.trip_count, op.condition, going)
        carried = _agreed(op.initial, results, solver)
        pieces = results[len(carried) :]
        return carried + [_stacked(piece, _trips(op, solver), 0) for piece in pieces]
    results = nn.yielded(op.body)
    carried = _agreed(op.inputs[: -op.num_scan_inputs], results, solver)
    length = _length(op, solver)
    pieces = zip(results[len(carried) :], op.output_ways, strict=True)
    return carried + [_stacked(piece, length, axis) for piece, (axis, _) in pieces]


def _require_scalars(*values: Value | None) -> None:
    given = [static_shape(value) for value in values if value is not None]
    require(all(dims is not None and {*dims} <= {1} for dims in given), "it needs single numbers")


def _agreed(a: Sequence[Value], b: Sequence[Value], solver: Solver) -> list[Tensor]:
    def resolved(values: Sequence[Value]) -> list[Tensor]:
        return [Tensor(dtype(x), tuple(map(solver.resolved, exact_shape(x)))) for x in values]

    require(resolved(a) == resolved(b[: len(a)]), "its types vary")
    return resolved(a)


def _trips(op: nn.Loop, solver: Solver) -> Extent:
    (count,) = (op.trip_count and known_elements(op.trip_count)) or (None,)
    if count is None or not op.is_unconditional:
        raise Miss("data decides how much it stacks")
    return _positive(count, op, solver)


def _length(op: nn.Scan, solver: Solver) -> Extent:
    scanned = zip(op.inputs[-op.num_scan_inputs :], op.input_ways, strict=True)
    first, *others = (exact_shape(value)[axis] for value, (axis, _) in scanned)
    for length in others:
        require(not isinstance(length - first, int) or length == first, "the lengths differ")
        solver.equate(Condition(first, length, op))
    return _positive(first, op, solver)


def _positive(trips: Extent, op: Operation, solver: Solver) -> Extent:
    """Without a trip, nothing tells the shape of a slice."""
    require(not isinstance(trips, int) or trips > 0, "it never runs")
    solver.equate(Condition(minimum(trips, 1), 1, op))
    return solver.resolved(trips)


def _stacked(piece: Value, length: Extent, axis: int) -> Tensor:
    dims = list(exact_shape(piece))
    dims.insert(axis % (len(dims) + 1), length)
    stack = Tensor(dtype(piece), tuple(dims))
    check_allocation(stack.static_shape or (), stack.dtype.itemsize)
    return stack
