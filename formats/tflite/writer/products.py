"""Convolutions, pools and matrix products."""

from math import prod

import numpy as np

from ....dialects import nn
from ....dialects.quant.grid import Grid
from ....dialects.tensor_types import Value, extents
from ....errors import Error
from ....kernels.arrays import Array, Ints, integer_range, is_float
from ....kernels.windows import Window
from .constants import Constant, filter_and_bias
from .flatbuffer import SCHEMA
from .movement import padded, sliced
from .operands import Operands, all_but, natural
from .subgraph import Subgraph, Tensor
from .views import Frame, View

_SAME, _VALID = SCHEMA.Padding.SAME, SCHEMA.Padding.VALID
_LONGEST_PADDED_STRIDE = 3
"""With a longer one, an Ethos-U takes only VALID."""


def image_frame(x: Value) -> Frame:
    """NHWC. A signal is an image of one row."""
    match len(extents(x)):
        case 3:
            return Frame(((0,), (), (2,), (1,)))
        case 4:
            return Frame(((0,), (2,), (3,), (1,)))
        case rank:
            raise Error(f"TFLite Micro slides no window over {rank - 2} axes")


def _planar(window: Window | None) -> Window:
    assert window is not None
    if len(window.kernel) == 2:
        return window
    kernel, strides, dilations = (1, *window.kernel), (1, *window.strides), (1, *window.dilations)
    return Window(kernel, strides, dilations, (0, *window.before), (0, *window.after))


