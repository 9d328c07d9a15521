version: 1
name: cortex-m
description: An Arm microcontroller with no operating system, and TensorFlow Lite Micro's arithmetic.
extends: tflite
export: none
