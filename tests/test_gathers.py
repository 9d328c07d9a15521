"""GatherElements and GatherND as kernels, on tables in any layout."""

import npuc
import numpy as np
import pytest
from builder import Builder
from kernel_checks import ENGINES, assert_engine, check

pytestmark = pytest.mark.usefixtures("verified_lowering")


def tables(g):
    """Three of shape [3, 4, 10]: dense, transposed and reversed."""
    backwards = g.Slice(g.input(3, 4, 10), [-1], [-11], [2], [-1])
    return g.input(3, 4, 10), g.Transpose(g.input(10, 4, 3)), backwards


def test_gathers_by_elements_and_by_tuples_run_natively():
    g = Builder()

    def indices(*shape, dtype=np.int64):
        return g.input(value=g.ints(shape, -3, 3, dtype))

    outputs = []
    for x in tables(g):
        outputs.append(g.GatherElements(x, indices(3, 2, 19, dtype=np.int32), axis=-1))
        outputs.append(g.GatherElements(x, indices(5, 4, 9), axis=0))
        outputs.append(g.GatherND(x, indices(2, 5, 2)))
        outputs.append(g.GatherND(x, indices(3, 9, 2), batch_dims=1))
    outputs.append(g.GatherND(g.input(value=g.normal(3, 4) > 0), indices(2)))
    assert {step.engine for step in check(g, *outputs)} == {"native"}


@pytest.mark.parametrize("engine", ENGINES)
def test_a_coordinate_beyond_its_own_axis_is_an_error(engine):
    g = Builder()
    x, indices = g.input(5, 2), g.input(value=[[0, 1]])
    program = npuc.compile(g.model(g.GatherND(x, indices)), engine=engine)
    assert_engine(program, engine)
    with pytest.raises(npuc.Error, match="out of range for an axis of 2"):
        program.run(g.feeds | {indices: np.array([[0, 2]])})
