"""Rules that change no computation, but mark what the quantizer must treat as one."""

from . import activations, formulas, scales

MODULES = (formulas, activations, scales)
"""Larger groups come first, since an op can be in only one."""
