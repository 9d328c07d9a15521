"""A `.tflite` file to `nn` and `quant` ops, one family of operators to a file."""
