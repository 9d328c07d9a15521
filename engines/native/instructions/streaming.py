"""SME2's streaming mode: vectors whose length only the running CPU knows, and the ZA array."""

from collections.abc import Callable, Generator, Sequence
from contextlib import contextmanager
from typing import Any

from ....kernels.arrays import F32, DType
from ....kernels.extents import Extent
from ..code import Code, Position
from ..llvm import WORD, Register, Scalable, ir, lanes_of, value_type, vector_of
from .portable import InstructionSet

LANES = Scalable(4)
"""The float32s in a vector."""
MOST_LANES = 64
GROUP = 4
"""How many vectors one SME2 instruction takes."""

_VOID: Any = ir.VoidType()
_FLOATS = value_type(F32, LANES)
_FLOAT_GROUP: Any = ir.LiteralStructType([_FLOATS] * GROUP)
_PREDICATE = vector_of(ir.IntType(1), LANES)
_ALL_OF_ZA = 0xFF
_SAVE = "__arm_tpidr2_save"
# It may change only x14 to x17. IR cannot say that, and llvmlite assembles only for the host.
_SAVE_CODE = (
    0xD53BD0AE,  # mrs x14, tpidr2_el0
    0xB400016E,  # cbz x14, done
    0xF94001D0,  # ldr x16, [x14]: the buffer
    0xB4000130,  # cbz x16, done
    0x794011CE,  # ldrh w14, [x14, 8]: how many vectors
    0x5280000F,  # mov w15, 0
    0x6B0E01FF,  # next: cmp w15, w14
    0x540000A2,  # b.hs done
    0xE1206200,  # str za[w15, 0], [x16]
    0x04305830,  # addsvl x16, x16, 1
    0x110005EF,  # add w15, w15, 1
    0x17FFFFFB,  # b next
)


class _Builder(ir.IRBuilder):
    """llvmlite gives every comparison of vectors a fixed length."""

    def _insert(self, instr: Any) -> None:
        if isinstance(instr, ir.CompareInstr) and lanes_of(instr) > 1:
            instr.type = _PREDICATE
        super()._insert(instr)  # pyright: ignore[reportUnknownMemberType]


