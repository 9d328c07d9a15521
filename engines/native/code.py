"""The building blocks of a kernel: loops, addresses, and loads and stores of any width."""

from __future__ import annotations

from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, TypeAlias

from ...kernels.arrays import BOOL, CACHE_LINE, U8, DType, is_float
from .host import Cpu
from .llvm import BYTE, INDEX, POINTER, WORD, Register, ir
from .tile import Axis, Tile

Position: TypeAlias = "int | Register"

_FLOATS = {2: ir.HalfType(), 4: ir.FloatType(), 8: ir.DoubleType()}


def stored_type(dtype: DType) -> Any:
    native_float = is_float(dtype) and dtype.isbuiltin == 1
    return _FLOATS[dtype.itemsize] if native_float else ir.IntType(8 * dtype.itemsize)


def value_type(dtype: DType, lanes: int = 1) -> Any:
    element = ir.IntType(1) if dtype == BOOL else stored_type(dtype)
    return vector_of(element, lanes)


def vector_of(element: Any, lanes: int) -> Any:
    return element if lanes == 1 else ir.VectorType(element, lanes)


def lanes_of(value: Register) -> int:
    return value.type.count if isinstance(value.type, ir.VectorType) else 1


class Code:
    """Appends to one LLVM function."""

    def __init__(self, function: Any, cpu: Cpu) -> None:
        self.builder: Any = ir.IRBuilder(function.append_basic_block())
        self.cpu, self.machine = cpu, cpu.machine()

    @contextmanager
    def loop(self, count: int, carried: list[Register] | None = None) -> Generator[Position]:
        """Repeat the block. What it leaves in `carried` passes to the next iteration."""
        if count == 1:
            yield 0
            return
        builder, carried = self.builder, [] if carried is None else carried
        entry, body = builder.block, builder.append_basic_block()
        builder.branch(body)
        builder.position_at_end(body)
        initial = [INDEX(0), *carried]
        phis = [builder.phi(value.type) for value in initial]
        carried[:] = phis[1:]
        yield phis[0]
        following = builder.add(phis[0], INDEX(1), flags=["nsw", "nuw"])
        for phi, first, then in zip(phis, initial, [following, *carried], strict=True):
            phi.add_incoming(first, entry)
            phi.add_incoming(then, builder.block)
        done = builder.append_basic_block()
        builder.cbranch(builder.icmp_unsigned("!=", following, INDEX(count)), body, done)
        builder.position_at_end(done)

    def nest(
        self, at: Cursor, axes: Sequence[Axis], carried: list[Register] | None = None
    ) -> Iterator[Cursor]:
        """Yield once, inside loops over all of `axes`."""
        if not axes:
            yield at
            return
        with self.loop(axes[0].extent, carried) as position:
            yield from self.nest(at.moved(axes[0], position), axes[1:], carried)

    def blocks(
        self, at: Cursor, axis: Axis, size: int, carried: list[Register] | None = None
    ) -> Iterator[tuple[Cursor, int]]:
        """Yield inside a loop over blocks of `size` along `axis`, then once more for any tail."""
        count, tail = divmod(axis.extent, size)
        if count:
            with self.loop(count, carried) as position:
                yield at.moved(axis, position, size), size
        if tail:
            yield at.moved(axis, count * size), tail

    def scaled(self, position: Position, factor: int) -> Position:
        if isinstance(position, int) or factor == 1:
            return position * factor if isinstance(position, int) else position
        return self.builder.mul(position, INDEX(factor))

    def plus(self, position: Position, distance: int) -> Position:
        if isinstance(position, int):
            return position + distance
        return self.builder.add(position, INDEX(distance))

    def unravel(self, flat: Position, extents: Sequence[int]) -> list[Position]:
        """The position on each axis of element number `flat` in row-major order."""
        positions: list[Position] = []
        for extent in reversed(extents[1:]):
            if isinstance(flat, int):
                flat, position = divmod(flat, extent)
            else:
                position = self.builder.urem(flat, INDEX(extent))
                flat = self.builder.udiv(flat, INDEX(extent))
            positions.append(position)
        return [flat, *reversed(positions)][: len(extents)]

    def address(self, pointer: Register, distance: Position, dtype: DType) -> Register:
        if isinstance(distance, int):
            if distance == 0:
                return pointer
            distance = INDEX(distance)
        return self.builder.gep(pointer, [distance], source_etype=stored_type(dtype))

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

    def load(self, pointer: Register, dtype: DType, lanes: int, stride: int) -> Register:
        """`lanes` elements `stride` apart; a scalar if they are all the same one."""
        if lanes > 1 and stride not in (0, 1):
            return self.per_lane(
                lanes, lambda i: self.load(self.address(pointer, i * stride, dtype), dtype, 1, 0)
            )
        type = vector_of(stored_type(dtype), lanes if stride else 1)
        value = self.builder.load(pointer, typ=type, align=1)
        return self.builder.icmp_unsigned("!=", value, type(None)) if dtype == BOOL else value

    def store(
        self, value: Register, pointer: Register, dtype: DType, lanes: int, stride: int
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
        self.builder.store(value, pointer, align=1)

    def stack_array(self, dtype: DType, count: int) -> Register:
        with self.builder.goto_entry_block():
            self.builder.position_at_start(self.builder.block)
            array = self.builder.alloca(ir.ArrayType(stored_type(dtype), count))
        array.type, array.align = POINTER, CACHE_LINE
        return array

    def prefetch(self, pointer: Register, distance: int) -> None:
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
        return self.call(f"llvm.{name}.{suffix}", type, *args)


@dataclass(frozen=True)
class Cursor:
    """A position in each operand of a tile: a pointer, and a distance known at compile time."""

    code: Code
    tile: Tile
    pointers: Sequence[Register]
    offsets: Sequence[int]

    def moved(
        self,
        axis: Axis,
        position: Position,
        scale: int = 1,
        shared: dict[tuple[int, int], Register] | None = None,
    ) -> Cursor:
        if isinstance(position, int):
            pairs = zip(self.offsets, axis.strides, strict=True)
            offsets = [offset + position * scale * stride for offset, stride in pairs]
            return Cursor(self.code, self.tile, self.pointers, offsets)
        shared = {} if shared is None else shared
        pointers: list[Register] = []
        for pointer, stride, operand in zip(
            self.pointers, axis.strides, self.tile.operands, strict=True
        ):
            key = id(pointer), stride * operand.dtype.itemsize
            if stride and key not in shared:
                distance = self.code.scaled(position, stride * scale)
                shared[key] = self.code.address(pointer, distance, operand.dtype)
            pointers.append(shared[key] if stride else pointer)
        return Cursor(self.code, self.tile, pointers, self.offsets)

    def key(self, operand: int) -> tuple[int, int]:
        """Equal for cursors at which `operand` has the same address."""
        return id(self.pointers[operand]), self.offsets[operand]

    def address(self, operand: int) -> Register:
        dtype = self.tile.operands[operand].dtype
        return self.code.address(self.pointers[operand], self.offsets[operand], dtype)

    def load(self, operand: int, along: Axis, lanes: int) -> Register:
        dtype = self.tile.operands[operand].dtype
        return self.code.load(self.address(operand), dtype, lanes, along.strides[operand])

    def store(self, operand: int, value: Register, along: Axis, lanes: int) -> None:
        dtype = self.tile.operands[operand].dtype
        self.code.store(value, self.address(operand), dtype, lanes, along.strides[operand])


def moved_together(cursors: Sequence[Cursor], axis: Axis, position: Position) -> list[Cursor]:
    """Pointers that were one register stay one."""
    shared: dict[tuple[int, int], Register] = {}
    return [cursor.moved(axis, position, 1, shared) for cursor in cursors]
