"""TFLite flatbuffers, which LiteRT, TFLite Micro and the NPU vendors' tools take."""
