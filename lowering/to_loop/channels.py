"""Writing an image channels-last, with more channels than it has if a kernel wants them."""

from ...dialects.loop import View
from ...kernels.scalar import Formula, Scalar, argument, constant
from .emitter import Emitter

_FEW_CHANNELS = 4


def are_planes(x: View, channels: object) -> bool:
    """Whether `x` has a few channels, which lie apart, as a model's input usually does."""
    is_few = isinstance(channels, int) and 1 < channels <= _FEW_CHANNELS
    return is_few and x.rank > 2 and x.strides[-2] == 1 and isinstance(x.shape[-1], int)


def fill_channels(
    emitter: Emitter, out: View, inputs: list[View], element: Scalar, fill: float = 0
) -> None:
    """`element` of `inputs` in the first channels of `out`, and `fill` in the rest."""
    x, *numbers = inputs
    present, channels, spare = x.shape[-1], out.shape[-1], constant(fill, element.dtype)
    if not are_planes(x, channels):
        emitter.map([out.slice(-1, 0, present)], inputs, Formula.of(element))
        if channels != present:
            emitter.map([out.slice(-1, present, channels - present)], [], Formula.of(spare))
        return
    # With an output for each channel, the vectors run along the rows of the planes.
    assert isinstance(present, int) and isinstance(channels, int)
    shared = [argument(present + i, view.dtype) for i, view in enumerate(numbers)]
    values = [Formula.of(element)(argument(i, x.dtype), *shared)[0] for i in range(present)]
    emitter.map(
        [out.pick(-1, i) for i in range(channels)],
        [*(x.pick(-1, i) for i in range(present)), *numbers],
        Formula.of(*values, *[spare] * (channels - present)),
    )
