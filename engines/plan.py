"""What a compiled program says about itself."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Step:
    """One kernel of a compiled program."""

    op: str
    """What runs, such as "npu.conv"."""
    nodes: tuple[str, ...]
    """The ONNX nodes folded into it."""
    route: str
    """How it runs, such as "depthwise", "igemm" or "gemm"."""
    precision: str
    """The type of its multiplies, such as "float32" or "int8"."""
    device: str
    """Either "cpu" or "npu"."""
    engine: str
    """One of "native", "numpy", or "reference" for a foreign node that `onnx.reference` runs."""
    reason: str | None
    """Why it fell back to float, the CPU or the interpreter."""
    multiply_adds: int = 0
    """Those that its matmul and depthwise tiles execute, so with padding and after Winograd."""
    bytes_touched: int = 0
    """What it reads or writes, each byte once, apart from the threads' own scratch space."""
