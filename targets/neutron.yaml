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
  conv:
    ops: [Conv]
    types: &codes [int8, uint8, int32]  # int32 is the accumulator.
    rank: 4
    groups: 1  # Unconfirmed. Other groups are taken apart, which is always safe.
    kernel: &window {max: 4096}
    stride: *window
    dilation: *window
    sum_terms: &terms {max: 65535}
  depthwise:
    ops: [Conv]
    types: *codes
    rank: 4
    channels_per_group: 1
    kernel: *window
    stride: *window
    dilation: *window
    sum_terms: *terms
  transposed-conv:
    ops: [ConvTranspose]
    types: *codes
    rank: 4
    groups: 1
    kernel: *window
    stride: {max: 2}
    gap: 0
    idle_padding: 0
    sum_terms: *terms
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
  elementwise:
    ops: [Add, Sub, Mul, Max, Min, Neg, Abs, Relu, Clip, LeakyRelu, PRelu]
    types: *codes
    full_operands: {min: 1}
  reduction:
    ops: [ReduceSum, ReduceMean, ReduceMax, ReduceMin]
    types: *codes
  softmax:
    ops: [Softmax]
    types: [int8, uint8]
    row_cells: {max: 2040}
    rows: {max: 4096}
    cells: {max: 524288}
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
    fractional_scale: 0
    interpolation_degree: {max: 1}
  movement:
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
