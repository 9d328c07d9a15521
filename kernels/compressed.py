"""Matrix products with weights that stay compressed."""

import numpy as np

from .arrays import F32, I8, U8, U32, Array
from .elementwise import evaluate
from .matmul import matmul
from .scalar import Formula, Scalar, argument, clamp, round_even, select

LARGEST_CODE = 127
"""What the largest magnitude in a block of rounded activations becomes."""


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


def activation_code(x: Scalar, peak: Scalar) -> Scalar:
    """`x` as int8, in a block whose largest magnitude is `peak`."""
    steps = clamp(round_even(x * (LARGEST_CODE / peak)), -LARGEST_CODE, LARGEST_CODE)
    # A block of zeros gives NaN here. So does a NaN or an infinity, which its step passes on.
    return select(steps.equals(steps), steps, 0).astype(I8)


def rounded_in_blocks(a: Array, block: int) -> Array:
    """The real values of `a` once each `block` along its last axis is rounded to int8."""
    *rows, depth = a.shape
    blocks = np.pad(a, [*[(0, 0)] * len(rows), (0, -depth % block)]).reshape(*rows, -1, block)
    x, peak = argument(0, F32), argument(1, F32)
    real = Formula.of(activation_code(x, peak).astype(F32) * (peak / LARGEST_CODE))
    (rounded,) = evaluate(real, [blocks, np.abs(blocks).max(-1, keepdims=True)])
    return rounded.reshape(*rows, -1)[..., :depth]


_EXCHANGES = {
    8: (),
    4: ((8, 0x0000FF00), (4, 0x00F000F0)),
    2: ((12, 0x0000F0F0), (6, 0x00CC00CC)),
}
"""A word's codes form a matrix, which is transposed by swapping masked bits with higher ones."""


def in_planes(words: Array, bits: int) -> Array:
    """Move the codes of 32-bit words, so that each run of four has one byte apiece."""
    moved, differing = words.astype(U32), np.empty(words.shape, U32)
    for distance, mask in _EXCHANGES[bits]:
        np.right_shift(moved, distance, out=differing)
        differing ^= moved
        differing &= mask
        moved ^= differing
        differing <<= distance
        moved ^= differing
    return moved


def dequantized_planes(a: Array, step: Array) -> Array:
    """Codes `a[..., G, W, P, 4]` as real `[..., G, W, F]`, in the order of `in_planes` fields."""
    return a.swapaxes(-2, -1).reshape(*a.shape[:-2], -1) * step[..., None, None]
