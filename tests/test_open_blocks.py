"""Blocks of pixels move natively at any height and width."""

import npuc
import numpy as np
import onnx.parser
import pytest
from builder import assert_matches, reference


def shuffle(op):
    return onnx.parser.parse_model(f"""
        <ir_version: 9, opset_import: ["": 17]>
        shuffle (float[n, 8, h, w] x) => (float[n, ?, ?, ?] y) {{ y = {op}(x) }}""")


@pytest.mark.parametrize(
    "op",
    [
        "SpaceToDepth<blocksize=2>",
        "DepthToSpace<blocksize=2>",
        'DepthToSpace<blocksize=2, mode="CRD">',
    ],
)
def test_blocks_move_natively(op):
    program = npuc.compile(model := shuffle(op))
    for shape in (1, 8, 4, 6), (3, 8, 2, 2), (2, 8, 10, 34), (0, 8, 2, 4), (1, 8, 0, 4):
        feeds = {"x": np.random.default_rng(0).random(shape, np.float32)}
        assert_matches(program.run(feeds), reference(model, feeds))
        assert {step.engine for step in program.plan} <= {"native"}


def test_a_partial_block_is_refused():
    program = npuc.compile(shuffle("SpaceToDepth<blocksize=2>"))
    with pytest.raises(npuc.Error, match="node 'y'"):
        program.run({"x": np.ones((1, 8, 5, 4), np.float32)})
