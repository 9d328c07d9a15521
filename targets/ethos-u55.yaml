# Source: `vela --supported-ops-report` of Arm's ethos-u-vela 5.2.0, the tables for TOSA input.
# What Vela splits into several hardware steps counts as supported.
version: 1
name: ethos-u55
description: Arm's Ethos-U55 microNPU, programmed through TOSA and the Vela compiler.
quantized: true
rounding: single  # The hardware has both. This is nearer to ONNX, and costs Vela the same cycles.
wide_accumulator: true
export: tosa
float_types: []

units:
  conv:
    ops: [Conv]
    types: &codes [int8, uint8, int16, int32]  # int32 is the accumulator.
    rank: [3, 4]
    channels: {max: 65536}
    groups: 1
    kernel_height: {max: 64}
    kernel_area: {max: 4096}
    stride: {max: 3}
  depthwise:  # Unconfirmed: the TOSA tables omit it, so these are the limits for TensorFlow Lite.
    ops: [Conv]
    types: *codes
    rank: [3, 4]
    channels: {max: 65536}
    channels_per_group: 1
    kernel_height: {max: 64}
    kernel_area: {max: 4096}
    stride: {max: 3}
  transposed-conv:
    ops: [ConvTranspose]
    types: *codes
    rank: 4
    channels: {max: 65536}
    groups: 1
    kernel_height: {max: 64}
    kernel_area: {max: 4096}
    stride: {max: 2}
    dilation: 1
  matmul:
    ops: [MatMul, Gemm]
    types: *codes
    extent: {max: 65536}
  max-pool:
    ops: [MaxPool]
    types: *codes
    rank: [3, 4]
    extent: {max: 65536}
    kernel_height: {max: 256}
    kernel_area: {max: 65536}
    stride: {max: 3}
    dilation: 1
  average-pool:  # It runs as a depthwise convolution with ones, so it has those limits.
    ops: [AveragePool, GlobalAveragePool]
    types: *codes
    rank: [3, 4]
    extent: {max: 65536}
    kernel_height: {max: 64}
    kernel_area: {max: 4096}
    stride: {max: 3}
    dilation: 1
  elementwise:
    ops: [Add, Sub, Mul, Max, Min, Neg, Abs, Relu, Clip, LeakyRelu, PRelu]
    types: *codes
    rank: {max: 6}
  reduction:
    ops: [ReduceSum, ReduceMean, ReduceMax, ReduceMin]
    types: *codes
    extent: {max: 65536}
    cells_beside_reduction: {max: 65536}  # Vela does not split a longer axis here.
  arg-max:
    ops: [ArgMax]
    types: [int8, uint8, int64]  # int64 is the result. The CPU widens it from int32.
    row_cells: {max: 127}
    rows: {max: 65536}
  table:  # Any function of one 8-bit value.
    ops: [Sigmoid, Tanh, HardSigmoid, HardSwish, Swish, Gelu, Mish, Elu, Selu, Celu, Softplus,
          Softsign, Exp, Log, Sqrt, Reciprocal, Erf, Sin, Cos, quant.table]
    types: [int8, uint8]
  requantize:
    ops: [QuantizeLinear, DequantizeLinear, quant.rescale]
  resize:
    ops: [Resize]
    types: *codes
    rank: 4
    scale: [1, 2, 4, 8]
    interpolation_degree: {max: 1}
  movement:
    ops: [Identity, Reshape, Flatten, Squeeze, Unsqueeze, Transpose, Concat, Split, Slice, Pad,
          Tile, Expand, DepthToSpace, SpaceToDepth, Cast]
    rank: {max: 6}
    transposed_cells: {max: 65536}  # Nor here.

fuses:  # The output stage is a clamp or a table. The 32- and 64-MAC parts run a table on its own.
  conv: &post-ops [Relu, Clip, LeakyRelu, Sigmoid, Tanh, HardSigmoid, HardSwish, Swish, Gelu,
                   Mish, Elu, Selu, Celu, Softplus, Softsign,
                   Add, Sub, Mul, Max, Min]  # On the U55, Vela makes these a second pass.
  linear: *post-ops
  elementwise: *post-ops

# The 128-MAC part in Vela's default system, Ethos_U55_High_End_Embedded: weights in flash.
hardware:
  vela_family: ethos-u55
  vela_system: Ethos_U55_High_End_Embedded
  vela_memory_mode: Shared_Sram
  clock_mhz: 500
  macs_per_cycle: 128
  channel_block: 8
  sram_kib: 2048  # Assumed: the chip's maker chooses it, and Vela by default sets no limit.
  sram_bytes_per_cycle: 8
  external_bytes_per_cycle: 1
  compresses_weights: true
  outputs_per_cycle: 2  # This and the rest are read off Vela's estimates for single layers.
  weights_per_cycle: 8
  channel_cycles: 10
  table_cycles: 150
  command_bytes: 160
  tap_block: 4
  shallow_tap_block: 4
  depth_block: 32
  widest_dilation: 2
  multiplies_tensors: false
  layer_cycles: 250
  reduced_per_cycle: 1.8
  transposed_per_cycle: 2.5
  arg_max_passes: 2
  add_steps: 3
  multiply_steps: 1.5
  wide_steps: 2.5
  table_steps: 2
  rescales_operands: false
