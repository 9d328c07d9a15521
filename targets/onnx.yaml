version: 1
name: onnx
description: Any ONNX runtime. Every standard op of the output's opset runs, and no other is introduced.
portable: true
float_types: [float32, float64]

units:
  runtime:
    ops: all
