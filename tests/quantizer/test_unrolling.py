"""Recurrent layers, quantized for an NPU."""

import npuc
import numpy as np
import pytest
from builder import reference
from npu_cases import recurrent_network
from npuc.api.build_npu import partitioned
from npuc.formats.tosa.exporter import tosa_graph
from npuc.lowering.partition import regions
from npuc.targets.files import load_target


def op_types(graph):
    return [node.op_type for node in graph.to_onnx().graph.node]


@pytest.mark.parametrize(("kind", "target"), [("GRU", "ethos-u55"), ("LSTM", "neutron")])
def test_a_layer_is_one_accurate_region(kind, target):
    model, (*samples, feeds) = recurrent_network(kind, steps=9 if kind == "GRU" else 4)
    graph = npuc.quantize(model, samples, target=target)
    assert graph.quantization["npu_regions"] == 1
    assert "Concat" not in op_types(graph)  # Only the last step is read.
    (exact,) = reference(model, feeds).values()
    (ours,) = npuc.compile(graph, target=target, engine="numpy").run(feeds).values()
    assert np.linalg.norm(ours - exact) < 0.05 * np.linalg.norm(exact)


def test_more_steps_store_no_more_weights_rescales_or_tables():
    def stored(steps):
        model, samples = recurrent_network("GRU", steps, hidden=20)
        graph = npuc.quantize(model, samples[:2], target="ethos-u55")
        in_onnx = [np.prod(array.dims) for array in graph.to_onnx().graph.initializer]
        (region,) = regions(partitioned(graph, load_target("ethos-u55")))
        operators, *_ = tosa_graph(region.ops, {"x": region.inputs[0]}, {"y": region.outputs[0]})
        in_tosa = [each.output.data.size for each in operators if each.output.data is not None]
        return [sum(size >= 20 for size in sizes) for sizes in (in_onnx, in_tosa)]

    assert stored(3) == stored(5)


def test_the_cell_of_an_lstm_gets_sixteen_bits_even_where_tables_take_eight():
    model, samples = recurrent_network("LSTM", steps=4)
    report = npuc.quantize(model, samples[:2], target="ethos-u55").quantization
    wide = [layer["op"] for layer in report["layers"] if layer["precision"] == "int16"]
    assert (wide, report["npu_regions"]) == (["nn.mul", "nn.add"] * 3, 1)


@pytest.mark.parametrize("options", [{"target": "npu"}, {"keep_float": ["layer"]}])
def test_a_layer_may_stay_whole(options):
    model, samples = recurrent_network("GRU")
    assert "GRU" in op_types(npuc.quantize(model, samples, **{"target": "ethos-u55"} | options))
