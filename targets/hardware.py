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
    flash_kib: float = 0
    """The room for weights and commands; 0 if it is not known."""
    external_writes_per_cycle: float = 0
    """In bytes; 0 if writing is as slow as reading."""
    external_latency: int = 0
    """The cycles until the first weights or inputs arrive."""
    spills: bool = False
    """Whether the external memory can be written, and takes the activations that SRAM cannot."""
    compresses_weights: bool = False
    weights_per_cycle: float = 0
    """How many the MAC array can take in; 0 for any number."""
    channel_cycles: float = 0
    """What fetching the bias and scale of a channel takes, for each block of outputs."""
    table_cycles: int = 0
    """What loading a table takes."""
    command_bytes: int = 0
    """What a job adds to the command stream."""

    channel_block: int = 1
    """The MAC array takes this many input channels by this many output channels at once."""
    lane_block: int = 0
    """The channels that it takes in a pool or a depthwise convolution; 0 for `channel_block`."""
    tap_block: int = 1
    """A window with several taps counts as a multiple of this many."""
    depth_block: int = 0
    """Or else its input channels do, if that wastes less; 0 if there is no such choice."""
    shallow_tap_block: int = 1
    """Like `tap_block`, for a depthwise convolution or one with few input channels."""
    shallow_channels: int = 0
    """How many are few; 0 for `channel_block`."""
    widest_dilation: int = 0
    """0 for no limit."""
    multiplies_tensors: bool = True
    """Whether the MAC array takes an activation in place of weights."""
    layer_cycles: int = 0
    """What starting a job on the MAC array costs."""
    reduced_per_cycle: float = 1
    """How many elements a sum along an axis takes in."""
    transposed_per_cycle: float = 0
    """In bytes; 0 if a transpose takes as long as a copy."""
    resized_per_cycle: float = 0
    """In outputs; 0 likewise."""
    arg_max_passes: float = 1
    """How many times as long as the maximum its index takes."""

    add_steps: float = 1
    """How many outputs' time an addition of narrow codes takes."""
    multiply_steps: float = 1
    wide_steps: float = 1
    """The same for any arithmetic in 32 bits."""
    table_steps: float = 1
    rescales_operands: bool = True
    """Whether any operand can be rescaled as it is read. Otherwise that takes jobs of its own."""
    chains_elementwise: bool = False
    """Whether an op with a second tensor runs behind another, without a job of its own."""

    vela_family: str = ""
    """Such as "ethos-u55", if Vela compiles for it. `macs_per_cycle` gives the size."""
    vela_system: str = ""
    vela_memory_mode: str = ""

    @property
    def sram_bytes(self) -> int:
        return round(self.sram_kib * 1024)

    @property
    def flash_bytes(self) -> int | None:
        return round(self.flash_kib * 1024) or None


def read_hardware(setting: Setting, inherited: Hardware | None) -> Hardware:
    known = {field.name: field for field in fields(Hardware)}
    required = [] if inherited else [name for name in known if known[name].default is MISSING]
    values: dict[str, Any] = {}
    for name, value in setting.fields(known, required=required).items():
        if known[name].type is bool:
            values[name] = value.flag()
            continue
        if known[name].type is str:
            values[name] = value.text("a name")
            continue
        values[name] = value.integer() if known[name].type is int else value.number()
        if values[name] <= 0 and values[name] != known[name].default:
            raise value.error(f"{name} must be positive, not {value.text()}")
    return replace(inherited, **values) if inherited else Hardware(**values)
