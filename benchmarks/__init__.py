"""Real networks, and how fast npuc compiles and runs them. Run `python -m benchmarks`."""
