"""The numbers that a schedule is tuned to."""

from dataclasses import dataclass

from ..errors import Error
from ..kernels.arrays import I8, U8, DType

ENGINES = ("native", "numpy")


@dataclass(frozen=True)
class Machine:
    """The defaults describe a common AVX2 core."""

    vector_bytes: int = 32
    registers: int = 16
    l1_bytes: int = 32 << 10
    l2_bytes: int = 512 << 10
    threads: int = 1
    dot_run: int = 2
    """How many narrow integers one instruction multiplies and adds into each 32-bit lane.

    An instruction that takes 8 multiplies two rows by two columns, and has a sibling that takes 4.
    """
    engine: str = "native"
    """NumPy wants large tiles and plain weights, and has no registers to fill."""
    sme2: bool = False
    """Whether it has the second version of Arm's matrix extension."""
    unsigned_dots: bool = False
    """Whether a dot product of bytes takes its activations as uint8, and not as int8."""
    dots_across: bool = False
    """Whether a dot product adds up a whole vector into a scalar, as a microcontroller's does."""

    def __post_init__(self) -> None:
        for name, allowed in (
            ("vector_bytes", (4, 8, 16, 32, 64, 128, 256)),
            ("dot_run", (1, 2, 4, 8)),
            ("engine", ENGINES),
        ):
            if (value := getattr(self, name)) not in allowed:
                listed = ", ".join(map(str, allowed))
                raise Error(f"unknown {name} {value!r}; choose from {listed}")
        if not 8 <= self.registers <= 64:
            raise Error(f"registers must be from 8 to 64, not {self.registers}")
        for name, most in ("l1_bytes", 1 << 40), ("l2_bytes", 1 << 40), ("threads", 1 << 16):
            if isinstance(value := getattr(self, name), bool) or not 1 <= value <= most:
                raise Error(f"{name} must be from 1 to {most}, not {value}")

    @property
    def is_numpy(self) -> bool:
        return self.engine == "numpy"

    @property
    def dot_codes(self) -> DType | None:
        """The bytes that it multiplies by int8 weights without widening them, if any."""
        if self.dots_across:
            return I8
        return None if self.dot_run < 4 else U8 if self.unsigned_dots else I8

    def dots_in_lanes(self, x: DType, w: DType) -> bool:
        """Whether it adds four products of such factors into each lane."""
        return self.dot_run >= 4 and (x, w) == (self.dot_codes, I8)

    def lanes(self, itemsize: int) -> int:
        return max(1, self.vector_bytes // itemsize)
