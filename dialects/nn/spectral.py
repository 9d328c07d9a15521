"""Fourier transforms, their windows and the mel scale. A last axis of 2 holds complex numbers."""

from collections.abc import Sequence
from dataclasses import KW_ONLY
from math import log1p, tau

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ...kernels.arrays import F32, F64, I64, Array, DType, widen
from ..definition import op
from ..tensor_data import TensorData
from ..tensor_op import check
from ..tensor_types import Dim, Shape, Tensor, Value, dtype, shape, tensor
from .arithmetic import Add, Div, Mul, Sub
from .base import NN, constant, constant_like, constant_value
from .casts import cast
from .composite import Composite
from .elementary import Cos
from .extents import reshape
from .filling import Range
from .kinds import Kind
from .onnx_node import OnnxNode
from .onnx_spelling import Spelling
from .partial_values import known_dims
from .shapes import (
    as_extents,
    check_order,
    check_scalars,
    floor_divided,
    minus,
    normalize_axis,
    plus,
    same_dim,
    single_int,
    times,
)


def _count(array: Array, what: str) -> int:
    count = single_int(array, what)
    check(count > 0, f"{what} must be positive, not {count}")
    return count


def _known_count(value: Value, what: str) -> Dim:
    if (array := constant_value(value)) is not None:
        return _count(array, what)
    count, *others = known_dims(value) or [None]
    check(not others, f"{what} must be a single number")
    check_order(1, count, f"{what} must be positive, not {count}")
    return count


def _bins(length: Dim, onesided: bool) -> Dim:
    return plus(floor_divided(length, 2), 1) if onesided else length


def _check_signal(dims: Shape) -> None:
    parts = len(dims) >= 2 and (dims[-1] in (1, 2) or not isinstance(dims[-1], int))
    check(parts, "the last axis must hold a real or a complex number")


def _signal(x: Array) -> Array:
    _check_signal(x.shape)
    x = widen(x)
    return x[..., 0] if x.shape[-1] == 1 else x[..., 0] + 1j * x[..., 1]


def _spectrum(signal: Array, length: int, axis: int, onesided: bool) -> Array:
    check(not (onesided and np.iscomplexobj(signal)), "a one-sided spectrum needs a real signal")
    return _parts((np.fft.rfft if onesided else np.fft.fft)(signal, length, axis))


def _parts(z: Array) -> Array:
    return np.stack([np.real(z), np.imag(z)], axis=-1)


@op("nn.dft", onnx="DFT")
class DFT(NN):
    """The discrete Fourier transform along `axis`, of `x` cut or padded to `dft_length`."""

    x: Value
    dft_length: Value | None = None
    axis: Value | None = None
    _: KW_ONLY
    inverse: bool = False
    onesided: bool = False

    @property
    def gives_reals(self) -> bool:
        return self.inverse and self.onesided

    def resolve(self, axis: Array | None, dims: Shape) -> tuple[int, Dim]:
        """The axis, and the length of the signal unless `dft_length` says otherwise."""
        at = normalize_axis(-2 if axis is None else single_int(axis, "the axis"), len(dims))
        check(at < len(dims) - 1, "the last axis is not a signal axis")
        if not self.gives_reals:
            return at, dims[at]
        return at, times(minus(dims[at], 1), 2)

    def infer(self) -> Tensor:
        element, x = Kind.FLOATS.checked(dtype(self.x)), shape(self.x)
        if x is None:
            return tensor(element, None)
        _check_signal(x)
        parts, axis = 1 if self.gives_reals else 2, constant_value(self.axis)
        if axis is None and self.axis is not None:
            return tensor(element, [*[None] * (len(x) - 1), parts])
        at, length = self.resolve(axis, x)
        if self.dft_length is not None:
            length = _known_count(self.dft_length, "dft_length")
        bins = _bins(length, self.onesided and not self.inverse)
        return tensor(element, [*x[:at], bins, *x[at + 1 : -1], parts])

    def compute(self, x: Array, dft_length: Array | None, axis: Array | None) -> Array:
        at, natural = self.resolve(axis, x.shape)
        length = _count(np.asarray(natural) if dft_length is None else dft_length, "dft_length")
        if self.gives_reals:
            y = np.fft.irfft(_signal(x), length, at)[..., None]
        elif self.inverse:
            y = _parts(np.fft.ifft(_signal(x), length, at))
        else:
            y = _spectrum(_signal(x), length, at, self.onesided)
        return y.astype(x.dtype, copy=False)

    @classmethod
    def from_onnx(cls, node: OnnxNode) -> Sequence[Value]:
        if node.opset < 20 and len(node.inputs) < 3:
            return node.build(cls, axis=constant(1, I64)).results
        return super().from_onnx(node)

    def to_onnx(self, opset: int) -> Sequence[Spelling]:
        node = Spelling.of(self, "DFT")
        if opset < 20 and self.axis is None:  # The default was 1.
            node.inputs[2] = TensorData.of(np.array(-2, I64))
        return [node]


