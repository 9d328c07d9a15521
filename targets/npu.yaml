version: 1
name: npu
description: A generic int8 accelerator. Its limits are typical of edge NPUs, and no product's own.
quantized: true
float_types: []
unrolled_steps: 8  # Its models also go to CPUs, which run a recurrent layer best as a whole.

units:
  conv:
    ops: [Conv]
    types: &integers [int8, uint8, int16, uint16, int32]
    rank: 4
    groups: 1
    kernel: {max: 11}
    stride: {max: 4}
    dilation: {max: 8}
  depthwise:
    ops: [Conv]
    types: *integers
    rank: 4
    channels_per_group: 1
    kernel: {max: 11}
    stride: {max: 4}
    dilation: {max: 8}
  matmul:
    ops: [MatMul, Gemm]
    types: *integers
  pooling:
    ops: [MaxPool, AveragePool, GlobalAveragePool, GlobalMaxPool]
    types: *integers
    rank: 4
    kernel: {max: 16}
    dilation: 1
  elementwise:
    ops: [Add, Sub, Mul, Max, Min, Neg, Abs, Relu, Clip, LeakyRelu, PRelu]
    types: *integers
  divider:
    ops: [Div]
    types: [int8, uint8, int32]
  reduction:
    ops: [ReduceSum, ReduceMean, ReduceMax, ReduceMin, ArgMax]
  table:  # Any function of one 8-bit value is a look-up.
    ops: [Sigmoid, Tanh, HardSigmoid, HardSwish, Swish, Gelu, Mish, Elu, Selu, Celu, Softplus,
          Softsign, Exp, Log, Sqrt, Reciprocal, Erf, Sin, Cos]
    types: [int8, uint8]
  wide-table:  # It interpolates, which suits no function with a pole.
    ops: [Sigmoid, Tanh, HardSigmoid, HardSwish, Swish, Gelu, Mish, Elu, Selu, Celu, Softplus,
          Softsign, Exp, Erf, Sin, Cos, quant.table]
    types: [int8, uint8, int16]
  requantize:
    ops: [QuantizeLinear, DequantizeLinear, quant.rescale, quant.table]
  movement:
    ops: [Identity, Reshape, Flatten, Squeeze, Unsqueeze, Transpose, Concat, Split, Slice, Pad,
          Gather, Expand, Tile, Resize, DepthToSpace, SpaceToDepth, Cast]

fuses:
  conv: &post-ops [Relu, Clip, LeakyRelu, PRelu, Sigmoid, Tanh, HardSigmoid, HardSwish, Swish,
                   Gelu, Mish, Elu, Selu, Celu, Softplus, Softsign, Add, Sub, Mul, Max, Min]
  linear: *post-ops
  elementwise: *post-ops

hardware:  # Round numbers, like the limits.
  clock_mhz: 1000
  macs_per_cycle: 1024
  channel_block: 16
  outputs_per_cycle: 8
  reduced_per_cycle: 8
  sram_kib: 1024
  sram_bytes_per_cycle: 32
  external_bytes_per_cycle: 8
  layer_cycles: 1000
  chains_elementwise: true
  spills: true
