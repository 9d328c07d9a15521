# Source: the delegation rules of NXP's backend in executorch 1.6.0 (`backends/nxp`), which are not
# a datasheet. Nothing here has been checked against NXP's own converter.
version: 1
name: neutron
description: NXP's eIQ Neutron N3-64, as in the i.MX RT700.
quantized: true
arithmetic: tflite  # Unconfirmed: it takes .tflite files.
rounding: double  # Unconfirmed: assumed to be TensorFlow Lite's. So is the table of 256 entries.
export: tflite
float_types: []

units:
  conv:  # Not checked here: kernel area times input channels must be at most 65535.
    ops: [Conv]
    types: &codes [int8, uint8, int32]  # int32 is the accumulator.
    rank: 4
    groups: 1  # Unconfirmed. Other groups are taken apart, which is always safe.
    kernel: &window {max: 4096}
    stride: *window
    dilation: *window
  depthwise:
    ops: [Conv]
    types: *codes
    rank: 4
    channels_per_group: 1
    kernel: *window
    stride: *window
    dilation: *window
  matmul:  # Not checked here: a product of two activations needs zero points of 0.
    ops: [MatMul, Gemm]
    types: *codes
  max-pool:
    ops: [MaxPool]
    types: *codes
    rank: 4
    stride: *window
    dilation: 1  # Unconfirmed.
  average-pool:
    ops: [AveragePool, GlobalAveragePool]
    types: *codes
    rank: 4
    kernel: *window
    stride: *window
    dilation: 1  # Unconfirmed.
  elementwise:  # Unconfirmed: Add, Sub and Mul, and any limit on their shapes.
    ops: [Add, Sub, Mul, Relu, Clip, LeakyRelu, PRelu]
    types: *codes
  reduction:  # Unconfirmed. The hardware has a Softmax, which npuc builds from these and tables.
    ops: [ReduceSum, ReduceMean, ReduceMax]
    types: *codes
  table:  # Sqrt and Reciprocal stand for its Rsqrt.
    ops: [Sigmoid, Tanh, HardSwish, Exp, Log, Sqrt, Reciprocal]
    types: [int8, uint8]
  requantize:
    ops: [QuantizeLinear, DequantizeLinear, quant.rescale, quant.table]
    types: [int8, uint8, int32]
  resize:
    ops: [Resize]
    rank: 4
    scale: [1, 2, 4, 8]
  movement:  # Unconfirmed.
    ops: [Identity, Reshape, Flatten, Squeeze, Unsqueeze, Transpose, Concat, Split, Slice, Pad, Cast]

fuses:
  conv: &activations [Relu, Clip, Sigmoid, Tanh]  # Of the clips, only Relu6 is confirmed.
  linear: *activations

hardware:  # All unconfirmed, so estimates can only rank layers.
  macs_per_cycle: 64  # As the name suggests.
  sram_kib: 7680  # The chip's, from press coverage.
  clock_mhz: 300  # This and the rest are guesses.
  channel_block: 4
  outputs_per_cycle: 1
  sram_bytes_per_cycle: 8
  external_bytes_per_cycle: 8  # The weights are taken to lie in the same SRAM.
  layer_cycles: 1000
