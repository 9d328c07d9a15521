"""Non-maximum suppression of more boxes than are compared at once."""

import npuc
import numpy as np
import pytest
from builder import Builder, reference


@pytest.mark.parametrize("limit", [0, 1, 130, 1000])
@pytest.mark.parametrize("overlap", [0.0, 0.3, 1.0])
def test_many_boxes(limit, overlap):
    g = Builder()
    boxes = g.normal(2, 500, 4)
    boxes[:, ::50, 2:] = boxes[:, ::50, :2]  # These have no area.
    settings = np.int64([limit]), np.float32([overlap]), np.float32([-1])
    model = g.model(g.NonMaxSuppression(g.input(value=boxes), g.input(2, 3, 500), *settings))
    (got,) = npuc.compile(model, engine="numpy").run(g.feeds).values()
    (want,) = reference(model, g.feeds).values()
    np.testing.assert_array_equal(got, want, strict=True)
