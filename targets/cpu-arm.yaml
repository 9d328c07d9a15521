version: 1
name: cpu-arm
description: A 64-bit Arm processor. Its float fallback has float16 operands and float32 sums.
extends: cpu
float_types: [float32, float16, float64]
