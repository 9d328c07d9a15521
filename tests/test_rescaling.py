"""A fixed-point rescale gives the same integers in 32 bits as its formula does in 64."""

import npuc
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from kernel_checks import seeded
from npuc.engines.native.codegen import Generator

EDGES = [0, 1, -1, 2**30, -(2**30), 2**31 - 1, -(2**31)]


def rescaling(x, multipliers, shifts, to, zero):
    def tensor(array):
        return f"tensor<{'x'.join(map(str, array.shape))}xi{8 * array.itemsize}>"

    types, result = ", ".join(map(tensor, (x, multipliers, shifts))), tensor(x.astype(f"int{to}"))
    return f"""
        func.func @main(%x: {tensor(x)} {{nn.name = "x"}}) -> {result} {{
          %m = nn.constant <{multipliers.tolist()} : {tensor(multipliers)}>
          %s = nn.constant <{shifts.tolist()} : {tensor(shifts)}>
          %y = quant.fixed_rescale %x, %m, %s to = i{to} zero_point = {zero} double_round = true
            : ({types}) -> {result}
          func.return %y : {result}
        }}"""


def primitives_run(tmp_path, monkeypatch, x, *parameters):
    """Those of the native code, which must agree with the interpreter."""
    (path := tmp_path / "rescale.mlir").write_text(rescaling(x, *parameters))
    seen, write = set(), Generator._tile

    def watched(self, tile, count):
        seen.update(tile.formula.primitives)
        return write(self, tile, count)

    with monkeypatch.context() as patch:
        patch.setattr(Generator, "_tile", watched)
        results = [
            npuc.compile(npuc.load(path), engine=e).run({"x": x}) for e in ("native", "numpy")
        ]
    np.testing.assert_equal(*results)
    return seen


def test_any_shift_rounds_alike(tmp_path, monkeypatch):
    @seeded(20)
    @given(st.integers(0, 2**32), st.sampled_from([8, 32]), st.sampled_from([-128, 0, 5]),
           st.sampled_from([(np.int32, 32), (np.int32, 31), (np.int8, 9)]))  # fmt: skip
    def check(seed, to, zero, kind):
        rng, (dtype, least_shift) = np.random.default_rng(seed), kind
        x = rng.integers(-(2**31), 2**31, (64, 5)) >> rng.integers(0, 31, (64, 5))
        x[: len(EDGES)] = np.array(EDGES)[:, None]
        multipliers = np.int32([2**30, 2**31 - 1, 0, *rng.integers(0, 2**31, 2)])
        shifts = np.int8([least_shift + 1, least_shift, 62, *rng.integers(least_shift, 50, 2)])
        parameters = multipliers, shifts, to, zero if to == 8 else 0
        assert "high_product" in primitives_run(tmp_path, monkeypatch, x.astype(dtype), *parameters)

    check()


@pytest.mark.parametrize(
    ("multiplier", "to", "is_narrow"),
    [(2**30, 8, True), (2**31 - 1, 16, True), (300, 8, True), (200, 8, False), (2**30, 32, False)],
)
def test_a_shift_may_overflow_only_where_the_result_is_clamped(
    multiplier, to, is_narrow, tmp_path, monkeypatch
):
    shifts = np.int8([40, 32, 31, 29, 9, 2])
    values = [*EDGES, *(sign * 3**n for n in range(20) for sign in (1, -1))]
    x, multipliers = np.int32([values] * len(shifts)).T, np.int32([multiplier] * len(shifts))
    primitives = primitives_run(tmp_path, monkeypatch, x, multipliers, shifts, to, 0)
    assert ("high_product" in primitives) == is_narrow
