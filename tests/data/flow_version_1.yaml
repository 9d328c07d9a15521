# A flow file of version 1, with every key. Later versions of npuc must still run it: do not edit.
version: 1
model: model.onnx
target: npu
input_shapes:
  x: [1, 3, 4, 4]
calibration:
  path: photos
  resize: [4, 4]
  mean: [0.485, 0.456, 0.406]
  std: 0.25
output: build/int8
steps:
- weight_compress:
    scheme: W8
    group_size: 32
    keep_float: [conv]
- graph_optimize:
    opset: 21
    verify: true
    disable: [fuse-conv-batchnorm]
- graph_quantize:
  - scheme: W8-A8
    automatic_mixed_precision: GREEDY
    goal_db: 30
    budget: 0.2
    ranges: mse
    equalize: true
    correct_bias: true
    compensate_rounding: false
    keep_float: [head]