@op("nn.stft", onnx="STFT")
class STFT(NN):
    """The Fourier transform of each frame of `signal[batch, time, 1 or 2]`.

    A real signal may lack the last axis: PyTorch exports it so, and ONNX Runtime takes it.
    """

    signal: Value
    frame_step: Value
    window: Value | None = None
    frame_length: Value | None = None
    _: KW_ONLY
    onesided: bool = True

    def infer(self) -> Tensor:
        signal = shape(self.signal) or (None, None, None)
        signal = (*signal, 1) if len(signal) == 2 else signal
        check(len(signal) == 3, f"expected a signal of rank 2 or 3, got {len(signal)}")
        _check_signal(signal)
        batch, time, _ = signal
        length = time if self.window is None and self.frame_length is None else None
        if self.frame_length is not None:
            length = _known_count(self.frame_length, "frame_length")
        if self.window is not None and (window := shape(self.window)) is not None:
            check(len(window) == 1, "the window must be a vector")
            length = same_dim(length, window[0], "frame_length against the window")
        step, frames = _known_count(self.frame_step, "frame_step"), None
        check_order(length, time, f"a frame of {length} does not fit a signal of {time}")
        if step is not None:
            frames = floor_divided(plus(minus(time, length), step), step)
        element = Kind.FLOATS.checked(dtype(self.signal))
        return tensor(element, [batch, frames, _bins(length, self.onesided), 2])

    def compute(self, x: Array, step: Array, window: Array | None, stated: Array | None) -> Array:
        length = x.shape[1] if window is None else len(window)
        length = length if stated is None else _count(stated, "frame_length")
        # In float32, a faint bin of a flat frame rounds to 0, and vocoders take its phase by 0 / 0.
        signal = _signal(np.atleast_3d(x).astype(F64))
        frames = sliding_window_view(signal, length, axis=1)[:, :: _count(step, "frame_step")]
        frames = frames if window is None else frames * widen(window)
        return _spectrum(frames, length, -1, self.onesided).astype(x.dtype, copy=False)


class CosineWindow(Composite):
    """A sum of cosines at `size` points; a window that is not `periodic` is symmetric."""

    size: Value
    _: KW_ONLY
    periodic: bool = True
    output_datatype: DType = F32

    def coefficients(self) -> Sequence[float]:
        """The weight of `cos(k * phase)`, from k = 0 on."""
        raise NotImplementedError

    def infer(self) -> Tensor:
        check_scalars(size=self.size)
        return tensor(self.output_datatype, as_extents(known_dims(self.size)) or [None])

    def expand(self) -> Sequence[Value]:
        size = cast(reshape(self.size), F64 if self.output_datatype == F64 else F32)
        zero, one = constant_like(size, 0), constant_like(size, 1)
        turns = Div(Range(zero, size, one).out, size if self.periodic else Sub(size, one).out).out
        level, *weights = self.coefficients()
        total = constant_like(size, level)
        for k, weight in enumerate(weights, start=1):
            wave = Cos(Mul(turns, constant_like(size, k * tau)).out).out
            total = Add(total, Mul(wave, constant_like(size, weight)).out).out
        return [cast(total, self.output_datatype)]


@op("nn.hann_window", onnx="HannWindow")
class HannWindow(CosineWindow):
    """`0.5 - 0.5 cos(phase)`"""

    def coefficients(self) -> Sequence[float]:
        return 0.5, -0.5


@op("nn.hamming_window", onnx="HammingWindow")
class HammingWindow(CosineWindow):
    """`alpha - beta cos(phase)`"""

    _: KW_ONLY
    alpha: float = 0.54
    beta: float = 0.46

    def coefficients(self) -> Sequence[float]:
        return self.alpha, -self.beta

    @classmethod
    def from_onnx(cls, node: OnnxNode) -> Sequence[Value]:
        if node.opset < 29:
            return node.build(cls, alpha=25 / 46, beta=21 / 46).results
        return super().from_onnx(node)

    def to_onnx(self, opset: int) -> Sequence[Spelling]:
        if opset < 29 and (self.alpha, self.beta) == (25 / 46, 21 / 46):
            return [Spelling.of(self, "HammingWindow", alpha=None, beta=None)]
        return [Spelling.of(self, "HammingWindow", since=29)]


@op("nn.blackman_window", onnx="BlackmanWindow")
class BlackmanWindow(CosineWindow):
    """`0.42 - 0.5 cos(phase) + 0.08 cos(2 phase)`"""

    def coefficients(self) -> Sequence[float]:
        return 0.42, -0.5, 0.08


@op("nn.mel_weight_matrix", onnx="MelWeightMatrix")
class MelWeightMatrix(NN):
    """Triangular filters that take a one-sided spectrum to bins evenly spaced in mels."""

    num_mel_bins: Value
    dft_length: Value
    sample_rate: Value
    lower_edge_hertz: Value
    upper_edge_hertz: Value
    _: KW_ONLY
    output_datatype: DType = F32

    def infer(self) -> Tensor:
        rows = _bins(_known_count(self.dft_length, "dft_length"), onesided=True)
        return tensor(self.output_datatype, [rows, _known_count(self.num_mel_bins, "num_mel_bins")])

    def compute(self, mels: Array, dft_length: Array, rate: Array, *edges: Array) -> Array:
        count, length = _count(mels, "num_mel_bins"), _count(dft_length, "dft_length")
        lowest, highest = (log1p(max(float(edge.item()), 0) / 700) for edge in edges)
        hertz: Array = 700 * np.expm1(np.linspace(lowest, highest, count + 2, endpoint=False))
        corners: Array = (length + 1) * hertz // _count(rate, "sample_rate")
        check(0 <= corners[0] <= corners[-1] <= length // 2 + 1, "the edges exceed the spectrum")
        left, peak, right = corners[:-2], corners[1:-1], corners[2:]
        bins: Array = np.arange(length // 2 + 1)[:, None]
        slopes = np.where(
            bins < peak, (bins - left) / (peak - left), (right - bins) / (right - peak)
        )
        return np.where(bins == peak, 1, np.maximum(slopes, 0)).astype(self.output_datatype)
