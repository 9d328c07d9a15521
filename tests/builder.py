"""Build small ONNX graphs in a few lines, run them exactly as written, and compare results."""

import os
from collections.abc import Mapping

os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

import numpy as np
import onnx
import onnxruntime as ort
from onnx import helper, numpy_helper


def literal_session(model):
    """An ONNX Runtime session with every graph optimization off: some of them change results."""
    options = ort.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 4
    options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_DISABLE_ALL
    source = model.SerializeToString() if isinstance(model, onnx.ModelProto) else str(model)
    return ort.InferenceSession(source, options)


def reference(model, feeds):
    """What ONNX Runtime computes, by output name."""
    session = literal_session(model)
    names = [output.name for output in session.get_outputs()]
    return dict(zip(names, session.run(None, feeds), strict=True))


def assert_matches(got, want, *, rtol=1e-4, atol=1e-5):
    """Compare two arrays, or two dicts or lists of them. Only finite floats get any tolerance.

    `atol` grows with the largest finite value, as the rounding error of a sum does.
    """
    if isinstance(want, Mapping):
        assert list(got) == list(want), f"outputs {list(got)}, expected {list(want)}"
        got, want = list(got.values()), list(want.values())
    if isinstance(want, list):
        for one, other in zip(got, want, strict=True):
            assert_matches(one, other, rtol=rtol, atol=atol)
        return
    assert got.dtype == want.dtype, f"dtype {got.dtype}, expected {want.dtype}"
    assert got.shape == want.shape, f"shape {got.shape}, expected {want.shape}"
    if "float" not in want.dtype.name:
        np.testing.assert_array_equal(got, want)
        return
    got, want = got.astype(np.float64), want.astype(np.float64)
    for special in (np.isnan, np.isposinf, np.isneginf):
        np.testing.assert_array_equal(special(got), special(want), special.__name__)
    finite = np.isfinite(want)
    scale = np.abs(want[finite]).max(initial=1)
    np.testing.assert_allclose(got[finite], want[finite], rtol=rtol, atol=atol * scale)


class Builder:
    """`g.Conv(x, w, pads=...)` adds a node. Arrays, lists and numbers become initializers."""

    def __init__(self, opset=17, seed=0):
        self.opset, self.rng = opset, np.random.default_rng(seed)
        self.nodes, self.inputs, self.initializers, self.feeds = [], [], [], {}

    def normal(self, *shape):
        return self.rng.standard_normal(shape).astype(np.float32)

    def positive(self, *shape):
        return self.rng.uniform(0.5, 1.5, shape).astype(np.float32)

    def ints(self, shape, low, high, dtype):
        return self.rng.integers(low, high, shape).astype(dtype)

    def input(self, *shape, value=None, name=None, declared=None):
        """A new input and its feed. `declared` is its shape in the model, such as `["N", 3]`."""
        value = self.normal(*shape) if value is None else np.asarray(value)
        name = name or f"x{len(self.inputs)}"
        element = helper.np_dtype_to_tensor_dtype(value.dtype)
        self.inputs.append(helper.make_tensor_value_info(name, element, declared or value.shape))
        self.feeds[name] = value
        return name

    def constant(self, value):
        if isinstance(value, str):
            return value
        array = np.asarray(value)
        if array.dtype == np.float64:
            array = array.astype(np.float32)
        self.initializers.append(numpy_helper.from_array(array, f"c{len(self.initializers)}"))
        return self.initializers[-1].name

    def batchnorm(self, x, channels, **attributes):
        scale, bias, mean = (self.normal(channels) for _ in range(3))
        return self.BatchNormalization(x, scale, bias, mean, self.positive(channels), **attributes)

    def __getattr__(self, op_type):
        if not op_type[0].isupper():
            raise AttributeError(op_type)

        def add(*inputs, outputs=1, name=None, **attributes):
            stem = f"{op_type}_{len(self.nodes)}"
            operands = [self.constant(value) for value in inputs]
            results = [f"{stem}_out{i}" for i in range(outputs)]
            name = stem if name is None else name
            self.nodes.append(helper.make_node(op_type, operands, results, name, **attributes))
            return results[0] if outputs == 1 else results

        return add

    def unchecked_model(self, *outputs):
        """The model as it stands, valid or not, with untyped outputs."""
        domains = sorted({node.domain for node in self.nodes} - {""})
        opsets = [helper.make_opsetid("", self.opset)]
        opsets += [helper.make_opsetid(domain, 1) for domain in domains]
        results = [onnx.ValueInfoProto(name=name) for name in outputs]
        graph = helper.make_graph(self.nodes, "case", self.inputs, results, self.initializers)
        return helper.make_model(graph, opset_imports=opsets, ir_version=10)

    def model(self, *outputs):
        """A valid model, its outputs typed by running it once."""
        model = self.unchecked_model(*outputs)
        static = all(d.dim_value > 0 for i in self.inputs for d in i.type.tensor_type.shape.dim)
        values = literal_session(model).run(None, self.feeds)
        for output, value in zip(model.graph.output, values, strict=True):
            element = helper.np_dtype_to_tensor_dtype(value.dtype)
            shape = value.shape if static else [None] * value.ndim
            output.CopyFrom(helper.make_tensor_value_info(output.name, element, shape))
        onnx.checker.check_model(model)
        return model
