"""Whether the model fits in the target's memories, in words."""

from typing import NamedTuple

from ...api.report import Survey
from .markup import byte_size


class Verdict(NamedTuple):
    answer: str
    """One of "yes", "no" and "with external RAM"."""
    headline: str
    reason: str


def verdict_on(survey: Survey) -> Verdict | None:
    """None if the target does not say how much memory it has."""
    hardware, footprint = survey.target.hardware, survey.footprint
    if hardware is None:
        return None
    flash, ram = byte_size(footprint.flash), byte_size(footprint.ram)
    sram = byte_size(hardware.sram_bytes)
    if hardware.flash_bytes and footprint.flash > hardware.flash_bytes:
        room = byte_size(hardware.flash_bytes)
        return Verdict("no", "It does not fit.", f"It needs {flash} of flash, and there is {room}.")
    if footprint.ram <= hardware.sram_bytes:
        needs = f"It needs {ram} of the {sram} of SRAM, and {flash} of flash."
        if footprint.external_ram:
            needs += f" Another {byte_size(footprint.external_ram)} lie in external RAM."
        return Verdict("yes", "It fits.", needs)
    needs = f"It needs {ram} of RAM, and there is {sram} of SRAM."
    if footprint.source is None:
        fullest = max(range(len(survey.layers)), key=lambda n: survey.layers[n].live_bytes)
        needs += f" The peak is at layer {fullest}, {survey.layers[fullest].name}."
        needs += " A compiler that works in stripes may need less."
    if hardware.spills:
        return Verdict("with external RAM", "It fits only with external RAM.", needs)
    return Verdict("no", "It does not fit.", needs)
