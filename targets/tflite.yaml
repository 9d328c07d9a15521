version: 1
name: tflite
description: A processor that runs TensorFlow Lite Micro, with the same integer arithmetic.
arithmetic: tflite
rounding: double
wide_accumulator: true
export: tflite
float_types: [float32, float64]

units:
  core:
    ops: all
lacks: [RNN, GRU, LSTM]

fuses:
  conv: all
  linear: all
  elementwise: all