def pads_same(window: Window, cells: Ints) -> bool:
    """Whether TFLite's SAME puts the windows where `window` has them."""
    slid = window.output_extents(cells)
    axes = zip(cells, slid, window.strides, window.spans, window.before, strict=True)
    return all(
        new == -(-old // stride) and before == max((new - 1) * stride + span - old, 0) // 2
        for old, new, stride, span, before in axes
    )


def _slide(
    graph: Subgraph, x: Tensor, window: Window, fill: float = 0, *, same: bool | None = None
) -> tuple[Tensor, dict[str, int]]:
    """`x`, padded unless SAME or VALID does that, and the options that slide `window` over it."""
    cells = x.shape[1:3]
    axes = zip(cells, window.output_extents(cells), window.strides, window.spans, strict=True)
    totals = [(new - 1) * stride + span - old for old, new, stride, span in axes]
    borders = [(b, max(total - b, 0)) for b, total in zip(window.before, totals, strict=True)]
    same = max(window.strides) <= _LONGEST_PADDED_STRIDE if same is None else same
    same = same and any(map(any, borders)) and pads_same(window, cells)
    x = x if same else padded(graph, x, [(0, 0), *borders, (0, 0)], fill)
    axes = zip(x.shape[1:3], window.spans, window.strides, strict=True)
    down, across = (1 if not same and extent == span else stride for extent, span, stride in axes)
    return x, {"Padding": _SAME if same else _VALID, "StrideH": down, "StrideW": across}


def _grids(
    held: Operands, builtin: str, op: nn.NN, weights: Constant, axis: int
) -> list[Grid] | list[None]:
    """Those of the result and the input of a product."""
    if weights.channel_scales(axis) is None:
        return [None, None]
    return held.integer_grids(builtin, op.out, op.operands[:1])


def _bias(held: Operands, bias: Value | None) -> Constant | None:
    return None if bias is None else held.known(bias, "the bias")


def _planar_kernel(weights: Array) -> Array:
    return weights if weights.ndim == 4 else weights[:, :, None]


def write_conv(op: nn.Conv, held: Operands) -> None:
    graph, frame = held.graph, image_frame(op.x)
    window, (features, depth, *_) = _planar(op.window), extents(op.w)
    is_depthwise = depth == 1 and op.group > 1
    builtin, axis = ("DEPTHWISE_CONV_2D", 3) if is_depthwise else ("CONV_2D", 0)
    perm = (1, 2, 3, 0) if is_depthwise else (0, 2, 3, 1)
    weights = held.known(op.w, "the weights").map(lambda w: _planar_kernel(w).transpose(perm))
    to, grid = _grids(held, builtin, op, weights, axis)
    x, options = _slide(graph, held.get(op.x, frame, grid), window)
    options |= {"DilationHFactor": window.dilations[0], "DilationWFactor": window.dilations[1]}
    if is_depthwise:
        options["DepthMultiplier"] = features // op.group
        version = 2 if max(window.dilations) > 1 else 1
    else:
        version = 6 if op.group > 1 else 1
    inputs = [x, *filter_and_bias(graph, weights, axis, _bias(held, op.bias), grid)]
    shape, options = frame.shape(extents(op.out)), options | held.activation(op)
    y = graph.emit(builtin, inputs, shape, to, like=x, version=version, **options)
    held.define(op.out, y, frame)


def write_conv_transpose(op: nn.ConvTranspose, held: Operands) -> None:
    graph, frame, window = held.graph, image_frame(op.x), _planar(op.window)
    # Zeros in the kernel stand for its dilation, and for cells that it does not reach.
    axes = zip(window.spans, window.strides, window.after, strict=True)
    kernel = tuple(max(span - min(after, 0), stride) for span, stride, after in axes)

    def as_filter(weights: Array) -> Array:
        taps = _planar_kernel(weights).transpose(1, 2, 3, 0)
        wide = np.zeros((len(taps), *kernel, taps.shape[3]), taps.dtype)
        (height, width), (down, across) = window.spans, window.dilations
        wide[:, :height:down, :width:across] = taps
        return wide

    weights = held.known(op.w, "the weights").map(as_filter)
    to, grid = _grids(held, "TRANSPOSE_CONV", op, weights, 0)
    x, shape = held.get(op.x, frame, grid), frame.shape(extents(op.out))
    axes = list(zip(x.shape[1:3], window.strides, kernel, strict=True))
    crops = tuple((taps - stride) // 2 for _, stride, taps in axes)
    same = window.before == crops and shape[1:3] == tuple(n * stride for n, stride, _ in axes)
    whole = shape if same else (shape[0], *((n - 1) * s + taps for n, s, taps in axes), shape[3])
    taps, bias = filter_and_bias(graph, weights, 0, _bias(held, op.bias), grid)
    y = graph.emit(
        "TRANSPOSE_CONV",
        [graph.ints(whole), taps, x, bias],
        whole,
        to,
        like=x,
        Padding=_SAME if same else _VALID,
        StrideH=window.strides[0],
        StrideW=window.strides[1],
    )
    starts = (0, 0, 0, 0) if same else (0, *window.before, 0)
    kept = [range(start, start + count) for start, count in zip(starts, shape, strict=True)]
    held.define(op.out, sliced(graph, y, kept), frame)


def write_pool(op: nn.MaxPool | nn.AveragePool, held: Operands) -> None:
    graph, frame, window = held.graph, image_frame(op.x), _planar(op.window)
    if max(window.dilations) > 1 or any(y.uses for y in op.results[1:]):
        raise Error("TFLite's pools have neither dilations nor indices")
    if isinstance(op, nn.MaxPool):
        builtin, grid = "MAX_POOL_2D", held.common_grid("MAX_POOL_2D", op.out, [op.x])
        x = held.get(op.x, frame, grid)
        lowest = -np.inf if is_float(x.dtype) else integer_range(x.dtype)[0]
        x, options = _slide(graph, x, window, grid.bounds[0] if grid else lowest)
    else:
        builtin = "AVERAGE_POOL_2D"
        _, grid = held.integer_grids(builtin, op.out, [op.x])
        skips_padding = bool((op.divisors(extents(op.x)[2:]) < prod(window.kernel)).any())
        x, options = _slide(graph, held.get(op.x, frame, grid), window, same=skips_padding)
    options |= {"FilterHeight": window.kernel[0], "FilterWidth": window.kernel[1]}
    y = graph.emit(builtin, [x], frame.shape(extents(op.out)), None, like=x, version=1, **options)
    held.define(op.out, y, frame)


def write_gemm(op: nn.Gemm, held: Operands) -> None:
    """Lowering has left only a Gemm with constant weights, no factors and a vector of biases."""
    graph, (rows, depth) = held.graph, extents(op.a)
    weights = held.known(op.b, "the weights").map(lambda w: w if op.transB else w.T)
    view = held.views[op.a]
    columns = view.positions() - depth * np.arange(rows)[:, None]
    if (columns == columns[0]).all():  # The weights follow a flattened image, which need not move.
        weights = weights.map(lambda w: w[:, np.argsort(columns[0])])
        view = View.of(view.tensor, view.shape)
    to, grid = _grids(held, "FULLY_CONNECTED", op, weights, 0)
    in_place = len(view.runs) < 2 and view.tensor.shape[-1:] == (depth,)
    x = view.tensor if in_place else view.laid_out(graph, (0, 1), (rows, depth))
    inputs = [
        graph.converted(x, grid),
        *filter_and_bias(graph, weights, 0, _bias(held, op.c), grid),
    ]
    options = held.activation(op)
    y = graph.emit("FULLY_CONNECTED", inputs, extents(op.out), to, like=None, version=1, **options)
    held.define(op.out, y, natural(op.out))


def write_matmul(op: nn.MatMul, held: Operands) -> None:
    """Lowering has given both operands two axes or more."""
    rank = len(extents(op.out))
    a, b = ((1,) * (rank - len(extents(x))) + extents(x) for x in op.operands)
    kinds = all_but([rank - 2, rank - 1, *(i for i in range(rank) if a[i] != b[i])], a, b)
    frame = Frame.of(tuple(range(rank)), kinds, 3)
    swapped = Frame((*frame.groups[:-2], frame.groups[-1], frame.groups[-2]))
    # The kernel wants the summed axis last, and would otherwise transpose a copy.
    adjoint = op.b in held.constants or held.views[op.b].order[-1] == len(extents(op.b)) - 2
    to, *grids = held.integer_grids("BATCH_MATMUL", op.out, op.operands)
    inputs = [
        held.get(op.a, frame, grids[0]),
        held.get(op.b, swapped if adjoint else frame, grids[1]),
    ]
    y = held.graph.emit("BATCH_MATMUL", inputs, frame.shape(extents(op.out)), to, AdjY=adjoint)
    held.define(op.out, y, frame)
