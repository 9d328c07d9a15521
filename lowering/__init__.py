"""From `nn` to `npu` to `loop`, and the passes that schedule loops."""
