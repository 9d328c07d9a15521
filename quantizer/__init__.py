"""Post-training quantization: calibration, schemes, mixed precision and weight compression."""
