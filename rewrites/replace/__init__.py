"""Rules that trade an op that the target cannot run for another that it can."""

from . import arithmetic, einsum, geometry, movement, units

MODULES = (arithmetic, einsum, geometry, units, movement)
