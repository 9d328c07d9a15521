"""Which kernel runs an op. Layout and dispatch both ask here, so they cannot disagree."""

from collections.abc import Callable, Set
from math import prod
from typing import NamedTuple

import numpy as np
from xdsl.dialects.builtin import StringAttr
from xdsl.ir import Operation

from ..dialects import nn, npu
from ..dialects.attributes import declare
from ..dialects.names import escape, unescape
from ..dialects.tensor_types import Value, exact_shape, extents, type_of
from ..kernels.arrays import F16, F32, Ints
from ..kernels.extents import Extent
from ..kernels.reduce import reduced_image
from .target import Target
from .winograd import winograd_outputs

_REFUSAL = declare("npu.refused", str)
_LEAST_ZA_SIDE = 4


class Unsupported(Exception):
    """No kernel takes the op. The message says why."""


def require_kernel_operands(op: Operation) -> None:
    """What every kernel needs: known extents, no empty tensor, and types that CPUs compute in."""
    for value in (*op.operands, *op.results):
        type = type_of(value)
        if type.shape is None or None in type.shape:
            raise Unsupported(f"the shape {type} is not known")
        if 0 in type.shape:
            raise Unsupported(f"{type} is empty")
        if type.dtype.kind not in "biuf" or type.dtype.isbuiltin != 1:
            raise Unsupported(f"no kernel takes {type.dtype.name}")


def require_wide_accumulator(op: Operation) -> None:
    """Sums are kept in the operands' own type, which a narrow one would not survive."""
    require_kernel_operands(op)
    if (element := type_of(op.operands[0]).dtype).itemsize < 4:
        raise Unsupported(f"no kernel accumulates in {element.name}")


def _require_product(op: Operation) -> None:
    """Products of float16 add up in float32."""
    is_half = type_of(op.operands[0]).dtype == F16
    (require_kernel_operands if is_half else require_wide_accumulator)(op)


def require_integer_kernel(op: Operation, target: Target) -> None:
    require_kernel_operands(op)
    if target.quantized and (reason := target.refusal(op)):
        raise Unsupported(reason)


def _is_depthwise(op: nn.Conv) -> bool:
    features, channels = extents(op.w)[:2]
    return channels == 1 and (op.group > 1 or features == 1)


def _has_taps(op: nn.Conv) -> bool:
    return op.group > 1 or max(extents(op.w)[2:]) > 1


CONV_ROUTES: dict[str, Callable[[nn.Conv], bool]] = {
    "depthwise": _is_depthwise,
    "igemm": _has_taps,  # Reads patches where they lie.
    "gemm": lambda op: op.group == 1,  # Copies patches into a matrix, unless they are one pixel.
}
SME2 = "sme2"
"""The form of `depthwise` and of `gemm` that keeps its sums in the ZA array of Arm's SME2."""
ROUTES = frozenset({"winograd", SME2, *CONV_ROUTES})
"""The routes that a user can switch off."""


class ConvRoute(NamedTuple):
    name: str
    winograd: int = 0
    streams: bool = False
    """Whether it takes its SME2 form."""


def conv_route(op: nn.Conv, weights: Value, target: Target, disabled: Set[str]) -> ConvRoute:
    """The first route that supports `op`, given the `weights` that its kernel would get."""
    _require_product(op)
    # Winograd's transforms pay only in a CPU's vector code.
    transforms = "winograd" not in disabled and not target.keeps_codes
    if transforms and (outputs := winograd_outputs(op, weights)):
        return ConvRoute("winograd", outputs)
    able = [route for route, supports in CONV_ROUTES.items() if supports(op)]
    for route in able:
        if route not in disabled:
            return ConvRoute(route)
    raise Unsupported(f"every route that supports it is switched off: {', '.join(able)}")


def streams(op: nn.Conv | nn.MatMul | nn.Gemm, route: str) -> bool:
    """Whether SME2 supports `op`, which would otherwise take `route`."""
    if any(type_of(operand).dtype != F32 for operand in op.operands):
        return False
    shape = exact_shape(op.out)
    if not isinstance(op, nn.Conv):
        a, b = (exact_shape(factor) for factor in (op.a, op.b))
        if min(len(a), len(b)) < 2:
            return False
        return _fill_za(prod(shape[:-1]) if len(b) == 2 else shape[-2], shape[-1])
    features, _, *kernel = extents(op.w)
    if route == "depthwise":
        return kernel == [3, 3] and features == op.group and _fill_za(features)
    return route == "gemm" and max(kernel) == 1 and _fill_za(prod(shape) // features, features)


def _fill_za(*sides: Extent) -> bool:
    """Whether they may cover the smallest tile of ZA. Less would not repay the change of mode."""
    return all(not isinstance(side, int) or side >= _LEAST_ZA_SIDE for side in sides)


def matmul_route(op: Operation, disabled: Set[str]) -> str:
    _require_product(op)
    if "gemm" in disabled:
        raise Unsupported("every route that supports it is switched off: gemm")
    return "gemm"


def sum_route(codes: Value, axes: Ints, target: Target) -> str:
    """An NPU adds up a small image of bytes as one window of its pooling unit."""
    image = reduced_image(extents(codes), axes) if target.quantized else None
    if image is None or type_of(codes).dtype.itemsize > 1:
        return "reduce"
    _, height, width, _ = image
    fits = target.allows(nn.AveragePool, kernel_height=height, kernel_area=height * width)
    return "window" if fits else "reduce"


def gather_route(op: nn.Gather, target: Target) -> str:
    """An NPU's gather unit, if it has one, takes all but a slice or a plain repeat of each cell."""
    if not target.quantized or not target.has(nn.Gather):
        return "gather"
    indices = nn.constant_value(op.indices)
    if indices is None:
        return "lookup"
    extent = extents(op.x)[op.axis]
    repeats = np.array_equal(indices, np.arange(extent).repeat(indices.size // extent))
    is_one_run = (np.diff(indices.reshape(-1) % extent) == 1).all()
    return "gather" if repeats or is_one_run else "lookup"


def set_refusal(op: Operation, reason: str) -> None:
    """Note in the IR why `op` falls back to something slower; its step in the plan will say so."""
    if isinstance(op, npu.Kernel):
        op.properties["reason"] = op.fields["reason"].codec.encode(reason)
    else:
        op.attributes[_REFUSAL] = StringAttr(escape(reason))


def refusal(op: Operation) -> str | None:
    if isinstance(op, npu.Kernel):
        return op.reason
    note = op.attributes.get(_REFUSAL)
    return unescape(note.data) if isinstance(note, StringAttr) else None
