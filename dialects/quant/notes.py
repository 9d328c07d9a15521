"""What the quantizer's passes tell each other: attributes that change no value until `insert-qdq`.

A note on a value lies on its op, or among the attributes of the function's argument. An op with
several results has a list, with `unit` for a result that has no note.
"""

from dataclasses import dataclass, fields
from math import isfinite
from typing import Any, Generic, TypeVar, cast, get_args, get_origin

from xdsl.dialects.builtin import ArrayAttr, DictionaryAttr, ModuleOp, UnitAttr
from xdsl.dialects.func import FuncOp
from xdsl.ir import Attribute, Operation, OpResult

from ...errors import Error, blaming
from ...kernels.arrays import I8, I16, Array, DType, Ints
from ..attributes import Argument, Holders, declare
from ..nn import NN
from ..properties import CODECS, Strings
from ..tensor_data import TensorData
from ..tensor_types import Value

_T = TypeVar("_T")
_VALUES = (NN, Argument)


@dataclass(frozen=True)
class Note(Generic[_T]):
    """An attribute that holds a `kind`: the type of an op's field, or dataclasses of such."""

    name: str
    kind: type[_T]
    on: Holders

    def __post_init__(self) -> None:
        declare(self.name, self._accepts, on=self.on)

    def get(self, holder: Operation | Value) -> _T | None:
        attr = _entries(holder).get(self.name)
        with blaming(self.name):
            if attr is not None and isinstance(holder, OpResult) and len(holder.op.results) > 1:
                attr = _one_for_each(attr, len(holder.op.results))[holder.index]
            return None if attr is None or isinstance(attr, UnitAttr) else _decoded(attr, self.kind)

    def set(self, holder: Operation | Value, content: _T) -> None:
        attr = _encoded(content, self.kind)
        if isinstance(holder, OpResult) and (count := len(holder.op.results)) > 1:
            blank = ArrayAttr([UnitAttr()] * count)
            items = _one_for_each(_entries(holder).get(self.name, blank), count)
            items[holder.index] = attr
            attr = ArrayAttr(items)
        _set_entries(holder, _entries(holder) | {self.name: attr})

    def _accepts(self, attr: Attribute) -> bool:
        """It refuses by raising, so as to say what is wrong."""
        items = [attr]
        if self.on == _VALUES and (listed := _items(attr)):
            items = [item for item in listed if not isinstance(item, UnitAttr)]
        with blaming(self.name):
            for item in items:
                _decoded(item, self.kind)
        return True


@dataclass(frozen=True)
class Observed:
    low: float
    high: float
    histogram: TensorData
    """A row of bin and count for each bin that is not empty."""


@dataclass(frozen=True)
class Largest:
    shape: Ints


@dataclass(frozen=True)
class CodedRange:
    """The values that a tensor's codes are to cover."""

    low: float
    high: float
    codes: DType

    def __post_init__(self) -> None:
        if not (isfinite(self.low) and isfinite(self.high) and self.low <= self.high):
            raise Error(f"{self.low} to {self.high} is no range")
        if self.codes not in (I8, I16):
            raise Error(f"the codes are int8 or int16, not {self.codes.name}")


@dataclass(frozen=True)
class FittedWeights:
    codes: TensorData
    scales: TensorData
    """One for each output channel."""


@dataclass(frozen=True)
class Part:
    """Some `indices` along an `axis` of an output. Without any, it is all of the output."""

    axis: int
    indices: Ints

    def of(self, x: Array) -> Array:
        return x.take(self.indices, self.axis) if self.indices else x


WHOLE = Part(0, ())


@dataclass(frozen=True)
class OutputError:
    output: str
    part: Part
    snr_db: float
    worst_sample_db: float


@dataclass(frozen=True)
class Measured:
    samples: int
    held_out: bool
    measured_samples: int
    errors: tuple[OutputError, ...]


