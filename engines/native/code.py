"""The building blocks of a kernel: loops, addresses, and loads and stores of any width."""

from collections.abc import Callable, Generator, Sequence
from contextlib import contextmanager
from hashlib import sha256
from typing import TYPE_CHECKING, Any, TypeAlias

from ...kernels.arrays import BOOL, CACHE_LINE, U8, DType
from ...kernels.extents import Extent, Symbolic
from .llvm import BYTE, POINTER, WORD, Register, Scalable, ir, lanes_of, stored_type, vector_of

if TYPE_CHECKING:
    from .instructions import InstructionSet

Position: TypeAlias = "Extent | Register"


class Code:
    """Appends to one LLVM function, which finds open extents in `table` from `first_extent` on."""

    def __init__(
        self, function: Any, isa: "InstructionSet", table: Register = None, first_extent: int = 0
    ) -> None:
        self.builder: Any = ir.IRBuilder(function.append_basic_block())
        self.isa = isa
        self.extents: list[tuple[int, Symbolic]] = []
        """What the table must hold, each with the scope of its parameters."""
        self._table = table
        self._first_extent = first_extent
        self._loaded: dict[Symbolic, Register] = {}

    def register(self, position: Position) -> Register:
        if isinstance(position, int):
            return self.isa.index(position)
        if not isinstance(position, Symbolic):
            return position
        if position not in self._loaded:
            with self.builder.goto_entry_block():
                entry = self.table_of([position])
                self._loaded[position] = self.builder.load(entry, typ=self.isa.index)
        return self._loaded[position]

    def table_of(self, extents: Sequence[Symbolic], scope: int = 0) -> Register:
        """The address of a stretch of the table that holds `extents`."""
        start = self._first_extent + len(self.extents)
        self.extents += [(scope, extent) for extent in extents]
        return self.entry(self._table, start) if extents else POINTER(None)

    def entry(self, table: Register, number: int) -> Register:
        """The address of one of a table's pointers or extents."""
        return self.builder.gep(table, [self.isa.index(number)], source_etype=self.isa.index)

    @contextmanager
    def loop(self, count: Position, carried: list[Register] | None = None) -> Generator[Position]:
        """Repeat the block. What it leaves in `carried` passes to the next iteration."""
        if count == 1:
            yield 0
            return
        builder, index = self.builder, self.isa.index
        carried = [] if carried is None else carried
        end = self.register(count)
        entry, body, done = builder.block, builder.append_basic_block(), ir.Block(builder.function)
        may_skip = not isinstance(count, int) or count < 1
        if not may_skip:
            builder.branch(body)
        else:
            builder.cbranch(builder.icmp_signed(">", end, index(0)), body, done)
        builder.position_at_end(body)
        initial = [index(0), *carried]
        phis = [builder.phi(value.type) for value in initial]
        carried[:] = phis[1:]
        yield phis[0]
        following = builder.add(phis[0], index(1), flags=["nsw", "nuw"])
        last = builder.block
        for phi, first, then in zip(phis, initial, [following, *carried], strict=True):
            phi.add_incoming(first, entry)
            phi.add_incoming(then, last)
        builder.cbranch(builder.icmp_unsigned("!=", following, end), body, done)
        builder.function.blocks.append(done)
        builder.position_at_end(done)
        if may_skip:
            for number, first in enumerate(initial[1:]):
                either = builder.phi(first.type)
                either.add_incoming(first, entry)
                either.add_incoming(carried[number], last)
                carried[number] = either

    def scaled(self, position: Position, factor: Extent) -> Position:
        if isinstance(position, int | Symbolic):
            return position * factor
        return position if factor == 1 else self.builder.mul(position, self.register(factor))

    def plus(self, position: Position, distance: Extent) -> Position:
        if isinstance(position, int | Symbolic):
            return position + distance
        return self.builder.add(position, self.register(distance))

    def least(self, a: Position, b: Position) -> Register:
        return self.intrinsic("smin", self.register(a), self.register(b))

    def unravel(self, flat: Position, extents: Sequence[Extent]) -> list[Position]:
        """The position on each axis of element number `flat` in row-major order."""
        positions: list[Position] = []
        for extent in reversed(extents[1:]):
            if isinstance(flat, int | Symbolic):
                flat, position = flat // extent, flat % extent
            else:
                position = self.builder.urem(flat, self.register(extent))
                flat = self.builder.udiv(flat, self.register(extent))
            positions.append(position)
        return [flat, *reversed(positions)][: len(extents)]

    def address(self, pointer: Register, distance: Position, dtype: DType) -> Register:
        if isinstance(distance, Symbolic):  # Neighbours then share what is open, in one register.
            number, atoms = distance.terms[-1]
            if not atoms:
                return self.address(self.address(pointer, distance - number, dtype), number, dtype)
        elif isinstance(distance, int) and distance == 0:
            return pointer
        return self.builder.gep(pointer, [self.register(distance)], source_etype=stored_type(dtype))

    def in_memory(self, content: bytes) -> Register:
        module, name = self.builder.module, f"table{sha256(content).hexdigest()[:16]}"
        if name not in module.globals:
            type = ir.ArrayType(BYTE, len(content))
            table = ir.GlobalVariable(module, type, name)
            table.initializer = type(bytearray(content))
            table.global_constant = True
            table.linkage = "private"
            table.align = CACHE_LINE
        return module.globals[name]

    def splat(self, value: Register, lanes: int) -> Register:
        if lanes_of(value) == lanes:
            return value
        vector = ir.VectorType(value.type, lanes)
        if isinstance(value, ir.Constant):
            return vector([value] * lanes)
        single = self.builder.insert_element(vector(ir.Undefined), value, WORD(0))
        return self.shuffle(single, [0] * lanes)

    def shuffle(self, vector: Register, order: Sequence[int], second: Register = None) -> Register:
        mask = ir.VectorType(WORD, len(order))(list(order))
        return self.builder.shuffle_vector(
            vector, vector.type(ir.Undefined) if second is None else second, mask
        )

    def interleaved(self, vectors: Sequence[Register]) -> Register:
        """The first lanes of two to four vectors, then their second lanes, and so on."""
        count, lanes = len(vectors), lanes_of(vectors[0])
        a, b, c, d = [*vectors, *[vectors[0].type(ir.Undefined)] * 2][:4]
        low, high = self.shuffle(a, range(2 * lanes), b), self.shuffle(c, range(2 * lanes), d)
        order = [i % count * lanes + i // count for i in range(count * lanes)]
        return self.shuffle(low, order, high)

    def per_lane(self, lanes: int, element: Callable[[int], Register]) -> Register:
        """A vector put together from scalars."""
        scalars = [element(lane) for lane in range(lanes)]
        if lanes == 1:
            return scalars[0]
        vector = ir.VectorType(scalars[0].type, lanes)(ir.Undefined)
        for lane, scalar in enumerate(scalars):
            vector = self.builder.insert_element(vector, scalar, WORD(lane))
        return vector

    def lane(self, value: Register, lane: int) -> Register:
        return value if lanes_of(value) == 1 else self.builder.extract_element(value, WORD(lane))

    def load(self, pointer: Register, dtype: DType, lanes: int, stride: Extent) -> Register:
        """`lanes` elements `stride` apart; a scalar if they are all the same one."""
        if lanes > 1 and stride not in (0, 1):
            return self.per_lane(
                lanes, lambda i: self.load(self.address(pointer, i * stride, dtype), dtype, 1, 0)
            )
        type = vector_of(stored_type(dtype), lanes if stride else 1)
        value = self.builder.load(pointer, typ=type, align=self.isa.alignment(dtype))
        return self.builder.icmp_unsigned("!=", value, type(None)) if dtype == BOOL else value

    def store(
        self, value: Register, pointer: Register, dtype: DType, lanes: int, stride: Extent
    ) -> None:
        if lanes > 1 and stride != 1:
            for i in range(lanes):
                self.store(
                    self.lane(value, i), self.address(pointer, i * stride, dtype), dtype, 1, 1
                )
            return
        value = self.splat(value, lanes)
        if dtype == BOOL:
            value = self.builder.zext(value, vector_of(BYTE, lanes))
        self.builder.store(value, pointer, align=self.isa.alignment(dtype))

    def stack_array(self, dtype: DType, count: int) -> Register:
        with self.builder.goto_entry_block():
            self.builder.position_at_start(self.builder.block)
            array = self.builder.alloca(ir.ArrayType(stored_type(dtype), count))
        array.type, array.align = POINTER, 8 if self.isa.cpu.is_bare_metal else CACHE_LINE
        return array

    def prefetch(self, pointer: Register, distance: Extent) -> None:
        """Ask for the line `distance` bytes on to be in L2. Any address is safe."""
        address = self.address(pointer, distance, U8)
        self.call("llvm.prefetch.p0", ir.VoidType(), address, WORD(0), WORD(2), WORD(1))

    def call(self, name: str, result: Any, *args: Register) -> Register:
        module = self.builder.module
        if name not in module.globals:
            ir.Function(module, ir.FunctionType(result, [arg.type for arg in args]), name)
        return self.builder.call(module.globals[name], args)

    def intrinsic(self, name: str, *args: Register) -> Register:
        """An LLVM intrinsic that is overloaded on the type of its first argument and result."""
        type, lanes = args[0].type, lanes_of(args[0])
        suffix = f"v{lanes}{type.element.intrinsic_name}" if lanes > 1 else type.intrinsic_name
        if isinstance(lanes, Scalable):
            suffix = f"nx{suffix}"
        return self.call(f"llvm.{name}.{suffix}", type, *args)
