# Quantizes the demo's classifier: npuc flow examples/run.yaml
# Paths are relative to this file. docs/flow.md lists every key.
version: 1
model: ../tools/demo_data/classifier.onnx
target: npu
# The last 32 of the demo's Fashion-MNIST images (see ../tools/demo_data/README.md), scaled to [0, 1].
calibration: calibration.npz
output: out  # writes out/model.onnx and out/report.json
steps:
- graph_optimize: null
- graph_quantize:
  - scheme: W8-A8
    automatic_mixed_precision: null  # or GREEDY
