"""What speech models ask for that ONNX's own node tests do not."""

import npuc
import numpy as np
from builder import Builder
from kernel_checks import check


def test_stft_takes_a_real_signal_without_its_last_axis():
    g = Builder()
    check(g, g.STFT(g.input(2, 40, declared=["N", "T"]), 5, g.positive(8), 8))


def test_the_faint_bins_of_a_flat_frame_keep_a_phase():
    g = Builder()
    window = np.hanning(21)[:20].astype(np.float32)
    x = g.input(value=np.linspace(0.01, 0.2, 50, dtype=np.float32).repeat(20).reshape(50, 20))
    (spectrum,) = npuc.compile(g.model(g.STFT(x, 5, window, 20))).run(g.feeds).values()
    assert spectrum.any(axis=-1).all()
