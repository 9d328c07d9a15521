"""Recognizing the files that get mistaken for an ONNX model."""

import re

from ...errors import Error

HEAD_BYTES = 64
"""How much of a file tells its format."""

_SIGNATURES = {
    rb"....TFL3": "a TensorFlow Lite model, whose name has to end in .tflite",
    rb"....ORTM": "a model in ONNX Runtime's own .ort format",
    rb"....ET\d\d": "an ExecuTorch program",
    rb"GGUF": "a GGUF file",
    rb'....\0\0\0\0\{"': "a safetensors file, which holds weights and no graph",
    rb"PK\x03\x04": "a ZIP archive, such as a PyTorch, Keras or .npz file",
    rb"\x80[\x02-\x05]": "a Python pickle, such as a PyTorch checkpoint",
    rb"\x89HDF": "an HDF5 file, such as a Keras model",
    rb"\x93NUMPY": "a NumPy array",
    rb"\x1f\x8b": "a gzip archive",
    rb"version https://git-lfs": "a Git LFS pointer, which `git lfs pull` replaces by the file",
    rb"(?i)\s*<(!doctype html|html)": "a web page",
    rb"\s*<(\?xml|net )": "an XML file, such as an OpenVINO model",
    rb"\s*<?\s*ir_version\s*:": "ONNX as text, which `onnx.load` can read",
    rb'\s*\{\s*"': "a JSON file",
}


def refuse_other_format(head: bytes) -> None:
    """Raise an `Error` that names the format, if a file that starts with `head` has a known one."""
    for signature, name in _SIGNATURES.items():
        if re.match(signature, head, re.DOTALL):
            raise Error(f"not an ONNX model; it looks like {name}")
