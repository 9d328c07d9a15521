"""Sizes beyond which npuc refuses a model. Each is well above what real models need."""

from math import prod

from .errors import Error

MAX_TENSOR_BYTES = 16 << 30
"""For any one tensor that a program computes, and for its arena."""
MAX_NESTING = 32
"""For subgraphs within subgraphs, and functions that call functions."""
MAX_INLINED_NODES = 1_000_000
"""For all the function bodies and subgraphs that importing one model goes through."""


def check_allocation(shape: tuple[int, ...], itemsize: int) -> None:
    if (size := prod(shape) * itemsize) > MAX_TENSOR_BYTES:
        raise Error(
            f"a tensor of shape {list(shape)} would take {size / 2**30:.3g} GiB; "
            f"the limit is {MAX_TENSOR_BYTES >> 30} GiB"
        )
