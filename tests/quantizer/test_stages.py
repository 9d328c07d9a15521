"""The quantizer's passes, run one by one through files, give what `npuc.quantize` gives."""

import subprocess
import sys

import npuc
import numpy as np
import onnx
import pytest
from builder import Builder
from npuc.quantizer.passes import QuantizeModel, QuantizeWeights
from npuc.rewrites.pipeline import stages
from npuc.tools.opt import main


def network():
    """With weak channels before a Relu6, an op of two results, a constant operand and a mask."""
    g = Builder()
    gains = np.reshape([1, 0.01] * 4, (8, 1, 1, 1))
    x = g.Conv(g.input(1, 3, 8, 8), g.normal(8, 3, 3, 3) * gains, name="stem")
    x = g.Conv(g.Clip(x, 0.0, 6.0), g.normal(8, 1, 3, 3) / gains, g.normal(8), group=8)
    x = g.Mul(*g.Split(g.Tanh(x), axis=1, outputs=2))
    x = g.Reshape(g.Add(x, g.normal(1, 4, 4, 4)), np.int64([4, 16]))
    x = g.Add(g.MatMul(x, g.normal(16, 32), name="up"), g.normal(32))
    x = g.Softmax(g.Add(x, np.triu(np.full((4, 32), -np.inf), 9)))
    return g, g.model(g.Gemm(x, g.normal(32, 10), name="head"))


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"scheme": "W8-A16", "ranges": "percentile"},
        {"target": "ethos-u55", "keep_float": ("up",), "correct_bias": False},
        {"goal_db": 60.0, "budget": 0.5},
        {"scheme": "W4", "group_size": 8, "keep_float": ("head",)},
    ],
    ids=str,
)
def test_stage_by_stage_through_text_equals_the_whole(options, tmp_path):
    g, model = network()
    data = str(tmp_path / "data.npy")
    np.save(data, g.normal(12, 3, 8, 8))
    greedy = "GREEDY" if "goal_db" in options else None
    whole = npuc.quantize(model, data, mixed_precision=greedy, **options)
    assert greedy is None or whole.quantization["widened"]

    if "group_size" in options:
        pipeline = QuantizeWeights(data=data, opset=17, **options)
    else:
        pipeline = QuantizeModel(data, opset=17, **options)
    onnx.save(model, tmp_path / "model.onnx")
    main([str(tmp_path / "model.onnx"), "-p", str(pipeline), "-o", str(tmp_path / "whole.mlir")])
    assert npuc.load(tmp_path / "whole.mlir").to_onnx() == whole.to_onnx()

    graph = npuc.load(model)
    passes = list(stages(graph.module, [pipeline]))
    graph.save(tmp_path / "0.mlir")
    for number, stage in enumerate(passes):
        source, result = (str(tmp_path / f"{n}.mlir") for n in (number, number + 1))
        assert main([source, "-p", str(stage), "-o", result]) == 0
    assert npuc.load(result).to_onnx() == whole.to_onnx()


def test_without_fitting_weights_are_rounded_to_nearest(tmp_path):
    g, model = network()
    data = str(tmp_path / "data.npy")
    np.save(data, g.normal(4, 3, 8, 8))
    onnx.save(model, tmp_path / "model.onnx")
    passes = (
        "optimize-graph{target=npu opset=17 disable=quant-equalize-layers},mark-biased-products,"
        f'calibrate{{data="{data}"}},insert-qdq'
    )
    assert main([str(tmp_path / "model.onnx"), "-p", passes, "-o", str(tmp_path / "q.mlir")]) == 0
    plain = dict.fromkeys(("equalize", "correct_bias", "compensate_rounding"), False)
    assert npuc.load(tmp_path / "q.mlir").to_onnx() == npuc.quantize(model, data, **plain).to_onnx()


def test_listing_the_passes_loads_neither_onnx_nor_llvm():
    code = "import sys, npuc.tools.opt_driver; assert not {'onnx', 'llvmlite'} & sys.modules.keys()"
    subprocess.run([sys.executable, "-c", code], check=True)
