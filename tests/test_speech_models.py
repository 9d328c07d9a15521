"""What speech models ask for that ONNX's own node tests do not."""

from builder import Builder
from kernel_checks import check


def test_stft_takes_a_real_signal_without_its_last_axis():
    g = Builder()
    check(g, g.STFT(g.input(2, 40, declared=["N", "T"]), 5, g.positive(8), 8))
