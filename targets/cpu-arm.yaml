version: 1
name: cpu-arm
description: An Armv8.2 processor, which multiplies float16 as well as float32.
extends: cpu
float_types: [float32, float16, float64]
