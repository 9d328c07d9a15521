"""NumPy kernels on plain arrays, shared by constant folding, verification and the interpreter."""