KEEP_FLOAT = Note("quant.keep_float", Strings, on=ModuleOp)
"""The nodes that the user wants left alone."""
TRAINED_NODES = Note("quant.trained_nodes", Strings, on=ModuleOp)
"""The layers whose weights were quantized in the model as it came."""
TRAINED_SCALES = Note("quant.trained_scales", TensorData, on=NN)
"""For each output channel of such a layer, the step of which its weights are multiples."""
EQUALIZED = Note("quant.equalized", TensorData, on=NN)
"""On the first layer that writes a set of channels: the factors that they were raised by."""
OBSERVED = Note("quant.observed", Observed, on=_VALUES)
"""What calibration saw of it."""
LARGEST = Note("quant.largest", Largest, on=_VALUES)
"""Of a value with open extents: the most that calibration saw on each axis."""
FLOAT = Note("quant.float", str, on=NN)
"""Why an op stays float."""
RANGE = Note("quant.range", CodedRange, on=_VALUES)
"""Of a value that is to be rounded."""
WIDE = Note("quant.wide", str, on=_VALUES)
"""Why a value has more bits than the scheme gives."""
NARROW = Note("quant.narrow", str, on=_VALUES)
"""Why it has fewer bits than the scheme says."""
REDUCED = Note("quant.reduce_range", bool, on=NN)
"""Whether a layer's weights give up a bit if its input has 8."""
WEIGHTS = Note("quant.weights", FittedWeights, on=NN)
"""A layer's weights as they were fitted."""
BIAS = Note("quant.bias", TensorData, on=NN)
"""A layer's bias as it was fitted. A MatMul's comes on top of the constant that is added to it."""
FITTED = Note("quant.fitted", bool, on=NN)
"""On compressed weights whose codes were chosen for the data."""
SNR = Note("quant.snr_db", float, on=_VALUES)
"""A value's signal-to-noise ratio against the float model's."""
MEASURED = Note("quant.measured", Measured, on=FuncOp)
"""The same for the outputs."""

NOTES = (
    KEEP_FLOAT,
    TRAINED_NODES,
    TRAINED_SCALES,
    EQUALIZED,
    OBSERVED,
    LARGEST,
    FLOAT,
    RANGE,
    WIDE,
    NARROW,
    REDUCED,
    WEIGHTS,
    BIAS,
    FITTED,
    SNR,
    MEASURED,
)


def erase_notes(root: Operation, *notes: Note[Any]) -> None:
    names = {note.name for note in notes}
    for op in root.walk():
        for holder in (op, *op.args) if isinstance(op, FuncOp) else (op,):
            entries = _entries(holder)
            if not names.isdisjoint(entries):
                _set_entries(holder, {k: v for k, v in entries.items() if k not in names})


def _items(attr: Attribute) -> list[Attribute]:
    return list(cast(ArrayAttr[Attribute], attr)) if isinstance(attr, ArrayAttr) else []


def _one_for_each(attr: Attribute, count: int) -> list[Attribute]:
    items = _items(attr)
    if len(items) != count:
        raise Error(f"expected a list with an entry for each of {count} results")
    return items


def _entries(holder: Operation | Value) -> dict[str, Attribute]:
    if isinstance(holder, Operation):
        return holder.attributes
    if isinstance(holder, OpResult):
        return holder.op.attributes
    if not isinstance(holder.owner.parent_op(), FuncOp):
        return {}  # The argument of a loop's body has nowhere to hold any.
    function, position = _argument(holder)
    return dict(function.arg_attrs.data[position].data) if function.arg_attrs else {}


def _set_entries(holder: Operation | Value, entries: dict[str, Attribute]) -> None:
    if isinstance(holder, Operation | OpResult):
        (holder.op if isinstance(holder, OpResult) else holder).attributes = entries
        return
    function, position = _argument(holder)
    arguments = list(function.arg_attrs or [DictionaryAttr({})] * len(function.args))
    arguments[position] = DictionaryAttr(entries)
    function.arg_attrs = ArrayAttr(arguments) if any(a.data for a in arguments) else None


def _argument(value: Value) -> tuple[FuncOp, int]:
    function = value.owner.parent_op()
    assert isinstance(function, FuncOp)
    return function, function.args.index(value)


def _encoded(content: Any, kind: Any) -> Attribute:
    if kind in CODECS:
        return CODECS[kind].encode(content)
    if get_origin(kind) is tuple:
        return ArrayAttr([_encoded(item, get_args(kind)[0]) for item in content])
    entries = {f.name: _encoded(getattr(content, f.name), f.type) for f in fields(kind)}
    return DictionaryAttr(entries)


def _decoded(attr: Attribute, kind: Any) -> Any:
    if kind in CODECS:
        if not CODECS[kind].accepts(attr):
            raise Error(f"it cannot hold {attr}")
        return CODECS[kind].decode(attr)
    if get_origin(kind) is tuple:
        if not isinstance(attr, ArrayAttr):
            raise Error("expected a list")
        return tuple(_decoded(item, get_args(kind)[0]) for item in _items(cast(Attribute, attr)))
    kinds = {field.name: field.type for field in fields(kind)}
    if not isinstance(attr, DictionaryAttr) or attr.data.keys() != kinds.keys():
        raise Error(f"expected a dictionary of {', '.join(kinds)}")
    return kind(**{name: _decoded(entry, kinds[name]) for name, entry in attr.data.items()})
