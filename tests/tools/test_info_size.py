"""The parameters that `npuc info` counts are those of the file."""

import json

import onnx
import pytest
from npuc.tools.cli import main

MODEL = """
<ir_version: 7, opset_import: ["": 10]>
g (float[2, 3] x) => (float[1, 2, 3] y) <float[3] w = {1, 2, 3}> {
    a = Mul(x, w)
    k = Constant<value = float[2, 1] {1, 2}>()
    b = Add(a, k)
    c = Clip<min = 0.0, max = 6.0>(b)
    y = Unsqueeze<axes = [0]>(c)
}
"""


@pytest.mark.parametrize(("flags", "count"), [([], 5), (["--output-tensor", "a"], 3)])
def test_attributes_are_no_parameters(tmp_path, capsys, flags, count):
    onnx.save(onnx.parser.parse_model(MODEL), tmp_path / "m.onnx")
    assert main(["info", str(tmp_path / "m.onnx"), "--json", *flags]) == 0
    assert json.loads(capsys.readouterr().out)["size"][0]["parameters"] == count
