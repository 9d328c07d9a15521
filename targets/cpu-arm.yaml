version: 1
name: cpu-arm
description: A 64-bit Arm processor. It keeps float16 operands, and widens them to multiply.
extends: cpu
float_types: [float32, float16, float64]
