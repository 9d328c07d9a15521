"""The numbers that a schedule is tuned to."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Machine:
    """The defaults describe a common AVX2 core."""

    vector_bytes: int = 32
    """0 stands for NumPy, which wants large tiles and plain weights."""
    registers: int = 16
    l1_bytes: int = 32 << 10
    l2_bytes: int = 512 << 10
    threads: int = 1
    dot_run: int = 2
    """How many narrow integers one instruction multiplies and adds into each 32-bit lane."""

    @property
    def is_numpy(self) -> bool:
        return self.vector_bytes == 0

    def lanes(self, itemsize: int) -> int:
        return self.vector_bytes // itemsize

    def panel_width(self, rows: int, columns: int, itemsize: int) -> int:
        """How many columns of a matrix product to keep in registers at once."""
        lanes = self.lanes(itemsize)
        vectors = self.registers // 8
        if rows <= 2:  # Few rows need many columns to hide the latency of a multiply-add.
            vectors = 8 // rows
        elif columns % (vectors * lanes) and columns % ((vectors + 1) * lanes) == 0:
            vectors += 1
        return min(columns, vectors * lanes)

    @property
    def compressed_panel_width(self) -> int:
        """How many columns of compressed weights one row unpacks in registers at once."""
        return 8 * self.lanes(4)

    def block_height(self, vectors: int) -> int:
        """How many rows of accumulators fit beside one row of weights and one input."""
        return max(1, min(8, (self.registers - vectors - 1) // vectors))
