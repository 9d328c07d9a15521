# Source: `vela --supported-ops-report` of Arm's ethos-u-vela 5.2.0. For the U85 it lists no limits
# beyond TOSA's level 8K, which bounds kernels and strides at 8192 and a resize at 256 times.
version: 1
name: ethos-u85
description: Arm's Ethos-U85 NPU, programmed through TOSA and the Vela compiler.
extends: ethos-u55

units:
  conv: &level-8k
    kernel_height: {max: 8192}
    kernel_width: {max: 8192}
    kernel_area: {min: 1}
    stride: {max: 8192}
  depthwise: *level-8k
  max-pool:
    stride: {max: 8192}
  average-pool: *level-8k
  reduction:
    cells_beside_reduction: {min: 1}
  movement:
    transposed_cells: {min: 1}
  arg-max:
    row_cells: {max: 32768}
    rows: {min: 1}
  bilinear:  # The U55 has this mode only for TensorFlow Lite.
    ops: [quant.interpolate]
  resize:
    scale: {max: 256}
  wide-table:  # It interpolates, which suits no function with a pole.
    ops: [Sigmoid, Tanh, HardSigmoid, HardSwish, Swish, Gelu, Mish, Elu, Selu, Celu, Softplus,
          Softsign, Exp, Erf, Sin, Cos, quant.table]
    types: [int8, uint8, int16]
  gather:
    ops: [Gather]
    rank: {max: 6}

# The 256-MAC part in Vela's default system, Ethos_U85_SYS_DRAM_Mid: DRAM behind a cache of SRAM.
hardware:
  vela_family: ethos-u85
  vela_system: Ethos_U85_SYS_DRAM_Mid
  vela_memory_mode: Dedicated_Sram_384KB
  clock_mhz: 1000
  macs_per_cycle: 256
  sram_kib: 384
  sram_bytes_per_cycle: 32
  spills: true
  outputs_per_cycle: 4  # This and the rest are read off Vela's estimates for single layers.
  external_bytes_per_cycle: 3.4  # The peak is 12.
  external_writes_per_cycle: 10
  external_latency: 300
  weights_per_cycle: 16
  channel_cycles: 24
  command_bytes: 240
  lane_block: 16
  depth_block: 0
  table_cycles: 100
  shallow_channels: 32
  multiplies_tensors: true
  layer_cycles: 150
  reduced_per_cycle: 4.5
  transposed_per_cycle: 1.6
  resized_per_cycle: 4
  arg_max_passes: 1
  add_steps: 1
  multiply_steps: 1
  wide_steps: 2
  table_steps: 1
  rescales_operands: true
  chains_elementwise: true
