"""Inputs that are not numeric tensors reach the foreign nodes that read them."""

import npuc
import npuc.backend
import numpy as np
import onnx
import pytest
from builder import assert_matches, reference

CASES = {
    "sequence": (
        "(seq(float[N]) x) => (float[?] y) { all = ConcatFromSequence<axis=0>(x) y = Relu(all) }",
        [np.float32([1, -2]), np.float32([3])],
    ),
    "strings": (
        "(string[N] x) => (float[N] y) { numbers = Cast<to=1>(x) y = Relu(numbers) }",
        np.array(["1.5", "-2"], object),
    ),
    "optional": ("(optional(float[N]) x) => (bool y) { y = OptionalHasElement(x) }", None),
    "made optional": (
        "(float[N] x) => (float[N] y) { maybe = Optional(x) y = OptionalGetElement(maybe) }",
        np.float32([1, -2]),
    ),
    "made empty": (
        "(float[N] x) => (bool y) { no = Optional<type=float[N]>() y = OptionalHasElement(no) }",
        np.float32([1, -2]),
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_from_a_model_a_file_the_cache_and_the_backend(case, tmp_path):
    text, x = CASES[case]
    model = onnx.parser.parse_model(f'<ir_version: 10, opset_import: ["": 18]> m {text}')
    want = reference(model, {"x": x})
    onnx.save(model, path := tmp_path / "m.onnx")
    for source in (model, path, path):
        assert_matches(npuc.compile(source).run({"x": x}), want)
    assert_matches(npuc.backend.run_model(model, [x])[0], want["y"])
