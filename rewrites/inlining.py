"""The ops of a branch or a body, copied to where a rule builds."""

from collections.abc import Sequence

from xdsl.ir import Region

from ..dialects.nn import NN, yielded
from ..dialects.tensor_types import Value, type_of
from .matching import Miss
from .refine import set_type


def inlined(region: Region, arguments: Sequence[Value] = ()) -> list[Value]:
    """Copy the ops of `region`, with their names, and return what the copies yield."""
    copies = dict[Value, Value](zip(region.block.args, arguments, strict=True))
    for op in list(region.block.ops)[:-1]:
        if not isinstance(op, NN):
            raise Miss(f"{op.name} cannot leave its region")
        regions = {field.name: Region() for field in op.region_fields}
        for old, new in zip(op.regions, regions.values(), strict=True):
            old.clone_into(new, value_mapper=copies)
        copy = op.with_operands([copies.get(value, value) for value in op.operands], **regions)
        copy.location = op.location
        for result, fresh in zip(op.results, copy.results, strict=True):
            if type_of(fresh).compatible(type_of(result)):
                set_type(fresh, type_of(fresh).refined(type_of(result)))
            copies[result] = fresh
    return [copies.get(value, value) for value in yielded(region)]
