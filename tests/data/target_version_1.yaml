# Every key of version 1. Files like this exist elsewhere, so it must load as it is, for good.
version: 1
name: tiny
description: A small accelerator.
extends: npu
quantized: true
portable: false
float_types: [float16]

units:
  conv:
    kernel: [1, 3]
    stride: {min: 1, max: 2}
    kernel_height: {max: 3}
    kernel_width: {max: 3}
    kernel_area: {max: 9}
    padding: {max: 1}
    dilation: 1
    batch: 1
    channels: {max: 64}
    channels_per_group: {min: 2}
    groups: 1
  norm:
    ops: [LayerNormalization, nn.softmax, rms_norm]
    types: [int8]
    rank: {max: 3}
    extent: {max: 256}

lacks: [Tanh]

fuses:
  conv: [Relu, Tanh]
  linear: []
  elementwise: Relu