class StreamingCode(Code):
    """A function in streaming mode, with a ZA of its own. Its callers switch the mode."""

    def __init__(self, function: Any, isa: InstructionSet, table: Register) -> None:
        super().__init__(function, InstructionSet(isa.cpu), table)  # NEON is illegal here.
        self.builder = _Builder(self.builder.block)
        _mark(function, '"aarch64_pstate_sm_enabled"', '"aarch64_new_za"')
        # Without a frame, LLVM 22 loses the return address when it calls `_SAVE`.
        _mark(function, '"frame-pointer"="all"')
        if _SAVE not in function.module.globals:
            _define_save(function.module)
        vscale = self.call("llvm.vscale.i64", isa.index)
        self.lanes: Register = self.scaled(vscale, int(LANES))
        self._everywhere = self._predicate(self.lanes)
        self._count: Position = self.lanes
        self._active = self._everywhere

    @contextmanager
    def spans(self, extent: Extent, vectors: int = 1) -> Generator[tuple[Position, Register]]:
        """Loop over `extent`, `vectors` at a time. Gives where each span starts, and its length."""
        builder = self.builder
        step = self.scaled(self.lanes, vectors)
        end = self.register(extent)
        with self.loop(builder.udiv(builder.add(end, self.plus(step, -1)), step)) as span:
            first = builder.mul(span, step)
            yield first, self.least(builder.sub(end, first), step)

    @contextmanager
    def first_lanes(self, count: Position) -> Generator[None]:
        """Loads and stores in this block touch at most `count` lanes, which may be negative."""
        outer = self._count, self._active
        self._count = count
        self._active = self._predicate(count)
        yield
        self._count, self._active = outer

    def splat(self, value: Register, lanes: int) -> Register:
        if lanes_of(value) == lanes:
            return value
        if value.type == _PREDICATE.element:
            words = self.splat(self.builder.zext(value, WORD), lanes)
            return self.builder.trunc(words, _PREDICATE)
        name = f"llvm.aarch64.sve.dup.x.nxv4{value.type.intrinsic_name}"
        return self.call(name, vector_of(value.type, LANES), value)

    def load(self, pointer: Register, dtype: DType, lanes: int, stride: Extent) -> Register:
        if lanes == 1 or stride == 0:
            return super().load(pointer, dtype, 1, 0)
        if stride != 1:
            dense = self.stack_array(F32, MOST_LANES)
            self._copy_lanes(dense, 1, pointer, stride)
            pointer = dense
        return self.call("llvm.aarch64.sve.ld1.nxv4f32", _FLOATS, self._active, pointer)

    def store(
        self, value: Register, pointer: Register, dtype: DType, lanes: int, stride: Extent
    ) -> None:
        dense = pointer if stride == 1 else self.stack_array(F32, MOST_LANES)
        value = self.splat(value, LANES)
        self.call("llvm.aarch64.sve.st1.nxv4f32", _VOID, value, self._active, dense)
        if stride != 1:
            self._copy_lanes(pointer, stride, dense, 1)

    def clear_za(self) -> None:
        self.call("llvm.aarch64.sme.zero", _VOID, WORD(_ALL_OF_ZA))

    def add_outer_product(self, tile: int, column: Register, row: Register) -> None:
        self._za("mopa", _VOID, WORD(tile), self._everywhere, self._everywhere, column, row)

    def write_rows(self, tile: int, first: Position, rows: Sequence[Register]) -> None:
        self._za("write.hor.vg4", _VOID, WORD(tile), self._slice(first), *rows)

    def read_row(self, tile: int, row: Position) -> Register:
        return self._read("horiz", tile, row)

    def read_column(self, tile: int, column: Position) -> Register:
        return self._read("vert", tile, column)

    def read_columns(self, tile: int, first: Position) -> list[Register]:
        return self._members(self._za("read.ver.vg4", _FLOAT_GROUP, WORD(tile), self._slice(first)))

    def add_products(self, group: int, vectors: Sequence[Register], factor: Register) -> None:
        """Add each of `vectors` times `factor`, lane by lane, to a group of ZA's vectors."""
        self._za("fmla.single.vg1x4", _VOID, WORD(group), *vectors, factor)

    def read_group(self, group: int) -> list[Register]:
        return self._members(self._za("read.vg1x4", _FLOAT_GROUP, WORD(group)))

    def _za(self, name: str, result: Any, *args: Register) -> Register:
        return self.call(f"llvm.aarch64.sme.{name}.nxv4f32", result, *args)

    def _read(self, direction: str, tile: int, position: Position) -> Register:
        place = WORD(tile), self._slice(position)
        unused = self.splat(ir.FloatType()(0), LANES)
        return self._za(f"read.{direction}", _FLOATS, unused, self._everywhere, *place)

    def _members(self, group: Register) -> list[Register]:
        return [self.builder.extract_value(group, number) for number in range(GROUP)]

    def _slice(self, position: Position) -> Register:
        return self.builder.trunc(self.register(position), WORD)

    def _predicate(self, count: Position) -> Register:
        bounds = self.register(0), self.register(count)
        return self.call("llvm.aarch64.sve.whilelt.nxv4i1.i64", _PREDICATE, *bounds)

    def _copy_lanes(self, to: Register, step: Extent, source: Register, stride: Extent) -> None:
        """One by one, since streaming mode has neither gathers nor scatters."""
        with self.loop(self.least(self._count, self.lanes)) as lane:
            bits = self.builder.load(self.address(source, self.scaled(lane, stride), F32), typ=WORD)
            self.builder.store(bits, self.address(to, self.scaled(lane, step), F32))


def _mark(function: Any, *attributes: str) -> None:
    """llvmlite's own `add` refuses the attributes that it does not know."""
    add: Callable[[Any, str], None] = set[str].add
    for attribute in attributes:
        add(function.attributes, attribute)


def _define_save(module: Any) -> None:
    """The routine of Arm's ABI that saves the ZA of a caller who has put that off.

    LLVM calls it before it takes ZA, and gcc 12's runtime lacks it. Being weak, it may be repeated.
    """
    function = ir.Function(module, ir.FunctionType(_VOID, []), _SAVE)
    function.linkage = "weak hidden"
    words = ir.ArrayType(WORD, len(_SAVE_CODE))(list(_SAVE_CODE))
    _mark(function, "nounwind", f"prologue {words}")
    ir.IRBuilder(function.append_basic_block()).ret_void()
