"""Rules on quantized graphs."""
