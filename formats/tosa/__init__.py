"""TOSA 1.0 flatbuffers, which Arm's Vela compiles for the Ethos-U."""
