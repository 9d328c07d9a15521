"""What a target runs, and the one check of whether it runs an op."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Literal, Self, TypeAlias

from xdsl.ir import Operation

from ..dialects import nn, quant
from ..dialects.tensor_types import UNKNOWN, Value, dtype
from ..kernels.arrays import I32, DType, is_float
from .hardware import Hardware
from .limits import Limit

Producer: TypeAlias = Literal["conv", "linear", "elementwise"]
Rounding: TypeAlias = Literal["single", "double"]
Arithmetic: TypeAlias = Literal["npuc", "tflite"]
OpKinds: TypeAlias = tuple[type[Operation], ...]
"""Op classes, or their bases: `(Operation,)` is every op."""


@dataclass(frozen=True)
class Unit:
    """A part of the hardware: it runs some ops, within limits."""

    name: str
    ops: OpKinds
    limits: tuple[Limit, ...] = ()
    types: tuple[DType, ...] | None = None
    """The element types that it takes; None for any."""


@dataclass(frozen=True, eq=False)
class Target:
    name: str
    units: tuple[Unit, ...] = field(repr=False)
    description: str = field(default="", repr=False)
    lacks: OpKinds = field(default=(), repr=False)
    """Ops that do not run, whatever the units say."""
    fusions: Mapping[Producer, OpKinds] = field(default_factory=dict[Producer, OpKinds], repr=False)
    float_types: tuple[DType, ...] = field(default=(), repr=False)
    """The float types that it computes in natively, the preferred one first."""
    quantized: bool = False
    """Whether it computes in integers, so that a float graph stands for its quantized self."""
    rounding: Rounding = "single"
    """How a fixed-point rescale rounds: half up, or at bit 31 first, as in TOSA."""
    export: str = "none"
    """The format in which its own tool chain takes a region. What that cannot say does not run."""
    portable: bool = False
    """Whether the graph is exported as it is, so that only the ops of its opset count."""
    hardware: Hardware | None = field(default=None, repr=False)
    """Its speeds and sizes, for estimates."""
    text: str = field(default="", repr=False)
    """The file that it was read from, unless it is shipped."""
    wide_accumulator: bool = False
    """Whether products of int16 codes add up in 48 bits, rather than byte by byte in 32."""
    arithmetic: Arithmetic = "npuc"
    """Whose recipes turn a quantized op into integer steps."""
    unrolled_steps: int = 256
    """The longest sequence for which a recurrent layer is worth spelling out."""

    @property
    def keeps_codes(self) -> bool:
        """Whether a quantized op runs in integers even where floats would be quicker."""
        return self.quantized or self.arithmetic == "tflite"

    def has(self, kind: type[Operation]) -> bool:
        """Whether it runs any op of this class."""
        return bool(self._units_for(kind))

    def refusal(self, op: Operation, codes: DType | None = None) -> str | None:
        """Why it cannot run `op`, which may be about to get such `codes`; None if it can."""
        if isinstance(op, nn.Constant):
            return None
        if not (units := self._units_for(type(op))):
            return f"target {self.name} has no {op.name}"
        # The unit that comes nearest to running the op has the most telling reason.
        breaches = {unit.name: self._breaches(unit, op, codes) for unit in units}
        unit, found = min(breaches.items(), key=lambda item: len(item[1]))
        return self._takes(unit, found[0]) if found else None

    def refuses_types(self, op: Operation) -> bool:
        """Whether it has units for `op`, of which none takes its element types."""
        units = self._units_for(type(op))
        return bool(units) and all(self._type_breach(unit, op, None) for unit in units)

    def lowered_refusal(self, op: Operation) -> str | None:
        """What is left to refuse once the model's ops are lowered: floats, and sizes in memory."""
        data: list[Value] = [y for step in op.walk() for y in step.results]  # Its epilogue too.
        data += (x for x in op.operands if nn.constant_value(x) is None)
        if floats := sorted({element.name for element in map(dtype, data) if is_float(element)}):
            return f"it handles {' and '.join(floats)}, and the NPU only integers"
        for unit in self.units:
            for limit in unit.limits:
                if breach := limit.breach(op, lowered=True):
                    return self._takes(unit.name, breach)
        return None

    def allows(self, kind: type[Operation], **measured: int) -> bool:
        """Whether a unit runs ops of this class that measure so, as far as those measures go."""
        return any(
            all(one.allows(measured[one.measure]) for one in unit.limits if one.measure in measured)
            for unit in self._units_for(kind)
        )

    def fuses(self, producer: Producer, kind: type[Operation]) -> bool:
        """Whether an op of this class runs as part of the `producer` before it."""
        return issubclass(kind, self.fusions.get(producer, ())) and self.has(kind)

    def without(self, *kinds: type[Operation]) -> Self:
        """A target that also lacks these ops."""
        return replace(self, lacks=(*self.lacks, *kinds))

    def _takes(self, unit: str, breach: str) -> str:
        return f"the {unit} unit of target {self.name} takes {breach}"

    def _units_for(self, kind: type[Operation]) -> list[Unit]:
        if issubclass(kind, self.lacks):
            return []
        return [unit for unit in self.units if issubclass(kind, unit.ops)]

    def _breaches(self, unit: Unit, op: Operation, codes: DType | None) -> list[str]:
        breaches = [self._type_breach(unit, op, codes), *(one.breach(op) for one in unit.limits)]
        return [breach for breach in breaches if breach]

    def _type_breach(self, unit: Unit, op: Operation, codes: DType | None) -> str | None:
        if unit.types is None:
            return None
        for element in (*self._stored_types(op), UNKNOWN if codes is None else codes):
            to_be_quantized = self.quantized and is_float(element)
            if element not in (*unit.types, UNKNOWN) and not to_be_quantized:
                return f"types {', '.join(t.name for t in unit.types)}, not {element.name}"
        return None

    def _stored_types(self, op: Operation) -> list[DType]:
        """Those of its data. An NPU reads and writes the codes for which real values stand."""
        if isinstance(op, quant.Table):  # Its interpolated result is an accumulator.
            return [dtype(op.x)]
        types = [*map(dtype, (*op.operands[:1], *op.results))]
        if self.quantized:
            sources = (x.owner for x in op.operands)
            read = [one.x for one in sources if isinstance(one, quant.Dequantize)]
            users = (y.get_user_of_unique_use() for y in op.results)
            written = [user.out for user in users if isinstance(user, quant.Quantize)]
            codes = (dtype(x) for x in (*read, *written) if nn.constant_value(x) is None)
            types += (element for element in codes if element != I32)  # That is an accumulator.
        return types
