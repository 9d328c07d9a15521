"""The arrays that a stateful program keeps from one run to the next."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

import numpy as np

from ..errors import Error, reporting_limits
from ..kernels.arrays import U8, Array

SLOTS = "npuc.state"
"""The key under which a program's metadata lists its slots, as JSON."""
_LINE = 16
"""Elements of float32 in a cache line."""


class Slot(NamedTuple):
    """An output that is an input of the next run. The other fields are for one that only grows."""

    input: str
    output: str
    length: str = ""
    """The input that says how many rows of the buffer are filled."""
    capacity: str = ""
    """The input that says how many rows every buffer has."""
    places: str = ""
    """The output that has the least length and each sample's start, unless rows go at the end."""
    axis: int = 0
    """The axis that grows."""
    stored_axis: int = 0
    """Where the buffer has that axis."""


class _Buffer:
    """A state that each run appends to."""

    @reporting_limits()
    def __init__(self, slot: Slot, value: Array, capacity: int) -> None:
        self.slot = slot
        self.length = value.shape[slot.axis]
        shape = list(value.shape)
        del shape[slot.axis]
        shape.insert(slot.stored_axis, capacity)
        self.stored = np.zeros(shape, value.dtype)
        self._whole = np.moveaxis(self.stored, slot.stored_axis, slot.axis)
        self.value[...] = value

    @property
    def value(self) -> Array:
        return self._rows(0, self.length)

    def length_after(self, outputs: Mapping[str, Array]) -> int:
        """It also checks the new rows, which the model may no longer have occasion to."""
        axis = self.slot.axis
        own, piece = self._whole.shape, outputs[self.slot.output].shape
        if own[:axis] != piece[:axis] or own[axis + 1 :] != piece[axis + 1 :]:
            raise Error(
                f"state {self.slot.input!r} has the shape {list(self.value.shape)}, "
                f"to which {list(piece)} cannot be appended"
            )
        if self.slot.places:
            return max(self.length, outputs[self.slot.places].item(0))
        return self.length + piece[axis]

    def append(self, outputs: Mapping[str, Array], length: int) -> None:
        piece = outputs[self.slot.output]
        if self.slot.places:
            for sample, start in enumerate(outputs[self.slot.places].tolist()[1:]):
                end = start + piece.shape[self.slot.axis]
                self._rows(start, end)[sample] = piece[sample]
                if end < self.length:
                    self._rows(end, self.length)[sample] = 0
        else:
            self._rows(self.length, length)[...] = piece
        self.length = length

    def _rows(self, start: int, end: int) -> Array:
        return self._whole[(*[slice(None)] * self.slot.axis, slice(start, end))]


class State:
    """A copy of `values`, which move only when the buffers are full."""

    def __init__(self, slots: Iterable[Slot], values: Mapping[str, Array]) -> None:
        given = {slot: values[slot.input] for slot in slots if slot.input in values}
        self._fed_back = {slot: value.copy() for slot, value in given.items() if not slot.length}
        growing = {slot: value for slot, value in given.items() if slot.length}
        longest = max((value.shape[slot.axis] for slot, value in growing.items()), default=0)
        self._capacity = _capacity_for(longest)
        self._buffers = [_Buffer(slot, value, self._capacity) for slot, value in growing.items()]

    def __len__(self) -> int:
        return len(self._buffers) + len(self._fed_back)

    @property
    def values(self) -> dict[str, Array]:
        """By input name. They are not copies."""
        growing = {buffer.slot.input: buffer.value for buffer in self._buffers}
        return growing | {slot.input: value for slot, value in self._fed_back.items()}

    def feeds(self) -> dict[str, Array]:
        feeds = {slot.input: value for slot, value in self._fed_back.items()}
        capacity = np.empty((0, self._capacity), U8)
        for buffer in self._buffers:
            feeds[buffer.slot.input] = buffer.stored
            feeds[buffer.slot.length] = np.empty((0, buffer.length), U8)
            feeds[buffer.slot.capacity] = capacity
        return feeds

    def update(self, outputs: Mapping[str, Array]) -> None:
        """If it fails, it changes nothing."""
        lengths = [buffer.length_after(outputs) for buffer in self._buffers]
        if max(lengths, default=0) >= self._capacity:
            capacity = _capacity_for(max(lengths))
            self._buffers = [_Buffer(old.slot, old.value, capacity) for old in self._buffers]
            self._capacity = capacity
        for buffer, length in zip(self._buffers, lengths, strict=True):
            buffer.append(outputs, length)
        self._fed_back = {slot: outputs[slot.output] for slot in self._fed_back}


def _capacity_for(length: int) -> int:
    """Half as much again. Rows that are an odd number of lines apart do not evict each other."""
    return ((length * 3 // 2 // _LINE + 4) | 1) * _LINE
