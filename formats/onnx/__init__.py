"""ONNX files. Only this package imports `onnx`, which is slow to load: import it on first use."""
