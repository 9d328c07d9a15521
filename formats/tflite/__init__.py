"""TFLite flatbuffers, which LiteRT, TFLite Micro and the NPU vendors' tools take."""


def is_tflite(content: bytes | bytearray | memoryview) -> bool:
    return bytes(content[4:8]) == b"TFL3"
