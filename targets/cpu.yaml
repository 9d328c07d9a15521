version: 1
name: cpu
description: The host's processor, through npuc's own engines.
float_types: [float32, float64]

units:
  core:
    ops: all

fuses:
  conv: all
  linear: all
  elementwise: all
