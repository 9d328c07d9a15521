"""The `hardware` section of a target file: the numbers that cycle estimates rest on."""

from dataclasses import MISSING, dataclass, fields, replace
from typing import Any

from ..yaml_reader import Setting


@dataclass(frozen=True)
class Hardware:
    """An NPU in one system. docs/report.md says how each number is used."""

    clock_mhz: float
    macs_per_cycle: int
    outputs_per_cycle: float
    """How many accumulators it rescales, activates and stores."""
    sram_kib: float
    sram_bytes_per_cycle: float
    external_bytes_per_cycle: float
    """What is reached in practice from the flash or DRAM that holds the weights."""
    reduced_per_cycle: float = 1
    """How many elements a reduction, such as a global pool, takes in."""
    channel_block: int = 1
    """The MAC array takes this many input channels by this many output channels at once."""
    tap_block: int = 1
    """A window with several taps counts as a multiple of this many."""
    shallow_tap_block: int = 1
    """The same, where the input channels of a group fit in one block."""
    layer_cycles: int = 0
    """What starting a layer costs."""
    compresses_weights: bool = False
    chains_elementwise: bool = False
    """Whether an op with a second tensor runs behind a kernel, without a pass of its own."""
    spills: bool = False
    """Whether the external memory can be written, and takes the activations that SRAM cannot."""

    @property
    def sram_bytes(self) -> int:
        return round(self.sram_kib * 1024)


def read_hardware(setting: Setting, inherited: Hardware | None) -> Hardware:
    known = {field.name: field for field in fields(Hardware)}
    required = [] if inherited else [name for name in known if known[name].default is MISSING]
    values: dict[str, Any] = {}
    for name, value in setting.fields(known, required=required).items():
        if known[name].type is bool:
            values[name] = value.flag()
            continue
        values[name] = value.integer() if known[name].type is int else value.number()
        if values[name] <= 0 and values[name] != known[name].default:
            raise value.error(f"{name} must be positive, not {value.text()}")
    return replace(inherited, **values) if inherited else Hardware(**values)
