"""The type that a program specializes to, for a value that it meets."""

from ..dialects.tensor import UNKNOWN, Tensor
from ..kernels.arrays import Array

_NOT_NUMBERS = "OSUT"
"""NumPy's kinds of object and string."""


def run_time_type(value: Array) -> Tensor:
    """Unknown for what only foreign ops read: strings, sequences, and optionals without a value."""
    numeric = hasattr(value, "dtype") and value.dtype.kind not in _NOT_NUMBERS
    return Tensor(value.dtype, value.shape) if numeric else Tensor(UNKNOWN, None)
