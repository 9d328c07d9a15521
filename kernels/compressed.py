"""Matrix products with weights that stay compressed."""

import numpy as np

from .arrays import F32, U8, Array
from .matmul import matmul


def unpack(words: Array, bits: int) -> Array:
    """The unsigned fields of each word along the last axis, the lowest first."""
    shifts = np.arange(0, 8 * words.itemsize, bits, dtype=words.dtype)
    fields = (words[..., None] >> shifts & (1 << bits) - 1).astype(U8)
    return fields.reshape(*words.shape[:-1], words.shape[-1] * shifts.size)


def pack(codes: Array, bits: int) -> Array:
    """The inverse of `unpack` for bytes. The last axis must fill them."""
    fields = codes.view(U8).reshape(*codes.shape[:-1], -1, 8 // bits)
    packed = np.zeros(fields.shape[:-1], U8)
    for position in range(8 // bits):
        packed |= (fields[..., position] & (1 << bits) - 1) << position * bits
    return packed


def compressed_matmul(
    a: Array, words: Array, scale: Array, zero: Array, bits: int, signed: bool
) -> Array:
    """`a[..., G, W, F]` with `words[G, W, N]` of F codes each; `scale` and `zero` are `[G, N]`."""
    *rows, groups, count, fields = a.shape
    weights = np.empty((groups, count, fields, words.shape[-1]), F32)
    bias = signed << bits - 1  # Flipping the sign bit adds this, and makes the code unsigned.
    words = words.view(f"u{words.itemsize}")
    for field in range(fields):
        weights[:, :, field] = words >> field * bits & (1 << bits) - 1 ^ bias
    weights -= (zero.astype(F32) + bias)[:, None, None]
    weights *= scale[:, None, None]
    return matmul(a.reshape(*rows, -1), weights.reshape(-1, words.shape[-1]))
