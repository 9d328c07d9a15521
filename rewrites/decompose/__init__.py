"""Rules that spell out, in simpler ops, an op that the target cannot run."""

from . import arithmetic, composites, convolutions, patches, recurrent, strides, windows

MODULES = (composites, arithmetic, convolutions, windows, patches, strides, recurrent)
