"""Rules that spell out, in simpler ops, an op that the target cannot run."""

from . import arithmetic, composites, convolutions, recurrent, strides, windows

MODULES = (composites, arithmetic, convolutions, windows, strides, recurrent)
