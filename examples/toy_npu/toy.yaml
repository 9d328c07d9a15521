# An invented NPU: convolutions, and one activation that ONNX does not have.
version: 1
name: toy
quantized: true
export: toy-assembly

units:
  conv:
    ops: [Conv]
    rank: 4
    kernel: {max: 3}
  output-stage:
    ops: [Relu, toy.squared_relu, QuantizeLinear, DequantizeLinear, quant.table]
  dma:
    ops: [Reshape, Transpose]

fuses:
  conv: [Relu, toy.squared_relu]
